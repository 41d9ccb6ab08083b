"""The names that generated programs use, and what a place in a program can see.

There are few names, so that variables, parameters, attributes and keys often hide one another.
Each always has the same type, so that a program stays valid whichever one a read finds.
"""

import json
from dataclasses import dataclass, field, replace

NAMES = {
    "int": ("size", "port"),
    "str": ("name", "zone"),
    "bool": ("ready",),
    "strs": ("zones",),
    "items": ("items", "rules"),
    "labels": ("labels", "tags"),
    "dict": ("spec", "config"),
}
ANNOTATIONS = {
    "int": "int",
    "str": "str",
    "bool": "bool",
    "strs": "[str]",
    "items": "[any]",
    "labels": "{str:str}",
    "dict": "{str:any}",
}
TYPES = tuple(NAMES)

_SPEC = {"labels": {"a": "x"}, "name": "db", "ready": True, "size": 2, "zone": None, "zones": ["a", "b"]}
PARAMS = json.dumps({"dxr": {"spec": {"port": 80}}, "ocds": {}, "oxr": {"spec": _SPEC}})


def annotation(kind: str) -> str:
    """A kind is one of TYPES, or a schema's name."""
    return ANNOTATIONS.get(kind, kind)


@dataclass(frozen=True)
class Attribute:
    name: str
    kind: str
    must_be_configured: bool


@dataclass(frozen=True)
class Function:
    name: str
    parameters: tuple[tuple[str, str], ...]
    result: str


@dataclass(frozen=True)
class Scope:
    variables: dict[str, str] = field(default_factory=dict)
    functions: tuple[Function, ...] = ()
    schemas: dict[str, tuple[Attribute, ...]] = field(default_factory=dict)
    # How many more levels an expression may have.
    depth: int = 3

    def having(self, name: str, kind: str) -> "Scope":
        return replace(self, variables={**self.variables, name: kind})

    def deeper(self) -> "Scope":
        return replace(self, depth=self.depth - 1)

    def names_of(self, kind: str) -> list[str]:
        return [name for name, found in self.variables.items() if found == kind]
