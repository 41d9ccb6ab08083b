apiVersion: apiextensions.crossplane.io/v2
kind: CompositeResourceDefinition
metadata:
  name: extensions.example.org
  labels:
    krm.kcl.dev/tenants: "true"
spec:
  scope: Namespaced
  group: example.org
  names:
    kind: Extension
    plural: extensions
  # Tenants cannot choose another Composition, whose steps the policy may not bind.
  enforcedCompositionRef:
    name: extension
  versions:
    - name: v1
      served: true
      referenceable: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [program]
              properties:
                program:
                  description: A ConfigMap in this namespace, whose files are a KCL package.
                  type: string
