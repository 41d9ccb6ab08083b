# The package reuses schema names within a directory, so the program imports one file.
import aws.v1beta1.ec2_aws_upbound_io_v1beta1_v_p_c as ec2

xr = option("params").oxr

items = [ec2.VPC {
    metadata.name = xr.metadata.name
    spec.forProvider.region = xr.spec.region
    spec.forProvider.cidrBlock = "10.8.0.0/16"
}]
