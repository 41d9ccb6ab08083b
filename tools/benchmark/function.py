"""A running function, as a client and as the kernel see it."""

import contextlib
import json
import os
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import grpc
from crossplane.function.proto.v1 import run_function_pb2 as messages
from google.protobuf import json_format

from .workloads import Json

TIMEOUT_SECONDS = 120
LISTENING = "0A"


class Function:
    def __init__(self, name: str, language: str, address: str, pid: int | None = None) -> None:
        self.name, self.language = name, language
        self.pid = pid or _listening_process(int(address.rpartition(":")[2]))
        channel = grpc.insecure_channel(address, [("grpc.max_receive_message_length", -1)])
        self.method = channel.unary_unary("/apiextensions.fn.proto.v1.FunctionRunnerService/RunFunction")
        self.health = channel.unary_unary("/grpc.health.v1.Health/Check")

    def run(self, request: bytes) -> bytes:
        answer: bytes = self.method(request, timeout=TIMEOUT_SECONDS, wait_for_ready=True)
        return answer

    def cpu_seconds(self) -> float:
        # This is how Linux numbers the CPU clock of another process.
        return time.clock_gettime(~self.pid << 3 | 2)

    def mebibytes(self, field: str) -> float:
        """`VmRSS` is the resident memory, and `VmHWM` its peak."""
        status = dict(line.split(":") for line in Path(f"/proc/{self.pid}/status").read_text().splitlines())
        return int(status[field].split()[0]) / 1024

    def resources(self, answer: bytes) -> dict[str, Json]:
        response = messages.RunFunctionResponse.FromString(answer)
        for result in response.results:
            if result.severity == messages.SEVERITY_FATAL:
                raise RuntimeError(f"{self.name} failed: {result.message}")
        return {name: json_format.MessageToDict(it.resource) for name, it in response.desired.resources.items()}


@contextlib.contextmanager
def serve(binary: Path, *flags: str, cores: int | None = None) -> Iterator[Function]:
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    command = ["taskset", "-c", ",".join(map(str, allowed))] if cores else []
    command += [str(binary), "--insecure", "--address=127.0.0.1:0", "--metrics-address=", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            log = server.stderr or iter(())
            address = next(line["address"] for line in map(json.loads, log) if line["message"] == "serving")
            yield Function("function-kcl-wasm", "kcl", address, server.pid)
        finally:
            server.terminate()


def _listening_process(port: int) -> int:
    rows = [line.split() for table in Path("/proc/net").glob("tcp*") for line in table.read_text().splitlines()]
    sockets = {f"socket:[{row[9]}]" for row in rows if row[1].endswith(f":{port:04X}") and row[3] == LISTENING}
    for descriptor in Path("/proc").glob("[0-9]*/fd/*"):
        with contextlib.suppress(OSError):
            if os.readlink(descriptor) in sockets:
                return int(descriptor.parts[2])
    raise RuntimeError(f"no process of yours listens on port {port}, so its CPU time cannot be read")
