---
apiVersion: example.org/v1
kind: Database
metadata:
  name: orders
  namespace: team-a
status:
  conditions:
  - lastTransitionTime: "2024-01-01T00:00:00Z"
    message: 'Unready resources: instance'
    reason: Creating
    status: "False"
    type: Ready
---
apiVersion: rds.aws.m.upbound.io/v1beta1
kind: Instance
metadata:
  annotations:
    crossplane.io/composition-resource-name: instance
  labels:
    crossplane.io/composite: orders
  name: orders-m4p9z
  namespace: team-a
  ownerReferences:
  - apiVersion: example.org/v1
    blockOwnerDeletion: true
    controller: true
    kind: Database
    name: orders
    uid: ""
spec:
  forProvider:
    allocatedStorage: 20
    autoGeneratePassword: true
    dbName: orders
    engine: postgres
    instanceClass: db.t4g.micro
    passwordSecretRef:
      key: password
      name: orders-password
    region: eu-north-1
    username: app
  writeConnectionSecretToRef:
    name: orders-instance
---
apiVersion: v1
data:
  ca.crt: YSBjZXJ0aWZpY2F0ZQ==
  url: cG9zdGdyZXM6Ly9vcmRlcnMuZGIuZXhhbXBsZS5vcmc6NTQzMi9vcmRlcnM=
kind: Secret
metadata:
  annotations:
    crossplane.io/composition-resource-name: orders-connection
  labels:
    crossplane.io/composite: orders
  name: orders-connection
  namespace: team-a
  ownerReferences:
  - apiVersion: example.org/v1
    blockOwnerDeletion: true
    controller: true
    kind: Database
    name: orders
    uid: ""
