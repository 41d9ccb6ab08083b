apiVersion: example.org/v1
kind: App
metadata:
  name: shop
  namespace: team-a
spec:
  image: registry.example.org/shop:2.4.1
  replicas: 3
  env:
    CURRENCY: EUR
    LOG_LEVEL: info
