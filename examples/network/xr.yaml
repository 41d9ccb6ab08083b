apiVersion: example.org/v1
kind: Network
metadata:
  name: shop
spec:
  environment: staging
  block: 12
