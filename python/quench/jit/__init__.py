"""In place of `torch.jit`: loads an archive, and compiles it for the calls that it gets."""

from __future__ import annotations

import contextlib
import inspect
import os
from collections.abc import Callable, Mapping, MutableMapping, Sequence
from typing import IO, Any

from quench._archive import Archive
from quench._compiler import compile, requests
from quench._files import PathLike
from quench._model import Model, extra_files
from quench.jit._module import ScriptModule, check_device
from quench.jit._program import Program
from quench.jit._typed import TypedModule, carries_types, load_typed

__all__ = ["ScriptModule", "compiled", "load", "types"]


def load(
    f: PathLike | IO[bytes],
    map_location: Any = None,
    _extra_files: MutableMapping[str, Any] | None = None,
    *,
    inputs: Sequence[str] | None = None,
    methods: Mapping[str, Sequence[str]] | None = None,
    example_inputs: Any = None,
    threads: int | None = None,
    **options: Any,
) -> Any:
    """Takes what `torch.jit.load` takes, the options of `quench.compile`, and `threads`.

    A method keeps the types that `inputs` or `methods` give it, and widens those of
    `example_inputs`. A .pt2 archive or an ONNX file is compiled at once, and gives a Model.
    Raises RunError for any other file that is no TorchScript archive.
    """
    inspect.signature(compile).bind(f, **options)
    if threads is not None and threads < 1:
        raise ValueError(f"threads must be at least 1, not {threads}")
    if map_location is not None:
        check_device(map_location, options.get("target", "cpu"))
    if ops := options.get("ops"):  # The working directory may change before a compilation.
        paths = [ops] if isinstance(ops, str | os.PathLike) else ops
        options["ops"] = list(map(os.path.abspath, paths))
    is_path = isinstance(f, str | os.PathLike)
    if not is_path and not hasattr(f, "read"):
        raise TypeError(f"expected a path or a file, not a {type(f).__name__}")
    source: Any = f
    with open(source, "rb") if is_path else contextlib.nullcontext(source) as file:
        if getattr(file, "seekable", bool)() and carries_types(file):
            options |= {"inputs": inputs, "methods": methods, "example_inputs": example_inputs}
            typed = load_typed(f, threads, **options)
            _fill(_extra_files, extra_files(typed).get)
            return typed
        name = os.fspath(source) if is_path else str(getattr(f, "name", "the archive"))
        archive = Archive(file, name)
    program = Program(archive, requests(inputs, methods), threads, options)
    if example_inputs is not None:
        program.learn(example_inputs)
    _fill(_extra_files, archive.extra_file)
    return ScriptModule(program)


def _fill(wanted: MutableMapping[str, Any] | None, find: Callable[[str], bytes | None]) -> None:
    if wanted:
        wanted.update({name: contents for name in wanted if (contents := find(name)) is not None})


def _program(model: ScriptModule) -> Program:
    if not isinstance(model, ScriptModule):
        raise TypeError(f"expected the result of quench.jit.load, not a {type(model).__name__}")
    return model._program


def types(model: ScriptModule | TypedModule) -> dict[str, list[str]]:
    """The types that cover all calls so far, as `quench.compile` takes them for `methods`."""
    if isinstance(model, TypedModule):
        return {name: list(parameters.values()) for name, parameters in model._image.methods}
    with (program := _program(model)).lock:
        return program.types()


def compiled(model: ScriptModule | TypedModule) -> Model:
    """The whole model, for all calls so far. It has the module's state until a call outgrows it."""
    if isinstance(model, TypedModule):
        return model
    with (program := _program(model)).lock:
        return program.compiled()
