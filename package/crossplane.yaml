# Crossplane reads `v1` only from v1.17 on. The package has no CRD, because up to Crossplane v2.1
# it would conflict with function-kcl's. The input's schema is in schema/.
apiVersion: meta.pkg.crossplane.io/v1beta1
kind: Function
metadata:
  name: function-kcl-wasm
  annotations:
    meta.crossplane.io/license: Apache-2.0
    meta.crossplane.io/description: Runs KCL in a new WebAssembly instance for every request
    meta.crossplane.io/readme: |
      A drop-in replacement for function-kcl: it takes the same `KCLInput`, and can be installed
      beside it. Every request runs in a WebAssembly instance of its own, within limits, so one
      tenant's program cannot read, slow or crash another's.
spec:
  capabilities:
    - composition
    - operation
