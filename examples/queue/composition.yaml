# One queue, named after the XR.
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: worker
spec:
  compositeTypeRef:
    apiVersion: example.org/v1
    kind: Worker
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
            items = [{
                apiVersion = "sqs.aws.m.upbound.io/v1beta1"
                kind = "Queue"
                metadata.name = "${xr.metadata.name}-jobs"
                spec.forProvider.region = xr.spec.region
            }]
