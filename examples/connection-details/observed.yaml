apiVersion: rds.aws.m.upbound.io/v1beta1
kind: Instance
metadata:
  name: orders-m4p9z
  namespace: team-a
  annotations:
    crossplane.io/composition-resource-name: instance
status:
  atProvider:
    address: orders.db.example.org
    port: 5432
