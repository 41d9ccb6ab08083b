"""How time and memory grow when one thing about the work is ten times as large."""

from collections.abc import Callable
from pathlib import Path

from . import table
from .function import serve
from .workloads import Workload, bulk, inventory, program

ROUNDS = 5
CONFIG_MAP = '{{apiVersion = "v1", kind = "ConfigMap", metadata.name = "{}", data = {}}}'


def _one_call(source: str) -> list[bytes]:
    return [Workload("", {"kcl": source}).request(0)]


def _statements(first: str, each: str, result: str = "_all") -> Callable[[int], list[bytes]]:
    """In `each`, `@` stands for the statement's number."""

    def requests(count: int) -> list[bytes]:
        lines = "".join(each.replace("@", str(n)) for n in range(count))
        return _one_call(f"{first}{lines}\nitems = [{CONFIG_MAP.format('all', result)}]\n")

    return requests


def _programs(count: int) -> list[bytes]:
    return [Workload("", program("users"), count=10).request(n, comment=str(n)) for n in range(count)]


# What grows, its smaller size, and the requests for a size.
DIMENSIONS: list[tuple[str, int, Callable[[int], list[bytes]]]] = [
    ("Resources", 500, lambda count: [bulk(count).request(0)]),
    ("Observed resources", 100, lambda count: [inventory(count).request(0)]),
    ("Distinct programs", 100, _programs),
    ("Schemas in the source", 500, _statements("", 'schema S@:\n    a: str = "@"\n_s@ = S@ {}\n', "_s0")),
    ("`_all += [x]`", 1000, _statements("_all = []\n", '_all += [{a = "@"}]\n')),
    ("`_all = _all + [x]`", 1000, _statements("_all = []\n", '_all = _all + [{a = "@"}]\n')),
    ("`_all \\|= {k = x}`", 1000, _statements("_all = {}\n", '_all |= {k@ = {a = "@"}}\n')),
    ("`_all = _all \\| {k = x}`", 1000, _statements("_all = {}\n", '_all = _all | {k@ = {a = "@"}}\n')),
    ("`a \\| b \\| ...`", 1000, _statements("_all = {}", ' | {k@ = {a = "@"}}')),
]


def _cost(binary: Path, requests: list[bytes]) -> tuple[float, float, float]:
    """On a new server: the CPU seconds of the requests cold and then warm, and the peak memory."""
    with serve(binary) as function:
        function.run(Workload("", program("queue")).request(0))
        seconds = []
        for _ in range(2):
            before = function.cpu_seconds()
            answers = [function.run(request) for request in requests]
            seconds.append(function.cpu_seconds() - before)
        function.resources(answers[-1])
        return seconds[0], seconds[1], function.mebibytes("VmHWM")


def measure(binary: Path) -> None:
    table.heading("Ten times as much", "Of", "From", "First call", "Later calls", "Peak memory")
    for title, size, requests in DIMENSIONS:
        sizes = requests(size), requests(10 * size)
        rounds = [[_cost(binary, each) for each in sizes] for _ in range(ROUNDS)]
        # Noise only ever adds, so the least of each figure is the truest.
        small, large = ([min(figures) for figures in zip(*costs, strict=True)] for costs in zip(*rounds, strict=True))
        table.row(title, f"{size:,}", *(f"{after / before:.1f}×" for before, after in zip(small, large, strict=True)))
