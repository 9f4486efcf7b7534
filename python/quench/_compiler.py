"""Runs the `quench` program, in its own process so that its LibTorch never meets the user's."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from quench._example_types import type_of
from quench._model import Model, PathLike, load
from quench._weights import weights_file


class CompileError(Exception):
    """The model cannot be compiled; the message says why, and at which of its source lines."""

    __module__ = "quench"


def _program() -> str:
    beside = Path(__file__).absolute().parents[2] / "bin"
    found = shutil.which("quench", path=beside) or shutil.which("quench")
    if found is None:
        raise CompileError("the `quench` program is not on the path")
    return found


def _archive(model: Any, folder: Path) -> Path:
    if isinstance(model, str | os.PathLike):
        path = Path(model)
        return path.absolute() if str(path).startswith("-") else path
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(model, torch.jit.ScriptModule | torch.jit.ScriptFunction):
        raise CompileError(
            f"expected a path or the result of torch.jit.script, not a {type(model).__name__}"
        )
    model.save(str(folder / "model.pt"))
    return folder / "model.pt"


def _method_options(
    inputs: Sequence[str] | None, example_inputs: Any, methods: Mapping[str, Sequence[str]] | None
) -> list[str]:
    if example_inputs is not None:
        if inputs is not None:
            raise CompileError("give either inputs or example_inputs, not both")
        examples = example_inputs if isinstance(example_inputs, tuple | list) else [example_inputs]
        try:
            inputs = [type_of(example) for example in examples]
        except TypeError as error:
            raise CompileError(f"example_inputs: {error}") from None
    requests = [] if inputs is None else [("forward", inputs)]
    options = []
    for name, types in [*requests, *(methods or {}).items()]:
        if isinstance(types, str) or not all(isinstance(text, str) for text in types):
            raise CompileError(f"the types of {name} must be a list of strings like 'f32[B,240]'")
        options += [f"--method={name}", *(f"--input={text}" for text in types)]
    return options


def compile(
    model: Any,
    inputs: Sequence[str] | None = None,
    *,
    example_inputs: Any = None,
    methods: Mapping[str, Sequence[str]] | None = None,
    weights: Any = None,
    ops: PathLike | Sequence[PathLike] = (),
    target: str = "cpu",
    cpu: str = "native",
    optimize: bool = True,
) -> Model:
    """Compiles a scripted module or function, or the path of an archive or a printed graph.

    `inputs` gives the types of `forward`'s arguments, as in `["f32[T,B,240]", "i64[B]"]`.
    `example_inputs` takes their dtypes and ranks from a tuple of values, and leaves sizes open.
    `methods` maps the names of several methods to their types.
    `weights` are those of a printed graph: a path, or a mapping from names to tensors or arrays.
    `ops` names Python files of TorchScript functions that add or replace operators.
    """
    options = _method_options(inputs, example_inputs, methods)
    options += [f"--target={target}", f"--cpu={cpu}", *([] if optimize else ["-O0"])]
    options += [
        f"--ops={os.fspath(path)}"
        for path in ([ops] if isinstance(ops, str | os.PathLike) else ops)
    ]
    with tempfile.TemporaryDirectory(prefix="quench-") as folder:
        output = Path(folder, "model.so")
        if weights is not None:
            try:
                options.append(f"--weights={weights_file(weights, Path(folder))}")
            except TypeError as error:
                raise CompileError(f"weights: {error}") from None
        command = [_program(), "compile", str(_archive(model, Path(folder))), "-o", str(output)]
        run = subprocess.run(command + options, capture_output=True, text=True, errors="replace")
        if run.returncode not in (0, 1, 2):  # A fault of ours, and no verdict on the model.
            raise RuntimeError(f"the compiler crashed with status {run.returncode}\n{run.stderr}")
        if run.returncode != 0:
            raise CompileError(run.stderr.partition("\nusage:")[0].strip().removeprefix("error: "))
        if run.stderr:
            warnings.warn(run.stderr.strip(), stacklevel=2)
        return load(output)
