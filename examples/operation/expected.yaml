---
apiVersion: ops.crossplane.io/v1alpha1
kind: Operation
metadata:
  name: stop-previews
status:
  appliedResourceRefs:
  - apiVersion: apps/v1
    kind: Deployment
    name: shop
    namespace: pr-101
  pipeline:
  - output:
      replicasBefore:
        pr-101/shop: 2
    step: scale-down
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations: {}
  name: shop
  namespace: pr-101
spec:
  replicas: 0
