"""Does the work of a kubelet and of the cluster's DNS, for the pods that Crossplane asks for."""

import json
import urllib.request
from pathlib import Path

from .cluster import NAMESPACE, Cluster, Object
from .container import HOSTS, Container
from .processes import Failure, accepts, expect
from .registry import REFERENCE, Image


def run_pods(cluster: Cluster, function: str, image: Image, instead: Path | None) -> list[Container]:
    """With `instead`, each pod runs that binary in place of its image."""

    def admitted() -> list[Object]:
        pods = cluster.get("pods")["items"]
        expect("the pods", [len(pods)], [it["spec"]["replicas"] for it in cluster.get("deployments")["items"]])
        return pods

    pods = cluster.servers.wait_for("the Function's pods", admitted, pause=2)
    containers = [_run_pod(cluster, pod, image, instead) for pod in pods]
    Path("/etc/hosts").write_text(HOSTS + "".join(f"{it.host} {function}.{NAMESPACE}\n" for it in containers))
    return containers


def _run_pod(cluster: Cluster, pod: Object, image: Image, instead: Path | None) -> Container:
    name, (spec,) = pod["metadata"]["name"], pod["spec"]["containers"]
    expect("the pod's image", spec["image"], REFERENCE)
    container = Container(cluster.servers, name)

    volumes = {volume["name"]: volume for volume in pod["spec"]["volumes"]}
    for mount in spec["volumeMounts"]:
        container.add_files(mount["mountPath"], _files(cluster, volumes[mount["name"]]))

    environment = {variable["name"]: variable["value"] for variable in spec["env"] if "value" in variable}
    if instead:
        certificates = f"{container.root}{environment['TLS_SERVER_CERTS_DIR']}"
        container.start_command([instead], {"TLS_SERVER_CERTS_DIR": certificates, "HOME": str(container.root)})
    else:
        container.start(image, spec.get("args", []), environment)

    probes = [spec["readinessProbe"], spec["livenessProbe"]]
    cluster.servers.wait_for("the probes", lambda: all(_passes(it, spec, container.host) for it in probes))
    status = {"phase": "Running", "podIP": container.host, "conditions": [{"type": "Ready", "status": "True"}]}
    patch = json.dumps({"status": status})
    cluster.kubectl("patch", "pod", name, f"--namespace={NAMESPACE}", "--subresource=status", f"--patch={patch}")
    return container


def _files(cluster: Cluster, volume: Object) -> dict[str, bytes]:
    """A service account's token would be a volume too, and is neither of these."""
    if "secret" in volume:
        return cluster.secret(volume["secret"]["secretName"])
    if "configMap" in volume:
        return {name: text.encode() for name, text in cluster.get("configmap", volume["configMap"]["name"])["data"].items()}
    raise Failure(f"the pod mounts {volume['name']}, which is not a Secret or a ConfigMap")


def _passes(probe: Object, spec: Object, host: str) -> bool:
    ports = {port["name"]: port["containerPort"] for port in spec["ports"]}
    if "tcpSocket" in probe:
        return accepts(host, ports[probe["tcpSocket"]["port"]])
    get = probe["httpGet"]
    with urllib.request.urlopen(f"http://{host}:{ports[get['port']]}{get['path']}") as response:
        return response.status == 200
