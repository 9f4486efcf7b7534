"""Finds the calls in `example_inputs`, and spells their types as `--input` does."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from quench._archive import Archive
from quench._native import RunError
from quench._signatures import Binder, Misfit, Types
from quench._types import dynamic, join, observed, spelled

Calls = list[Sequence[Any]]


def type_of(value: Any) -> str:
    """Leaves every size dynamic. Raises TypeError for what no model can take."""
    return spelled(dynamic(observed(value)))


def _binder(archive: Archive | None, method: str) -> Binder | None:
    signature = archive.signature(method) if archive else None
    return Binder(archive, method, signature) if archive and signature else None


def _takes(binder: Binder | None, arguments: Sequence[Any]) -> bool:
    with contextlib.suppress(Misfit):
        return binder is not None and bool(binder.bind(arguments, {}))
    return False


def _may_be_calls(examples: Any) -> bool:
    return isinstance(examples, list) and {isinstance(call, tuple) for call in examples} == {True}


def _calls(examples: Any, binder: Binder | None) -> Calls:
    """A list of tuples is several calls, unless the method takes it as the arguments of one."""
    if _may_be_calls(examples) and not _takes(binder, examples):
        return list(examples)
    return [examples if isinstance(examples, tuple | list) else (examples,)]


def calls_by_method(examples: Any, archive: Archive | None) -> dict[str, Calls]:
    """A dictionary names methods, unless it is the only argument of `forward`."""
    if isinstance(examples, Mapping) and examples and all(isinstance(k, str) for k in examples):
        are_methods = all(name == "forward" or _binder(archive, name) for name in examples)
        if are_methods or (archive and not _takes(_binder(archive, "forward"), [examples])):
            return {name: _calls(each, _binder(archive, name)) for name, each in examples.items()}
    return {"forward": _calls(examples, _binder(archive, "forward"))}


def covering(binder: Binder, calls: Calls) -> Types:
    """The types that cover the calls, with dynamic sizes."""
    each = (binder.bind(call, {})[2] for call in calls)
    return tuple(dynamic(join(*seen)) for seen in zip(*each, strict=True))


def _spelled(calls: Calls, binder: Binder | None) -> list[str]:
    if binder:
        return list(map(spelled, binder.completed(covering(binder, calls), is_narrow=True)[0]))
    if len(set(map(len, calls))) > 1:
        raise TypeError("the calls must have the same number of arguments")
    return [spelled(dynamic(join(*map(observed, seen)))) for seen in zip(*calls, strict=True)]


def types_by_method(examples: Any, model: Path) -> dict[str, list[str]]:
    """Raises TypeError for examples that show no types."""
    if not isinstance(examples, Mapping) and not _may_be_calls(examples):
        with contextlib.suppress(TypeError):  # The signature may tell what the values do not.
            return {"forward": list(map(type_of, _calls(examples, None)[0]))}
    archive = None
    # A printed graph has no signatures, and the compiler says best what is wrong with a file.
    with contextlib.suppress(OSError, RunError):
        if model.is_file():
            with open(model, "rb") as file:
                archive = Archive(file, str(model))
    calls = calls_by_method(examples, archive)
    return {name: _spelled(each, _binder(archive, name)) for name, each in calls.items()}
