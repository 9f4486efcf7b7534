"""An ONNX file that Quench has written, as Python sees it."""

from __future__ import annotations

import mmap
import os
import shutil
import sys
import tempfile
import threading
import weakref
from pathlib import Path
from typing import Any

import numpy

from quench._files import PathLike, mapped, replace_files
from quench._native import RunError
from quench._onnx_runtime import CallError, Session


def _as_numpy(value: Any, tensors: list[Any]) -> Any:
    """Adds each tensor and array within the value to `tensors`."""
    if isinstance(value, dict):
        return {key: _as_numpy(item, tensors) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [_as_numpy(item, tensors) for item in value]
        return items if isinstance(value, list) else tuple(items)
    if hasattr(value, "__dlpack__"):
        if "bfloat16" in str(value.dtype):
            raise RunError("ONNX Runtime takes NumPy's arrays, and those have no bf16")
        tensors.append(value)
        return value if isinstance(value, numpy.ndarray) else value.numpy(force=True)
    return value


class OnnxModel:
    """Calling it runs the file on ONNX Runtime, and carries the state from call to call."""

    __module__ = "quench"

    def __init__(self, path: Path) -> None:
        """Takes over the file, and any external data beside it."""
        folder = tempfile.mkdtemp(prefix="quench-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        for file in path.parent.glob(path.name + "*"):
            shutil.move(file, folder)
        self._path = Path(folder, path.name)
        self._session: Session | None = None
        self._lock = threading.Lock()

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        tensors: list[Any] = []
        positional, keywords = _as_numpy((args, kwargs), tensors)
        wants_numpy = "torch" not in sys.modules or any(type(x) is numpy.ndarray for x in tensors)
        convert = numpy.asarray if wants_numpy else sys.modules["torch"].from_numpy
        with self._lock:
            try:
                self._session = self._session or Session(self._path)
                return self._session.call(positional, keywords, convert)
            except CallError as error:
                raise RunError(str(error)) from None

    def reset(self) -> None:
        """Goes back to the state that the model was saved with."""
        with self._lock:
            if self._session:
                self._session.state.clear()

    def save(self, path: PathLike) -> None:
        """Above 2 GB, the weights go to PATH.data, and that needs the package onnx."""
        data = self._path.with_name(self._path.name + ".data")
        if not data.exists():
            return replace_files({path: mapped(self._path)})
        import onnx

        model = onnx.load(self._path, load_external_data=False)
        for entry in (e for tensor in model.graph.initializer for e in tensor.external_data):
            if entry.key == "location":
                entry.value = Path(path).name + ".data"
        files: dict[PathLike, bytes | mmap.mmap] = {f"{os.fspath(path)}.data": mapped(data)}
        replace_files(files | {path: model.SerializeToString()})
