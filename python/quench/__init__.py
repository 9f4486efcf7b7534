"""Compiles TorchScript models to native code, and runs them."""

from quench import jit
from quench._compiler import CompileError, compile
from quench._model import Model, cancel, extra_files, load
from quench._native import RunError, __version__
from quench._onnx import OnnxModel

__all__ = [
    "CompileError",
    "Model",
    "OnnxModel",
    "RunError",
    "__version__",
    "cancel",
    "compile",
    "extra_files",
    "jit",
    "load",
]
