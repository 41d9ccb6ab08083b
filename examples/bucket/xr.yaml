apiVersion: example.org/v1
kind: Storage
metadata:
  name: photos
  namespace: team-a
spec:
  region: eu-north-1
  versioned: true
