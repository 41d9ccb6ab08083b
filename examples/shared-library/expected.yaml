---
apiVersion: example.org/v1
kind: Queue
metadata:
  name: orders
  namespace: team-a
status:
  conditions:
  - lastTransitionTime: "2024-01-01T00:00:00Z"
    message: 'Unready resources: orders'
    reason: Creating
    status: "False"
    type: Ready
---
apiVersion: sqs.aws.m.upbound.io/v1beta1
kind: Queue
metadata:
  annotations:
    crossplane.io/composition-resource-name: orders
  labels:
    crossplane.io/composite: orders
  name: orders
  namespace: team-a
  ownerReferences:
  - apiVersion: example.org/v1
    blockOwnerDeletion: true
    controller: true
    kind: Queue
    name: orders
    uid: ""
spec:
  forProvider:
    name: acme-team-a-orders
    region: eu-north-1
    tags:
      acme:cost-centre: cc-1042
      acme:team: team-a
