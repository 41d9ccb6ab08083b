"""Random programs in which the same few names are globals, attributes, keys, parameters and loop variables."""

import itertools
import random

from .tree import Node, node

NAMES = ("a", "b", "_c")


def generate(seed: str) -> Node:
    return Scopes(random.Random(seed)).program()


class Scopes:
    """Every number is written once, so a value tells which binding was read."""

    def __init__(self, chance: random.Random) -> None:
        self.chance = chance
        self.numbers = itertools.count(1)
        self.lambdas: list[str] = []
        self.schemas: list[str] = []

    def program(self) -> Node:
        statements = [node("statement", f"{name}: any = {next(self.numbers)}") for name in NAMES]
        for number in range(self.chance.randint(1, 4)):
            statements.append(self.schema(f"S{number}") if self.chance.random() < 0.5 else self.function(f"_f{number}"))
        if self.lambdas and self.chance.random() < 0.5:
            statements += self.early_reader()
        statements += [node("statement", f"r{number} = ", self.value(3)) for number in range(2)]
        return Node("program", tuple(statements))

    def schema(self, name: str) -> Node:
        parent = f"({self.chance.choice(self.schemas)})" if self.schemas and self.chance.random() < 0.2 else ""
        own = self.chance.sample(NAMES, self.chance.randint(0, 2))
        body = [node("attribute", f"{attribute}?: any = ", self.value(1)) for attribute in own]
        body.insert(self.chance.randint(0, len(body)), node("attribute", "out?: any = ", self.value(2)))
        self.schemas.append(name)
        return node("statement", f"schema {name}{parent}:", Node("block", tuple(body)))

    def early_reader(self) -> list[Node]:
        """An instance whose first attribute calls a lambda, so that the lambda's reads run the others early."""
        call = node("attribute", f"out?: any = {self.chance.choice(self.lambdas)}(", self.value(0), ")")
        later = [node("attribute", f"{name}?: any = ", self.value(1)) for name in self.chance.sample(NAMES, 3)]
        return [node("statement", "schema Early:", Node("block", (call, *later))), node("statement", "early = Early {}")]

    def function(self, name: str) -> Node:
        value = self.lambda_value(3)
        self.lambdas.append(name)
        return node("statement", f"{name} = ", value)

    def lambda_value(self, depth: int) -> Node:
        body = [node("local", f"{self.name()} = ", self.value(depth - 2)) for _ in range(self.chance.randint(0, 2))]
        block = Node("block", (*body, self.value(depth - 1)))
        return node("", f"lambda {self.chance.choice([*NAMES, 'p'])}: any -> any {{", block, "\n}")

    def value(self, depth: int) -> Node:
        def inner() -> Node:
            return self.value(depth - 1)

        match self.chance.randrange(12) if depth > 0 else None:
            case 0:
                return node("int", "[", inner(), ", ", inner(), "]")
            case 1 | 2:
                return node("int", "{", Node("commas", tuple(self.entry(depth) for _ in range(3))), "}")
            case 3 | 4:
                return node("int", "[", inner(), f' for {self.name()} in ["k{next(self.numbers)}", "k"]]')
            case 5:
                return node("int", f"{{{self.name()}: ", inner(), f' for {self.name()} in ["k{next(self.numbers)}"]}}')
            case 6:
                return node("int", f"(map {self.name()} in [{next(self.numbers)}] {{ ", inner(), " })")
            case 7:
                return node("int", "(", self.lambda_value(depth), ")(", inner(), ")")
            case 8 | 9 if self.lambdas:
                return node("int", f"{self.chance.choice(self.lambdas)}(", inner(), ")")
            case 10 | 11 if self.schemas:
                config = Node("commas", (node("entry", "out = ", inner()),) * (self.chance.random() < 0.3))
                return node("int", f"{self.chance.choice(self.schemas)} {{", config, "}")
            case _:
                return node("int", self.chance.choice([*NAMES, *NAMES, str(next(self.numbers)), "Undefined"]))

    def entry(self, depth: int) -> Node:
        key = self.chance.choice([self.name(), self.name(), f'"{self.name()}"', f"x.{self.name()}", "y", "z"])
        return node("entry", f"{key} = ", self.value(depth - 1))

    def name(self) -> str:
        return self.chance.choice(NAMES)
