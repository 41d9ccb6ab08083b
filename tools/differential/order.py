"""Random programs that update a few names many times, and read them early from every kind of scope."""

import itertools
import random
from collections.abc import Callable

from .tree import Node, node

NAMES = ("_a", "_b", "_c")
PRELUDE = "schema Box:\n    held: any\n_same = lambda value: any -> any {\n    value\n}"
READERS = (
    "@",
    "{p = @}",
    "{p = {q = @}}",
    "[@ for i in [1, 2]]",
    "(lambda { @ })()",
    "_same(@)",
    "Box {held = @}",
)


def generate(seed: str) -> Node:
    return Orders(random.Random(seed)).program()


class Orders:
    def __init__(self, chance: random.Random) -> None:
        self.chance = chance
        self.names = NAMES[: chance.randint(2, 3)]
        self.kind = chance.choice(["int", "[any]", "{str:any}"])
        self.numbers = itertools.count(1)

    def program(self) -> Node:
        outside = [self.first_assignment(name) for name in self.names]
        match self.chance.choice(
            ["top level", "top level", "schema", "family", "mixin", "lambda"]
        ):
            case "top level":
                statements = outside + self.statements()
            case "schema":
                statements = [
                    self.schema("S", outside + self.statements()),
                    self.instance("S"),
                ]
            case "family":
                parent = self.schema("P", outside + self.statements())
                statements = [
                    parent,
                    self.schema("S(P)", self.statements()),
                    self.instance("S"),
                ]
            case "mixin":
                host = self.schema("S", [node("", "mixin [SMixin]"), *outside, *self.statements()])
                statements = [self.schema("SMixin", self.statements()), host, self.instance("S")]
            case _:
                body = Node(
                    "block",
                    (*self.statements(), node("", f"[{', '.join(self.names)}]")),
                )
                call = node("statement", "_f = lambda {", body, "\n}\nresult = _f()")
                statements = [*outside, *self.statements(), call, *self.statements()]
        return Node("program", (node("statement", PRELUDE), *statements))

    def schema(self, head: str, body: list[Node]) -> Node:
        return node("statement", f"schema {head}:", Node("block", tuple(body)))

    def instance(self, schema: str) -> Node:
        configured = [name for name in self.names if self.chance.random() < 0.15]
        entries = tuple(
            node("entry", name, " = ", self.literal()) for name in configured
        )
        return node("statement", f"result = {schema} {{", Node("commas", entries), "}")

    def first_assignment(self, name: str) -> Node:
        # Long enough, at times, for its copies to be put off.
        return node(
            "statement",
            f"{name}: {self.kind} = ",
            self.literal(self.chance.choice([1, 1, 9])),
        )

    def statements(self) -> list[Node]:
        makers: list[Callable[[], Node]] = [
            self.read,
            self.read,
            self.update,
            self.conditional,
            self.conditional,
        ]
        return [
            self.chance.choice(makers)() for _ in range(self.chance.randint(1, 5))
        ] + [self.read()]

    def read(self) -> Node:
        reader = self.chance.choice(READERS).replace("@", self.name())
        if self.chance.random() < 0.1:
            return node(
                "statement",
                f"r{next(self.numbers)} = {{{self.name()} = ",
                self.literal(),
                f", p = {reader}}}",
            )
        return node("statement", f"r{next(self.numbers)} = {reader}")

    def conditional(self) -> Node:
        def branch() -> Node:
            return Node(
                "block", tuple(self.update() for _ in range(self.chance.randint(1, 3)))
            )

        condition = self.chance.choice(
            ["True", "True", "False", self.name(), f"_same({self.name()})"]
        )
        otherwise: list[Node | str] = ["\nelse:", branch()] if self.chance.random() < 0.25 else []
        return node(
            "statement", "if ", node("bool", condition), ":", branch(), *otherwise
        )

    def update(self) -> Node:
        name, operator = self.name(), "|" if self.kind == "{str:any}" else "+"
        start = self.chance.choice(
            [f"{operator}= "] * 3 + [f"= {name} {operator} "] * 2 + ["= "]
        )
        other = self.chance.choice([self.name(), f"_same({self.name()})"])
        return node(
            "statement",
            f"{name} {start}",
            node("value", other) if self.chance.random() < 0.2 else self.literal(),
        )

    def literal(self, length: int = 1) -> Node:
        numbers = list(itertools.islice(self.numbers, length))
        if self.kind == "int":
            return node("value", str(numbers[0] ** 3))
        entries = ", ".join(f"k{number} = {number}" for number in numbers)
        return node("value", str(numbers) if self.kind == "[any]" else f"{{{entries}}}")

    def name(self) -> str:
        return self.chance.choice(self.names)
