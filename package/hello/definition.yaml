# A Greeting becomes a ConfigMap. This needs Crossplane v2, and no provider.
apiVersion: apiextensions.crossplane.io/v2
kind: CompositeResourceDefinition
metadata:
  name: greetings.example.org
spec:
  group: example.org
  names:
    kind: Greeting
    plural: greetings
  scope: Namespaced
  versions:
    - name: v1
      served: true
      referenceable: true
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [to]
              properties:
                to:
                  type: string
---
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: greeting
spec:
  compositeTypeRef:
    apiVersion: example.org/v1
    kind: Greeting
  mode: Pipeline
  pipeline:
    - step: compose
      functionRef:
        name: function-kcl-wasm
      input:
        apiVersion: krm.kcl.dev/v1alpha1
        kind: KCLInput
        spec:
          source: |
            xr = option("params").oxr
            items = [{
                apiVersion = "v1"
                kind = "ConfigMap"
                metadata.name = xr.metadata.name
                metadata.annotations = {"krm.kcl.dev/ready" = "True"}
                data.message = "Hello, ${xr.spec.to}!"
            }]
