xr = option("params").oxr

items = [{
    apiVersion = "iam.aws.upbound.io/v1beta1"
    kind = "User"
    metadata.name = "${xr.metadata.name}-${i}"
    spec.forProvider.path = "/${xr.spec.region}/"
    spec.forProvider.tags = {owner = xr.metadata.labels.owner, seat = "seat-${i}"}
} for i in range(xr.spec.count)]
