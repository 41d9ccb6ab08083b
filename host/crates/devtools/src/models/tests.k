import k8s.apimachinery.pkg.apis.meta.v1

schema CompositionTest:
    apiVersion: "meta.dev.upbound.io/v1alpha1" = "meta.dev.upbound.io/v1alpha1"
    kind: "CompositionTest" = "CompositionTest"
    metadata?: v1.ObjectMeta
    spec: MetaDevUpboundIoV1alpha1CompositionTestSpec

schema MetaDevUpboundIoV1alpha1CompositionTestSpec:
    assertResources?: [any]
    composition?: any
    compositionPath?: str
    context?: {str:any}
    extraResources?: [any]
    functionCredentialsPath?: str
    observedResources?: [any]
    timeoutSeconds?: int = 30
    validate?: bool
    xr?: any
    xrPath?: str
    xrd?: any
    xrdPath?: str

schema E2ETest:
    apiVersion: "meta.dev.upbound.io/v1alpha1" = "meta.dev.upbound.io/v1alpha1"
    kind: "E2ETest" = "E2ETest"
    metadata?: v1.ObjectMeta
    spec: any

schema OperationTest:
    apiVersion: "meta.dev.upbound.io/v1alpha1" = "meta.dev.upbound.io/v1alpha1"
    kind: "OperationTest" = "OperationTest"
    metadata?: v1.ObjectMeta
    spec: any
