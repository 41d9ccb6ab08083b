apiVersion: example.org/v1
kind: Queue
metadata:
  name: orders
  namespace: team-a
spec:
  region: eu-north-1
  costCentre: cc-1042
