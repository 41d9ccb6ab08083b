---
apiVersion: example.org/v1
kind: Website
metadata:
  name: shop
  namespace: team-a
status:
  conditions:
  - lastTransitionTime: "2024-01-01T00:00:00Z"
    reason: Creating
    status: "False"
    type: Ready
---
apiVersion: example.org/v1
kind: App
metadata:
  annotations:
    crossplane.io/composition-resource-name: app
  generateName: shop-
  labels:
    crossplane.io/composite: shop
  namespace: team-a
  ownerReferences:
  - apiVersion: example.org/v1
    blockOwnerDeletion: true
    controller: true
    kind: Website
    name: shop
    uid: ""
spec:
  env:
    BUCKET_ARN: arn:aws:s3:::shop-7k2xq
  image: registry.example.org/shop:2.4.1
  replicas: 2
---
apiVersion: example.org/v1
kind: Storage
metadata:
  annotations:
    crossplane.io/composition-resource-name: storage
  labels:
    crossplane.io/composite: shop
  name: shop-7k2xq
  namespace: team-a
  ownerReferences:
  - apiVersion: example.org/v1
    blockOwnerDeletion: true
    controller: true
    kind: Website
    name: shop
    uid: ""
spec:
  region: eu-north-1
  versioned: true
