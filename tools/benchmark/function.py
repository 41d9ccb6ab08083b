"""A running function, as a client and as the kernel see it."""

import contextlib
import json
import os
import socket
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import grpc
from crossplane.function.proto.v1 import run_function_pb2 as messages
from google.protobuf import json_format

from . import certificates
from .workloads import Json

TIMEOUT_SECONDS = 120
RUN_FUNCTION = "/apiextensions.fn.proto.v1.FunctionRunnerService/RunFunction"


class Peer(NamedTuple):
    """Another function, built on Crossplane's Go SDK."""

    language: str
    binary: Path


class Function:
    def __init__(self, name: str, language: str, address: str, pid: int, tls: Path | None) -> None:
        self.name, self.language, self.address, self.pid = name, language, address, pid
        self.credentials = certificates.client_credentials(tls) if tls else None
        options = [("grpc.max_receive_message_length", -1)]
        channel = grpc.secure_channel(address, self.credentials, options) if tls else grpc.insecure_channel(address, options)
        self.method = channel.unary_unary(RUN_FUNCTION)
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
        return {name: json_format.MessageToDict(it.resource) for name, it in self._decode(answer).desired.resources.items()}

    def count_resources(self, answer: bytes) -> int:
        return len(self._decode(answer).desired.resources)

    def _decode(self, answer: bytes) -> messages.RunFunctionResponse:
        response = messages.RunFunctionResponse.FromString(answer)
        for result in response.results:
            if result.severity == messages.SEVERITY_FATAL:
                raise RuntimeError(f"{self.name} failed: {result.message}")
        return response


def _command(binary: Path, address: str, cores: set[int] | None, tls: Path | None) -> list[str]:
    pinned = ["taskset", "-c", ",".join(map(str, cores))] if cores else []
    return [*pinned, str(binary), f"--address={address}", f"--tls-certs-dir={tls}" if tls else "--insecure"]


@contextlib.contextmanager
def serve(
    binary: Path, *flags: str, cores: set[int] | None = None, tls: Path | None = None, env: dict[str, str] | None = None
) -> Iterator[Function]:
    command = [*_command(binary, "127.0.0.1:0", cores, tls), "--metrics-address=", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=os.environ | (env or {})) as server:
        try:
            log = server.stderr or iter(())
            address = next(line["address"] for line in map(json.loads, log) if line["message"] == "serving")
            yield Function("function-kcl-wasm", "kcl", address, server.pid, tls)
        finally:
            server.terminate()


@contextlib.contextmanager
def serve_peer(peer: Peer, cores: set[int] | None = None, tls: Path | None = None) -> Iterator[Function]:
    # A peer does not say which port it got, so it is told a free one.
    with socket.create_server(("127.0.0.1", 0)) as free:
        host, port = free.getsockname()
    command = _command(peer.binary, f"{host}:{port}", cores, tls)
    # Peers log every call.
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
        try:
            while not _accepts(host, port):
                if server.poll() is not None:
                    raise RuntimeError(f"`{' '.join(command)}` exited with status {server.returncode}")
                time.sleep(0.05)
            yield Function(f"function-{peer.language}", peer.language, f"{host}:{port}", server.pid, tls)
        finally:
            server.terminate()


def _accepts(host: str, port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0
