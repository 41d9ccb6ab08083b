---
apiVersion: example.org/v1
kind: Firewall
metadata:
  name: database
  namespace: team-a
status:
  conditions:
  - lastTransitionTime: "2024-01-01T00:00:00Z"
    message: 'Unready resources: database, database-lisbon, and database-oslo'
    reason: Creating
    status: "False"
    type: Ready
  - lastTransitionTime: "2024-01-01T00:00:00Z"
    message: 2 offices may connect
    reason: Selected
    status: "True"
    type: OfficesFound
---
apiVersion: ec2.aws.m.upbound.io/v1beta1
kind: SecurityGroup
metadata:
  annotations:
    crossplane.io/composition-resource-name: database
  labels:
    crossplane.io/composite: database
  name: database
  namespace: team-a
  ownerReferences:
  - apiVersion: example.org/v1
    blockOwnerDeletion: true
    controller: true
    kind: Firewall
    name: database
    uid: ""
spec:
  forProvider:
    region: eu-north-1
---
apiVersion: ec2.aws.m.upbound.io/v1beta1
kind: SecurityGroupIngressRule
metadata:
  annotations:
    crossplane.io/composition-resource-name: database-lisbon
  labels:
    crossplane.io/composite: database
  name: database-lisbon
  namespace: team-a
  ownerReferences:
  - apiVersion: example.org/v1
    blockOwnerDeletion: true
    controller: true
    kind: Firewall
    name: database
    uid: ""
spec:
  forProvider:
    cidrIpv4: 192.0.2.0/24
    fromPort: 5432
    ipProtocol: tcp
    region: eu-north-1
    securityGroupIdSelector:
      matchControllerRef: true
    toPort: 5432
---
apiVersion: ec2.aws.m.upbound.io/v1beta1
kind: SecurityGroupIngressRule
metadata:
  annotations:
    crossplane.io/composition-resource-name: database-oslo
  labels:
    crossplane.io/composite: database
  name: database-oslo
  namespace: team-a
  ownerReferences:
  - apiVersion: example.org/v1
    blockOwnerDeletion: true
    controller: true
    kind: Firewall
    name: database
    uid: ""
spec:
  forProvider:
    cidrIpv4: 198.51.100.0/24
    fromPort: 5432
    ipProtocol: tcp
    region: eu-north-1
    securityGroupIdSelector:
      matchControllerRef: true
    toPort: 5432
