"""The process as a whole: its start, its memory at rest, its use of two cores, and `render`."""

import collections
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from . import table
from .function import serve
from .workloads import Workload, bulk, program

K8S_EXAMPLE = Path(__file__).parents[2] / "examples" / "k8s-app"
ROUNDS = 5
CALLS_IN_FLIGHT = 4


def _start(binary: Path) -> tuple[float, float]:
    request, start = Workload("", program("queue")).request(0), time.perf_counter()
    with serve(binary) as function:
        answer = function.run(request)
        seconds = time.perf_counter() - start
        function.resources(answer)
        return seconds, function.mebibytes("VmRSS")


def _idle_mebibytes(binary: Path) -> float:
    with serve(binary) as function:
        function.health(b"")
        return function.mebibytes("VmRSS")


def _calls_per_second(binary: Path, cores: int, seconds: float) -> float:
    request = bulk().request(0)
    with serve(binary, cores=cores) as function:
        function.resources(function.run(request))
        start, calls = time.perf_counter(), 0
        pending = collections.deque(function.method.future(request) for _ in range(CALLS_IN_FLIGHT))
        while pending:
            pending.popleft().result()
            calls += 1
            if time.perf_counter() < start + seconds:
                pending.append(function.method.future(request))
        return calls / (time.perf_counter() - start)


def _render_seconds(binary: Path, k8s: Path) -> float:
    """The example as it is, but for where its package comes from."""
    composition = (K8S_EXAMPLE / "composition.yaml").read_text().replace('k8s = "1.31"', f'k8s = {{ path = "{k8s}" }}')
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as file:
        print(composition, file=file, flush=True)
        command = [str(binary), "render", str(K8S_EXAMPLE / "xr.yaml"), file.name, f"--source-root={k8s}"]
        start = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - start


def measure(binary: Path, seconds: float, k8s: Path | None) -> None:
    table.heading("The process", "Figure", "Median")
    starts = [_start(binary) for _ in range(ROUNDS)]
    table.row("From its start to a program's result", table.milliseconds(statistics.median(it[0] for it in starts)))
    table.row("Resident before any program", f"{statistics.median(_idle_mebibytes(binary) for _ in range(ROUNDS)):.1f} MiB")
    table.row("Resident after that program", f"{statistics.median(it[1] for it in starts):.1f} MiB")
    gains = [_calls_per_second(binary, 2, seconds / 2) / _calls_per_second(binary, 1, seconds / 2) for _ in range(ROUNDS)]
    table.row(f"Throughput of two cores against one, on {bulk().title}", f"{statistics.median(gains):.2f}×")
    if k8s:
        times = [_render_seconds(binary, k8s) for _ in range(ROUNDS)]
        table.row("A warm `render` of the `k8s` example", table.milliseconds(statistics.median(times)))
