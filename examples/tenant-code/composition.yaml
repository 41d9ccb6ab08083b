# Runs the ConfigMap that the XR names.
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: extension
spec:
  compositeTypeRef:
    apiVersion: example.org/v1
    kind: Extension
  mode: Pipeline
  pipeline:
    - step: tenant
      functionRef:
        name: function-kcl
      input:
        apiVersion: krm.kcl.dev/v1alpha1
        kind: KCLInput
        spec:
          sourceFrom:
            configMap:
              nameField: spec.program
          params:
            domain: apps.example.org
