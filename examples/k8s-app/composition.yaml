# A Deployment and a Service, checked against the schemas of the `k8s` package.
# A misspelt field or a wrong type is an error here, before the API server sees it.
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: app
spec:
  compositeTypeRef:
    apiVersion: example.org/v1
    kind: App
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
            k8s = "1.31"
          source: |
            import k8s.api.apps.v1 as apps
            import k8s.api.core.v1 as core

            xr = option("params").oxr
            selected = {"app.kubernetes.io/name" = xr.metadata.name}
            available = option("params").ocds.deployment?.Resource?.status?.availableReplicas or 0

            # Both have the XR's name, so the annotation tells them apart.
            named = lambda role: str, ready: bool {
                {
                    name = xr.metadata.name
                    annotations = {
                        "krm.kcl.dev/composition-resource-name" = role
                        "krm.kcl.dev/ready" = str(ready)
                    }
                }
            }

            items = [
                apps.Deployment {
                    metadata = named("deployment", available >= xr.spec.replicas)
                    spec = {
                        replicas = xr.spec.replicas
                        selector.matchLabels = selected
                        template.metadata.labels = selected
                        template.spec.containers = [{
                            name = "app"
                            image = xr.spec.image
                            ports = [{name = "http", containerPort = 8080}]
                            env = [{name = key, value = text} for key, text in xr.spec.env or {}]
                        }]
                    }
                }
                core.Service {
                    metadata = named("service", True)
                    spec = {selector = selected, ports = [{port = 80, targetPort = "http"}]}
                }
            ]
