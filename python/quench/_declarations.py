"""Reads the classes in an archive's code: their fields and signatures, and never a body's meaning.

It goes by lines, as LibTorch prints them. The code as a whole need not be valid Python.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field

_CLASS = re.compile(r"^class (\w+)(?:\((\w+)\))?:\n((?: .*\n|\n)*)", re.M)
_METHOD = re.compile(r'^  def (\w+)\(((?s:.*?))\) -> ([^\n"]*):\n((?:   .*\n)*)', re.M)
_FIELD = re.compile(r'^  (?:([^\s"]+) : |__annotations__\["(.*)"\] = )(.*)', re.M)
_NAMES = re.compile(r"^  __(\w+)__ = \[(.*)\]", re.M)
_MEMBER = re.compile(r"^  (\w+) = (.*)", re.M)


@dataclass(frozen=True)
class Declared:
    """A type of TorchScript, such as `List[Tensor]`. An Optional is a Union."""

    name: str
    items: tuple[Declared, ...] = ()

    def __str__(self) -> str:
        if self.name == "Union" and self.items[1:] == (NONE,):
            return f"Optional[{self.items[0]}]"
        inside = f"[{', '.join(map(str, self.items))}]" if self.items else ""
        return self.name.rpartition(".")[2] + inside


ANY, NONE = Declared("Any"), Declared("None")


@dataclass(frozen=True)
class Parameter:
    name: str
    type: Declared
    default: str | None  # As code.


@dataclass(frozen=True)
class Signature:
    parameters: tuple[Parameter, ...]
    result: Declared


@dataclass
class Class:
    name: str
    base: str  # "Module", "NamedTuple", "Enum", "ModuleInterface", or "" for a plain class.
    fields: dict[str, Declared] = field(default_factory=dict)
    constants: dict[str, str] = field(default_factory=dict)  # As code; also an enum's members.
    methods: dict[str, Signature] = field(default_factory=dict)
    parameters: list[str] = field(default_factory=list)
    buffers: list[str] = field(default_factory=list)
    assigns: set[str] = field(default_factory=set)  # Attributes, of any object.
    reads_training: bool = False


def _type(text: str) -> Declared:
    levels: list[list[Declared]] = [[]]
    for token in re.findall(r"[\w.]+|[\[\]]", text):
        if token == "[":
            levels.append([])
        elif token == "]":
            items, name = tuple(levels.pop()), levels[-1].pop().name
            is_optional = name == "Optional"
            levels[-1].append(
                Declared("Union", (*items, NONE)) if is_optional else Declared(name, items)
            )
        else:
            levels[-1].append(NONE if token == "NoneType" else Declared(token))
    return levels[0][0]


def _parameter(text: str) -> Parameter:
    name, _, rest = text.strip().partition(": ")
    declared, _, default = rest.partition("=")
    return Parameter(name, _type(declared), default or None)


def _class(name: str, base: str, body: str) -> Class:
    result = Class(name, base)
    lists = {key: re.findall(r'"(.*?)"', names) for key, names in _NAMES.findall(body)}
    result.parameters, result.buffers = lists.get("parameters", []), lists.get("buffers", [])
    for plain, quoted, rest in _FIELD.findall(body):
        if rest.startswith("Final["):
            result.constants[plain or quoted] = rest.partition(" = ")[2]
        else:
            result.fields[plain or quoted] = _type(rest)
    if base == "Enum":
        result.constants = dict(_MEMBER.findall(body))
    hooks = lists.get("forward_hooks", []) + lists.get("forward_pre_hooks", [])
    for method, parameters, returned, code in _METHOD.findall(body):
        if method not in hooks:
            after_self = parameters.split(",\n")[1:]
            result.methods[method] = Signature(tuple(map(_parameter, after_self)), _type(returned))
        if method not in ("__getstate__", "__setstate__"):
            result.assigns.update(re.findall(r"\.(\w+) = ", code))
            result.reads_training |= ".training" in code
    return result


def classes_in(code: str, qualifier: str) -> dict[str, Class]:
    """By their full names, such as `__torch__.model.Encoder`."""
    classes = (_class(f"{qualifier}.{name}", *rest) for name, *rest in _CLASS.findall(code + "\n"))
    return {each.name: each for each in classes}
