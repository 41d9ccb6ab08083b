# For `crossplane render`: it calls a server that you have started with --insecure.
apiVersion: pkg.crossplane.io/v1
kind: Function
metadata:
  name: function-kcl
  annotations:
    render.crossplane.io/runtime: Development
    render.crossplane.io/runtime-development-target: localhost:9443
spec:
  package: registry.example.org/function-kcl-wasm:v0.1.0
