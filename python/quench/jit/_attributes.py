"""Reads and sets the attributes of a loaded module, before and after it has been compiled.

A value that is set goes into the archive, and so is a constant of the next compilation.
"""

from __future__ import annotations

import functools
from typing import Any

from quench._archive import Archive, Node, dtype_of, joined
from quench._declarations import Declared
from quench._model import Model
from quench._native import RunError
from quench._pickles import Scalar
from quench.jit._restored import NOT_YET, from_json, listed_attributes


class Attributes:
    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        # As `Archive.write` takes them. It is replaced whenever it changes, and only then.
        self.edits: dict[tuple[int, str], Scalar] = {}
        self._set: dict[tuple[int, str], Scalar] = {}  # Also those that equal the saved value.
        self._modes: dict[str, bool] = {}  # By path, where they are not among the edits.
        self._copies: dict[tuple[str, str], Any] = {}  # Tensors read since the last call.

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_copies": {}}

    @functools.cached_property
    def _assigned(self) -> set[str]:
        return {name for _, node in self._archive.root.walk() for name in node.type.assigns}

    @functools.cached_property
    def _reads_training(self) -> bool:
        return any(node.type.reads_training for _, node in self._archive.root.walk())

    @functools.cached_property
    def _restored(self) -> dict[str, Any]:
        return listed_attributes(self._archive)

    def get(self, model: Model | None, path: str, name: str) -> Any:
        if (path, name) in self._copies:
            return self._copies[path, name]
        value = self._read(model, path, name)
        if hasattr(value, "__dlpack__") and _is_read_only(value):
            self._copies[path, name] = value
        return value

    def _read(self, model: Model | None, path: str, name: str) -> Any:
        node, full = self._archive.node(path), joined(path, name)
        if name == "training" and (path in self._modes or name not in node.type.fields):
            return self._modes.get(path, False)
        is_state = model is not None and name in self._assigned
        if node.record and (node.record.end, name) in self._set and not is_state:
            return self._set[node.record.end, name]
        if model:
            try:
                return model._instance.attribute(full)
            except RunError as error:
                # The model holds each tensor that has changed.
                is_tensor = node.record and dtype_of(node.record.fields.get(name))
                if not is_tensor or "holds a large tensor" not in str(error):
                    raise
        try:
            if name in node.type.constants:
                return self._archive.evaluate(node.type.constants[name])
            if node.record:
                return self._archive.value_of(node.record.fields[name])
            if full not in self._restored:
                raise TypeError(NOT_YET)
            return from_json(self._restored[full], node.type.fields[name])
        except (TypeError, ValueError, RecursionError) as error:
            raise RunError(f"attribute '{full}' cannot be read: {error}") from None

    def check_copies(self, model: Model | None) -> None:
        """Torch lets inference mode write to a read-only tensor, and `.data` replace any."""
        while self._copies:
            (path, name), copy = self._copies.popitem()
            if not _are_equal(copy, self._read(model, path, name)):
                raise RunError(
                    f"'{joined(path, name)}' was changed from Python, but that was a copy, and the"
                    " model keeps its own value; only the model's methods can change it"
                )

    def set(self, model: Model | None, path: str, name: str, value: Any) -> None:
        node, full = self._archive.node(path), joined(path, name)
        if name == "training" and isinstance(value, bool):
            return self.set_modes(model, [(path, node)], value)
        declared = node.type.fields.get(name)
        choices = () if not declared else declared.items if declared.name == "Union" else [declared]
        if type(value) is int and Declared("int") not in choices:
            value = float(value)
        kind = "None" if value is None else type(value).__name__
        if not node.record:
            raise AttributeError(f"'{full}' cannot be set, as a __setstate__ makes it")
        if not isinstance(value, Scalar) or Declared(kind) not in choices:
            raise AttributeError(
                f"'{full}' cannot be set to this {kind}: from Python, only a number, a bool, a"
                " string or None can be set, and only where that type is declared"
            )
        if isinstance(value, int) and not -(2**63) <= value < 2**63:
            raise OverflowError(f"'{full}' cannot be set: the integer does not fit in 64 bits")
        self._edit(model, [(path, node)], name, value)

    def set_modes(self, model: Model | None, modules: list[tuple[str, Node]], mode: bool) -> None:
        """Where no code asks for the mode, nothing has to be compiled again."""
        edited = {
            path: node
            for path, node in modules
            if self._reads_training and node.record and "training" in node.record.fields
        }
        self._edit(model, list(edited.items()), "training", mode)
        modes = {path: mode for path, _ in modules if path not in edited}
        if model:
            self._check_modes(model, modes)
        self._modes |= modes

    def _edit(
        self, model: Model | None, modules: list[tuple[str, Node]], name: str, value: Scalar
    ) -> None:
        edits = dict(self.edits)
        for path, node in modules:
            assert node.record
            if model and name in self._assigned:
                if repr(self._read(model, path, name)) == repr(value):
                    continue
                raise AttributeError(
                    f"'{joined(path, name)}' is part of the state; after the first call, only the"
                    " model's methods can set it"
                )
            edits[node.record.end, name] = self._set[node.record.end, name] = value
            if repr(node.record.fields[name]) == repr(value):  # This tells 1 from 1.0.
                del edits[node.record.end, name]
        if repr(edits) != repr(self.edits):
            self.edits = edits

    def check_modes(self, model: Model) -> None:
        """The mode that a `__setstate__` has given a module shows only in the compiled model."""
        self._check_modes(model, self._modes)

    def _check_modes(self, model: Model, modes: dict[str, bool]) -> None:
        for path, mode in modes.items():
            kind = self._archive.node(path).type
            if kind.reads_training and model._instance.attribute(joined(path, "training")) != mode:
                raise RunError(
                    f"the mode of {path or 'the model'} comes from a __setstate__, and cannot be"
                    f" changed; call .{'train' if mode else 'eval'}() before saving it"
                )


def _is_read_only(tensor: Any) -> bool:
    if hasattr(tensor, "is_inference"):
        return bool(tensor.is_inference())
    return not tensor.flags.writeable


def _are_equal(a: Any, b: Any) -> bool:
    if type(a) is not type(b):  # NumPy's, from before torch was imported, cannot be written to.
        return True
    is_alike = a.shape == b.shape and a.dtype == b.dtype
    return is_alike and bool(((a == b) | ((a != a) & (b != b))).all())
