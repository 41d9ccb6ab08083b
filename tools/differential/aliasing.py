"""Random programs that merge, copy and change a few lists, dicts and instances which share their parts."""

import itertools
import random

from .tree import Node, node

PRELUDE = """schema P:
    a: any = 1
    b: any = [0]
    c?: any
    d: any = a
_same = lambda value: any -> any { value }
_typed = lambda value: {str:any} -> any { value }
_poke = lambda value: any -> any {
    if typeof(value) == "list" and value:
        value[0] = "poked"
    if typeof(value) == "dict":
        value["a"] = "poked"
    0
}"""
# Enough parts for a copy to be put off, and then enough for the rest to be spared when one is read or put in front.
PADDINGS = {0: 16, 8: 2, 64: 2}


def generate(seed: str) -> Node:
    return Aliases(random.Random(seed)).program()


class Aliases:
    """Under the key `b` is always a list, and under `c` a dict. `_same` hides a value's type from the checker."""

    def __init__(self, chance: random.Random) -> None:
        self.chance = chance
        self.numbers = itertools.count(1)
        self.dicts: list[str] = []
        self.lists: list[str] = []

    def program(self) -> Node:
        statements = [self.statement() for _ in range(self.chance.randint(3, 8))]
        # A merge shows what an instance remembers.
        shown = self.lists + self.dicts + [f"{name} | {{c: {{}}}}" for name in self.dicts if self.sometimes(0.5)]
        statements.append(node("statement", "out = str([", Node("commas", tuple(shown)), "])"))
        if self.sometimes(0.5):
            statements = [node("statement", "result = (lambda {", Node("block", tuple(statements)), "\n})()")]
        return Node("program", (PRELUDE, *statements))

    def statement(self) -> Node:
        names = self.dicts + self.lists
        if not names or self.sometimes(0.45):
            name, is_dict = f"_v{len(names)}", self.sometimes(0.67)
            value = self.dict_value(2) if is_dict else self.list_value(2)
            (self.dicts if is_dict else self.lists).append(name)
            return node("statement", f"{name}: any = ", value)
        name = self.chance.choice(names)
        if self.sometimes(0.15):
            return node("statement", f"_poked = _poke({name})")
        if name in self.lists:
            return node("statement", name, self.chance.choice([" += ", " = "]), self.list_value(2))
        if self.sometimes(0.7):
            return node("statement", name, self.chance.choice([" |= ", " = ", ".c = "]), self.dict_value(2))
        return node("statement", name, self.chance.choice([".a = ", '["a"] = ']), self.value(2))

    def value(self, depth: int) -> Node:
        if (names := self.dicts + self.lists) and self.sometimes(0.07):
            return node("int", f"_poke({self.chance.choice(names)})")
        if self.sometimes(0.45):
            return node("int", str(next(self.numbers)))
        return self.dict_value(depth) if self.sometimes(0.7) else self.list_value(depth)

    def dict_value(self, depth: int) -> Node:
        if self.dicts and (depth <= 0 or self.sometimes(0.35)):
            form = self.chance.choice(["@", "@", "@", "_same(@)", "_typed(@)", "(@?.c or {})"])
            return node("dict", form.replace("@", self.chance.choice(self.dicts)))
        match self.chance.randrange(10) if depth > 0 else None:
            case None:
                return node("dict", f"{{a = {next(self.numbers)}}}")
            case 0 | 1:
                return node("dict", "(", self.dict_value(depth - 1), " | ", self.dict_value(depth - 1), ")")
            case 2 | 3 | 4:
                return node("dict", "_same(P {", Node("commas", self.entries(depth, most=2)), "})")
            case 5:
                return node("dict", "{k: v for k, v in ", self.dict_value(depth - 1), "}")
            case _:
                padding = [f"z{number} = 0" for number in range(self.padding())]
                return node("dict", "_same({", Node("commas", (*self.entries(depth, most=4), *padding)), "})")

    def entries(self, depth: int, most: int) -> tuple[Node, ...]:
        return tuple(self.entry(depth - 1) for _ in range(self.chance.randint(0, most)))

    def entry(self, depth: int) -> Node:
        match self.chance.choice(["**", "a", "a", "b", "c", "c", "c", "c.a", "c.b"]):
            case "**":
                return node("entry", "**", self.dict_value(depth))
            case "c":
                return node("entry", self.chance.choice(["c = ", "c: "]), self.dict_value(depth))
            case "b" | "c.b" as key:
                return node("entry", key, self.chance.choice([" = ", " = ", " += ", " += ", ": "]), self.list_value(depth))
            case key:
                return node("entry", key, ": " if self.sometimes(0.15) else " = ", self.value(depth))

    def list_value(self, depth: int) -> Node:
        if self.lists and (depth <= 0 or self.sometimes(0.35)):
            return node("items", self.chance.choice(self.lists))
        match self.chance.randrange(10) if depth > 0 else None:
            case None:
                return node("items", f"[{next(self.numbers)}]")
            case 0 | 1 | 2 as draw:
                return node("items", "(", self.list_value(depth - 1), " + " if draw else " | ", self.list_value(depth - 1), ")")
            case 3:
                return node("items", "[*", self.list_value(depth - 1), ", ", self.value(depth - 1), "]")
            case 4:
                return node("items", "[", self.value(depth - 1), ", *", self.list_value(depth - 1), "]")
            case 5:
                return node("items", "[x for x in ", self.list_value(depth - 1), "[0:2]]")
            case _:
                items = [self.value(depth - 1) for _ in range(self.chance.randint(0, 2))]
                return node("items", "_same([", Node("commas", (*items, *["0"] * self.padding())), "])")

    def padding(self) -> int:
        return self.chance.choices(list(PADDINGS), list(PADDINGS.values()))[0]

    def sometimes(self, probability: float) -> bool:
        return self.chance.random() < probability
