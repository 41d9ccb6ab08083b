"""The official evaluator, in this process."""

import json
import time

from kcl_lib import api

from .function import Function
from .workloads import Json, Workload


def evaluate(workload: Workload, serial: int) -> tuple[float, list[Json]]:
    """The CPU seconds of the evaluation alone, and its items."""
    params = {"oxr": workload.composite(serial), "ocds": {name: {"Resource": node} for name, node in workload.nodes.items()}}
    request = api.ExecProgramArgs(k_filename_list=["main.k"], k_code_list=[workload.sources["kcl"]])
    request.args.add(name="params", value=json.dumps(params))
    for name, directory in workload.packages.items():
        request.external_pkgs.add(pkg_name=name, pkg_path=str(directory))
    start = time.process_time()
    result = api.API().exec_program(request)
    spent = time.process_time() - start
    if result.err_message:
        raise RuntimeError(f"the official evaluator failed on {workload.title}: {result.err_message}")
    return spent, json.loads(result.json_result)["items"]


def require_same_resources(functions: list[Function], workload: Workload) -> None:
    """Peers add labels and annotations of their own, so `metadata` is left out."""

    def body(resource: Json) -> Json:
        return {key: value for key, value in resource.items() if key != "metadata"}

    expected = {it["metadata"]["name"]: body(it) for it in evaluate(workload, 0)[1]}
    for function in functions:
        found = function.resources(function.run(workload.request(0, function.language)))
        if {name: body(it) for name, it in found.items()} != expected:
            raise RuntimeError(f"{function.name} and the official evaluator differ on {workload.title}")
