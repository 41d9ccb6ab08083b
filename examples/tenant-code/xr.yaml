apiVersion: example.org/v1
kind: Extension
metadata:
  name: shop
  namespace: team-a
spec:
  program: shop-settings
