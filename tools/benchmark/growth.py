"""How time and memory grow when one thing about the work is ten times as large."""

import statistics
from collections.abc import Callable
from pathlib import Path

from . import table
from .function import serve
from .workloads import Workload, bulk, inventory, program

ROUNDS = 15
LATER_CALLS = 3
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
    ("Schemas in the source", 500, _statements("", 'schema S@:\n    a: str = "@"\n_s@ = S@ {}\n', result="_s0")),
    ("`_all += [x]`", 1000, _statements("_all = []\n", '_all += [{a = "@"}]\n')),
    ("`_all \\|= {k = x}`", 1000, _statements("_all = {}\n", '_all |= {k@ = {a = "@"}}\n')),
]


def _cost(binary: Path, requests: list[bytes]) -> tuple[float, float, float]:
    """On a new server: the CPU seconds of the requests cold and then warm, and the memory that they add at its peak."""
    with serve(binary) as function:
        function.run(Workload("", program("queue")).request(0))
        at_rest, seconds = function.mebibytes("VmRSS"), []
        for _ in range(1 + LATER_CALLS):
            before = function.cpu_seconds()
            answers = [function.run(request) for request in requests]
            seconds.append(function.cpu_seconds() - before)
        function.resources(answers[-1])
        return seconds[0], statistics.median(seconds[1:]), function.mebibytes("VmHWM") - at_rest


def _factors(binary: Path, small: list[bytes], large: list[bytes]) -> list[float]:
    """The two run back to back, so that the machine is as fast for one as for the other."""
    return [after / before for before, after in zip(_cost(binary, small), _cost(binary, large), strict=True)]


def measure(binary: Path, wanted: table.Filter) -> None:
    dimensions = [it for it in DIMENSIONS if wanted(it[0])]
    if dimensions:
        table.heading("Scaling", "What grows tenfold", "From", "First call", "Later calls", "Added memory")
    for title, size, requests in dimensions:
        small, large = requests(size), requests(10 * size)
        rounds = [_factors(binary, small, large) for _ in range(ROUNDS)]
        table.row(title, f"{size:,}", *(f"{statistics.median(factors):.1f}×" for factors in zip(*rounds, strict=True)))
