apiVersion: example.org/v1
kind: Worker
metadata:
  name: thumbnails
  namespace: team-a
spec:
  region: eu-north-1
