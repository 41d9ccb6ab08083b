apiVersion: v1
kind: ConfigMap
metadata:
  name: lisbon
  namespace: platform
  labels:
    example.org/offices: europe
data:
  cidr: 192.0.2.0/24
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: oslo
  namespace: platform
  labels:
    example.org/offices: europe
data:
  cidr: 198.51.100.0/24
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: osaka
  namespace: platform
  labels:
    example.org/offices: asia
data:
  cidr: 203.0.113.0/24
