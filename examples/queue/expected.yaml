---
apiVersion: example.org/v1
kind: Worker
metadata:
  name: thumbnails
  namespace: team-a
status:
  conditions:
  - lastTransitionTime: "2024-01-01T00:00:00Z"
    message: 'Unready resources: thumbnails-jobs'
    reason: Creating
    status: "False"
    type: Ready
---
apiVersion: sqs.aws.m.upbound.io/v1beta1
kind: Queue
metadata:
  annotations:
    crossplane.io/composition-resource-name: thumbnails-jobs
  labels:
    crossplane.io/composite: thumbnails
  name: thumbnails-jobs
  namespace: team-a
  ownerReferences:
  - apiVersion: example.org/v1
    blockOwnerDeletion: true
    controller: true
    kind: Worker
    name: thumbnails
    uid: ""
spec:
  forProvider:
    region: eu-north-1
