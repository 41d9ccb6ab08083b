"""The official evaluator, in this process."""

import json
import time

from kcl_lib import api

from .workloads import Json, Workload


def evaluate(workload: Workload, serial: int) -> tuple[float, list[Json]]:
    """The CPU seconds of the evaluation alone, and its items."""
    params = {"oxr": workload.composite(serial), "ocds": {name: {"Resource": node} for name, node in workload.nodes.items()}}
    request = api.ExecProgramArgs(k_filename_list=["main.k"], k_code_list=[workload.sources["kcl"]])
    request.args.add(name="params", value=json.dumps(params))
    if workload.k8s:
        request.external_pkgs.add(pkg_name="k8s", pkg_path=str(workload.k8s))
    start = time.process_time()
    result = api.API().exec_program(request)
    spent = time.process_time() - start
    if result.err_message:
        raise RuntimeError(f"the official evaluator failed on {workload.title}: {result.err_message}")
    return spent, json.loads(result.json_result)["items"]
