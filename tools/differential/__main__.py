"""Compares BINARY with three releases of the official KCL evaluator on generated programs, and shrinks each difference.

    pip install kcl-lib==0.13.2
    pip install --no-deps --target target/kcl-0.12.3 kcl-lib==0.12.3
    pip install --no-deps --target target/kcl-0.12.5 kcl-lib==0.12.5
    python -m tools.differential target/release/function-kcl-wasm --seed 1 --programs 10000

The same seed gives the same programs. The exit status is 1 if any answer differs.
"""

import argparse
import collections
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from . import aliasing, order, programs, scopes, sequence
from .evaluators import LIBRARIES_HELP, start_releases
from .judge import Fault, Judge
from .tree import Node, shrink

SHAPES = {
    "compositions": programs.generate,
    "order": order.generate,
    "sequence": sequence.generate,
    "aliasing": aliasing.generate,
    "scopes": scopes.generate,
}


def report(name: str, program: Node, first: Fault, fault_of: Callable[[Node], Fault | None]) -> None:
    program = shrink(program, lambda smaller: (fault := fault_of(smaller)) is not None and fault.kind == first.kind)
    fault = fault_of(program)
    print(f"=== {first.kind}: program {name}{'' if fault else ', which did not repeat'}\n{program}")
    for side, answer in (("official", (fault or first).official), ("ours", (fault or first).ours)):
        printed = f" printing {answer.printed!r}" if answer.printed else ""
        print(f"--- {side}: {answer.output or ' '.join(answer.error.split())[:400]}{printed}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", metavar="BINARY", type=Path)
    parser.add_argument("--seed", default="1")
    parser.add_argument("--shape", choices=SHAPES, default="compositions", help="what the programs are like")
    parser.add_argument("--programs", type=int, default=1000, metavar="N")
    parser.add_argument("--shrink", type=int, default=5, metavar="N", help="differences of each kind to show")
    parser.add_argument("--libraries", type=Path, default=Path("target"), metavar="DIR", help=LIBRARIES_HELP)
    options = parser.parse_args()

    differences = collections.Counter[str]()
    with tempfile.TemporaryDirectory() as directory:
        arguments = options.binary.resolve(), Path(directory).resolve(), start_releases(options.libraries)
        # The second one shrinks, so that the first counts only whole programs.
        judge, shrinker = Judge(*arguments), Judge(*arguments)

        def fault_of(program: Node, judge: Judge = shrinker) -> Fault | None:
            if options.shape == "sequence":
                return judge.against_program(str(program), sequence.top_to_bottom(program))
            return judge.against_releases(str(program))

        for number in range(options.programs):
            name = f"{options.seed}/{number}"
            program = SHAPES[options.shape](name)
            if fault := fault_of(program, judge):
                differences[fault.kind] += 1
                if differences[fault.kind] <= options.shrink:
                    report(name, program, fault, fault_of)
                else:
                    print(f"=== {fault.kind}: program {name}", flush=True)
    print(f"{options.programs} programs, of which some release accepted {judge.accepted}")
    print(f"{judge.excused} answers differ from a release that runs the statements in another order")
    print(f"{differences.total()} differences", *(f"{kind}: {count}" for kind, count in differences.items()), sep="; ")
    return 1 if differences else 0


if __name__ == "__main__":
    sys.exit(main())
