# A bucket, with versioning if the XR asks for it, and its ARN in the XR's status.
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: storage
spec:
  compositeTypeRef:
    apiVersion: example.org/v1
    kind: Storage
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

            s3 = lambda kind: str, name: str, settings: {str:} {
                {
                    apiVersion = "s3.aws.m.upbound.io/v1beta1"
                    kind = kind
                    metadata.annotations = {"krm.kcl.dev/composition-resource-name" = name}
                    spec.forProvider = {region = xr.spec.region, **settings}
                }
            }

            items = [
                s3("Bucket", "bucket", {})
                if xr.spec.versioned:
                    s3("BucketVersioning", "versioning", {
                        bucketSelector.matchControllerRef = True
                        versioningConfiguration.status = "Enabled"
                    })
                {
                    apiVersion = xr.apiVersion
                    kind = xr.kind
                    status.arn = observed.bucket?.Resource?.status?.atProvider?.arn or "pending"
                }
            ]
