# The start of every program. Each resource says which XR it was made for, by that XR's token and uid.
import base64
import crypto

params = option("params")
xr = params.oxr
token = xr.spec.token

schema Resource:
    apiVersion: str = "v1"
    kind: str
    metadata: {str:}
    data?: {str:str}
    spec?: {str:}

meta = lambda name: str, ready: bool {
    {annotations = {
        "krm.kcl.dev/composition-resource-name" = name
        "krm.kcl.dev/ready" = "True" if ready else "False"
        "test.example.org/made-for" = "${token} ${xr.metadata.uid}"
    }}
}

config = lambda name: str, value: str {
    Resource {kind = "ConfigMap", metadata = meta(name, name in params.ocds), data.value = value}
}

nested = lambda name: str, kind: str {
    conditions = params.ocds[name]?.Resource?.status?.conditions or []
    Resource {
        apiVersion = xr.apiVersion
        kind = kind
        metadata = meta(name, any it in conditions {it.type == "Ready" and it.status == "True"})
        spec.token = "${token}/${name}"
    }
}

