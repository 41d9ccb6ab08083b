import apimachinery.pkg.apis.meta.v1 as meta

schema PodTemplateSpec:
    metadata?: meta.ObjectMeta
    spec?: PodSpec

schema PodSpec:
    containers: [Container]

schema Container:
    name: str
    image?: str
    ports?: [ContainerPort]
    env?: [EnvVar]

schema ContainerPort:
    name?: str
    containerPort: int

schema EnvVar:
    name: str
    value?: str

schema Service:
    apiVersion: "v1" = "v1"
    kind: "Service" = "Service"
    metadata?: meta.ObjectMeta
    spec?: ServiceSpec

schema ServiceSpec:
    selector?: {str:str}
    ports?: [ServicePort]

schema ServicePort:
    port: int
    targetPort?: int | str
