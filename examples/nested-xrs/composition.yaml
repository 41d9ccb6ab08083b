# An XR made of the XRs of two other examples: a Storage, and then an App that needs its ARN.
# The program also decides when the Website is ready, and how soon Crossplane calls again.
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: website
spec:
  compositeTypeRef:
    apiVersion: example.org/v1
    kind: Website
  mode: Pipeline
  pipeline:
    - step: compose
      functionRef:
        name: function-kcl
      input:
        apiVersion: krm.kcl.dev/v1alpha1
        kind: KCLInput
        spec:
          source: |
            xr = option("params").oxr
            observed = option("params").ocds

            is_ready = lambda name: str -> bool {
                conditions = observed[name]?.Resource?.status?.conditions or []
                any condition in conditions {
                    condition.type == "Ready" and condition.status == "True"
                }
            }

            child = lambda kind: str, name: str, spec: {str:} {
                {
                    apiVersion = "example.org/v1"
                    kind = kind
                    metadata.annotations = {
                        "krm.kcl.dev/composition-resource-name" = name
                        "krm.kcl.dev/ready" = str(is_ready(name))
                    }
                    spec = spec
                }
            }

            meta = "meta.krm.kcl.dev/v1alpha1"
            items = [
                child("Storage", "storage", {region = xr.spec.region, versioned = True})
                # An App that exists stays in the output, or Crossplane would delete it whenever the Storage falters.
                if is_ready("storage") or "app" in observed:
                    child("App", "app", {
                        image = xr.spec.image
                        replicas = 2
                        env.BUCKET_ARN = observed.storage?.Resource?.status?.arn
                    })
                {apiVersion = meta, kind = "CompositeReadiness", ready = is_ready("app")}
                {apiVersion = meta, kind = "TTL", seconds = 3600 if is_ready("app") else 15}
            ]
