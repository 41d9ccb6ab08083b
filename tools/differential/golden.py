"""Holds the evaluator's golden files to the official evaluator.

    python -m tools.differential.golden guest-kcl/evaluator/tests/golden

An answer under a release is held to that release's KCL. A case agrees if both fail, or if both print
and output the same. Errors' words are our own.
"""

import argparse
import re
import shlex
import sys
import tempfile
from pathlib import Path

from .evaluators import LIBRARIES_HELP, Official, start_releases

DELIBERATE = "unlike the official evaluator"
# Golden files run in this directory.
DIRECTORY = "/work"
ERROR = re.compile(r"^(Syntax|Compile|Evaluation|Limit|OutputSize): ", re.MULTILINE)
WARNING = re.compile(r"^(?:Warning|Differs): .*\n(  note: .*\n)*", re.MULTILINE)


def lay_out(lines: list[str], directory: Path) -> list[str]:
    """Writes a case's files, and gives its arguments."""
    files: dict[str, str] = {"main.k": ""}
    name, arguments = "main.k", []
    for line in lines:
        if line.startswith("--- args "):
            arguments += shlex.split(line.removeprefix("--- args "))
        elif line.startswith("--- file "):
            name = line.removeprefix("--- file ")
            files[name] = ""
        else:
            files[name] += f"{line}\n"
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)
    return arguments


def disagreement(program: str, expected: str, official: Official) -> str | None:
    with tempfile.TemporaryDirectory() as folder:
        directory = Path(folder).resolve()
        answer = official.run(directory, lay_out(program.split("\n")[1:-1], directory))
        found = (answer.printed + answer.output).replace(str(directory), DIRECTORY)
    agrees = bool(answer.error) if ERROR.search(expected) else not answer.error and found.strip() == WARNING.sub("", expected).strip()
    return None if agrees else f"=== {program}--- expect\n{expected.strip()}\n--- official\n{answer.error or found}\n"


def expectations(case: str) -> list[tuple[str, str, str]]:
    """The program, a release and its answer, for each answer that is meant to be the official one."""
    program, _, expected = case.partition("--- expect\n")
    answers = ["none", *re.split(r"^--- under (\S+)\n", expected, flags=re.MULTILINE)]
    found = [(program, release, answer) for release, answer in zip(answers[::2], answers[1::2], strict=True)]
    return found[1:] if case.startswith(DELIBERATE) else found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--libraries", type=Path, metavar="DIR", help=f"{LIBRARIES_HELP}; without it, answers under older releases are left out")
    options = parser.parse_args()
    texts = [f"\n{path.read_text()}" for path in sorted(options.directory.rglob("*.golden"))]
    every = [found for text in texts for case in text.split("\n=== ")[1:] for found in expectations(case)]
    releases = start_releases(options.libraries) if options.libraries else {"none": Official()}
    cases = [(program, expected, releases[release]) for program, release, expected in every if release in releases]
    failures = [failure for case in cases if (failure := disagreement(*case))]
    print(*failures, f"{len(cases) - len(failures)} passed, {len(failures)} failed, {len(every) - len(cases)} left out", sep="\n")
    return 1 if failures or not cases else 0


if __name__ == "__main__":
    sys.exit(main())
