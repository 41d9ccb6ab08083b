"""The programs, and the requests that run them."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from crossplane.function.proto.v1 import run_function_pb2 as messages
from google.protobuf import json_format

Json = dict[str, Any]

PROGRAMS = Path(__file__).parent / "programs"
# Where a checkout of kcl-lang/modules has the k8s package.
K8S = "k8s/1.31"
SUFFIXES = {"kcl": ".k", "go-templating": ".tmpl", "starlark": ".star"}


@dataclass(frozen=True)
class Workload:
    title: str
    # By language.
    sources: dict[str, str]
    count: int = 0
    observed: int = 0
    # The input's `dependencies`, and the directories where the official evaluator finds the same packages.
    dependencies: str = ""
    packages: dict[str, Path] = field(default_factory=dict)

    def composite(self, serial: int) -> Json:
        """Each serial number gives other resources, so that remembering answers would gain nothing."""
        return {
            "apiVersion": "example.org/v1",
            "kind": "Stack",
            "metadata": {"labels": {"owner": "search"}, "name": f"stack-{serial}", "namespace": "search"},
            "spec": {"count": self.count, "region": "us-east-2"},
        }

    @cached_property
    def nodes(self) -> dict[str, Json]:
        """About 10 kB each."""
        images = [{"name": f"example.org/image-{n}@sha256:{n:064}"} for n in range(100)]
        return {
            f"node-{n:05}": {"apiVersion": "v1", "kind": "Node", "status": {"address": f"host-{n}", "images": images}}
            for n in range(self.observed)
        }

    @cached_property
    def encoded_nodes(self) -> bytes:
        resources = {name: {"resource": node} for name, node in self.nodes.items()}
        return _encode({"observed": {"resources": resources}})

    def request(self, serial: int, language: str = "kcl", comment: str = "") -> bytes:
        """A `comment` makes it a program that the function has not seen."""
        source = self.sources[language] + (f"# {comment}\n" if comment else "")
        request = {"observed": {"composite": {"resource": self.composite(serial)}}, "input": self._input(language, source)}
        # Protobuf merges messages that follow each other.
        return _encode(request) + self.encoded_nodes

    def _input(self, language: str, source: str) -> Json:
        if language == "go-templating":
            api_version = "gotemplating.fn.crossplane.io/v1beta1"
            return {"apiVersion": api_version, "kind": "GoTemplate", "source": "Inline", "inline": {"template": source}}
        if language == "starlark":
            return {"apiVersion": "starlark.fn.crossplane.io/v1alpha1", "kind": "StarlarkInput", "spec": {"source": source}}
        spec = {"source": source, "dependencies": self.dependencies}
        return {"apiVersion": "krm.kcl.dev/v1alpha1", "kind": "KCLInput", "metadata": {"name": "run"}, "spec": spec}


def _encode(request: Json) -> bytes:
    encoded: bytes = json_format.ParseDict(request, messages.RunFunctionRequest()).SerializeToString()
    return encoded


def program(name: str) -> dict[str, str]:
    files = {language: PROGRAMS / f"{name}{suffix}" for language, suffix in SUFFIXES.items()}
    return {language: file.read_text() for language, file in files.items() if file.exists()}


def users() -> Workload:
    return Workload("10 resources", program("users"), count=10)


def bulk(count: int = 1000) -> Workload:
    return Workload(f"{count:,} checked resources", program("databases"), count=count)


def inventory(observed: int = 100) -> Workload:
    return Workload(f"{observed:,} observed, {observed / 100:g} MB", program("inventory"), observed=observed)


def typed(k8s: Path) -> Workload:
    dependencies = f'k8s = {{ path = "{k8s}" }}'
    return Workload("1 resource on k8s schemas", program("job"), dependencies=dependencies, packages={"k8s": k8s})


def everyday(k8s: Path | None) -> list[Workload]:
    return [Workload("1 resource", program("queue")), users(), bulk(30), *([typed(k8s)] if k8s else []), inventory(), bulk()]
