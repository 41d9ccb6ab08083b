"""`examples/tenant-code`: two namespaces bring their own code, under the example's policy."""

import yaml

from .cluster import NAMESPACE, Cluster, Object
from .install import FUNCTION
from .processes import REPOSITORY, Failure, expect

EXAMPLE = REPOSITORY / "examples/tenant-code"
TEAMS = ["team-a", "team-b"]
REFUSAL = 'refused by policy entry "teams", rule compose.allow'


def _example(name: str) -> Object:
    return yaml.safe_load((EXAMPLE / f"{name}.yaml").read_text())


def policy_config_map() -> Object:
    """The example's entry, and then one for the rest of the test."""
    policy = _example("policy")
    policy["tenants"].append({"name": "others"})
    metadata = {"name": "function-kcl-policy", "namespace": NAMESPACE}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"policy.yaml": yaml.dump(policy)}}


def _apply_program(cluster: Cluster, team: str, old: str, new: str) -> None:
    program = _example("program")
    program["metadata"]["namespace"] = team
    program["data"]["main.k"] = program["data"]["main.k"].replace(old, new)
    xr = _example("xr")
    # Before Crossplane watches required resources, a change to one waits for the TTL, or for this.
    xr["metadata"] |= {"namespace": team, "annotations": {"example.org/program": new}}
    cluster.apply([program, xr])


def _urls(cluster: Cluster, team: str) -> dict[str, str]:
    found = cluster.items(f"/api/v1/namespaces/{team}/configmaps")
    return {it["metadata"]["name"]: it["data"]["url"] for it in found if "ownerReferences" in it["metadata"]}


def _wanted(team: str, *stages: str) -> dict[str, str]:
    return {f"shop-{stage}": f"https://{stage}.{team}.apps.example.org" for stage in stages}


def check_own_code(cluster: Cluster) -> None:
    wait_for, composition = cluster.servers.wait_for, _example("composition")
    composition["spec"]["pipeline"][0]["functionRef"]["name"] = FUNCTION
    cluster.apply([_example("definition"), composition])
    cluster.await_condition("xrd/extensions.example.org", "Established")
    for team in TEAMS:
        cluster.kubectl("create", "namespace", team)
        _apply_program(cluster, team, "live", "live")
    wait_for("the tenants' resources", lambda: all(_urls(cluster, it) == _wanted(it, "test", "live") for it in TEAMS))
    kept = cluster.get("configmap/shop-test", namespace="team-a")["metadata"]["uid"]

    _apply_program(cluster, "team-a", "live", "next")
    wait_for("the changed program", lambda: _urls(cluster, "team-a") == _wanted("team-a", "test", "next"))
    expect("the unchanged resource", cluster.get("configmap/shop-test", namespace="team-a")["metadata"]["uid"], kept)

    _apply_program(cluster, "team-b", '"ConfigMap"', '"Secret"')
    events = "/api/v1/namespaces/team-b/events"
    wait_for("the refusal's event", lambda: any(REFUSAL in it["message"] for it in cluster.items(events)))
    expect("the refused tenant's resources", _urls(cluster, "team-b"), _wanted("team-b", "test", "live"))
    expect("its Secrets", cluster.items("/api/v1/namespaces/team-b/secrets"), [])


def check_admission(cluster: Cluster) -> None:
    """The test's API server authorizes everyone, so only the admission policy can refuse."""
    cluster.kubectl("apply", "--validate=strict", f"--filename={REPOSITORY}/package/policy/admission.yaml")

    def refusal(group: str, resource: Object) -> str:
        flags = ["--dry-run=server", "--filename=-", "--as=someone", f"--as-group={group}"]
        try:
            cluster.kubectl("create", *flags, text=yaml.dump(resource))
        except Failure as failure:
            return str(failure)
        return ""

    def await_refusal(what: str, message: str, group: str, resource: Object) -> None:
        cluster.servers.wait_for(f"{what} to be refused", lambda: message in refusal(group, resource))

    composition, definition = _example("composition"), _example("definition")
    composition["metadata"]["name"] = "another"
    await_refusal("a tenant", "only the platform team", "team-a", composition)
    expect("the platform team's refusal", refusal("platform-admins", composition), "")
    del definition["spec"]["enforcedCompositionRef"]
    await_refusal("an open definition", "a definition for tenants needs", "platform-admins", definition)

    xr = _example("xr")
    xr["metadata"]["name"] = "another"
    for choice in [{"compositionUpdatePolicy": "Manual"}, {"compositionRevisionSelector": {"matchLabels": {"a": "b"}}}]:
        pinned = xr | {"spec": xr["spec"] | {"crossplane": choice}}
        await_refusal("a pinned revision", "latest revision", "team-a", pinned)
    expect("a plain XR's refusal", refusal("team-a", xr), "")
