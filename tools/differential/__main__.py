"""Compares BINARY with the official KCL evaluator on generated programs, and shrinks each difference.

    pip install kcl-lib==0.13.2
    python -m tools.differential target/release/function-kcl-wasm --seed 1 --programs 10000

The same seed gives the same programs. The exit status is 1 if any answer differs.
"""

import argparse
import collections
import sys
import tempfile
from pathlib import Path

from . import aliasing, order, programs, scopes
from .evaluators import Answer, Official, difference, run_ours
from .tree import Node, shrink
from .vocabulary import PARAMS

SHAPES = {"compositions": programs.generate, "order": order.generate, "aliasing": aliasing.generate, "scopes": scopes.generate}


class Comparison:
    def __init__(self, binary: Path, directory: Path) -> None:
        self.binary, self.directory = binary, directory
        self.official = Official()

    def answers(self, program: Node) -> tuple[Answer, Answer]:
        (self.directory / "main.k").write_text(f"{program}\n")
        arguments = ["-D", f"params={PARAMS}"]
        return self.official.run(self.directory, arguments), run_ours(self.binary, self.directory, arguments)

    def report(self, name: str, program: Node, kind: str, first_answers: tuple[Answer, Answer]) -> None:
        program = shrink(program, lambda smaller: difference(*self.answers(smaller)) == kind)
        answers, remark = self.answers(program), ""
        if difference(*answers) != kind:
            answers, remark = first_answers, ", which did not repeat"
        print(f"=== {kind}: program {name}{remark}\n{program}")
        for side, answer in zip(("official", "ours"), answers, strict=True):
            printed = f" printing {answer.printed!r}" if answer.printed else ""
            print(f"--- {side}: {answer.output or ' '.join(answer.error.split())[:400]}{printed}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", metavar="BINARY", type=Path)
    parser.add_argument("--seed", default="1")
    parser.add_argument("--shape", choices=SHAPES, default="compositions", help="what the programs are like")
    parser.add_argument("--programs", type=int, default=1000, metavar="N")
    parser.add_argument("--shrink", type=int, default=5, metavar="N", help="differences of each kind to show")
    options = parser.parse_args()

    accepted, crashed, differences = 0, 0, collections.Counter[str]()
    with tempfile.TemporaryDirectory() as directory:
        comparison = Comparison(options.binary.resolve(), Path(directory).resolve())
        for number in range(options.programs):
            name = f"{options.seed}/{number}"
            program = SHAPES[options.shape](name)
            official, ours = comparison.answers(program)
            accepted += not official.error
            crashed += official.crashed
            if (kind := difference(official, ours)) is not None:
                differences[kind] += 1
                if differences[kind] <= options.shrink:
                    comparison.report(name, program, kind, (official, ours))
                else:
                    print(f"=== {kind}: program {name}", flush=True)
    print(f"{options.programs} programs: the official evaluator accepted {accepted} and crashed on {crashed}")
    print(f"{differences.total()} differences", *(f"{kind}: {count}" for kind, count in differences.items()), sep="; ")
    return 1 if differences else 0


if __name__ == "__main__":
    sys.exit(main())
