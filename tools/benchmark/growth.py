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
SCHEMA = "schema Part:\n    a: str\nschema All:\n    parts: [Part] = []\n"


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
    ("`_all = _all + [x]`", 1000, _statements("_all = []\n", '_all = _all + [{a = "@"}]\n')),
    ("`_all \\|= {k = x}`", 1000, _statements("_all = {}\n", '_all |= {k@ = {a = "@"}}\n')),
    ("`_all = _all \\| {k = x}`", 1000, _statements("_all = {}\n", '_all = _all | {k@ = {a = "@"}}\n')),
    ("`_all = _all + a + b`", 1000, _statements("_all = []\n", '_all = _all + [{a = "@"}] + [{b = "@"}]\n')),
    ("`_all = _all \\| a \\| b`", 1000, _statements("_all = {}\n", '_all = _all | {k@.a = "@"} | {k@.b = "@"}\n')),
    ("`_all = [*_all, x]`", 1000, _statements("_all = []\n", '_all = [*_all, {a = "@"}]\n')),
    ("`_all = {**_all, k = x}`", 1000, _statements("_all = {}\n", '_all = {**_all, k@ = {a = "@"}}\n')),
    ("`_all = [x] + _all`", 1000, _statements("_all = []\n", '_all = [{a = "@"}] + _all\n')),
    ("`_all = {k = x, **_all}`", 1000, _statements("_all = {}\n", '_all = {k@ = {a = "@"}, **_all}\n')),
    ("`_all += [_all[0]]`", 1000, _statements('_all = [{a = "a"}]\n', "_all += [_all[0]]\n")),
    ("`_all.k = x` and `\\|=` by turns", 500, _statements("_all = {}\n", '_all.j@ = "@"\n_all |= {k@ = {a = "@"}}\n')),
    ('`_text = "${_text}line"`', 1000, _statements('_all = ""\n', '_all = "${_all}the line with the number @\\n"\n')),
    ("`_text += line`", 1000, _statements('_all = ""\n', '_all += "the line with the number @\\n"\n')),
    ("`a \\| b \\| ...`", 1000, _statements("_all = {}", ' | {k@ = {a = "@"}}')),
    ("`_all.parts += [x]`", 1000, _statements("_all = {parts = []}\n", '_all.parts += [{a = "@"}]\n')),
    ("`parts += [x]` on a `[Part]`", 1000, _statements(SCHEMA, '    parts += [{a = "@"}]\n', result="All {}.parts")),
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


def measure(binary: Path) -> None:
    table.heading("Ten times as much", "Of", "From", "First call", "Later calls", "Added memory")
    for title, size, requests in DIMENSIONS:
        small, large = requests(size), requests(10 * size)
        rounds = [_factors(binary, small, large) for _ in range(ROUNDS)]
        table.row(title, f"{size:,}", *(f"{statistics.median(factors):.1f}×" for factors in zip(*rounds, strict=True)))
