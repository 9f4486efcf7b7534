"""Runs the `quench` program, in its own process so that its LibTorch never meets the user's."""

from __future__ import annotations

import contextlib
import io
import json
import mmap
import os
import signal
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from quench import _progress
from quench._cache import Entry, is_verdict
from quench._example_types import types_by_method
from quench._files import PathLike, mapped, replace_files, tidy_on_sigterm
from quench._image import Image
from quench._model import Model
from quench._native import RunError
from quench._onnx import OnnxModel
from quench._tools import find
from quench._weights import weights_file


class CompileError(Exception):
    """The model cannot be compiled; the message says why, and at which of its source lines."""

    __module__ = "quench"


class CompilerBugError(RuntimeError):
    """The compiler has crashed or failed its own checks, which is no verdict on the model."""


def program() -> Path:
    found = find("quench")
    if found is None:
        raise CompileError("the `quench` program is not on the path")
    return found


def _run(command: list[str]) -> str:
    """Gives the warnings."""
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdout=pipe, stderr=pipe, env=_progress.environment()) as child:
        try:
            errors = _progress.relay(child).decode(errors="replace")
            child.wait()
        except BaseException:  # A notebook's Ctrl-C reaches only this process.
            child.kill()
            child.wait()
            raise
    if child.returncode == -signal.SIGKILL:
        raise RuntimeError("the compiler was killed, perhaps for lack of memory")
    if child.returncode in (-signal.SIGHUP, -signal.SIGINT, -signal.SIGTERM):
        raise RuntimeError("the compiler was interrupted")
    if child.returncode == 3:
        raise CompilerBugError(errors)
    if child.returncode not in (0, 1, 2):
        raise CompilerBugError(f"the compiler crashed with status {child.returncode}\n{errors}")
    if child.returncode != 0:
        raise CompileError(errors.strip().removeprefix("error: "))
    return errors.strip()


def _compiled(entry: Entry, command: list[str], output: Path) -> tuple[Image, str]:
    if entry.path and (said := entry.warnings()) is not None:
        if entry.is_refusal():
            raise CompileError(said)
        with contextlib.suppress(RunError, OSError):
            return Image(entry.path, must_run=False), said
    try:
        said = _run([*command, "-o", str(output)])
    except CompileError as error:
        if is_verdict(str(error)):
            entry.store(None, str(error))
        raise
    entry.store(output, said)
    return Image(output, must_run=False), said


def _archive(model: Any, folder: Path) -> Path:
    if isinstance(model, str | os.PathLike):
        path = Path(model)
        return path.absolute() if str(path).startswith("-") else path
    torch = sys.modules.get("torch")
    # LibTorch's own writer aborts the process if the disk is full.
    if torch and isinstance(model, torch.export.ExportedProgram):
        torch.export.save(model, saved := io.BytesIO())
        replace_files({folder / "model.pt2": saved.getvalue()})
        return folder / "model.pt2"
    if torch is None or not isinstance(model, torch.jit.ScriptModule | torch.jit.ScriptFunction):
        raise CompileError(
            "expected a path, or the result of torch.jit.script or torch.export.export,"
            f" not a {type(model).__name__}"
        )
    replace_files({folder / "model.pt": model.save_to_buffer()})
    return folder / "model.pt"


def is_onnx(start: bytes) -> bool:
    """Such a file opens with the small number of its format."""
    return b"\x08\x01" <= start[:2] < b"\x08\x20"


def _external_data(model: Path) -> list[Path]:
    """The files in which an ONNX file keeps its weights. Only the compiler can tell them."""
    contents: bytes | mmap.mmap = b""
    with contextlib.suppress(OSError, ValueError):
        contents = mapped(model) if model.is_file() else b""
    if not is_onnx(contents[:2]) or contents.find(b"location") < 0:
        return []
    command = [str(program()), "inspect", "--brief", "--json", str(model)]
    listing = subprocess.run(command, capture_output=True, check=False)
    # A folder is no file, and so turns the cache off.
    files = json.loads(listing.stdout)["other_files"] if listing.returncode == 0 else [model.parent]
    return list(map(Path, files))


def requests(
    inputs: Sequence[str] | None, methods: Mapping[str, Sequence[str]] | None
) -> dict[str, Sequence[str]]:
    """The types that are given, by method."""
    if inputs is not None and "forward" in (methods or {}):
        raise CompileError("method 'forward' is asked for twice")
    given = {**({} if inputs is None else {"forward": inputs}), **(methods or {})}
    for name, types in given.items():
        if isinstance(types, str) or not all(isinstance(text, str) for text in types):
            raise CompileError(f"the types of {name} must be a list of strings like 'f32[B,240]'")
    return given


def _method_options(given: dict[str, Sequence[str]], example_inputs: Any, model: Path) -> list[str]:
    try:
        shown = {} if example_inputs is None else types_by_method(example_inputs, model)
    except (TypeError, RecursionError) as error:
        raise CompileError(f"example_inputs: {error}") from None
    options = []
    for name, types in {**shown, **given}.items():
        if name in shown and name in given:
            raise CompileError(f"give either inputs or example_inputs for {name}, not both")
        options += [f"--method={name}", *(f"--input={text}" for text in types)]
    return options


def compile(
    model: Any,
    inputs: Sequence[str] | None = None,
    *,
    example_inputs: Any = None,
    methods: Mapping[str, Sequence[str]] | None = None,
    attributes: Sequence[str] = (),
    weights: Any = None,
    ops: PathLike | Sequence[PathLike] = (),
    target: str = "cpu",
    cpu: str | Sequence[str] | None = None,
    precision: str = "full",
    quantize: str | None = None,
    optimize: bool = True,
    debug: bool = False,
    int32: bool = False,
    tf32: bool = False,
    old_state: bool = False,
    complex_pairs: bool = False,
    float64: bool = False,
) -> Any:
    """Compiles a scripted module or function, an ExportedProgram, or the path of a model's file.

    That is an archive of either kind, an ONNX file, or a printed graph.

    `inputs` gives the types of `forward`'s arguments, as in `["f32[T,B,240]", "i64[B]"]`.
    `example_inputs` takes their dtypes and ranks from a tuple of values, and leaves sizes dynamic.
    It may also be a list of such calls, or map the names of methods to their calls.
    `methods` maps the names of several methods, such as "encoder.forward", to their types.
    `attributes` are the paths of large tensors, or of modules with some, that are to be read.
    `weights` are those of a printed graph: a path, or a mapping from names to tensors or arrays.
    `ops` names Python files of TorchScript functions that add or replace operators.
    `target` is "cpu", "cuda", "cuda-emulated" or "wasm" for a Model, or "onnx" for an OnnxModel.
    It and the options after it are the flags of `quench compile`. A model for another processor
    can be saved, but not called.

    With no types, a traced module's own example inputs give them. The result is cached by the
    contents of the files, in $QUENCH_MODEL_CACHE; an empty value turns that off.
    """
    typed = requests(inputs, methods)
    options = [f"--target={target}", f"--precision={precision}"]
    if quantize is not None:
        options.append(f"--quantize={quantize}")
    paths = [attributes] if isinstance(attributes, str) else attributes
    options += [f"--attribute={path}" for path in paths]
    if cpu is not None:
        options.append(f"--cpu={cpu if isinstance(cpu, str) else ','.join(cpu)}")
    flags = {"-O0": not optimize, "-g": debug, "--int32": int32, "--tf32": tf32}
    flags |= {"--old-state": old_state, "--complex-pairs": complex_pairs, "--float64": float64}
    options += [flag for flag, is_set in flags.items() if is_set]
    files = [
        ("--ops=", Path(path)) for path in ([ops] if isinstance(ops, str | os.PathLike) else ops)
    ]
    options += [f"{flag}{path}" for flag, path in files]  # Errors name these files.
    with tidy_on_sigterm(), tempfile.TemporaryDirectory(prefix="quench-") as folder:
        given = [("", _archive(model, Path(folder)))]
        options = _method_options(typed, example_inputs, given[0][1]) + options
        if weights is not None:
            try:
                given.append(("--weights=", weights_file(weights, Path(folder))))
            except TypeError as error:
                raise CompileError(f"weights: {error}") from None
        read = [path for _, path in files + given]
        read += [data for _, path in given for data in _external_data(path)]
        entry = Entry(program(), options, read)
        command = [str(program()), "compile", "--for-python"]
        command += [*(f"{flag}{path}" for flag, path in given), *options]
        output = Path(folder, f"model.{target if target in ('wasm', 'onnx') else 'so'}")
        if target == "onnx":
            said = _run([*command, "-o", str(output)])
            compiled: Model | OnnxModel = OnnxModel(output)
        else:
            image, said = _compiled(entry, command, output)
            compiled = Model(image, None)
    if said:
        warnings.warn(said, stacklevel=2)
    return compiled
