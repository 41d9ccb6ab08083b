# A rule for each office that a label selects. The first call only asks for the offices,
# and Crossplane calls again with those that it found.
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: firewall
spec:
  compositeTypeRef:
    apiVersion: example.org/v1
    kind: Firewall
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
            offices = [found.Resource for found in option("params").requiredResources.offices or []]

            meta = "meta.krm.kcl.dev/v1alpha1"
            ec2 = "ec2.aws.m.upbound.io/v1beta1"

            items = [
                # Ask on every call: Crossplane stops once two calls in a row ask for the same.
                {
                    apiVersion = meta
                    kind = "RequiredResources"
                    requirements.offices = {
                        apiVersion = "v1"
                        kind = "ConfigMap"
                        namespace = "platform"
                        matchLabels = {"example.org/offices" = xr.spec.offices}
                    }
                }
                {
                    apiVersion = meta
                    kind = "Conditions"
                    conditions = [{condition = {
                        type = "OfficesFound"
                        status = str(len(offices) > 0)
                        reason = "Selected"
                        message = "${len(offices)} offices may connect"
                    }}]
                }
                {
                    apiVersion = ec2
                    kind = "SecurityGroup"
                    metadata.name = xr.metadata.name
                    spec.forProvider.region = xr.spec.region
                }
            ] + [{
                apiVersion = ec2
                kind = "SecurityGroupIngressRule"
                metadata.name = "${xr.metadata.name}-${office.metadata.name}"
                spec.forProvider = {
                    region = xr.spec.region
                    cidrIpv4 = office.data.cidr
                    ipProtocol = "tcp"
                    fromPort = xr.spec.port
                    toPort = xr.spec.port
                    securityGroupIdSelector.matchControllerRef = True
                }
            } for office in offices]
