apiVersion: example.org/v1
kind: Database
metadata:
  name: orders
  namespace: team-a
spec:
  region: eu-north-1
  storageGB: 20
