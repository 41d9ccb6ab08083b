apiVersion: pkg.crossplane.io/v1beta1
kind: Function
metadata:
  name: function-kcl-wasm
spec:
  # scripts/install-manifest fills this in.
  package: PACKAGE_REFERENCE
  runtimeConfigRef:
    name: function-kcl-wasm
