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
    # DNS, wherever it is. A node-local cache, as on GKE, is no pod, and its address depends on the cluster.
    - ports:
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
    # The rest is for `credentials.provider`. Remove what your cloud does not need.
    # EKS Pod Identity.
    - to:
        - ipBlock:
            cidr: 169.254.170.23/32
        - ipBlock:
            cidr: fd00:ec2::23/128
      ports:
        - port: 80
    # GKE's metadata server.
    - to:
        - ipBlock:
            cidr: 169.254.169.252/32
      ports:
        - port: 988
    # The same with Dataplane V2. On other clouds this is the node's own metadata service.
    - to:
        - ipBlock:
            cidr: 169.254.169.254/32
      ports:
        - port: 80
