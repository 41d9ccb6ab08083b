# For validators, such as `crossplane beta validate`. No cluster needs it.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: kclinputs.krm.kcl.dev
spec:
  group: krm.kcl.dev
  names:
    kind: KCLInput
    plural: kclinputs
  scope: Namespaced
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          description: The input of a pipeline step that runs a KCL program.
          type: object
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              type: object
              properties:
                source:
                  description: KCL code, or the path or URL of some. If it is empty, the function's default source runs.
                  type: string
                sourceFrom:
                  description: A program that lies in the cluster, in place of source. Set configMap or field.
                  type: object
                  properties:
                    configMap:
                      description: Its files are the package. Set name and namespace, or nameField alone.
                      type: object
                      properties:
                        name:
                          type: string
                        namespace:
                          type: string
                        nameField:
                          description: The XR's field that names a ConfigMap in the XR's namespace. This runs the tenant's code.
                          type: string
                    field:
                      description: The XR's field that holds KCL code, such as spec.code. This runs the tenant's code.
                      type: string
                dependencies:
                  description: Packages to import, written as the body of kcl.mod's [dependencies] table.
                  type: string
                params:
                  description: Any values, which the program finds in option("params").
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                target:
                  description: What the program's documents are for. Without one, it is Default.
                  type: string
                  enum: [Default, Resources, PatchDesired, PatchResources, XR]
                resources:
                  description: What the target PatchResources starts from.
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        description: The composed resource's name within the composition.
                        type: string
                      base:
                        description: The resource before it is patched.
                        x-kubernetes-preserve-unknown-fields: true
                credentials:
                  description: A login for fetching sources. The step's kcl-registry credential wins over it.
                  type: object
                  properties:
                    url:
                      description: The host that it is for.
                      type: string
                    username:
                      type: string
                    password:
                      type: string
                autoReady:
                  description: Mark observed resources ready by function-auto-ready's rules.
                  type: boolean
                orderDeletion:
                  description: Add a Usage for each krm.kcl.dev/depends-on, so that deletion is ordered too.
                  type: boolean
                stepCredentials:
                  description: Names of the step's credentials that the program may read.
                  type: array
                  items:
                    type: string
                config:
                  description: The flags of `kcl run`.
                  type: object
                  properties:
                    arguments:
                      description: Values for option(), each as name=value.
                      type: array
                      items:
                        type: string
                    settings:
                      description: Settings files in the source, such as kcl.yaml.
                      type: array
                      items:
                        type: string
                    overrides:
                      description: Edits to make before the program runs, each as path=value.
                      type: array
                      items:
                        type: string
                    pathSelectors:
                      description: Paths into the output. Only what they select is kept.
                      type: array
                      items:
                        type: string
                    sortKeys:
                      description: Sorts the keys of the output.
                      type: boolean
                    showHidden:
                      description: Keeps names that start with an underscore in the output.
                      type: boolean
                    disableNone:
                      description: Leaves None out of the output.
                      type: boolean
                    strictRangeCheck:
                      description: Holds numbers to 32 bits.
                      type: boolean
                    vendor:
                      description: Takes versions from kcl.mod.lock, and packages from vendor/ where they exist.
                      type: boolean
                    debug:
                      description: Has no effect.
                      type: boolean
