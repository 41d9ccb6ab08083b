# Two steps: the first asks Crossplane for a ConfigMap and puts its settings in the context,
# and the second makes a VPC with a subnet in each zone.
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: network
spec:
  compositeTypeRef:
    apiVersion: example.org/v1
    kind: Network
  mode: Pipeline
  pipeline:
    - step: settings
      functionRef:
        name: function-kcl
      input:
        apiVersion: krm.kcl.dev/v1alpha1
        kind: KCLInput
        spec:
          source: |
            params = option("params")
            found = params.requiredResources.settings
            # It is undefined on the first call, and empty if Crossplane found nothing.
            assert found != [], "there is no ConfigMap for ${params.oxr.spec.environment}"

            items = [
                {
                    apiVersion = "meta.krm.kcl.dev/v1alpha1"
                    kind = "RequiredResources"
                    requirements.settings = {
                        apiVersion = "v1"
                        kind = "ConfigMap"
                        namespace = "platform"
                        name = params.oxr.spec.environment
                    }
                }
                if found:
                    {
                        apiVersion = "meta.krm.kcl.dev/v1alpha1"
                        kind = "Context"
                        data.settings = found[0].Resource.data
                    }
            ]
    - step: compose
      functionRef:
        name: function-kcl
      input:
        apiVersion: krm.kcl.dev/v1alpha1
        kind: KCLInput
        spec:
          source: |
            xr = option("params").oxr
            settings = option("params").ctx.settings

            schema Resource:
                apiVersion: str = "ec2.aws.upbound.io/v1beta1"
                kind: "VPC" | "Subnet"
                metadata: {str:}
                spec: {str:}

            assert 0 <= xr.spec.block <= 255, "spec.block must be between 0 and 255"

            items = [Resource {
                kind = "VPC"
                metadata.name = xr.metadata.name
                spec.forProvider = {region = settings.region, cidrBlock = "10.${xr.spec.block}.0.0/16"}
            }] + [Resource {
                kind = "Subnet"
                metadata.name = "${xr.metadata.name}-${zone}"
                spec.forProvider = {
                    region = settings.region
                    availabilityZone = settings.region + zone
                    cidrBlock = "10.${xr.spec.block}.${index}.0/24"
                    vpcIdSelector.matchControllerRef = True
                }
            } for index, zone in settings.zones.split(",")]
