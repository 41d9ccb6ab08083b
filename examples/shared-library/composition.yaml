# A queue that follows the conventions of a company. They are a package in its registry,
# whose source and tests are in acme/. KPM_REG and KPM_REPO say where that registry is.
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: queue
spec:
  compositeTypeRef:
    apiVersion: example.org/v1
    kind: Queue
  mode: Pipeline
  pipeline:
    - step: compose
      functionRef:
        name: function-kcl
      input:
        apiVersion: krm.kcl.dev/v1alpha1
        kind: KCLInput
        spec:
          dependencies: |
            acme = "1.0.0"
          source: |
            import acme

            xr = option("params").oxr
            owner = acme.Owner {team = xr.metadata.namespace, costCentre = xr.spec.costCentre}

            items = [{
                apiVersion = "sqs.aws.m.upbound.io/v1beta1"
                kind = "Queue"
                metadata.name = xr.metadata.name
                spec.forProvider = {
                    region = xr.spec.region
                    name = acme.cloud_name(owner, xr.metadata.name)
                    tags = acme.cloud_tags(owner)
                }
            }]
