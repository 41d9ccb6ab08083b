"""Throughput and latency of one saturated core, with many callers over mutual TLS."""

import asyncio
import contextlib
import itertools
import os
import statistics
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import grpc

from . import certificates, official, table
from .function import RUN_FUNCTION, TIMEOUT_SECONDS, Function, Peer, serve, serve_peer
from .workloads import Workload, bulk, users

CALLERS = 64
ROUNDS = 5
# Requests are encoded beforehand, so that the client keeps up with the server.
DISTINCT_REQUESTS = 1024
WARM_UP_SECONDS = 0.5


class Result(NamedTuple):
    calls_per_second: float
    p50: float
    p99: float
    # The share of its core that the server used. Well under 1, the client was the limit.
    utilization: float


async def _drive(function: Function, requests: list[bytes], seconds: float) -> tuple[Result, set[bytes]]:
    """Returns the figures and the distinct answers. The callers share one connection, as Crossplane's workers do."""
    next_request, latencies, answers = itertools.cycle(requests), list[float](), list[bytes]()
    async with grpc.aio.secure_channel(function.address, function.credentials) as channel:
        method = channel.unary_unary(RUN_FUNCTION)

        async def call_until(end: float) -> None:
            while (sent := time.perf_counter()) < end:
                answers.append(await method(next(next_request), timeout=TIMEOUT_SECONDS))
                latencies.append(time.perf_counter() - sent)

        async def run_for(duration: float) -> float:
            start = time.perf_counter()
            await asyncio.gather(*(call_until(start + duration) for _ in range(CALLERS)))
            return time.perf_counter() - start

        await run_for(WARM_UP_SECONDS)
        latencies.clear()
        before = function.cpu_seconds()
        elapsed = await run_for(seconds)
        busy = function.cpu_seconds() - before
    percentiles = statistics.quantiles(latencies, n=100, method="inclusive")
    return Result(len(latencies) / elapsed, percentiles[49], percentiles[98], busy / elapsed), set(answers)


def _round(function: Function, workload: Workload, requests: list[bytes], seconds: float) -> Result:
    result, answers = asyncio.run(_drive(function, requests, seconds))
    if any(function.count_resources(answer) != workload.count for answer in answers):
        raise RuntimeError(f"{function.name} did not return {workload.title} under load")
    return result


def _compare(functions: list[Function], workload: Workload, seconds: float) -> None:
    requests = {it: [workload.request(n, it.language) for n in range(DISTINCT_REQUESTS)] for it in functions}
    official.require_same_resources(functions, workload)
    # The functions alternate, so that a noisy moment does not fall on only one of them.
    rounds = [{it: _round(it, workload, requests[it], seconds) for it in functions} for _ in range(ROUNDS)]
    for function in functions:
        rate, p50, p99, utilization = map(statistics.median, zip(*(each[function] for each in rounds), strict=True))
        table.row(workload.title, function.name, f"{rate:,.0f}", *map(table.milliseconds, (p50, p99)), f"{utilization:.0%}")


def measure(binary: Path, peers: list[Peer], seconds: float, wanted: table.Filter) -> None:
    workloads = [it for it in [users(), bulk(30)] if wanted(it.title)]
    if not workloads:
        return
    allowed = os.sched_getaffinity(0)
    if len(allowed) < 2:
        raise RuntimeError("the load table needs two cores: one for the server and one for the client")
    core = {min(allowed)}
    table.heading("Throughput of one core", "Program", "Function", "Calls a second", "p50", "p99", "Core in use")
    with tempfile.TemporaryDirectory() as directory, contextlib.ExitStack() as stack:
        tls = Path(directory)
        certificates.create(tls)
        functions = [stack.enter_context(serve(binary, cores=core, tls=tls))]
        functions += [stack.enter_context(serve_peer(peer, cores=core, tls=tls)) for peer in peers]
        stack.callback(_pin_client, allowed)
        _pin_client(allowed - core)
        for workload in workloads:
            _compare([it for it in functions if it.language in workload.sources], workload, seconds)


def _pin_client(cores: set[int]) -> None:
    """Affinity is per thread, and gRPC has started threads of its own."""
    for thread in os.listdir("/proc/self/task"):
        with contextlib.suppress(ProcessLookupError):
            os.sched_setaffinity(int(thread), cores)
