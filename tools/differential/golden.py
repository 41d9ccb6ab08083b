"""Holds the evaluator's golden files to the official evaluator.

    python -m tools.differential.golden guest-kcl/evaluator/tests/golden

A case agrees if both fail, or if both print and output the same. Errors' words are our own.
"""

import argparse
import re
import shlex
import sys
import tempfile
from pathlib import Path

from .evaluators import Official

DELIBERATE = "unlike the official evaluator"
# Golden files run in this directory.
DIRECTORY = "/work"
ERROR = re.compile(r"^(Syntax|Compile|Evaluation|Limit|OutputSize): ", re.MULTILINE)
WARNING = re.compile(r"^Warning: .*\n(  note: .*\n)*", re.MULTILINE)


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


def disagreement(case: str, official: Official) -> str | None:
    program, _, expected = case.partition("--- expect\n")
    with tempfile.TemporaryDirectory() as folder:
        directory = Path(folder).resolve()
        answer = official.run(directory, lay_out(program.split("\n")[1:-1], directory))
        found = (answer.printed + answer.output).replace(str(directory), DIRECTORY)
    agrees = bool(answer.error) if ERROR.search(expected) else not answer.error and found.strip() == WARNING.sub("", expected).strip()
    return None if agrees else f"=== {case.strip()}\n--- official\n{answer.error or found}\n"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("directory", type=Path)
    texts = [f"\n{path.read_text()}" for path in sorted(parser.parse_args().directory.rglob("*.golden"))]
    cases = [case for text in texts for case in text.split("\n=== ")[1:] if not case.startswith(DELIBERATE)]
    official = Official()
    failures = [failure for case in cases if (failure := disagreement(case, official))]
    print(*failures, f"{len(cases) - len(failures)} passed, {len(failures)} failed", sep="\n")
    return 1 if failures or not cases else 0


if __name__ == "__main__":
    sys.exit(main())
