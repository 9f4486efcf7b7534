"""A compiled model's file, as all its instances share it."""

from __future__ import annotations

import hashlib
import os
import tempfile
import weakref
from pathlib import Path
from typing import Any

from quench import _native
from quench._files import PathLike, mapped, replace_files

_unpickled: weakref.WeakValueDictionary[bytes, Image] = weakref.WeakValueDictionary()


def _is_wasm(path: PathLike) -> bool:
    try:
        with open(path, "rb") as file:
            return file.read(4) == b"\0asm"
    except OSError:
        return False


class _Stranded:
    """Stands for an instance that this machine cannot run."""

    def __init__(self, problem: str) -> None:
        self._problem = problem

    def __getattr__(self, name: str) -> Any:
        raise _native.RunError(self._problem)


class Image:
    def __init__(self, path: PathLike, must_run: bool = True) -> None:
        """Without `must_run`, a file for another processor can still be saved."""
        self.problem: str | None = None
        self._library: Any = None
        if _is_wasm(path):
            from quench import _wasm

            self._library = _wasm.Library(os.fspath(path), mapped(path))
        else:
            try:
                self._library = _native.Library(os.fspath(path))
            except _native.OtherProcessorError as error:
                if must_run:
                    raise
                self.problem = str(error).replace(os.fspath(path), "the model", 1)
        self._contents = mapped(path)
        self.methods: list[tuple[str, dict[str, str]]] = (
            self._library.methods() if self._library else []
        )
        self.numbers = {name: index for index, (name, _) in enumerate(self.methods)}

    def instance(self, threads: int | None) -> Any:
        if self.problem:
            return _Stranded(self.problem)
        if isinstance(self._library, _native.Library):
            return _native.Instance(self._library, threads or 0)
        from quench import _wasm

        return _wasm.Instance(self._library)

    def save(self, path: PathLike) -> None:
        files: dict[PathLike, Any] = {}
        for suffix, text in getattr(self._library, "companions", dict)().items():
            beside = Path(path).with_suffix(suffix)
            mark = text.partition(b"\n")[0]
            if beside.is_file() and not mark.startswith(beside.read_bytes()[: len(mark)]):
                raise FileExistsError(f"Quench did not write {beside}; give the model another name")
            files[beside] = text
        replace_files({**files, path: self._contents})

    def __deepcopy__(self, memo: Any) -> Image:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_bytes, (bytes(self._contents),)


def _from_bytes(contents: bytes) -> Image:
    """Copies of one model that reach a process share its weights."""
    key = hashlib.sha256(contents).digest()
    image = _unpickled.get(key)
    if image is None:
        with tempfile.NamedTemporaryFile(prefix="quench-") as file:
            file.write(contents)
            file.flush()
            image = _unpickled[key] = Image(file.name)
    return image
