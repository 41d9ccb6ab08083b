"""The first call on the AWS provider's package, which a new server has to pull from a registry."""

import contextlib
import statistics
import subprocess
import time
import tomllib
from collections.abc import Iterator
from pathlib import Path

from . import official, table
from .function import Function, serve
from .workloads import K8S, Workload, program

WITH_REGISTRY = Path(__file__).parents[2] / "scripts" / "with-example-registry"
PROVIDER = "crossplane-provider-upjet-aws"
TITLE = "1 resource on the AWS provider's schemas"
ROUNDS = 5


def _version(package: Path) -> str:
    return str(tomllib.loads((package / "kcl.mod").read_text())["package"]["version"])


@contextlib.contextmanager
def _registry(packages: dict[str, Path]) -> Iterator[str]:
    """Serves the packages on loopback, and yields the host and port."""
    command = [str(WITH_REGISTRY)]
    for name, directory in packages.items():
        command += ["--push", name, _version(directory), str(directory)]
    # The registry stops when `cat` sees its input close.
    command += ["sh", "-c", 'echo "$KPM_REG"; cat']
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as script:
        host = next(script.stdout or iter(()), "").strip()
        if not host:
            raise RuntimeError("the registry did not start")
        yield host


def _call(function: Function, request: bytes) -> tuple[float, float, float]:
    """Returns the elapsed seconds, the CPU seconds, and the server's peak memory so far."""
    start, before = time.perf_counter(), function.cpu_seconds()
    answer = function.run(request)
    figures = time.perf_counter() - start, function.cpu_seconds() - before, function.mebibytes("VmHWM")
    function.resources(answer)
    return figures


def measure(binary: Path, modules: Path, wanted: table.Filter) -> None:
    if not wanted(TITLE):
        return
    provider, k8s = modules / PROVIDER, modules / K8S
    dependencies = f'aws = {{ package = "{PROVIDER}", version = "{_version(provider)}" }}'
    workload = Workload(TITLE, program("network"), dependencies=dependencies, packages={"aws": provider, "k8s": k8s})
    table.heading("A large package from a registry", "Call", "Elapsed", "CPU time", "Peak memory")
    rounds = []
    with _registry({PROVIDER: provider, "k8s": k8s}) as host:
        for index in range(ROUNDS):
            with serve(binary, f"--allow-source=oci://{host}", env={"KPM_REG": host, "KPM_REPO": "kcl-lang"}) as function:
                function.health(b"")
                rounds.append([_call(function, workload.request(serial)) for serial in range(2)])
                if index == 0:
                    official.require_same_resources([function], workload)
    for title, calls in zip(["First", "Second"], zip(*rounds, strict=True), strict=True):
        elapsed, cpu, peak = map(statistics.median, zip(*calls, strict=True))
        table.row(title, table.milliseconds(elapsed), table.milliseconds(cpu), f"{peak:.0f} MiB")
