apiVersion: example.org/v1
kind: Greeting
metadata:
  name: hello
  namespace: default
spec:
  to: world
