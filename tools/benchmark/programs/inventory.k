_params = option("params")

items = [{
    apiVersion = "v1"
    kind = "ConfigMap"
    metadata.name = "${_params.oxr.metadata.name}-inventory"
    data = {name: node.Resource.status.address for name, node in _params.ocds}
}]
