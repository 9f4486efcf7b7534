"""In place of `torch.jit`: loads an archive, and compiles it for the calls that it gets."""

from __future__ import annotations

import inspect
import os
from collections.abc import Mapping, MutableMapping, Sequence
from typing import IO, Any

from quench._archive import Archive
from quench._compiler import compile, requests
from quench._files import PathLike
from quench._model import Model
from quench.jit._module import ScriptModule, check_device
from quench.jit._program import Program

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
) -> ScriptModule:
    """Takes what `torch.jit.load` takes, the options of `quench.compile`, and `threads`.

    A method keeps the types that `inputs` or `methods` give it, and widens those of
    `example_inputs`. Raises RunError for a file that is no TorchScript archive.
    """
    inspect.signature(compile).bind(f, **options)
    if threads is not None and threads < 1:
        raise ValueError(f"threads must be at least 1, not {threads}")
    if map_location is not None:
        check_device(map_location, options.get("target", "cpu"))
    if ops := options.get("ops"):  # The working directory may change before a compilation.
        paths = [ops] if isinstance(ops, str | os.PathLike) else ops
        options["ops"] = list(map(os.path.abspath, paths))
    if isinstance(f, str | os.PathLike):
        with open(f, "rb") as file:
            archive = Archive(file, os.fspath(f))
    elif hasattr(f, "read"):
        archive = Archive(f, str(getattr(f, "name", "the archive")))
    else:
        raise TypeError(f"expected a path or a file, not a {type(f).__name__}")
    program = Program(archive, requests(inputs, methods), threads, options)
    if example_inputs is not None:
        program.learn(example_inputs)
    if _extra_files:
        found = ((name, archive.extra_file(name)) for name in _extra_files)
        _extra_files.update({name: contents for name, contents in found if contents is not None})
    return ScriptModule(program)


def _program(model: ScriptModule) -> Program:
    if not isinstance(model, ScriptModule):
        raise TypeError(f"expected the result of quench.jit.load, not a {type(model).__name__}")
    return model._program


def types(model: ScriptModule) -> dict[str, list[str]]:
    """The types that cover all calls so far, as `quench.compile` takes them for `methods`."""
    with (program := _program(model)).lock:
        return program.types()


def compiled(model: ScriptModule) -> Model:
    """The whole model, for all calls so far. It has the module's state until a call outgrows it."""
    with (program := _program(model)).lock:
        return program.compiled()
