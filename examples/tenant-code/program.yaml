# The tenant writes this.
apiVersion: v1
kind: ConfigMap
metadata:
  name: shop-settings
  namespace: team-a
data:
  main.k: |
    params = option("params")
    items = [{
        apiVersion = "v1"
        kind = "ConfigMap"
        metadata.name = "${params.oxr.metadata.name}-${stage}"
        data.url = "https://${stage}.${params.oxr.metadata.namespace}.${params.domain}"
    } for stage in ["test", "live"]]
