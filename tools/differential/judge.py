"""Decides whether our answers to a program are right.

Under each compatibility we have to answer as that release does, if it runs the statements in the same
order. By default we also have to give the value on which all three releases agree, unless each of them
repeats or skips a statement.
"""

import functools
from dataclasses import dataclass
from pathlib import Path

from . import trace
from .evaluators import Answer, Official, difference, run_ours
from .vocabulary import PARAMS

ARGUMENTS = ["-D", f"params={PARAMS}"]


@dataclass(frozen=True)
class Fault:
    kind: str
    official: Answer
    ours: Answer


class Judge:
    def __init__(self, binary: Path, directory: Path, releases: dict[str, Official]) -> None:
        """`releases` has the evaluator for each value of `--compatibility`."""
        self.binary, self.directory, self.releases = binary, directory, releases
        self.accepted = self.excused = 0

    def official(self, text: str, release: str) -> Answer:
        (self.directory / "main.k").write_text(f"{text}\n")
        return self.releases[release].run(self.directory, ARGUMENTS)

    def ours(self, text: str, release: str) -> Answer:
        (self.directory / "main.k").write_text(f"{text}\n")
        return run_ours(self.binary, self.directory, ARGUMENTS, release)

    def against_releases(self, text: str) -> Fault | None:
        official = {release: self.official(text, release) for release in self.releases}
        some_accept = any(not answer.error for answer in official.values())
        self.accepted += some_accept

        @functools.cache
        def traces(release: str) -> tuple[Answer, Answer]:
            return self.official(trace.traced(text), release), self.ours(trace.traced(text), release)

        def heeding(*, afresh: bool) -> list[str]:
            """The releases that ignore no assignment here. A trace does not show that."""
            return ["v0.12.2"] if trace.follows_an_update(text, afresh=afresh) else list(self.releases)

        all_agree = len({(answer.output, answer.error) for answer in official.values()}) == 1
        for release, expected in official.items():
            ours = self.ours(text, release)
            kind = difference(expected, ours)
            if kind is None or kind == "we accept" and some_accept:
                continue
            is_binding = kind == "we crash" or release in heeding(afresh=True) and trace.same_order(*traces(release))
            if not is_binding and all_agree and kind == "other value" and release == "none":
                is_binding = any(trace.same_counts(*traces(other)) for other in heeding(afresh=False))
            if is_binding:
                return Fault(f"{kind} under {release}", expected, ours)
            self.excused += 1
        return None

    def against_program(self, text: str, equivalent: str) -> Fault | None:
        """Compares with the official value of another program, which no release runs out of order."""
        expected = self.official(equivalent, "none")
        if expected.error:
            return None
        self.accepted += 1
        for release in self.releases:
            ours = self.ours(text, release)
            if kind := difference(expected, ours):
                return Fault(f"{kind} under {release}", expected, ours)
        return None
