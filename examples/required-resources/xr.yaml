apiVersion: example.org/v1
kind: Firewall
metadata:
  name: database
  namespace: team-a
spec:
  region: eu-north-1
  port: 5432
  offices: europe
