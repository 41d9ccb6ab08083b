# Runs once: it scales every preview Deployment down to nothing, and reports which in its status.
# A CronOperation with this as its template would do so every evening.
apiVersion: ops.crossplane.io/v1alpha1
kind: Operation
metadata:
  name: stop-previews
spec:
  mode: Pipeline
  pipeline:
    - step: scale-down
      functionRef:
        name: function-kcl
      requirements:
        requiredResources:
          - requirementName: previews
            apiVersion: apps/v1
            kind: Deployment
            matchLabels:
              example.org/stage: preview
      input:
        apiVersion: krm.kcl.dev/v1alpha1
        kind: KCLInput
        spec:
          source: |
            previews = [found.Resource for found in option("params").requiredResources.previews]
            running = {"${it.metadata.namespace}/${it.metadata.name}" = it for it in previews if it.spec.replicas > 0}

            # Crossplane applies just these fields, and leaves the rest of each Deployment alone.
            items = [{
                apiVersion = "apps/v1"
                kind = "Deployment"
                metadata = {
                    name = it.metadata.name
                    namespace = it.metadata.namespace
                    annotations = {"krm.kcl.dev/composition-resource-name" = path}
                }
                spec.replicas = 0
            } for path, it in running] + [{
                apiVersion = "meta.krm.kcl.dev/v1alpha1"
                kind = "Output"
                data.replicasBefore = {path: it.spec.replicas for path, it in running}
            }]
