# Pods that meet the `restricted` Pod Security Standard.
apiVersion: pkg.crossplane.io/v1beta1
kind: DeploymentRuntimeConfig
metadata:
  name: function-kcl-wasm
spec:
  deploymentTemplate:
    # It has no name on purpose. An inactive revision deletes the Deployment that it would have made,
    # which under a fixed name is the active revision's.
    metadata:
      labels:
        app.kubernetes.io/name: function-kcl-wasm
    spec:
      replicas: 2
      # Crossplane fills this in.
      selector: {}
      strategy:
        rollingUpdate:
          maxUnavailable: 0
      template:
        metadata:
          labels:
            app.kubernetes.io/name: function-kcl-wasm
        spec:
          automountServiceAccountToken: false
          enableServiceLinks: false
          securityContext:
            runAsNonRoot: true
            runAsUser: 2000
            runAsGroup: 2000
            seccompProfile:
              type: RuntimeDefault
          topologySpreadConstraints:
            - topologyKey: kubernetes.io/hostname
              maxSkew: 1
              whenUnsatisfiable: ScheduleAnyway
              labelSelector:
                matchLabels:
                  app.kubernetes.io/name: function-kcl-wasm
          containers:
            - name: package-runtime
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities:
                  drop: [ALL]
              # The server keeps within 75% of the memory limit. A CPU limit would only add latency.
              resources:
                requests:
                  cpu: 250m
                  memory: 256Mi
                limits:
                  memory: 1Gi
              # The gRPC health service needs a client certificate, which the kubelet lacks.
              readinessProbe:
                tcpSocket:
                  port: grpc
                periodSeconds: 2
              # The kernel accepts connections even for a hung process, so this asks for an answer.
              livenessProbe:
                httpGet:
                  port: metrics
                  path: /metrics
                periodSeconds: 20
                timeoutSeconds: 5
