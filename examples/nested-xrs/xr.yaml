apiVersion: example.org/v1
kind: Website
metadata:
  name: shop
  namespace: team-a
spec:
  region: eu-north-1
  image: registry.example.org/shop:2.4.1
