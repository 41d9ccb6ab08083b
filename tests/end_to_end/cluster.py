"""A control plane of real programs, with Crossplane on it."""

import base64
import json
import os
import secrets
import ssl
import urllib.request
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

from .processes import Servers, Word, accepts, run

NAMESPACE = "crossplane-system"
SERVER = "https://localhost:6443"
WEBHOOK_PORT = 6444
CONTROLLERS = "deployment,disruption,garbagecollector,horizontalpodautoscaling,replicaset,serviceaccount"
# The control plane takes most of the test's time, and less of it if it collects garbage less often.
ENVIRONMENT = os.environ | {"GOGC": "500"}

Object = dict[str, Any]


def is_true(resource: Object, condition: str) -> bool:
    conditions = resource.get("status", {}).get("conditions", [])
    return any(it["type"] == condition and it["status"] == "True" for it in conditions)


class Cluster:
    def __init__(self, servers: Servers) -> None:
        self.servers = servers
        self.directory = servers.directory / "cluster"
        self.directory.mkdir()
        self.kubeconfig = self.directory / "kubeconfig"
        self.token = secrets.token_hex()
        self._start_api_server()
        servers.start(
            "controller-manager",
            "kube-controller-manager",
            f"--kubeconfig={self.kubeconfig}",
            f"--controllers={CONTROLLERS}",
            "--kube-api-qps=500",
            "--kube-api-burst=500",
            "--leader-elect=false",
            "--secure-port=0",
        )

    def _start_api_server(self) -> None:
        data, key, tokens = (self.directory / name for name in ["etcd", "accounts.key", "tokens.csv"])
        tokens.write_text(f"{self.token},admin,admin,system:masters\n")
        run("openssl", "genrsa", "-out", key, "2048")
        server = {"server": SERVER, "certificate-authority": "apiserver.crt"}
        settings = {
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": "test", "user": {"token": self.token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        self.kubeconfig.write_text(yaml.dump(settings))

        self.servers.start("etcd", "etcd", f"--data-dir={data}", "--unsafe-no-fsync")
        self.servers.wait_for("etcd", lambda: accepts("127.0.0.1", 2379))
        self.servers.start(
            "api-server",
            "kube-apiserver",
            "--etcd-servers=http://127.0.0.1:2379",
            f"--cert-dir={self.directory}",
            f"--token-auth-file={tokens}",
            f"--service-account-key-file={key}",
            f"--service-account-signing-key-file={key}",
            "--service-account-issuer=https://cluster.test",
            "--service-cluster-ip-range=10.2.0.0/24",
            "--advertise-address=10.0.0.1",
            "--endpoint-reconciler-type=none",
            # Before Kubernetes 1.36, the autoscaler's policy is in beta and off.
            "--feature-gates=MutatingAdmissionPolicy=true",
            "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
            environment=ENVIRONMENT,
        )
        self.servers.wait_for("the API server", lambda: self.kubectl("get", "--raw=/readyz"), pause=2)

    def start_crossplane(self, core: Path, crds: Path) -> None:
        self.kubectl("create", "namespace", NAMESPACE)
        self.kubectl("label", "namespace", NAMESPACE, "pod-security.kubernetes.io/enforce=restricted")
        self.kubectl("create", "serviceaccount", "crossplane", "--namespace", NAMESPACE)
        certificates, packages = self.directory / "client", self.directory / "packages"
        environment = ENVIRONMENT | {
            "KUBECONFIG": str(self.kubeconfig),
            "CRDS_PATH": str(crds),
            "ENABLE_WEBHOOKS": "false",
            "TLS_CA_SECRET_NAME": "crossplane-root-ca",
            "TLS_CLIENT_SECRET_NAME": "crossplane-tls-client",
            "TLS_CLIENT_CERTS_DIR": str(certificates),
            "XPKG_CACHE_DIR": str(packages),
        }
        # It can outrun the CRDs that it has just made. In a pod, it would be started again too.
        self.servers.wait_for("core init", lambda: run(core, "core", "init", env=environment) is not None)
        packages.mkdir()
        certificates.mkdir()
        for name, content in self.secret("crossplane-tls-client").items():
            (certificates / name).write_bytes(content)
        flags = ["--enable-realtime-compositions", "--enable-operations", "--enable-webhooks"]
        self.servers.start("crossplane", core, "core", "start", *flags, *self._add_webhook(), environment=environment)

    def _add_webhook(self) -> list[str]:
        """Registers the webhook that enforces Usages, at a URL since there are no Services. Returns Crossplane's flags."""
        directory = self.directory / "webhook"
        directory.mkdir()
        certificate, subject = directory / "tls.crt", ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"]
        run("openssl", "req", "-x509", "-nodes", *subject, "-keyout", directory / "tls.key", "-out", certificate)
        webhook = {
            "name": "nousages.protection.crossplane.io",
            "clientConfig": {
                "url": f"https://localhost:{WEBHOOK_PORT}/validate-no-usages",
                "caBundle": base64.b64encode(certificate.read_bytes()).decode(),
            },
            "objectSelector": {"matchLabels": {"crossplane.io/in-use": "true"}},
            "rules": [{"apiGroups": ["*"], "apiVersions": ["*"], "resources": ["*"], "operations": ["DELETE"]}],
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
        }
        kind = {"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration"}
        self.apply([kind | {"metadata": {"name": "usages"}, "webhooks": [webhook]}])
        return [f"--webhook-port={WEBHOOK_PORT}", f"--tls-server-certs-dir={directory}"]

    def kubectl(self, *arguments: Word, text: str | None = None) -> str:
        flags = [f"--kubeconfig={self.kubeconfig}", f"--cache-dir={self.directory / 'cache'}"]
        return run("kubectl", *flags, *arguments, input=text)

    def apply(self, resources: Iterable[Object]) -> None:
        self.kubectl("apply", "--filename=-", text=yaml.dump_all(resources))

    def get(self, *names: str, namespace: str = NAMESPACE) -> Object:
        return json.loads(self.kubectl("get", *names, f"--namespace={namespace}", "--output=json"))

    def items(self, path: str) -> list[Object]:
        """Lists a collection by its path in the API. This is asked too often to start `kubectl` for it."""
        request = urllib.request.Request(SERVER + path, headers={"Authorization": f"Bearer {self.token}"})
        trust = ssl.create_default_context(cafile=self.directory / "apiserver.crt")
        with urllib.request.urlopen(request, context=trust) as response:
            found = json.load(response)
        kind = {"apiVersion": found["apiVersion"], "kind": found["kind"].removesuffix("List")}
        return [kind | item for item in found["items"]]

    def secret(self, name: str) -> dict[str, bytes]:
        return {key: base64.b64decode(value) for key, value in self.get("secret", name)["data"].items()}

    def await_condition(self, name: str, condition: str, namespace: str = NAMESPACE) -> None:
        self.servers.wait_for(
            f"{name} to be {condition}", lambda: is_true(self.get(name, namespace=namespace), condition), pause=2
        )

    def crossplane_metrics(self) -> str:
        with urllib.request.urlopen("http://127.0.0.1:8080/metrics") as response:
            return response.read().decode()
