"""Running other programs, and waiting for them."""

import socket
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

REPOSITORY = Path(__file__).resolve().parents[2]
# Long enough for a busy machine. Only a failing test waits this long.
PATIENCE_SECONDS = 600

T = TypeVar("T")
Word = str | Path


class Failure(Exception):
    """The test has failed, for the reason given."""


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise Failure(f"{what}: expected {wanted!r}, found {found!r}")


def run(*command: Word, **options: Any) -> str:
    """Runs a command to its end, and gives its output."""
    finished = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    if finished.returncode != 0:
        raise Failure(f"`{' '.join(map(str, command))}` failed:\n{finished.stderr}")
    return finished.stdout


def accepts(host: str, port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0


class Servers:
    """Programs that have to keep running. They end with the test's process namespace."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.running: dict[str, subprocess.Popen[bytes]] = {}

    def log(self, name: str) -> Path:
        return self.directory / f"{name}.log"

    def start(self, name: str, *command: Word, environment: dict[str, str] | None = None) -> int:
        """Gives the process's id."""
        with self.log(name).open("w") as log:
            self.running[name] = subprocess.Popen(command, stdout=log, stderr=log, env=environment)
        return self.running[name].pid

    def stop(self, name: str) -> int:
        """Gives the exit status."""
        process = self.running.pop(name)
        process.terminate()
        return process.wait(PATIENCE_SECONDS)

    def wait_for(self, what: str, ask: Callable[[], T | None], pause: float = 0.5) -> T:
        """Asks again until there is an answer. A failure counts as none, unless it is the last."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        reason = "no answer"
        while time.monotonic() < deadline:
            for name, process in self.running.items():
                if process.poll() is not None:
                    raise Failure(f"{name} ended with status {process.returncode}; see {self.log(name)}")
            try:
                if answer := ask():
                    return answer
            except (Failure, OSError) as error:
                reason = str(error)
            time.sleep(pause)
        raise Failure(f"gave up waiting for {what}: {reason}")
