"""Measures BINARY beside the official KCL evaluator, an empty gRPC call, and other functions.

    make bench
    make bench FLAGS='--k8s modules/k8s/1.31 --peer starlark=127.0.0.1:9444'

A peer is a function that you have started on this machine with --insecure. Every answer that is
timed comes from a program whose resources were first held to the official evaluator's.
"""

import argparse
import sys
from pathlib import Path

from . import calls, growth, plot, process, workloads
from .function import Function, serve

PARTS = ["calls", "growth", "process"]


def peer(text: str) -> Function:
    language, _, address = text.partition("=")
    if language not in workloads.SUFFIXES or not address:
        raise argparse.ArgumentTypeError(f"expected one of {', '.join(workloads.SUFFIXES)}, then =HOST:PORT")
    return Function(f"function-{language}", language, address)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", metavar="BINARY", type=Path)
    parser.add_argument("--peer", type=peer, action="append", default=[], metavar="LANGUAGE=ADDRESS")
    parser.add_argument("--k8s", type=lambda text: Path(text).resolve(), metavar="DIR", help="a copy of the k8s package")
    parser.add_argument("--only", choices=PARTS, action="append")
    parser.add_argument("--seconds", type=float, default=2.5, help="for each contestant on each program")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="where to save the chart")
    options = parser.parse_args()
    parts, binary = options.only or PARTS, options.binary.resolve()

    if "calls" in parts:
        with serve(binary, *([f"--source-root={options.k8s}"] if options.k8s else [])) as ours:
            costs = calls.measure(ours, options.peer, workloads.everyday(options.k8s), options.seconds)
        if options.plot:
            plot.save(costs, options.plot)
    if "growth" in parts:
        growth.measure(binary)
    if "process" in parts:
        process.measure(binary, options.seconds, options.k8s)


if __name__ == "__main__":
    try:
        main()
    except RuntimeError as error:
        sys.exit(f"error: {error}")
