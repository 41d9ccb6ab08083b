import regex

_xr = option("params").oxr

schema Grant:
    role: str
    access: "read" | "write" = "read"
    comment: str = "${role} may ${access}"

    check:
        regex.match(role, r"^[a-z]+-\d+$")

schema Settings:
    region: str
    gigabytes: int = 20
    grants: [Grant]

    check:
        20 <= gigabytes <= 4096

schema Database:
    apiVersion: str = "rds.aws.upbound.io/v1beta1"
    kind: str = "Instance"
    metadata: {str:any}
    spec: {str:Settings}

_grants = lambda shard: int -> [Grant] {
    [{role = "team-${shard + n}", access = "write" if n == 0 else "read"} for n in range(3)]
}

items = [Database {
    metadata.name = "${_xr.metadata.name}-${shard}"
    metadata.labels = _xr.metadata.labels | {shard = str(shard)}
    spec.forProvider = {region = _xr.spec.region, grants = _grants(shard)}
} for shard in range(_xr.spec.count)]
