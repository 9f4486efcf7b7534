"""The types that values show, and how they widen to cover more values.

A type is a tuple of alternatives. It is empty where no value has been seen, as in an empty list.
"""

from __future__ import annotations

import enum
import functools
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from quench import _objects

DTYPES = {
    "bool": "bool",
    "uint8": "u8",
    "int8": "i8",
    "int16": "i16",
    "int32": "i32",
    "int64": "i64",
    "float16": "f16",
    "bfloat16": "bf16",
    "float32": "f32",
    "float64": "f64",
    "complex64": "c64",
    "complex128": "c128",
}
# Dictionaries with more different sets of keys than this are taken to have any keys.
MAX_RECORDS = 2


@dataclass(frozen=True)
class Member:
    kind: str  # As it is spelled, or "Tensor", "Record", "Object" or "Enum".
    items: tuple[Type, ...] = ()
    keys: tuple[str, ...] = ()  # Of a record or an object, one for each item.
    name: str = ""  # A dtype or a class.
    sizes: tuple[int | None, ...] = ()

    def merges_with(self, other: Member) -> bool:
        ours, theirs = (
            (m.kind, m.name, len(m.sizes), len(m.items), set(m.keys)) for m in (self, other)
        )
        return ours == theirs


Type = tuple[Member, ...]


def _merged(a: Member, b: Member) -> Member:
    theirs = [b.items[b.keys.index(key)] for key in a.keys] if a.keys else b.items
    sizes = tuple(m if m == n else None for m, n in zip(a.sizes, b.sizes, strict=True))
    return replace(a, items=tuple(map(join, a.items, theirs)), sizes=sizes)


def join(*types: Type) -> Type:
    """The narrowest type that covers all. It equals the first if that covers the others."""
    members: list[Member] = []
    for member in dict.fromkeys(member for each in types for member in each):
        for index, earlier in enumerate(members):
            if earlier.merges_with(member):
                members[index] = _merged(earlier, member)
                break
        else:
            members.append(member)
    records = [member for member in members if member.kind == "Record"]
    values = join(*(item for r in records for item in r.items)) if len(records) > 1 else ()
    has_any_keys = any(member.kind == "Dict" for member in members)
    if records and (has_any_keys or len(records) > MAX_RECORDS or len(values) == 1):
        return join(tuple(_with_any_keys(m) if m.kind == "Record" else m for m in members))
    return tuple(members)


def _with_any_keys(record: Member) -> Member:
    return Member("Dict", ((Member("str"),), join(*record.items)))


def dynamic(type: Type) -> Type:
    """The same, with no size fixed."""
    return tuple(
        replace(m, items=tuple(map(dynamic, m.items)), sizes=(None,) * len(m.sizes)) for m in type
    )


def _any_of(values: Iterable[Any]) -> Type:
    # Joining as it goes keeps the alternatives few.
    return functools.reduce(join, dict.fromkeys(map(observed, values)), ())


def _member(value: Any) -> Member:
    if value is None:
        return Member("None")
    for kind in (bool, int, float, complex, str):
        if isinstance(value, kind):
            return Member(kind.__name__)
    if isinstance(value, tuple):
        return Member("Tuple", tuple(map(observed, value)))
    if isinstance(value, list):
        return Member("List", (_any_of(value),))
    if isinstance(value, dict):
        if value and all(isinstance(key, str) and re.fullmatch(r"[\w./-]+", key) for key in value):
            return Member("Record", tuple(map(observed, value.values())), tuple(value))
        return Member("Dict", (_any_of(value), _any_of(value.values())))
    if _objects.is_device(value):
        return Member("Device")
    dtype = str(getattr(value, "dtype", "")).removeprefix("torch.")
    if dtype in DTYPES:
        return Member("Tensor", name=DTYPES[dtype], sizes=tuple(map(int, value.shape)))
    if not (fields := _objects.fields_of(value)):
        raise TypeError(f"a model cannot take a {dtype or type(value).__name__}")
    name = fields.pop(_objects.CLASS_KEY).rpartition(".")[2]
    if isinstance(value, enum.Enum):
        return Member("Enum", name=name)
    return Member("Object", tuple(map(observed, fields.values())), tuple(fields), name)


def observed(value: Any) -> Type:
    """With fixed sizes. Raises TypeError for what no model can take."""
    return (_member(value),)


def spelled(type: Type) -> str:
    """As `--input` takes it. Raises TypeError if a part of it has not been seen."""
    if not type:
        raise TypeError("an empty container does not show what it may hold; use inputs= instead")
    if len(type) > 1:
        others = tuple(member for member in type if member.kind != "None")
        if len(others) == 1:
            return f"Optional[{spelled(others)}]"
        return f"Union[{','.join(spelled((member,)) for member in type)}]"
    (member,) = type
    items = list(map(spelled, member.items))
    match member.kind:
        case "Tensor":
            return f"{member.name}[{','.join('?' if n is None else str(n) for n in member.sizes)}]"
        case "Record" | "Object":
            entries = (f"{key}:{item}" for key, item in zip(member.keys, items, strict=True))
            return member.name + "{" + ",".join(entries) + "}"
        case "Enum":
            return f"{member.name}()"
        case "List" | "Tuple" | "Dict":
            return f"{member.kind}[{','.join(items)}]"
    return member.kind
