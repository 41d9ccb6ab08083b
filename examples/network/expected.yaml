---
apiVersion: example.org/v1
kind: Network
metadata:
  name: shop
status:
  conditions:
  - lastTransitionTime: "2024-01-01T00:00:00Z"
    message: 'Unready resources: shop, shop-a, and shop-b'
    reason: Creating
    status: "False"
    type: Ready
---
apiVersion: ec2.aws.upbound.io/v1beta1
kind: VPC
metadata:
  annotations:
    crossplane.io/composition-resource-name: shop
  labels:
    crossplane.io/composite: shop
  name: shop
  ownerReferences:
  - apiVersion: example.org/v1
    blockOwnerDeletion: true
    controller: true
    kind: Network
    name: shop
    uid: ""
spec:
  forProvider:
    cidrBlock: 10.12.0.0/16
    region: eu-north-1
---
apiVersion: ec2.aws.upbound.io/v1beta1
kind: Subnet
metadata:
  annotations:
    crossplane.io/composition-resource-name: shop-a
  labels:
    crossplane.io/composite: shop
  name: shop-a
  ownerReferences:
  - apiVersion: example.org/v1
    blockOwnerDeletion: true
    controller: true
    kind: Network
    name: shop
    uid: ""
spec:
  forProvider:
    availabilityZone: eu-north-1a
    cidrBlock: 10.12.0.0/24
    region: eu-north-1
    vpcIdSelector:
      matchControllerRef: true
---
apiVersion: ec2.aws.upbound.io/v1beta1
kind: Subnet
metadata:
  annotations:
    crossplane.io/composition-resource-name: shop-b
  labels:
    crossplane.io/composite: shop
  name: shop-b
  ownerReferences:
  - apiVersion: example.org/v1
    blockOwnerDeletion: true
    controller: true
    kind: Network
    name: shop
    uid: ""
spec:
  forProvider:
    availabilityZone: eu-north-1b
    cidrBlock: 10.12.1.0/24
    region: eu-north-1
    vpcIdSelector:
      matchControllerRef: true
