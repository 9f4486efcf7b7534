"""What `quench.jit.load` gives for a .pt2 archive or an ONNX file, which carry their types."""

from __future__ import annotations

import contextlib
import os
import tempfile
import zipfile
from pathlib import Path
from typing import IO, Any, Self

from quench._compiler import compile, is_onnx
from quench._files import PathLike, replace_files, tidy_on_sigterm
from quench._model import Model


class TypedModule(Model):
    """It is compiled when it is loaded, and has the mode that it was exported in."""

    def eval(self) -> Self:
        return self


def carries_types(file: IO[bytes]) -> bool:
    """Leaves the file where it was."""
    start = file.tell()
    try:
        if is_onnx(file.read(2)):
            return True
        with contextlib.suppress(zipfile.BadZipFile, NotImplementedError, ValueError):
            ends = "archive_format", "serialized_exported_program.json"
            names = zipfile.ZipFile(file).namelist()
            return any(name.endswith(ends) and "/extra/" not in name for name in names)
        return False
    finally:
        file.seek(start)


def load_typed(f: PathLike | IO[bytes], threads: int | None, **options: Any) -> TypedModule:
    with tidy_on_sigterm(), tempfile.TemporaryDirectory(prefix="quench-") as folder:
        if not isinstance(f, str | os.PathLike):
            replace_files({Path(folder, "model"): f.read()})
            f = Path(folder, "model")
        return TypedModule(compile(f, **options)._image, threads)
