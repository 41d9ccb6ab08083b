"""How the function's calls went, and what they cost."""

import collections
import re
import statistics
import time

import grpc
from crossplane.function.proto.v1 import run_function_pb2 as messages

from . import workload
from .cluster import NAMESPACE, Cluster, Object
from .container import Container
from .install import FUNCTION
from .processes import Failure, expect

METHOD = "/apiextensions.fn.proto.v1.FunctionRunnerService/RunFunction"
REPLAYS = 5


def _series(metrics: str, name: str, *labels: str) -> collections.Counter[tuple[str, ...]]:
    """A metric of Crossplane's, summed over all other labels."""
    sums: collections.Counter[tuple[str, ...]] = collections.Counter()
    for found, value in re.findall(rf"^function_run_function_{name}{{(.*)}} (\S+)$", metrics, re.MULTILINE):
        values = dict(re.findall(r'(\w+)="([^"]*)"', found))
        sums[tuple(values[label] for label in labels)] += int(float(value))
    return sums


def check_outcomes(cluster: Cluster) -> None:
    """Crossplane counts every call by its gRPC code, and by its gravest result."""
    outcomes = _series(cluster.crossplane_metrics(), "response_total", "grpc_code", "result_severity")
    expect(f"the outcomes of {dict(outcomes)}", set(outcomes), {("OK", "Normal")})


def warnings(cluster: Cluster) -> collections.Counter[str]:
    """Crossplane's warnings about the XRs, without the names in them."""
    events = cluster.items(f"/api/v1/namespaces/{workload.NAMESPACE}/events?fieldSelector=type=Warning")
    found: collections.Counter[str] = collections.Counter()
    for event in events:
        if re.search("deadline|fatal", event["message"], re.IGNORECASE):
            raise Failure(f"an XR has the warning: {event['message']}")
        found[re.sub(r'"[^"]*"|\S*\d\S*', "_", event["message"])] += event.get("count", 1)
    return found


def describe_live(cluster: Cluster, containers: list[Container]) -> str:
    """The times are Crossplane's, so they include its waiting for this machine's processors."""
    buckets = _series(cluster.crossplane_metrics(), "seconds_bucket", "le")
    calls = buckets[("+Inf",)]
    p50, p99 = (min(float(le) for (le,), count in buckets.items() if count >= calls * it) for it in [0.5, 0.99])
    cpu = sum(it.cpu_seconds() for it in containers) / calls
    resident, peak = (max(it.status(field) for it in containers) / 1024 for field in ["VmRSS", "VmHWM"])
    return (
        f"{calls} calls: {cpu * 1000:.2f} ms of CPU each, p50 <= {p50 * 1000:g} ms, p99 <= {p99 * 1000:g} ms; "
        f"the larger replica holds {resident:.0f} MiB (peak {peak:.0f})"
    )


def describe_replay(cluster: Cluster, xrs: workload.Workload, container: Container) -> str:
    """Sends one replica each XR's request, one at a time, while Crossplane has nothing to do."""
    owned = xrs.by_owner()
    requests = [_request(xr, owned[xr["metadata"]["uid"]]) for xr in xrs.xrs()] * REPLAYS

    client, server = cluster.secret("crossplane-tls-client"), cluster.secret(f"{FUNCTION}-tls-server")
    # Crossplane gives its CA and its leaves one subject, so this client takes a leaf for its own issuer.
    credentials = grpc.ssl_channel_credentials(server["tls.crt"], client["tls.key"], client["tls.crt"])
    options = [("grpc.ssl_target_name_override", f"{FUNCTION}.{NAMESPACE}")]
    with grpc.secure_channel(container.target, credentials, options) as channel:
        call = channel.unary_unary(METHOD)
        call(requests[0])
        times, cpu = [], container.cpu_seconds()
        for request in requests:
            start = time.perf_counter()
            response = call(request)
            times.append((time.perf_counter() - start) * 1000)
            if not messages.RunFunctionResponse.FromString(response).desired.resources:
                raise Failure("a replayed request composed nothing")
        cpu = (container.cpu_seconds() - cpu) / len(requests)
    percentiles = statistics.quantiles(times, n=100)
    p50, p99 = percentiles[49], percentiles[98]
    return f"{len(times)} calls: {cpu * 1000:.2f} ms of CPU each, p50 {p50:.2f} ms, p99 {p99:.2f} ms"


def _request(xr: Object, composed: list[Object]) -> bytes:
    request = messages.RunFunctionRequest()
    request.input.update(workload.step_input(xr["kind"]))
    request.observed.composite.resource.update(xr)
    for resource in composed:
        request.observed.resources[workload.resource_name(resource)].resource.update(resource)
    return request.SerializeToString()
