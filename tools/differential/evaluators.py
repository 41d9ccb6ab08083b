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
SWITCHES = {"-n": "disable_none", "-k": "sort_keys", "-H": "show_hidden", "-r": "strict_range_check"}


@dataclass(frozen=True)
class Answer:
    output: str = ""
    printed: str = ""
    error: str = ""
    # The evaluator failed in itself, which says nothing of what the program means.
    crashed: bool = False


def _request(service: api.API, directory: Path, arguments: list[str]) -> api.ExecProgramArgs:
    """Understands the flags of `eval` that generated programs and golden files use."""
    request = api.ExecProgramArgs(work_dir=str(directory), k_filename_list=["main.k"])
    words = iter(arguments)
    for flag in words:
        if flag in SWITCHES:
            setattr(request, SWITCHES[flag], True)
        elif flag == "-D":
            name, _, value = next(words).partition("=")
            request.args.add(name=name, value=value)
        elif flag in ("-O", "-S"):
            (request.overrides if flag == "-O" else request.path_selector).append(next(words))
        elif flag == "-Y":
            settings = service.load_settings_files(api.LoadSettingsFilesArgs(work_dir=str(directory), files=[next(words)]))
            request.include_schema_type_path = settings.kcl_cli_configs.include_schema_type_path
    return request


def _serve(connection: Connection) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    service = api.API(plugin_agent=0)
    while True:
        directory, arguments = connection.recv()
        os.chdir(directory)
        try:
            result = service.exec_program(_request(service, directory, arguments))
            output = result.yaml_result if "yaml" in arguments else result.json_result
            printed, error = result.log_message, result.err_message
        except Exception as rejection:  # noqa: BLE001 - the library has no narrower type for a compile error
            output, printed, error = "", "", str(rejection)
        error = re.sub(r"\x1b\[[0-9;]*m", "", error)
        connection.send(Answer(output.strip(), printed, error, crashed="RefCell already" in error))


class Official:
    """The official evaluator, in a process of its own, since some programs abort it."""

    def __init__(self) -> None:
        self.start()

    def start(self) -> None:
        self.connection, theirs = multiprocessing.Pipe()
        self.process = multiprocessing.Process(target=_serve, args=(theirs,), daemon=True)
        self.process.start()
        theirs.close()

    def run(self, directory: Path, arguments: list[str]) -> Answer:
        """Runs main.k."""
        self.connection.send((directory, arguments))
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


def run_ours(binary: Path, directory: Path, arguments: list[str]) -> Answer:
    command = [str(binary), "eval", "main.k", "--format", "json", *arguments]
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
        return "we reject" if ours.error else "we accept"
    if official.output != ours.output:
        return "other value"
    return None if official.printed == ours.printed else "other print"
