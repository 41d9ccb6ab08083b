apiVersion: example.org/v1
kind: Storage
metadata:
  name: shop-7k2xq
  namespace: team-a
  annotations:
    crossplane.io/composition-resource-name: storage
status:
  arn: arn:aws:s3:::shop-7k2xq
  conditions:
    - type: Ready
      status: "True"
