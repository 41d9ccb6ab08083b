# A database, and a Secret with all that a client needs: the details that the provider publishes,
# a URL made from the observed status, and a certificate that the step gets as a credential.
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: database
spec:
  compositeTypeRef:
    apiVersion: example.org/v1
    kind: Database
  mode: Pipeline
  pipeline:
    - step: compose
      functionRef:
        name: function-kcl
      credentials:
        - name: authority
          source: Secret
          secretRef:
            namespace: platform
            name: database-authority
      input:
        apiVersion: krm.kcl.dev/v1alpha1
        kind: KCLInput
        spec:
          stepCredentials: [authority]
          source: |
            import base64

            params = option("params")
            xr = params.oxr
            server = params.ocds.instance?.Resource?.status?.atProvider

            # Connection details and credentials are base64 already, as a Secret's data is.
            details = {
                **(params.ocds.instance?.ConnectionDetails or {})
                "ca.crt" = params.credentials.authority["ca.crt"]
                if server?.address:
                    url = base64.encode("postgres://${server.address}:${server.port}/${xr.metadata.name}")
            }

            items = [
                {
                    apiVersion = "rds.aws.m.upbound.io/v1beta1"
                    kind = "Instance"
                    metadata.annotations = {"krm.kcl.dev/composition-resource-name" = "instance"}
                    spec.writeConnectionSecretToRef.name = "${xr.metadata.name}-instance"
                    spec.forProvider = {
                        region = xr.spec.region
                        engine = "postgres"
                        instanceClass = "db.t4g.micro"
                        allocatedStorage = xr.spec.storageGB
                        dbName = xr.metadata.name
                        username = "app"
                        autoGeneratePassword = True
                        passwordSecretRef = {name = "${xr.metadata.name}-password", key = "password"}
                    }
                }
                # For an XR in the style of Crossplane v1, a CompositeConnectionDetails with this data does the same.
                {
                    apiVersion = "v1"
                    kind = "Secret"
                    metadata.name = "${xr.metadata.name}-connection"
                    metadata.annotations = {"krm.kcl.dev/ready" = str("url" in details)}
                    data = details
                }
            ]
