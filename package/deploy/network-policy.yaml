apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: function-kcl-wasm
  namespace: crossplane-system
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: function-kcl-wasm
  policyTypes: [Ingress, Egress]
  ingress:
    # Calls, from Crossplane as its Helm chart labels it.
    - from:
        - podSelector:
            matchLabels:
              app: crossplane
      ports:
        - port: 9443
    # Metrics, which name tenants.
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: monitoring
      ports:
        - port: 8080
  # Only remote sources and dependencies need these. Without them, `egress: []` will do.
  egress:
    - to:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: kube-system
      ports:
        - port: 53
          protocol: UDP
        - port: 53
          protocol: TCP
    # HTTPS, except to link-local addresses.
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [169.254.0.0/16]
        - ipBlock:
            cidr: "::/0"
            except: ["fe80::/10"]
      ports:
        - port: 443
