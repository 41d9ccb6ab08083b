"""Runs one program on the official evaluator and on ours."""

import importlib
import multiprocessing
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

TIME_LIMIT_SECONDS = 20
# The version of kcl-lib that each older function-kcl embeds.
OLDER = {"v0.12.2": "0.12.3", "v0.12.3": "0.12.5"}
LIBRARIES_HELP = "the directory that holds kcl-0.12.3 and kcl-0.12.5"
SWITCHES = {"-n": "disable_none", "-k": "sort_keys", "-H": "show_hidden", "-r": "strict_range_check"}


@dataclass(frozen=True)
class Answer:
    output: str = ""
    printed: str = ""
    error: str = ""
    # The evaluator failed in itself, which says nothing of what the program means.
    crashed: bool = False


def _request(api: Any, service: Any, directory: Path, arguments: list[str]) -> Any:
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


def _serve(connection: Connection, library: Path | None) -> None:
    if library:
        sys.path.insert(0, str(library))
    api = importlib.import_module("kcl_lib.api")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    service = api.API(plugin_agent=0)
    while True:
        directory, arguments = connection.recv()
        os.chdir(directory)
        try:
            result = service.exec_program(_request(api, service, directory, arguments))
            output = result.yaml_result if "yaml" in arguments else result.json_result
            printed, error = result.log_message, result.err_message
        except Exception as rejection:  # noqa: BLE001 - the library has no narrower type for a compile error
            output, printed, error = "", "", str(rejection)
        error = re.sub(r"\x1b\[[0-9;]*m", "", error)
        connection.send(Answer(output.strip(), printed, error, crashed="RefCell already" in error))


class Official:
    """The official evaluator, in a process of its own, since some programs abort it."""

    def __init__(self, library: Path | None = None) -> None:
        """`library` is a directory that holds another version of kcl-lib than the installed one."""
        self.library = library
        self.start()

    def start(self) -> None:
        self.connection, theirs = multiprocessing.Pipe()
        self.process = multiprocessing.Process(target=_serve, args=(theirs, self.library), daemon=True)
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


def start_releases(libraries: Path) -> dict[str, Official]:
    """The official evaluator for each value of `--compatibility`."""
    folders = {release: libraries.resolve() / f"kcl-{version}" for release, version in OLDER.items()}
    for release, folder in folders.items():
        if not (folder / "kcl_lib").is_dir():
            sys.exit(f"first run: pip install --no-deps --target {folder} kcl-lib=={OLDER[release]}")
    return {"none": Official(), **{release: Official(folder) for release, folder in folders.items()}}


def run_ours(binary: Path, directory: Path, arguments: list[str], compatibility: str = "none") -> Answer:
    command = [str(binary), "eval", "main.k", "--format", "json", "--compatibility", compatibility, *arguments]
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
