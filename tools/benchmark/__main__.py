"""Measures BINARY beside the official KCL evaluator, an empty gRPC call, and other functions.

    make bench
    make bench FLAGS='--modules ../modules --peer starlark=../function-starlark'
    make bench FLAGS='--only load --rows "^10 " --seconds 1'

A program's resources are compared with the official evaluator's before a peer is timed on it.
"""

import argparse
import contextlib
import re
import sys
from pathlib import Path

from . import calls, growth, load, plot, policy, process, project, registry, workloads
from .function import Peer, serve, serve_peer

TABLES = ["calls", "load", "registry", "policy", "growth", "process", "project"]


def absolute(text: str) -> Path:
    if not Path(text).exists():
        raise argparse.ArgumentTypeError(f"{text} does not exist")
    return Path(text).resolve()


def peer(text: str) -> Peer:
    language, _, binary = text.partition("=")
    if language not in workloads.SUFFIXES or not binary:
        raise argparse.ArgumentTypeError(f"expected one of {', '.join(workloads.SUFFIXES)}, then =BINARY")
    return Peer(language, absolute(binary))


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", metavar="BINARY", type=absolute)
    parser.add_argument("--peer", type=peer, action="append", default=[], metavar="LANGUAGE=BINARY")
    parser.add_argument("--modules", type=absolute, metavar="DIR", help="a checkout of kcl-lang/modules")
    parser.add_argument("--project", type=absolute, metavar="DIR", help="a checkout of upbound/configuration-aws-network")
    parser.add_argument("--crds", type=absolute, metavar="DIR", help="package/crds of crossplane-contrib/provider-upjet-aws v2")
    parser.add_argument("--only", choices=TABLES, action="append", help="measure only these tables")
    parser.add_argument("--rows", type=re.compile, default="", metavar="REGEX", help="measure only rows whose title matches")
    parser.add_argument("--seconds", type=float, default=2.5, help="for each function on each program; under load, for each round")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="where to save the chart")
    options = parser.parse_args()
    if "registry" in (options.only or []) and not options.modules:
        parser.error("the registry table needs --modules")
    if ("project" in (options.only or []) or options.project or options.crds) and not (options.project and options.crds):
        parser.error("the project table needs --project and --crds")
    return options


def main() -> None:
    options = parse_options()
    tables, binary, wanted = options.only or TABLES, options.binary, options.rows.search
    k8s = options.modules / workloads.K8S if options.modules else None

    programs = [it for it in workloads.everyday(k8s) if wanted(it.title)]
    if "calls" in tables and programs:
        with serve(binary, *([f"--source-root={k8s}"] if k8s else [])) as ours, contextlib.ExitStack() as stack:
            peers = [stack.enter_context(serve_peer(it)) for it in options.peer]
            costs = calls.measure(ours, peers, programs, options.seconds)
        if options.plot:
            plot.save(costs, options.plot)
    if "load" in tables:
        load.measure(binary, options.peer, options.seconds, wanted)
    if "registry" in tables and options.modules:
        registry.measure(binary, options.modules, wanted)
    if "policy" in tables and programs:
        policy.measure(binary, [it for it in programs if not it.dependencies], options.seconds)
    if "growth" in tables:
        growth.measure(binary, wanted)
    if "process" in tables:
        process.measure(binary, options.seconds, k8s, wanted)
    if "project" in tables and options.project:
        project.measure(binary, options.project, options.crds, wanted)


if __name__ == "__main__":
    try:
        main()
    except RuntimeError as error:
        sys.exit(f"error: {error}")
