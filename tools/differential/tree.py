"""Generated programs as trees, and how a tree is made smaller."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

# The smallest text of each sort.
SIMPLEST = {
    "int": "1",
    "str": '"s"',
    "bool": "True",
    "strs": "[]",
    "items": "[]",
    "labels": "{}",
    "dict": "{}",
    "branch": "",
}


@dataclass(frozen=True)
class Node:
    """Text with holes. A node may be replaced by any other of its sort.

    The parts of a "block" go on indented lines of their own, and those of a "commas" on one line.
    """

    sort: str
    parts: tuple["Node | str", ...]

    def __str__(self) -> str:
        texts = [str(part) for part in self.parts]
        if self.sort == "block":
            return "".join(f"\n{text}" for text in texts).replace("\n", "\n    ")
        return {"commas": ", ", "program": "\n"}.get(self.sort, "").join(texts)

    def descendants(self) -> Iterator["Node"]:
        for part in self.parts:
            if isinstance(part, Node):
                yield part
                yield from part.descendants()


def node(sort: str, *parts: Node | str) -> Node:
    return Node(sort, parts)


def smaller(tree: Node) -> Iterator[Node]:
    """Trees that differ from this one by one simplification, the boldest first."""
    if tree.sort in ("block", "commas", "program"):
        for index in reversed(range(len(tree.parts))):
            yield replace(tree, parts=tree.parts[:index] + tree.parts[index + 1 :])
    else:
        if tree.sort in SIMPLEST and len(str(tree)) > len(SIMPLEST[tree.sort]):
            yield node(tree.sort, SIMPLEST[tree.sort])
        if tree.sort:
            yield from (inner for inner in tree.descendants() if inner.sort == tree.sort)
    for index, part in enumerate(tree.parts):
        if isinstance(part, Node):
            for other in smaller(part):
                yield replace(tree, parts=(*tree.parts[:index], other, *tree.parts[index + 1 :]))


def shrink(tree: Node, still_differs: Callable[[Node], bool]) -> Node:
    """Simplifies the tree until no single step keeps the difference."""
    tried = {str(tree)}

    def is_better(candidate: Node) -> bool:
        text = str(candidate)
        is_new = text not in tried
        tried.add(text)
        return is_new and still_differs(candidate)

    while (better := next(filter(is_better, smaller(tree)), None)) is not None:
        tree = better
    return tree
