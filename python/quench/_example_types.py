"""Spells the type of an example argument as `--input` does."""

import enum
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


def _any_of(values: Any) -> str:
    members = list(dict.fromkeys(map(type_of, values)))
    if not members:
        raise TypeError("an empty container does not show what it may hold; use inputs= instead")
    return members[0] if len(members) == 1 else f"Union[{','.join(members)}]"


def _record(entries: dict[str, Any]) -> str:
    return "{" + ",".join(f"{key}:{type_of(item)}" for key, item in entries.items()) + "}"


def type_of(value: Any) -> str:
    """Leaves every size open. Raises TypeError for what no model can take."""
    if value is None:
        return "None"
    for kind in (bool, int, float, complex, str):
        if isinstance(value, kind):
            return kind.__name__
    if isinstance(value, tuple):
        return f"Tuple[{','.join(map(type_of, value))}]"
    if isinstance(value, list):
        return f"List[{_any_of(value)}]"
    if isinstance(value, dict):
        if value and all(isinstance(key, str) and key.isidentifier() for key in value):
            return _record(value)
        return f"Dict[{_any_of(value)},{_any_of(value.values())}]"
    if _objects.is_device(value):
        return "Device"
    dtype = str(getattr(value, "dtype", "")).removeprefix("torch.")
    if dtype not in DTYPES and (fields := _objects.fields_of(value)):
        name = fields.pop(_objects.CLASS_KEY).rpartition(".")[2]
        return f"{name}()" if isinstance(value, enum.Enum) else name + _record(fields)
    if dtype not in DTYPES:
        raise TypeError(f"a model cannot take a {dtype or type(value).__name__}")
    return f"{DTYPES[dtype]}[{','.join('?' * len(value.shape))}]"
