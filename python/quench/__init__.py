"""Compiles TorchScript models to native code, and runs them."""

from quench._compiler import CompileError, compile
from quench._model import Model, load
from quench._native import RunError

__all__ = ["CompileError", "Model", "RunError", "compile", "load"]
