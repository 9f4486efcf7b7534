"""Converts between Python's objects and enum members, and the dictionaries that stand for them.

A name from a model is only ever looked up: no module is imported, and no constructor is run.
"""

from __future__ import annotations

import enum
import re
import sys
import types
from typing import Any

CLASS_KEY = "__class__"


class Object(types.SimpleNamespace):
    """Stands for an object or an enum's member whose class this process does not have."""

    __slots__ = ("_class_name",)

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return f"{class_name(self).rpartition('.')[2]}({fields})"

    def __reduce__(self) -> tuple[Any, ...]:
        return from_fields, (fields_of(self),)


def has_classes(spelled: str) -> bool:
    """Whether the type of an argument may hold an object or an enum."""
    return re.search(r"\w[({]", spelled) is not None


def is_device(value: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.device)


def class_name(value: Any) -> str:
    if isinstance(value, Object):
        return str(value._class_name)
    module = type(value).__module__
    return f"__torch__.{'' if module == '__main__' else f'{module}.'}{type(value).__name__}"


def fields_of(value: Any) -> dict[str, Any] | None:
    """None for what is no object of a plain class."""
    if isinstance(value, enum.Enum):
        return {CLASS_KEY: class_name(value), "name": value.name}
    is_other = isinstance(value, int | float | complex | str | list | tuple | dict | type)
    if is_other or hasattr(value, "__dlpack__") or not hasattr(value, "__dict__"):
        return None
    return {**vars(value), CLASS_KEY: class_name(value)}


def _class_named(name: str) -> Any:
    """As for LibTorch, a class must have been scripted. An enum need only have been imported."""
    scripted = sys.modules.get("torch.jit._state")
    if found := scripted and scripted._get_python_class(name):
        return found
    path, _, last = re.sub(r"^__torch__|\.___torch_mangle_\d+", "", name).rpartition(".")
    found = getattr(sys.modules.get(path[1:] or "__main__"), "__dict__", {}).get(last)
    return found if isinstance(found, enum.EnumMeta) else None


def from_fields(fields: dict[str, Any]) -> Any:
    name = fields.pop(CLASS_KEY)
    kind = _class_named(name)
    if isinstance(kind, enum.EnumMeta):
        members: Any = kind.__members__
        if (key := fields.get("name")) in members and members[key].value == fields.get("value"):
            return members[key]
    elif isinstance(kind, type):
        value: Any = object.__new__(kind)
        vars(value).update(fields)
        return value
    return stand_in(name, fields)


def stand_in(name: str, fields: dict[str, Any]) -> Object:
    value = Object(**fields)
    value._class_name = name
    return value


def read_only(tensor: Any) -> Any:
    """For the copy of a weight, a write to which would never reach the model."""
    torch = sys.modules.get("torch")
    if torch and isinstance(tensor, torch.Tensor):
        with torch.inference_mode():
            return tensor.clone()
    tensor.flags.writeable = False
    return tensor
