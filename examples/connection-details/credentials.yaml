apiVersion: v1
kind: Secret
metadata:
  name: database-authority
  namespace: platform
data:
  ca.crt: YSBjZXJ0aWZpY2F0ZQ==
