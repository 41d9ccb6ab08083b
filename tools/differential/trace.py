"""Shows in which order an evaluator runs a program's statements, and how often."""

import itertools
import re
from collections.abc import Iterator

from .evaluators import Answer

CONDITION = re.compile(r"( *(?:el)?if )(.*)(:)", re.DOTALL)
ASSIGNMENT = re.compile(r"( *[\w.\[\]\"?]+(?:: [^=]+?)? [+|]?= )(.*)()", re.DOTALL)
PRINT = re.compile(r"( *print\()(.*)(\))", re.DOTALL)


def logical_lines(text: str) -> Iterator[str]:
    """A line, with those that follow it within its brackets. Generated strings have balanced brackets."""
    lines: list[str] = []
    depth = 0
    for line in text.split("\n"):
        lines.append(line)
        depth += sum(map(line.count, "([{")) - sum(map(line.count, ")]}"))
        if depth == 0:
            yield "\n".join(lines)
            lines = []


def traced(text: str) -> str:
    """The program with prints around each condition and assigned or printed value of the top level and of its schemas."""
    numbers = itertools.count()

    def with_prints(line: str) -> str:
        found = CONDITION.fullmatch(line) or ASSIGNMENT.fullmatch(line) or PRINT.fullmatch(line)
        if not found:
            return line
        return f'{found[1]}[print("@{next(numbers)}"), {found[2]}, print("@{next(numbers)}")][1]{found[3]}'

    return "\n".join(map(with_prints, logical_lines(text)))


def follows_an_update(text: str, *, afresh: bool) -> bool:
    """Whether a name builds on its old value and is then assigned again, or else `afresh`.

    From 0.12.5, KCL takes the update for the final value: it ignores the later assignment when the name
    is read in between, and for good if that assignment does not build on the name too.
    """
    updated = set()
    for found in filter(None, map(ASSIGNMENT.fullmatch, logical_lines(text))):
        name = re.findall(r"\w+", found[1])[0]
        is_update = not found[1].endswith(" = ") or re.search(rf"\b{name}\b", found[2])
        if name in updated and not (afresh and (is_update or not re.match(rf" *{name}[ :]", found[1]))):
            return True
        if is_update:
            updated.add(name)
    return False


def steps(answer: Answer) -> list[str]:
    return re.findall(r"^@\d+$", answer.printed + answer.error, re.MULTILINE)


def same_order(one: Answer, other: Answer) -> bool:
    """Whether two runs of a traced program took the same steps, up to the point at which one failed."""
    ends = [len(steps(answer)) for answer in (one, other) if answer.error]
    end = min(ends, default=None)
    return steps(one)[:end] == steps(other)[:end]


def same_counts(one: Answer, other: Answer) -> bool:
    return sorted(steps(one)) == sorted(steps(other))
