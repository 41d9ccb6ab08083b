"""The steps of docs/install.md, and what each has to lead to."""

import json
from pathlib import Path

import yaml

from . import node
from .cluster import Cluster, Object
from .container import Container
from .processes import REPOSITORY, expect
from .registry import Image

FUNCTION = "function-kcl-wasm"


def _with_policy(resource: Object) -> Object:
    """Mounts the tenant policy, as docs/policy.md does."""
    if resource["kind"] == "DeploymentRuntimeConfig":
        pod = resource["spec"]["deploymentTemplate"]["spec"]["template"]["spec"]
        pod["volumes"] = [{"name": "policy", "configMap": {"name": "function-kcl-policy"}}]
        pod["containers"][0]["env"] = [{"name": "FUNCTION_KCL_POLICY", "value": "/policy/policy.yaml"}]
        pod["containers"][0]["volumeMounts"] = [{"name": "policy", "mountPath": "/policy", "readOnly": True}]
    return resource


def install(cluster: Cluster, manifest: Path, image: Image, instead: Path | None) -> list[Container]:
    """The API server refuses a field that a schema lacks, and a pod that is not `restricted`."""
    resources = [_with_policy(it) for it in yaml.safe_load_all(manifest.read_text())]
    cluster.kubectl("apply", "--validate=strict", "--filename=-", text=yaml.dump_all(resources))
    containers = node.run_pods(cluster, FUNCTION, image, instead)
    cluster.await_condition(f"function.pkg/{FUNCTION}", "Healthy")

    (revision,) = cluster.get("functionrevisions")["items"]
    expect("the capabilities", revision["status"]["capabilities"], ["composition", "operation"])
    cluster.servers.wait_for(
        "the budget to allow one disruption",
        lambda: cluster.get("poddisruptionbudget", FUNCTION)["status"]["disruptionsAllowed"] == 1,
    )
    return containers


def check_first_xr(cluster: Cluster) -> None:
    hello = REPOSITORY / "package/hello"
    cluster.kubectl("apply", f"--filename={hello}/definition.yaml")
    cluster.await_condition("xrd/greetings.example.org", "Established")
    cluster.kubectl("apply", f"--filename={hello}/greeting.yaml")
    cluster.await_condition("greeting/hello", "Ready", namespace="default")
    expect("the greeting", cluster.get("configmap/hello", namespace="default")["data"], {"message": "Hello, world!"})


def check_operation(cluster: Cluster) -> None:
    source = 'items = [{apiVersion = "meta.krm.kcl.dev/v1alpha1", kind = "Output", data.sum = 1 + 2}]'
    step_input = {"apiVersion": "krm.kcl.dev/v1alpha1", "kind": "KCLInput", "spec": {"source": source}}
    operation = {
        "apiVersion": "ops.crossplane.io/v1alpha1",
        "kind": "Operation",
        "metadata": {"name": "add"},
        "spec": {
            "mode": "Pipeline",
            "pipeline": [{"step": "add", "functionRef": {"name": FUNCTION}, "input": step_input}],
        },
    }
    cluster.apply([operation])
    cluster.await_condition("operation/add", "Succeeded")
    expect("the steps", cluster.get("operation/add")["status"]["pipeline"], [{"step": "add", "output": {"sum": 3}}])


def check_schema(cluster: Cluster) -> None:
    """Validators take only a CRD that an API server would."""
    crd = REPOSITORY / "package/schema/kclinput.crd.yaml"
    cluster.kubectl("apply", "--dry-run=server", "--validate=strict", f"--filename={crd}")


def check_autoscaler(cluster: Cluster) -> None:
    """What the autoscaler sets outlasts Crossplane's next write."""
    revision = cluster.get(f"function.pkg/{FUNCTION}")["status"]["currentRevision"]
    text = (REPOSITORY / "package/deploy/autoscaler.yaml").read_text().replace("CURRENT_REVISION", revision)
    group = "admissionregistration.k8s.io"
    if "mutatingadmissionpolicies" not in cluster.kubectl("get", f"--raw=/apis/{group}/v1"):
        text = text.replace(f"{group}/v1", f"{group}/v1beta1")
    autoscaler, *policy = yaml.safe_load_all(text)
    # There are no metrics here, but the least number holds without them.
    autoscaler["spec"]["minReplicas"] = 3
    cluster.apply([*policy, autoscaler])

    def deployment() -> Object:
        return cluster.get("deployment", revision)

    cluster.servers.wait_for("three replicas", lambda: deployment()["spec"]["replicas"] == 3)
    generation = deployment()["metadata"]["generation"]
    patch = json.dumps({"spec": {"deploymentTemplate": {"spec": {"minReadySeconds": 1}}}})
    cluster.kubectl("patch", "deploymentruntimeconfig", FUNCTION, "--type=merge", f"--patch={patch}")
    cluster.servers.wait_for("Crossplane's write", lambda: deployment()["spec"].get("minReadySeconds"))
    after = deployment()
    expect("the replicas", after["spec"]["replicas"], 3)
    expect("changes to the Deployment", after["metadata"]["generation"] - generation, 1)
