"""Holds a call against a method's signature, as LibTorch does for a call from Python."""

from __future__ import annotations

import collections
import functools
import numbers
import operator
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from quench import _objects
from quench._archive import Archive
from quench._declarations import ANY, Class, Declared, Parameter, Signature
from quench._types import Member, Type, join, observed

Types = tuple[Type, ...]  # One for each parameter.

_PLAIN = {"None": type(None), "bool": bool, "int": int, "float": float, "complex": complex}
_PLAIN["str"] = str
_NUMBERS = Member("bool"), Member("int"), Member("float")
# TorchScript takes a dtype as its number.
_DTYPES = "uint8 int8 int16 int32 int64 float16 float32 float64 complex32 complex64 complex128 bool"
_DTYPE_NUMBERS = {f"torch.{name}": number for number, name in enumerate(_DTYPES.split())}
_DTYPE_NUMBERS["torch.bfloat16"] = 15
# For the items of a list that has always been empty.
_ANY_TENSOR = Member("Tensor", name="f32", sizes=(None,))


class Misfit(TypeError):
    """No compilation could take the call."""


class Binder:
    def __init__(self, archive: Archive, method: str, signature: Signature) -> None:
        self._archive, self._method, self._signature = archive, method, signature
        self.parameters = signature.parameters
        self._has_named_result = self._has_named_tuple(signature.result)

    def bind(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> tuple[Any, Any, Types]:
        """Gives the arguments as a compiled model takes them, and their types."""
        names = [parameter.name for parameter in self.parameters]
        if len(args) > len(names):
            plural = "" if len(names) == 1 else "s"
            raise Misfit(f"{self._method} takes {len(names)} argument{plural}, got {len(args)}")
        given = dict(zip(names, args, strict=False))
        for name in kwargs:
            if name not in names:
                raise Misfit(f"{self._method} has no argument '{name}'")
            if name in given:
                raise Misfit(f"argument '{name}' of {self._method} is given twice")
        given |= kwargs
        types = []
        for parameter in self.parameters:
            try:
                if parameter.name in given:
                    value = self._converted(given[parameter.name], parameter.type)
                    given[parameter.name] = value
                    types.append(observed(value))
                else:
                    types.append(self._type_of_default(parameter))
            except (TypeError, RecursionError) as error:
                raise Misfit(f"argument '{parameter.name}' of {self._method}: {error}") from None
        positional = tuple(given[name] for name in names[: len(args)])
        return positional, {name: given[name] for name in kwargs}, tuple(types)

    def _type_of_default(self, parameter: Parameter) -> Type:
        if parameter.default is None:
            raise TypeError("it is missing")
        if parameter.default != "None" and (whole := self._whole(parameter.type)):
            return whole
        return observed(self._converted(self._archive.evaluate(parameter.default), parameter.type))

    def _class(self, declared: Declared) -> Class | None:
        return self._archive.class_named(declared.name)

    def _unnamed(self, declared: Declared) -> Declared:
        kind = self._class(declared)
        is_named = kind and kind.base == "NamedTuple"
        return Declared("Tuple", tuple(kind.fields.values())) if kind and is_named else declared

    def _converted(self, value: Any, declared: Declared, is_exact: bool = False) -> Any:
        convert = functools.partial(self._converted, is_exact=is_exact)
        name, items = (plain := self._unnamed(declared)).name, plain.items
        is_tensor = hasattr(value, "__dlpack__")
        if name == "Any" or (name == "Tensor" and is_tensor):
            return value
        if name in _PLAIN and type(value) is _PLAIN[name]:
            return value
        if name == "Device" and (_objects.is_device(value) or type(value) is str and not is_exact):
            return value
        if name == "number":
            return convert(value, Declared("Union", (Declared("int"), Declared("float"))))
        if name == "Union":
            for is_strict in (True, is_exact):
                for member in items:
                    try:
                        return self._converted(value, member, is_strict)
                    except TypeError:
                        continue
        elif name in _PLAIN and not is_exact and (scalar := _scalar(value, name)) is not None:
            return scalar
        elif name == "List" and isinstance(value, list if is_exact else list | tuple | range):
            return [convert(item, items[0]) for item in value]
        elif name == "Tuple" and isinstance(value, tuple if is_exact else list | tuple):
            if len(value) == len(items):
                return tuple(map(convert, value, items))
        elif name == "Dict" and isinstance(value, Mapping):
            return {convert(k, items[0]): convert(v, items[1]) for k, v in value.items()}
        elif (kind := self._class(declared)) and (fields := _objects.fields_of(value)):
            if fields[_objects.CLASS_KEY].rpartition(".")[2] == str(declared):
                if kind.base == "Enum":
                    return value
                if kind.fields.keys() <= fields.keys():
                    own = {key: convert(fields[key], each) for key, each in kind.fields.items()}
                    return _objects.stand_in(kind.name, own)
        raise TypeError(f"expected {declared}, got {type(value).__name__}")

    def _whole(self, declared: Declared) -> Type:
        """The declared type, if that is complete: it holds no tensor and no Any."""
        name, items = (plain := self._unnamed(declared)).name, plain.items
        if name in _PLAIN or name == "Device":
            return (Member(name),)
        if name == "number":
            return _NUMBERS[1:]
        if (kind := self._class(declared)) and kind.base == "Enum":
            return (Member("Enum", name=str(declared)),)
        parts = tuple(map(self._whole, items))
        if name not in ("Union", "List", "Tuple", "Dict") or not all(parts):
            return ()
        return join(*parts) if name == "Union" else (Member(name, parts),)

    def are_declared(self) -> bool:
        """Whether the signature alone gives the types."""
        return all(self._whole(parameter.type) for parameter in self.parameters)

    def completed(self, types: Types, *, is_narrow: bool = False) -> tuple[Types, bool]:
        """Adds what the signature says. Also tells whether the items of a container were guessed.

        With `is_narrow`, an argument that has always been None stays so.
        """
        guesses: list[Declared] = []
        result = tuple(
            seen
            if is_narrow and seen == (Member("None"),)
            else self._completed(seen, parameter.type, guesses)
            for seen, parameter in zip(types, self.parameters, strict=True)
        )
        return result, bool(guesses)

    def _completed(self, seen: Type, declared: Declared, guesses: list[Declared]) -> Type:
        if whole := self._whole(declared):
            return whole
        choices = declared.items if declared.name == "Union" else (declared,)
        if not seen:
            guesses.append(declared)
            seen = (self._guess(choices[-1]),)
        members = []
        for member in seen:
            parts = next(filter(None, (self._parts(member, c) for c in choices)), None)
            items = zip(member.items, parts or [ANY] * len(member.items), strict=True)
            completed = tuple(self._completed(item, part, guesses) for item, part in items)
            members.append(replace(member, items=completed))
            # A compiled model would take an int for a float, which such code can tell apart.
            if member in _NUMBERS:
                own = _NUMBERS if ANY in choices else join(*map(self._whole, choices))
                members += [m for m in _NUMBERS[: _NUMBERS.index(member)] if m in own]
        return join(tuple(members))

    def _parts(self, member: Member, declared: Declared) -> Sequence[Declared] | None:
        """The declared types of the member's items, if it is of that type's kind."""
        declared, kind = self._unnamed(declared), self._class(declared)
        if member.kind == "Record" and declared.name == "Dict":
            return [declared.items[1]] * len(member.items)
        if member.kind == "Object" and kind and member.name == str(declared):
            return [kind.fields[key] for key in member.keys]
        fits = member.kind == declared.name and len(member.items) == len(declared.items)
        return declared.items if fits else None

    def _guess(self, declared: Declared) -> Member:
        declared = self._unnamed(declared)
        if whole := self._whole(declared):
            return whole[0]
        if kind := self._class(declared):
            return Member("Object", ((),) * len(kind.fields), tuple(kind.fields), str(declared))
        if declared.name in ("List", "Tuple", "Dict"):
            return Member(declared.name, ((),) * len(declared.items))
        return _ANY_TENSOR if declared.name == "Tensor" else Member("int")

    def result(self, value: Any) -> Any:
        """A compiled model gives a plain tuple for a named one."""
        return self._named(value, self._signature.result) if self._has_named_result else value

    def _has_named_tuple(self, declared: Declared) -> bool:
        is_named = self._unnamed(declared) is not declared
        return is_named or any(map(self._has_named_tuple, declared.items))

    def _named(self, value: Any, declared: Declared) -> Any:
        if not self._has_named_tuple(declared):
            return value
        for choice in declared.items if declared.name == "Union" else (declared,):
            name, items = (plain := self._unnamed(choice)).name, plain.items
            if name == "List" and isinstance(value, list):
                return [self._named(item, items[0]) for item in value]
            if name == "Dict" and isinstance(value, dict):
                return {key: self._named(item, items[1]) for key, item in value.items()}
            if name == "Tuple" and isinstance(value, tuple) and len(value) == len(items):
                parts, kind = map(self._named, value, items), self._class(choice)
                return _named_tuple(str(choice), *kind.fields)(*parts) if kind else tuple(parts)
        return value


@functools.cache
def _named_tuple(name: str, *fields: str) -> Any:
    return collections.namedtuple(name, fields, rename=True)


def _scalar(value: Any, name: str) -> Any:
    """What Python's other numbers, tensors of one element and dtypes stand for, or None."""
    if name == "int" and type(value).__name__ == "dtype":
        return _DTYPE_NUMBERS.get(str(value))
    if name == "str":
        return str.__str__(value) if isinstance(value, str) else None
    if hasattr(value, "item") and all(size == 1 for size in getattr(value, "shape", [0])):
        value = value.item()
    if name == "int":
        return int(operator.index(value)) if isinstance(value, numbers.Integral) else None
    kinds = {"bool": numbers.Real, "float": numbers.Real, "complex": numbers.Complex}
    return _PLAIN[name](value) if name in kinds and isinstance(value, kinds[name]) else None
