"""Random programs, shaped like real compositions."""

import random
from dataclasses import replace

from .expressions import Expressions
from .tree import Node, node
from .vocabulary import NAMES, TYPES, Attribute, Function, Scope, annotation


def generate(seed: str) -> Node:
    return Programs(random.Random(seed)).program()


class Programs(Expressions):
    def program(self) -> Node:
        scope = Scope(depth=self.chance.choice([1, 2, 2, 3]))
        statements: list[Node] = []
        for _ in range(self.chance.randint(1, 4)):
            scope = self.define_variable("_", statements, scope)
        for index in range(self.chance.randint(2, 9)):
            draw = self.chance.random()
            if draw < 0.18:
                scope = self.define_schema(f"S{index}", statements, scope)
            elif draw < 0.32:
                scope = self.define_function(f"_f{index}", statements, scope)
            elif draw < 0.55:
                scope = self.define_variable(self.chance.choice(["", "_"]), statements, scope)
            else:
                statements.append(self.statement(self.mutable(scope), scope))
        if self.sometimes(0.15):
            statements.append(statements.pop(self.chance.randrange(len(statements))))
        shown = [f'"{name}!" = {name}' for name in self.mutable(scope)]
        statements.append(node("statement", "result = {", Node("commas", tuple(shown)), "}"))
        statements.append(node("statement", "out = ", self.expression("items", replace(scope, depth=3))))
        return Node("program", tuple(statements))

    @staticmethod
    def mutable(scope: Scope) -> list[str]:
        return [name for name in scope.variables if name.startswith("_")]

    def some_name(self, scope: Scope) -> tuple[str, str]:
        kind = self.chance.choice([*TYPES, "items", "dict", *scope.schemas])
        return self.chance.choice(NAMES.get(kind, (kind.lower(),))), kind

    def define_variable(self, prefix: str, statements: list[Node], scope: Scope) -> Scope:
        name, kind = self.some_name(scope)
        if prefix + name not in scope.variables:
            statements.append(self.first_assignment(prefix + name, kind, scope))
        return scope.having(prefix + name, kind)

    def first_assignment(self, name: str, kind: str, scope: Scope) -> Node:
        # Without an annotation, a collection keeps the narrow type of its first value.
        is_annotated = self.sometimes(0.9 if kind in ("items", "dict") else 0.2)
        target = f"{name}: {annotation(kind)}" if is_annotated else name
        return node("statement", target, " = ", self.expression(kind, scope))

    def statement(self, targets: list[str], scope: Scope) -> Node:
        if not targets or self.sometimes(0.05):
            return node("statement", "print(", self.expression(self.chance.choice(TYPES), scope), ")")
        if scope.depth > 0 and self.sometimes(0.4):
            return self.conditional("statement", lambda inner: self.statement(targets, inner), scope)
        name = self.chance.choice(targets)
        kind = scope.variables[name]
        if kind in ("dict", *scope.schemas) and self.sometimes(0.4):
            attributes = [(a.name, a.kind) for a in scope.schemas.get(kind, ())]
            key, kind = self.chance.choice(attributes or self.any_keys(scope))
            return node("statement", f"{name}.{key} = ", self.expression(kind, scope))
        update = " += " if kind in ("int", "str", "strs", "items") else " |= " if kind != "bool" else " = "
        return node("statement", name, update if self.sometimes(0.65) else " = ", self.expression(kind, scope))

    def define_function(self, name: str, statements: list[Node], scope: Scope) -> Scope:
        parameters = dict(self.some_name(scope) for _ in range(self.chance.randint(0, 2)))
        result = self.some_name(scope)[1]
        inner = replace(scope, variables={**scope.variables, **parameters})
        body: list[Node] = []
        own = list(parameters)
        for _ in range(self.chance.randint(0, 3)):
            local, kind = self.some_name(inner)
            if self.sometimes(0.5) and own:
                body.append(self.statement(own, inner))
            elif f"_{local}" not in own:
                body.append(self.first_assignment(f"_{local}", kind, inner))
                inner = inner.having(f"_{local}", kind)
                own.append(f"_{local}")
        if scope.depth > 1 and self.sometimes(0.15):
            inner = self.define_function(f"{name}g", body, inner.deeper())
        body.append(node("", self.expression(result, inner)))
        typed = self.sometimes(0.6)
        signature = ", ".join(f"{key}: {annotation(kind)}" if typed else key for key, kind in parameters.items())
        arrow = f" -> {annotation(result)}" if typed else ""
        statements.append(node("statement", f"{name} = lambda {signature}{arrow} {{", Node("block", tuple(body)), "\n}"))
        return replace(scope, functions=(*scope.functions, Function(name, tuple(parameters.items()), result)))

    def define_schema(self, name: str, statements: list[Node], scope: Scope) -> Scope:
        parent = self.chance.choice(list(scope.schemas)) if scope.schemas and self.sometimes(0.3) else ""
        attributes = {attribute.name: attribute for attribute in scope.schemas.get(parent, ())}
        declared = dict(self.some_name(scope) for _ in range(self.chance.randint(1, 4)))
        inner = replace(scope, variables={**scope.variables, **{a.name: a.kind for a in attributes.values()}})
        if self.sometimes(0.3):
            inner = replace(inner, variables={**inner.variables, **declared})
        body: list[Node] = []
        for key, kind in declared.items():
            has_default = key in attributes or self.sometimes(0.7)
            optional = key not in attributes and self.sometimes(0.2 if has_default else 0.6)
            default = (" = ", self.default(kind, inner)) if has_default else ()
            body.append(node("", f"{key}{'?' * optional}: {annotation(kind)}", *default))
            attributes[key] = Attribute(key, kind, must_be_configured=not has_default and not optional)
            inner = inner.having(key, kind) if has_default or not optional else inner
            if self.sometimes(0.15):
                inner = self.define_variable("_", body, inner)
            if self.sometimes(0.15):
                inner = self.define_function(f"_{name.lower()}_{key}", body, inner)
        targets = [key for key in inner.variables if key in attributes or key not in scope.variables]
        body += [self.statement(targets, inner) for _ in range(self.chance.choice([0, 0, 1, 2]))]
        if self.sometimes(0.15):
            mixed_in = Node("block", (self.first_assignment("_mixed", "int", scope), self.statement(targets, inner)))
            statements.append(node("statement", f"mixin {name}Mixin:", mixed_in))
            body.insert(0, node("", f"mixin [{name}Mixin]"))
        if self.sometimes(0.15):
            check = node("", "print(", self.expression(self.chance.choice(TYPES), inner), ") or True")
            body.append(node("", "check:", node("block", check)))
        heading = f"schema {name}({parent}):" if parent else f"schema {name}:"
        statements.append(node("statement", heading, Node("block", tuple(body))))
        return replace(scope, schemas={**scope.schemas, name: tuple(attributes.values())})

    def default(self, kind: str, scope: Scope) -> Node:
        """Never a list or a dict that lives on elsewhere: there we differ on purpose."""
        value = self.expression(kind, scope)
        copies = {"strs": ("[*", "]"), "items": ("[*", "]"), "labels": ("{**", "}"), "dict": ("{**", "}")}
        before, after = copies.get(kind, ("", ""))
        return node("", before, value, after)
