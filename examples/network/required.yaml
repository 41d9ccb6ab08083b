apiVersion: v1
kind: ConfigMap
metadata:
  name: staging
  namespace: platform
data:
  region: eu-north-1
  zones: a,b
