---
apiVersion: example.org/v1
kind: Extension
metadata:
  name: shop
  namespace: team-a
status:
  conditions:
  - lastTransitionTime: "2024-01-01T00:00:00Z"
    message: 'Unready resources: shop-live, shop-test'
    reason: Creating
    status: "False"
    type: Ready
---
apiVersion: v1
data:
  url: https://live.team-a.apps.example.org
kind: ConfigMap
metadata:
  annotations:
    crossplane.io/composition-resource-name: shop-live
    krm.kcl.dev/tenant-code: spec.program
  labels:
    crossplane.io/composite: shop
  name: shop-live
  namespace: team-a
  ownerReferences:
  - apiVersion: example.org/v1
    blockOwnerDeletion: true
    controller: true
    kind: Extension
    name: shop
    uid: ""
---
apiVersion: v1
data:
  url: https://test.team-a.apps.example.org
kind: ConfigMap
metadata:
  annotations:
    crossplane.io/composition-resource-name: shop-test
    krm.kcl.dev/tenant-code: spec.program
  labels:
    crossplane.io/composite: shop
  name: shop-test
  namespace: team-a
  ownerReferences:
  - apiVersion: example.org/v1
    blockOwnerDeletion: true
    controller: true
    kind: Extension
    name: shop
    uid: ""
