"""The process as a whole: its start, its memory at rest, its use of two cores, and `render`."""

import collections
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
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
    with serve(binary, cores=set(sorted(os.sched_getaffinity(0))[:cores])) as function:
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


def measure(binary: Path, seconds: float, k8s: Path | None, wanted: table.Filter) -> None:
    def gain() -> float:
        return _calls_per_second(binary, 2, seconds / 2) / _calls_per_second(binary, 1, seconds / 2)

    mebibytes = "{:.1f} MiB".format
    # A title, how to take one sample, and how to print the median.
    rows: list[tuple[str, Callable[[], float], Callable[[float], str]]] = [
        ("From start to a program's result", lambda: _start(binary)[0], table.milliseconds),
        ("Resident before any program", lambda: _idle_mebibytes(binary), mebibytes),
        ("Resident after that program", lambda: _start(binary)[1], mebibytes),
        (f"Throughput of two cores against one, on {bulk().title}", gain, "{:.2f}×".format),
    ]
    if k8s:
        rows.append(("`render` of the `k8s-app` example", lambda: _render_seconds(binary, k8s), table.milliseconds))
    rows = [it for it in rows if wanted(it[0])]
    if rows:
        table.heading("Start-up and memory", "Figure", "Median")
    for title, sample, show in rows:
        table.row(title, show(statistics.median(sample() for _ in range(ROUNDS))))
