"""Runs one program on the official evaluator and on ours."""

import multiprocessing
import os
import re
import subprocess
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

from kcl_lib import api

TIME_LIMIT_SECONDS = 20


@dataclass(frozen=True)
class Answer:
    output: str = ""
    printed: str = ""
    error: str = ""
    # The evaluator failed in itself, which says nothing of what the program means.
    crashed: bool = False


def _serve(connection: Connection, directory: Path) -> None:
    os.chdir(directory)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    service = api.API(plugin_agent=0)
    while True:
        options = [api.Argument(name=name, value=value) for name, value in connection.recv().items()]
        request = api.ExecProgramArgs(work_dir=str(directory), k_filename_list=["main.k"], args=options)
        try:
            result = service.exec_program(request)
            output, printed, error = result.json_result, result.log_message, result.err_message
        except Exception as rejection:  # the library has no narrower type for a compile error
            output, printed, error = "", "", str(rejection)
        error = re.sub(r"\x1b\[[0-9;]*m", "", error)
        connection.send(Answer(output.strip(), printed, error, crashed="RefCell already" in error))


class Official:
    """The official evaluator, in a process of its own, since some programs abort it."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.start()

    def start(self) -> None:
        self.connection, theirs = multiprocessing.Pipe()
        self.process = multiprocessing.Process(target=_serve, args=(theirs, self.directory), daemon=True)
        self.process.start()
        theirs.close()

    def run(self, options: dict[str, str]) -> Answer:
        self.connection.send(options)
        try:
            if self.connection.poll(TIME_LIMIT_SECONDS):
                answer: Answer = self.connection.recv()
                return answer
        except EOFError:
            pass
        self.process.kill()
        self.process.join()
        self.start()
        return Answer(error="aborted or hung", crashed=True)


def run_ours(binary: Path, directory: Path, options: dict[str, str]) -> Answer:
    flags = [word for name, value in options.items() for word in ("-D", f"{name}={value}")]
    command = [str(binary), "eval", "main.k", "--format", "json", *flags]
    try:
        run = subprocess.run(command, cwd=directory, capture_output=True, text=True, timeout=TIME_LIMIT_SECONDS, check=False)
    except subprocess.TimeoutExpired:
        return Answer(error="hung", crashed=True)
    if run.returncode == 0:
        return Answer(run.stdout.strip(), run.stderr)
    return Answer(error=run.stderr, crashed=run.returncode != 1)


def difference(official: Answer, ours: Answer) -> str | None:
    """How the answers differ, if they do. Errors are alike whatever their words."""
    if ours.crashed:
        return "we crash"
    if official.crashed or official.error and ours.error:
        return None
    if official.error or ours.error:
        is_static = re.search(r"Syntax|Compile|TypeError|Immutable", official.error or ours.error)
        return "checker" if is_static else "we reject" if ours.error else "we accept"
    if official.output != ours.output:
        return "other value"
    return None if official.printed == ours.printed else "other print"
