"""The CPU time of one call, for us and for each peer."""

import itertools
import statistics
import time
from collections.abc import Callable

from . import official, table
from .function import Function
from .workloads import Workload

OFFICIAL = "Official evaluator alone"
# The contestants take turns, so that a noisy moment does not fall on only one of them.
ROUNDS = 5

serials = itertools.count()


def mean_cost(function: Function, call: Callable[[bytes], object], request: Callable[[], bytes], seconds: float) -> float:
    """One call at a time."""
    end, calls, before = time.monotonic() + seconds, 0, function.cpu_seconds()
    while calls == 0 or time.monotonic() < end:
        call(request())
        calls += 1
    return (function.cpu_seconds() - before) / calls


def warm_cost(function: Function, workload: Workload, seconds: float) -> float:
    return mean_cost(function, function.run, lambda: workload.request(next(serials), function.language), seconds)


def first_cost(function: Function, workload: Workload, seconds: float) -> float:
    return mean_cost(function, function.run, lambda: workload.request(0, comment=str(next(serials))), seconds)


def official_cost(workload: Workload, seconds: float) -> float:
    end, costs = time.monotonic() + seconds, list[float]()
    while not costs or time.monotonic() < end:
        costs.append(official.evaluate(workload, next(serials))[0])
    return statistics.median(costs)


def measure(ours: Function, peers: list[Function], workloads: list[Workload], seconds: float) -> dict[str, dict[str, float]]:
    """Returns CPU seconds by workload, and then by contestant."""
    first, turn = "Our first call", seconds / ROUNDS
    columns = [ours.name, first, OFFICIAL, *(peer.name for peer in peers)]
    table.heading("CPU time of a call", "Program", *columns)
    empty = statistics.median(mean_cost(ours, ours.health, bytes, turn) for _ in range(ROUNDS))
    table.row("An empty gRPC call", table.milliseconds(empty), *[""] * (len(columns) - 1))

    results = {}
    for workload in workloads:
        functions = [function for function in [ours, *peers] if function.language in workload.sources]
        official.require_same_resources(functions, workload)
        rounds = [
            {function.name: warm_cost(function, workload, turn) for function in functions}
            | {first: first_cost(ours, workload, turn), OFFICIAL: official_cost(workload, turn)}
            for _ in range(ROUNDS)
        ]
        costs = {name: statistics.median(each[name] for each in rounds) for name in rounds[0]}
        table.row(workload.title, *(table.milliseconds(costs[name]) if name in costs else "" for name in columns))
        results[workload.title] = {name: cost for name, cost in costs.items() if name != first}
    return results
