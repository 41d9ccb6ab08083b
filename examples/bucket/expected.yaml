---
apiVersion: example.org/v1
kind: Storage
metadata:
  name: photos
  namespace: team-a
status:
  arn: pending
  conditions:
  - lastTransitionTime: "2024-01-01T00:00:00Z"
    message: 'Unready resources: bucket, versioning'
    reason: Creating
    status: "False"
    type: Ready
---
apiVersion: s3.aws.m.upbound.io/v1beta1
kind: Bucket
metadata:
  annotations:
    crossplane.io/composition-resource-name: bucket
  generateName: photos-
  labels:
    crossplane.io/composite: photos
  namespace: team-a
  ownerReferences:
  - apiVersion: example.org/v1
    blockOwnerDeletion: true
    controller: true
    kind: Storage
    name: photos
    uid: ""
spec:
  forProvider:
    region: eu-north-1
---
apiVersion: s3.aws.m.upbound.io/v1beta1
kind: BucketVersioning
metadata:
  annotations:
    crossplane.io/composition-resource-name: versioning
  generateName: photos-
  labels:
    crossplane.io/composite: photos
  namespace: team-a
  ownerReferences:
  - apiVersion: example.org/v1
    blockOwnerDeletion: true
    controller: true
    kind: Storage
    name: photos
    uid: ""
spec:
  forProvider:
    bucketSelector:
      matchControllerRef: true
    region: eu-north-1
    versioningConfiguration:
      status: Enabled
