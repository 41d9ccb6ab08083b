apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: function-kcl-wasm
  namespace: crossplane-system
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: function-kcl-wasm
