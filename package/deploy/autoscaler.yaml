# Optional, and for Kubernetes 1.36 or later. docs/install.md has the command that fills in the name.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: function-kcl-wasm
  namespace: crossplane-system
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: CURRENT_REVISION
  minReplicas: 2
  maxReplicas: 6
  metrics:
    - type: Resource
      resource:
        name: cpu
        target:
          type: AverageValue
          averageValue: 750m
  behavior:
    # A new replica gets its share of calls only after --max-connection-age, so give it that long.
    scaleUp:
      policies:
        - type: Pods
          value: 2
          periodSeconds: 330
---
# Crossplane sets `replicas` back whenever the Deployment changes, and so undoes any autoscaler.
# With this policy only the `scale` subresource, which the autoscaler uses, can change the number.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata:
  name: function-kcl-wasm-replicas
spec:
  matchConstraints:
    objectSelector:
      matchLabels:
        app.kubernetes.io/name: function-kcl-wasm
    resourceRules:
      - apiGroups: [apps]
        apiVersions: [v1]
        resources: [deployments]
        operations: [UPDATE]
  failurePolicy: Ignore
  reinvocationPolicy: Never
  mutations:
    - patchType: ApplyConfiguration
      applyConfiguration:
        expression: "Object{spec: Object.spec{replicas: oldObject.spec.replicas}}"
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: function-kcl-wasm-replicas
spec:
  policyName: function-kcl-wasm-replicas
