apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
  namespace: pr-101
  labels:
    example.org/stage: preview
spec:
  replicas: 2
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
  namespace: pr-102
  labels:
    example.org/stage: preview
spec:
  replicas: 0
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
  namespace: team-a
  labels:
    example.org/stage: production
spec:
  replicas: 3
