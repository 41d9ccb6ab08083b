"""Many XRs of five Compositions, two of which compose other XRs, and what each has to own."""

import base64
import collections
import hashlib
from pathlib import Path

import yaml

from .cluster import Cluster, Object, is_true
from .install import FUNCTION
from .processes import expect

GROUP = "test.example.org"
NAMESPACE = "workload"
KINDS = ["Setting", "Identity", "Store", "App", "Platform"]
# The kinds of each twenty XRs. A nested one costs the API server several times as much.
MIX = ["Setting", "Identity", "Store"] * 6 + ["App", "Platform"]
PROGRAMS = Path(__file__).parent / "programs"


def _plural(kind: str) -> str:
    return "identities" if kind == "Identity" else f"{kind.lower()}s"


def step_input(kind: str) -> Object:
    source = (PROGRAMS / "common.k").read_text() + (PROGRAMS / f"{kind}.k").read_text()
    return {"apiVersion": "krm.kcl.dev/v1alpha1", "kind": "KCLInput", "spec": {"source": source}}


def resource_name(resource: Object) -> str:
    return resource["metadata"]["annotations"]["crossplane.io/composition-resource-name"]


def _wanted(kind: str, spec: Object) -> dict[str, tuple[str, str | None]]:
    """The kind and the value of each resource, worked out without KCL."""
    token = spec["token"]
    match kind:
        case "Setting":
            return {"value": ("ConfigMap", token.upper())}
        case "Identity":
            key = base64.b64encode(hashlib.sha256(token.encode()).hexdigest().encode()).decode()
            return {"account": ("ServiceAccount", None), "key": ("Secret", key)}
        case "Store":
            return {f"shard-{index}": ("ConfigMap", f"{token} {index}") for index in range(spec["shards"])}
        case "App":
            return {"release": ("ConfigMap", token[::-1]), "setting": ("Setting", f"{token}/setting")}
        case _:
            return {"app": ("App", f"{token}/app"), "identity": ("Identity", f"{token}/identity")}


def _value(resource: Object) -> str | None:
    return resource.get("data", {}).get("value") or resource.get("spec", {}).get("token")


class Workload:
    def __init__(self, cluster: Cluster, count: int) -> None:
        self.cluster = cluster
        self.count = count
        self.file = cluster.directory / "xrs.yaml"
        cluster.kubectl("create", "namespace", NAMESPACE)
        cluster.apply(resource for kind in KINDS for resource in [definition(kind), _composition(kind)])
        for kind in KINDS:
            cluster.await_condition(f"xrd/{_plural(kind)}.{GROUP}", "Established")

    def run_round(self, number: int) -> int:
        """Replaces the last round's XRs with new ones of the same names. Returns how many resources they own."""
        wait_for, file = self.cluster.servers.wait_for, f"--filename={self.file}"
        if self.file.exists():
            self.cluster.kubectl("delete", "--wait=false", file)
            wait_for("the XRs to go", lambda: all("ownerReferences" in it["metadata"] for it in self.xrs()))
        applied = [_xr(index, number) for index in range(self.count)]
        self.file.write_text(yaml.dump_all(applied))
        # With one request for each, they arrive as a burst.
        self.cluster.kubectl("apply", "--server-side", "--validate=false", file)

        wait_for("every XR to be ready", lambda: all(is_true(it, "Ready") for it in self.xrs()), pause=3)
        owned = self._check(applied)
        wait_for("the old resources to go", lambda: sum(map(len, self.by_owner().values())) == owned, pause=3)
        return owned

    def xrs(self) -> list[Object]:
        paths = [f"/apis/{GROUP}/v1/namespaces/{NAMESPACE}/{_plural(kind)}" for kind in KINDS]
        return [item for path in paths for item in self.cluster.items(path)]

    def by_owner(self) -> dict[str, list[Object]]:
        """Every composed resource, by its XR's uid."""
        paths = [f"/api/v1/namespaces/{NAMESPACE}/{it}" for it in ["configmaps", "secrets", "serviceaccounts"]]
        owned = collections.defaultdict(list)
        for resource in self.xrs() + [item for path in paths for item in self.cluster.items(path)]:
            for owner in resource["metadata"].get("ownerReferences", []):
                owned[owner["uid"]].append(resource)
        return owned

    def _check(self, applied: list[Object]) -> int:
        """This is asked once, so a wrong resource fails the test even if Crossplane would mend it."""
        owned = self.by_owner()
        live = {xr["metadata"]["name"]: xr for xr in self.xrs()}

        def check(xr: Object, spec: Object) -> int:
            name, uid = f"{xr['kind']}/{xr['metadata']['name']}", xr["metadata"]["uid"]
            found = sorted((resource_name(it), (it["kind"], _value(it))) for it in owned[uid])
            expect(f"the resources of {name}", found, sorted(_wanted(xr["kind"], spec).items()))
            marks = {it["metadata"]["annotations"][f"{GROUP}/made-for"] for it in owned[uid]}
            expect(f"whom the resources of {name} were made for", marks, {f"{spec['token']} {uid}"})
            return len(found) + sum(check(it, it["spec"]) for it in owned[uid] if it["kind"] in KINDS)

        return sum(check(live[xr["metadata"]["name"]], xr["spec"]) for xr in applied)


def _xr(index: int, round_number: int) -> Object:
    kind = MIX[index % len(MIX)]
    name = f"{kind.lower()}-{index}"
    return {
        "apiVersion": f"{GROUP}/v1",
        "kind": kind,
        "metadata": {"name": name, "namespace": NAMESPACE},
        "spec": {"token": f"{name}-round-{round_number}", "shards": 1 + (index + round_number) % 3},
    }


def definition(kind: str) -> Object:
    spec = {"type": "object", "properties": {"token": {"type": "string"}, "shards": {"type": "integer"}}}
    schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}
    return {
        "apiVersion": "apiextensions.crossplane.io/v2",
        "kind": "CompositeResourceDefinition",
        "metadata": {"name": f"{_plural(kind)}.{GROUP}"},
        "spec": {
            "group": GROUP,
            "names": {"kind": kind, "plural": _plural(kind)},
            "scope": "Namespaced",
            "versions": [{"name": "v1", "served": True, "referenceable": True, "schema": schema}],
        },
    }


def _composition(kind: str) -> Object:
    return {
        "apiVersion": "apiextensions.crossplane.io/v1",
        "kind": "Composition",
        "metadata": {"name": kind.lower()},
        "spec": {
            "compositeTypeRef": {"apiVersion": f"{GROUP}/v1", "kind": kind},
            "mode": "Pipeline",
            "pipeline": [{"step": "compose", "functionRef": {"name": FUNCTION}, "input": step_input(kind)}],
        },
    }
