"""Calls an ONNX file that Quench has written on ONNX Runtime, with the model's own values.

`quench verify` also uses this file alone, so it imports nothing from the package.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy

NUMPY_NAMES = {"float": "float32", "double": "float64"}


class CallError(Exception):
    """The file cannot be run, the arguments do not fit it, or one of its checks has failed."""


def as_input(value: Any, declared: str) -> Any:
    if optional := re.fullmatch(r"optional\((.*)\)", declared):
        declared = optional[1]
    if sequence := re.fullmatch(r"seq\((.*)\)", declared):
        return [as_input(item, sequence[1]) for item in value]
    name = declared.removeprefix("tensor(").removesuffix(")")
    array, dtype = numpy.array(value, order="C"), numpy.dtype(NUMPY_NAMES.get(name, name))
    if array.dtype.kind == "c":
        array = numpy.stack([array.real, array.imag], -1)
    if array.dtype == "int64" and dtype == "int32":
        if (array != array.astype(dtype)).any():
            raise CallError("an argument does not fit in int32")
    elif isinstance(value, numpy.ndarray):
        return array
    return array.astype(dtype)


def _built(form: Any, outputs: Iterator[Any], tensor: Callable[[Any], Any]) -> Any:
    """docs/guide/onnx.md describes the forms."""
    if form is None:
        return None
    if isinstance(form, str):
        array = next(outputs)
        if form == "complex":
            array = array.copy().view(numpy.result_type(array, 1j))[..., 0]
        if form == "int64":
            array = array.astype(form)
        return array.tolist() if form == "numbers" else tensor(array)
    ((kind, parts),) = form.items()
    if kind == "dict":
        return {key: _built(part, outputs, tensor) for key, part in parts}
    if kind in ("sequence", "optional"):
        items = [_built(parts, iter([item]), tensor) for item in next(outputs)]
        return items if kind == "sequence" else next(iter(items), None)
    items = [_built(part, outputs, tensor) for part in parts]
    return complex(*items) if kind == "complex" else tuple(items) if kind == "tuple" else items


def inference_session(path: Path, threads: int | None = None) -> Any:
    try:
        import onnxruntime
    except ImportError:
        raise CallError("running an ONNX file needs the package onnxruntime") from None
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # It would warn of each piece of state, and log each error.
    options.intra_op_num_threads = threads or 0
    try:
        return onnxruntime.InferenceSession(path, options)
    except Exception as error:  # Its errors have no narrower base.
        raise CallError(f"ONNX Runtime cannot load the file: {error}") from None


class Session:
    """Carries the state from call to call. A call that fails leaves it as it was."""

    def __init__(self, path: Path, threads: int | None = None) -> None:
        self._session = inference_session(path, threads)
        described = self._session.get_modelmeta().custom_metadata_map.get("quench.signature")
        if described is None:
            raise CallError("the ONNX file is not one that Quench wrote")
        self._signature = json.loads(described)
        self._inputs = {end.name: end.type for end in self._session.get_inputs()}
        self.state: dict[str, Any] = {}

    def _feed(self, value: Any, name: str) -> dict[str, Any]:
        if name in self._inputs:
            return {name: as_input(value, self._inputs[name])}
        if isinstance(value, complex):
            value = (value.real, value.imag)
        if value is None:
            return {}
        if not isinstance(value, dict | tuple):
            raise CallError(f"the file has no input for {name}; give its type when compiling")
        feed: dict[str, Any] = {}
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            feed |= self._feed(item, f"{name}.{key}")
        return feed

    def call(
        self, positional: Sequence[Any], keywords: dict[str, Any], tensor: Callable[[Any], Any]
    ) -> Any:
        """Tensors are NumPy's arrays, and `tensor` converts those of the result."""
        names = self._signature["parameters"]
        if len(positional) > len(names):
            raise CallError(f"the model takes {len(names)} arguments, not {len(positional)}")
        feed = dict(self.state)
        for name, value in [*zip(names, positional, strict=False), *keywords.items()]:
            feed |= self._feed(value, name)
        try:
            outputs = iter(self._session.run(None, feed))
        except Exception as error:
            checks = re.findall(r"Gather node\. Name:'(.*?)(?: \(\d+\))?' Status", str(error), re.S)
            raise CallError(checks[0] if checks else str(error)) from None
        result = _built(self._signature["result"], outputs, tensor)
        for end, value in zip(self._session.get_outputs()[::-1], [*outputs][::-1], strict=False):
            self.state["state." + end.name.removeprefix("next.")] = value
        return result
