"""Reads an archive's pickles as plain records, and sets attributes in them. It calls nothing.

Python's own unpickler cannot read them all: a member of an enum has an argument that is no tuple.
"""

from __future__ import annotations

import pickle
import pickletools
import struct
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

Scalar = bool | int | float | str | None


@dataclass(eq=False)
class Record:
    """A class or a function, and what the pickle would have called it with."""

    name: str
    arguments: Any = ()
    state: Any = None
    end: int = 0  # The offset after an object's state.

    @property
    def fields(self) -> dict[str, Any]:
        return self.state if isinstance(self.state, dict) else {}


def read(contents: bytes) -> Any:
    """LibTorch's strings may hold any bytes. A pickle with such gives an object with no state."""
    stack: list[Any] = []
    marks: list[int] = []
    memo: dict[int, Any] = {}

    def take(start: int) -> list[Any]:
        items, stack[start:] = stack[start:], []
        return items

    steps: Any = pickletools.genops(contents)
    try:
        for opcode, argument, offset in steps:
            match opcode.name:
                case "BININT" | "BININT1" | "BININT2" | "LONG1" | "BINFLOAT" | "NONE":
                    stack.append(argument)
                case "BINUNICODE" | "BINUNICODE8":
                    stack.append(argument)
                case "NEWTRUE" | "NEWFALSE":
                    stack.append(opcode.name == "NEWTRUE")
                case "BINPUT" | "LONG_BINPUT":
                    memo[argument] = stack[-1]
                case "BINGET" | "LONG_BINGET":
                    stack.append(memo[argument])
                case "MARK":
                    marks.append(len(stack))
                case "EMPTY_LIST" | "EMPTY_DICT" | "EMPTY_TUPLE":
                    stack.append({"EMPTY_LIST": [], "EMPTY_DICT": {}}.get(opcode.name, ()))
                case "TUPLE":
                    stack.append(tuple(take(marks.pop())))
                case "TUPLE1" | "TUPLE2" | "TUPLE3":
                    stack.append(tuple(take(-int(opcode.name[-1]))))
                case "APPEND" | "APPENDS":
                    items = take(marks.pop() if opcode.name == "APPENDS" else -1)
                    stack[-1].extend(items)
                case "SETITEM" | "SETITEMS":
                    items = take(marks.pop() if opcode.name == "SETITEMS" else -2)
                    stack[-1].update(zip(items[::2], items[1::2], strict=True))
                case "GLOBAL":
                    stack.append(Record(argument.replace(" ", ".")))
                case "NEWOBJ" | "REDUCE":
                    callee, arguments = take(-2)
                    stack.append(Record(callee.name, arguments))
                case "BUILD":
                    state = stack.pop()
                    stack[-1].state, stack[-1].end = state, offset + 1
                case "PROTO" | "BINPERSID" | "STOP":
                    pass
                case other:
                    raise ValueError(f"LibTorch's pickles have no {other}")
    except UnicodeDecodeError:
        return Record(stack[0].name)
    return stack.pop()


def _pickled(value: Scalar) -> bytes:
    if value is None:
        return pickle.NONE
    if isinstance(value, bool):
        return pickle.NEWTRUE if value else pickle.NEWFALSE
    if isinstance(value, int):
        return pickle.LONG1 + struct.pack("<Bq", 8, value)
    if isinstance(value, float):
        return pickle.BINFLOAT + struct.pack(">d", value)
    return pickle.BINUNICODE + struct.pack("<I", len(value.encode())) + value.encode()


def with_attributes(contents: bytes, values: Mapping[tuple[int, str], Scalar]) -> bytes:
    """Takes each value by its object's `end` and its name.

    It becomes a last entry of the object's state, which overrides the earlier one.
    """
    closing = pickle.SETITEMS + pickle.BUILD
    edited = bytearray(contents)
    for end, name in sorted(values, key=lambda key: (-key[0], key[1])):
        start = end - len(closing)
        if contents[start:end] != closing:
            raise ValueError(f"the object that holds '{name}' was not pickled by LibTorch")
        edited[start:start] = _pickled(name) + _pickled(values[end, name])
    return bytes(edited)
