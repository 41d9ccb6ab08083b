"""Random expressions of a wanted type."""

import random
from collections.abc import Callable, Sequence

from .tree import Node, node
from .vocabulary import NAMES, TYPES, Scope

# In these, <kind> is an expression of that type. After `for NAME`, `all NAME` and the like,
# <kind+NAME> is one that can also see the loop variable.
LEAVES = {
    "int": ["0", "1", "2", "7", '(option("params").oxr.spec.size or 3)'],
    "str": ['"a"', '"b"', '"db"', '""', '(option("params").oxr?.spec?.zone or "z")'],
    "bool": ["True", "True", "False"],
    "strs": ["[]", '["a"]', '["a", "b"]', 'option("params").oxr.spec.zones'],
    "items": ["[]", '[{name = "i"}]'],
    "labels": ["{}", '{a = "x"}', '{"b": "y"}', 'option("params").oxr.spec.labels'],
    "dict": ["{}", 'option("params").dxr', 'option("params").oxr.spec'],
}
FORMS = {
    "int": [
        "(<int> + <int>)",
        "(<int> * 2 - <int>)",
        "(<int> % 3)",
        "len(<items>)",
        "len(<strs>)",
        "len(<dict>)",
        "(<dict>?.size or <int>)",
        "sum([<int+zone> for zone in <strs>])",
    ],
    "str": [
        '(<str> + "-" + <str>)',
        '"{}:{}".format(<str>, <int>)',
        "str(<int>)",
        "str(<dict>)",
        "typeof(<dict>)",
        "(<str>).upper()",
        '",".join(<strs>)',
        "(<dict>?.spec?.name or <str>)",
        '(<labels>?["a"] or <str>)',
        "(<strs>?[0] or <str>)",
    ],
    "bool": [
        "(<int> > <int>)",
        "(<str> == <str>)",
        "(<dict> == <dict>)",
        "(<str> in <labels>)",
        "(<str> not in <strs>)",
        "(not <bool>)",
        "(<bool> and <bool>)",
        "(len(<items>) > 0)",
        "(any zone in [*<strs>] { <bool+zone> })",
        "(all name, zone in {**<labels>} { <bool+name+zone> })",
    ],
    "strs": [
        "[<str>, <str>]",
        "(<strs> + <strs>)",
        "(<strs> | <strs>)",
        "[*<strs>, <str>]",
        "[<str+zone> for zone in <strs> if <bool+zone>]",
        "[<str+name> for name in <dict>]",
        "(filter name in [*<strs>] { <bool+name> })",
        "(map name, zone in {**<labels>} { <str+name+zone> })",
        "<strs>[1:]",
    ],
    "items": [
        "[<item>]",
        "[<item>, <item>]",
        "(<items> + <items>)",
        "[*<items>, <item>]",
        "[<item+name> for name in <strs>]",
        "[<item+size+zone> for size, zone in <strs>]",
        "[<item+port+name> for port in range(2) for name in <strs>]",
        "[\n    <item>\n    if <bool>: <item>\n]",
    ],
    "labels": [
        "{a = <str>}",
        '{"b" = <str>, name = <str>}',
        "(<labels> | <labels>)",
        "{**<labels>, a = <str>}",
        "{name = <str+name> for name in <strs>}",
        "{name = zone for name, zone in <labels> if <bool+name+zone>}",
        "(filter name, zone in {**<labels>} { <bool+name+zone> })",
    ],
    "dict": [
        "<config>",
        "<config>",
        "<config>",
        "(<dict> | <config>)",
        "(<dict> | <dict>)",
        "(<dict>?.spec or {})",
        "{name: <dict+name> for name in <strs>}",
    ],
}
LOOP_VARIABLES = {name: kind for kind, names in NAMES.items() for name in names}


class Expressions:
    def __init__(self, chance: random.Random) -> None:
        self.chance = chance

    def sometimes(self, probability: float) -> bool:
        return self.chance.random() < probability

    def expression(self, kind: str, scope: Scope) -> Node:
        if kind == "item":
            kind = self.chance.choice([*scope.schemas, "dict", "dict"])
        if kind == "config":
            return node("dict", self.config(self.any_keys(scope), scope))
        names = scope.names_of(kind)
        if names and self.sometimes(0.8 if scope.depth <= 0 else 0.35):
            return self.variable(kind, self.chance.choice(names))
        if scope.depth > 0 and (indirect := self.indirect(kind, scope.deeper())):
            return indirect
        if kind in scope.schemas:
            return self.instance(kind, scope.deeper())
        if scope.depth <= 0 or self.sometimes(0.2):
            return node(kind, self.chance.choice(LEAVES[kind]))
        return self.fill(kind, self.chance.choice(FORMS[kind]), scope.deeper())

    def variable(self, kind: str, name: str) -> Node:
        return node(kind, f'"v${{{name}}}"' if kind == "str" and self.sometimes(0.2) else name)

    def indirect(self, kind: str, scope: Scope) -> Node | None:
        """Sometimes a call, an instance's attribute or a conditional."""
        functions = [function for function in scope.functions if function.result == kind]
        if functions and self.sometimes(0.3):
            function = self.chance.choice(functions)
            arguments = tuple(self.expression(wanted, scope) for _, wanted in function.parameters)
            return node(kind, function.name, "(", Node("commas", arguments), ")")
        members = [(schema, a.name) for schema, found in scope.schemas.items() for a in found if a.kind == kind]
        if members and self.sometimes(0.08):
            schema, name = self.chance.choice(members)
            return node(kind, "(", self.expression(schema, scope), f").{name}")
        if self.sometimes(0.06):
            return self.fill(kind, f"(<{kind}> if <bool> else <{kind}>)", scope)
        return None

    def fill(self, kind: str, form: str, scope: Scope) -> Node:
        first, *holes = form.split("<")
        parts: list[Node | str] = [first]
        for hole in holes:
            wanted, text = hole.split(">", 1)
            inner_kind, *loop_variables = wanted.split("+")
            inner = scope
            for name in loop_variables:
                inner = inner.having(name, LOOP_VARIABLES[name])
            parts += [self.expression(inner_kind, inner), text]
        return node(kind, *parts)

    def instance(self, schema: str, scope: Scope) -> Node:
        if scope.depth > 0 and self.sometimes(0.25):
            keys = [(attribute.name, attribute.kind) for attribute in scope.schemas[schema]]
            right = self.instance(schema, scope.deeper()) if self.sometimes(0.3) else self.config(keys, scope)
            return node(schema, "(", self.expression(schema, scope), " | ", right, ")")
        return node(schema, f"{schema} ", self.config_of(schema, scope))

    def config_of(self, schema: str, scope: Scope) -> Node:
        attributes = scope.schemas[schema]
        needed = [(a.name, a.kind) for a in attributes if a.must_be_configured]
        return self.config([(a.name, a.kind) for a in attributes], scope, needed)

    def any_keys(self, scope: Scope) -> list[tuple[str, str]]:
        keys = [(name, kind) for kind in TYPES for name in NAMES[kind]]
        return keys + [(schema.lower(), schema) for schema in scope.schemas]

    def config(self, keys: list[tuple[str, str]], scope: Scope, needed: Sequence[tuple[str, str]] = ()) -> Node:
        entries = [node("entry", f"{name} = ", self.expression(kind, scope.deeper())) for name, kind in needed]
        for _ in range(self.chance.randint(0, 3 if scope.depth > 0 else 1) if keys else 0):
            name, kind = self.chance.choice(keys)
            if scope.depth > 0 and self.sometimes(0.2):
                entries.append(self.conditional("entry", lambda inner: self.entry(*self.chance.choice(keys), inner), scope))
            elif len(keys) > len(TYPES) and self.sometimes(0.15):
                entries.append(node("entry", "**", self.expression("item", scope.deeper())))
            else:
                entries.append(self.entry(name, kind, scope))
                scope = scope.having(name, kind) if self.sometimes(0.3) else scope
        return node("", "{", Node("block", tuple(entries)), "\n}")

    def entry(self, name: str, kind: str, scope: Scope) -> Node:
        scope = scope.deeper()
        if kind in ("dict", *scope.schemas) and self.sometimes(0.4):
            inner = [(a.name, a.kind) for a in scope.schemas[kind]] if kind != "dict" else self.any_keys(scope)
            return node("entry", f"{name}.", self.entry(*self.chance.choice(inner), scope))
        operators = {"strs": "==:+", "items": "==:++", "int": "======:", "str": "======:", "bool": "======:"}
        operator = {"=": " = ", ":": ": ", "+": " += "}[self.chance.choice(operators.get(kind, "=:"))]
        if self.sometimes(0.04):
            return node("entry", name, operator, self.chance.choice(["None", "Undefined"]))
        is_plain = kind in scope.schemas and self.sometimes(0.5)
        return node("entry", name, operator, self.config_of(kind, scope) if is_plain else self.expression(kind, scope))

    def conditional(self, sort: str, line: Callable[[Scope], Node], scope: Scope) -> Node:
        """An `if`, perhaps with `elif` and `else`, around statements or entries."""

        def block() -> Node:
            return Node("block", tuple(line(scope.deeper()) for _ in range(self.chance.randint(1, 2))))

        parts: list[Node | str] = ["if ", self.expression("bool", scope.deeper()), ":", block()]
        if self.sometimes(0.15):
            parts.append(node("branch", "\nelif ", self.expression("bool", scope.deeper()), ":", block()))
        if self.sometimes(0.3):
            parts.append(node("branch", "\nelse:", block()))
        return node(sort, *parts)
