import api.core.v1 as core
import apimachinery.pkg.apis.meta.v1 as meta

schema Deployment:
    apiVersion: "apps/v1" = "apps/v1"
    kind: "Deployment" = "Deployment"
    metadata?: meta.ObjectMeta
    spec?: DeploymentSpec

schema DeploymentSpec:
    replicas?: int
    selector: meta.LabelSelector
    template: core.PodTemplateSpec
