xr = option("params").oxr

items = [{
    apiVersion = "sqs.aws.upbound.io/v1beta1"
    kind = "Queue"
    metadata.name = "${xr.metadata.name}-jobs"
    spec.forProvider = {region = xr.spec.region, delaySeconds = 5}
}]
