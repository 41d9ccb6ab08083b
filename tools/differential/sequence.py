"""Random programs whose value follows from the order rule alone, and that value's plain top-to-bottom form.

Each statement assigns one name, and reads only that name and those before it in `NAMES`. So running
the statements of `_a`, then those of `_b`, and so on, reads nothing early and gives every read the
final value. A condition on the name that it guards would get the value of a later statement that replaces
it, but then nothing that it guards matters. A lambda's body runs from top to bottom in every release, so
the official evaluator can do that.
"""

import random

from .order import PRELUDE, READERS, Orders
from .tree import Node, node

READ = "read"


def generate(seed: str) -> Node:
    return Sequences(random.Random(seed)).program()


def top_to_bottom(program: Node) -> str:
    steps = [step for step in program.descendants() if step.sort.startswith("_") or step.sort == READ]
    steps.sort(key=lambda step: step.sort)
    names = [str(step).split(":")[0] for step in steps if step.sort == READ]
    written = sorted(names, key=str(program).index)
    result = node("", "{", Node("commas", tuple(f"{name} = {name}" for name in written)), "}")
    is_schema = "result = S {}" in str(program)
    return f"{PRELUDE}\n{'result = ' * is_schema}{{**(lambda {{{Node('block', (*steps, result))}\n}})()}}"


class Sequences(Orders):
    """A statement's sort is the name that it assigns, or `READ`. Only a statement's parts are made smaller."""

    def program(self) -> Node:
        layout = self.chance.choice(["top level", "top level", "schema", "family", "mixin"])
        # A lambda that a schema makes sees its attributes' values so far.
        self.readers = [reader for reader in READERS if layout == "top level" or "lambda" not in reader]
        first = [Node(name, (str(self.first_assignment(name)),)) for name in self.names]
        steps = [self.step() for _ in range(self.chance.randint(3, 12))]
        shown = [self.shown("@", name) for name in self.names]
        if self.chance.random() < 0.5:
            # Nothing is read early.
            steps.sort(key=lambda step: step.sort)
        cut = self.chance.randint(0, len(steps))
        earlier, later = [*first, *steps[:cut]], [*steps[cut:], *shown]
        match layout:
            case "top level":
                return Node("program", (PRELUDE, *earlier, *later))
            case "schema":
                schemas = [self.schema("S", earlier + later)]
            case "family":
                schemas = [self.schema("P", earlier), self.schema("S(P)", later)]
            case _:
                schemas = [self.schema("S", [node("", "mixin [SMixin]"), *earlier]), self.schema("SMixin", later)]
        return Node("", (f"{PRELUDE}\n", Node("program", tuple(schemas)), "\nresult = S {}"))

    def step(self) -> Node:
        name = self.name()
        match self.chance.randrange(5):
            case 0:
                return self.shown(self.chance.choice(self.readers), name)
            case 1 | 2:
                return Node(name, (self.update_of(name),))
            case _:
                return Node(name, (self.conditional_of(name),))

    def shown(self, reader: str, name: str) -> Node:
        return Node(READ, (f"r{next(self.numbers)}: any = {reader.replace('@', name)}",))

    def readable(self, name: str) -> str:
        return self.chance.choice([other for other in self.names if other <= name])

    def conditional_of(self, name: str) -> Node:
        def branch() -> Node:
            makers = self.chance.choices([self.update_of, self.conditional_of], [8, 1], k=self.chance.randint(1, 2))
            return Node("block", tuple(make(name) for make in makers))

        other = self.readable(name)
        size = other if self.kind == "int" else f"len({other})"
        condition = self.chance.choice(["True", "False", f"{size} % 2 == 0", f"_same({size}) % 2 == 1"])
        otherwise: list[Node | str] = ["\nelse:", branch()] if self.chance.random() < 0.3 else []
        return node("statement", f"if {condition}:", branch(), *otherwise)

    def update_of(self, name: str) -> Node:
        operator = "|" if self.kind == "{str:any}" else "+"
        start = self.chance.choice([f"{operator}= ", f"{operator}= ", f"= {name} {operator} ", "= "])
        value = f"_same({self.readable(name)})" if self.chance.random() < 0.3 else f"_same({self.literal()})"
        return node("statement", f"{name} {start}{value}")
