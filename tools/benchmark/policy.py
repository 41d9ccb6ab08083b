"""What a policy of 1,000 entries adds to the CPU time of a call."""

import contextlib
import json
import statistics
import tempfile
from pathlib import Path

from . import table
from .calls import warm_cost
from .function import serve
from .workloads import Json, Workload

ENTRIES = 1000
# The servers take short turns, so that a noisy moment does not fall on only one of them.
ROUNDS = 25


def _entry(namespace: str) -> Json:
    return {
        "name": namespace,
        "match": {"namespaces": [namespace, f"{namespace}-*"], "kinds": ["Stack.example.org"]},
        "sources": {"allow": ["oci://registry.example.org/{namespace}/", "oci://ghcr.io/kcl-lang/"], "operatorLogins": False},
        "compose": {"allow": ["*.core", "*.apps", "*.k8s.io", "*.upbound.io"], "deny": ["*.rbac.authorization.k8s.io"]},
        "read": [{"kinds": ["ConfigMap", "Secret"], "namespaces": ["{namespace}"]}],
        "limits": {"cpuTime": "5s", "memory": "128MiB", "minTTL": "30s"},
    }


def measure(binary: Path, workloads: list[Workload], seconds: float) -> None:
    """The entry that matches is the last."""
    entries = [_entry(f"team-{number}") for number in range(ENTRIES - 1)] + [_entry("search")]
    table.heading("Tenant policy", "Program", "No policy", f"{ENTRIES:,} entries")
    with tempfile.TemporaryDirectory() as directory, contextlib.ExitStack() as stack:
        policy = Path(directory, "policy.json")
        policy.write_text(json.dumps({"version": 1, "tenants": entries}))
        servers = [stack.enter_context(serve(binary, *flags)) for flags in [[], [f"--policy={policy}"]]]
        for workload in workloads:
            without, under = (server.resources(server.run(workload.request(0))) for server in servers)
            if without != under:
                raise RuntimeError(f"{workload.title}: the policy changes the resources")
            rounds = [[warm_cost(server, workload, 2 * seconds / ROUNDS) for server in servers] for _ in range(ROUNDS)]
            base = statistics.median(costs[0] for costs in rounds)
            factor = statistics.median(costs[1] / costs[0] for costs in rounds)
            table.row(workload.title, table.milliseconds(base), f"{factor:.2f}×")
