"""`depends-on`, `autoReady` and `orderDeletion`: an app is created after its database and cache, and deleted first."""

import json

from .cluster import Cluster, Object, is_true
from .install import FUNCTION
from .processes import expect
from .workload import GROUP, PROGRAMS, definition, resource_name

NAMESPACE = "order"
XR = "stack/shop"
DELETION_ATTEMPT = "usage.crossplane.io/deletion-attempt-with-policy"


def _part_definition() -> Object:
    """A kind with no controller, so the test decides when each is ready and when it has gone."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"parts.{GROUP}"},
        "spec": {
            "group": GROUP,
            "names": {"kind": "Part", "plural": "parts"},
            "scope": "Namespaced",
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        },
    }


def _composition() -> Object:
    spec = {"source": (PROGRAMS / "Stack.k").read_text(), "autoReady": True, "orderDeletion": True}
    step_input = {"apiVersion": "krm.kcl.dev/v1alpha1", "kind": "KCLInput", "spec": spec}
    return {
        "apiVersion": "apiextensions.crossplane.io/v1",
        "kind": "Composition",
        "metadata": {"name": "stack"},
        "spec": {
            "compositeTypeRef": {"apiVersion": f"{GROUP}/v1", "kind": "Stack"},
            "mode": "Pipeline",
            "pipeline": [{"step": "compose", "functionRef": {"name": FUNCTION}, "input": step_input}],
        },
    }


def _parts(cluster: Cluster) -> dict[str, Object]:
    """The metadata of each Part, by its resource name."""
    return {resource_name(it): it["metadata"] for it in cluster.items(f"/apis/{GROUP}/v1/namespaces/{NAMESPACE}/parts")}


def _usages(cluster: Cluster) -> list[Object]:
    return cluster.items(f"/apis/protection.crossplane.io/v1beta1/namespaces/{NAMESPACE}/usages")


def _patch(cluster: Cluster, name: str, patch: Object) -> None:
    part = f"part/{_parts(cluster)[name]['name']}"
    cluster.kubectl("patch", part, f"--namespace={NAMESPACE}", "--type=merge", f"--patch={json.dumps(patch)}")


def _set_ready(cluster: Cluster, name: str, status: str) -> None:
    _patch(cluster, name, {"status": {"conditions": [{"type": "Ready", "status": status}]}})


def _await_message(cluster: Cluster, condition: str, message: str) -> Object:
    def xr_with_message() -> Object | None:
        xr = cluster.get(XR, namespace=NAMESPACE)
        found = [(it["type"], it.get("message")) for it in xr.get("status", {}).get("conditions", [])]
        return xr if (condition, message) in found else None

    return cluster.servers.wait_for(f"the message {message!r}", xr_with_message, pause=1)


def check_creation(cluster: Cluster) -> None:
    cluster.kubectl("create", "namespace", NAMESPACE)
    cluster.apply([_part_definition(), definition("Stack"), _composition()])
    cluster.await_condition(f"xrd/stacks.{GROUP}", "Established")
    metadata = {"name": "shop", "namespace": NAMESPACE}
    cluster.apply([{"apiVersion": f"{GROUP}/v1", "kind": "Stack", "metadata": metadata, "spec": {}}])

    for message, next_ready in [("app waits for cache, db", "db"), ("app waits for cache", "cache")]:
        xr = _await_message(cluster, "DependenciesReady", message)
        expect(f"the resources while {message}", sorted(_parts(cluster)), ["cache", "db"])
        expect(f"the XR's readiness while {message}", is_true(xr, "Ready"), False)
        _set_ready(cluster, next_ready, "True")
    app = cluster.servers.wait_for("the app", lambda: _parts(cluster).get("app"))
    _set_ready(cluster, "app", "True")
    cluster.await_condition(XR, "Ready", namespace=NAMESPACE)

    _set_ready(cluster, "db", "False")
    _await_message(cluster, "Ready", "Unready resources: db")
    expect("the app, once its database is no longer ready", _parts(cluster).get("app", {}).get("uid"), app["uid"])


def check_deletion(cluster: Cluster) -> None:
    wait_for = cluster.servers.wait_for
    wait_for("two Usages", lambda: [is_true(it, "Ready") for it in _usages(cluster)] == [True, True])
    _patch(cluster, "app", {"metadata": {"finalizers": [f"{GROUP}/held"]}})
    cluster.kubectl("delete", XR, f"--namespace={NAMESPACE}", "--cascade=foreground", "--wait=false")

    def was_tried(part: Object) -> bool:
        return "deletionTimestamp" in part or DELETION_ATTEMPT in part["annotations"]

    wait_for("an attempt to delete each resource", lambda: all(map(was_tried, _parts(cluster).values())))
    is_deleting = {name: "deletionTimestamp" in part for name, part in _parts(cluster).items()}
    expect("which resources are being deleted", is_deleting, {"app": True, "cache": False, "db": False})

    _patch(cluster, "app", {"metadata": {"finalizers": None}})
    stacks = f"/apis/{GROUP}/v1/namespaces/{NAMESPACE}/stacks"
    wait_for("everything to go", lambda: not (_parts(cluster) or _usages(cluster) or cluster.items(stacks)), pause=2)
