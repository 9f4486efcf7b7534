"""A compiled model, as Python sees it."""

from __future__ import annotations

import mmap
import os
import secrets
from collections.abc import Callable
from pathlib import Path
from typing import Any

from quench import _native

PathLike = str | os.PathLike[str]


def _replace_file(path: PathLike, contents: bytes | mmap.mmap) -> None:
    temporary = Path(f"{os.fspath(path)}.{secrets.token_hex(4)}.tmp")
    try:
        temporary.write_bytes(contents)
        temporary.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        temporary.unlink(missing_ok=True)


class _Image:
    """A loaded library with its bytes, which stay readable if the file is replaced or removed."""

    def __init__(self, path: PathLike) -> None:
        self.library = _native.Library(os.fspath(path))
        with open(path, "rb") as file:
            self.contents = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


class State:
    """The buffers and attributes that a model changes from call to call."""

    def __init__(self, instance: _native.Instance) -> None:
        self._instance = instance

    def reset(self) -> None:
        """Goes back to the values that the model was saved with."""
        self._instance.reset()

    def save(self, path: PathLike) -> None:
        """An earlier file stays whole if this fails."""
        _replace_file(path, self._instance.save())

    def load(self, path: PathLike) -> None:
        """Takes a state that this model saved. Raises RunError, and changes nothing, otherwise."""
        try:
            self._instance.load(Path(path).read_bytes())
        except _native.RunError as error:
            raise _native.RunError(f"{os.fspath(path)}: {error}") from None

    def seed(self, seed: int) -> None:
        """Makes the random numbers that follow repeatable. They are not those of PyTorch."""
        self._instance.seed(seed % 2**64)

    def memory_in_use(self) -> int:
        """The bytes that the state and all results that are still alive take."""
        return self._instance.memory_in_use()


class Model:
    """Call it to run `forward`; its other compiled methods are attributes and items.

    Calls from several threads take turns. Give each thread an `instance()` to run them together.
    """

    def __init__(self, image: _Image, threads: int | None) -> None:
        if threads is not None and threads < 1:
            raise ValueError(f"threads must be at least 1, not {threads}")
        self._image = image
        self._threads = threads
        self._instance = _native.Instance(image.library, threads or 0)
        self._methods = {name: index for index, (name, _) in enumerate(image.library.methods())}
        self.state = State(self._instance)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if "forward" not in self._methods:
            raise _native.RunError(self._missing("forward"))
        return self._instance.call(self._methods["forward"], args, kwargs)

    def __getitem__(self, name: str) -> Callable[..., Any]:
        if name not in self._methods:
            raise KeyError(self._missing(name))
        instance, index = self._instance, self._methods[name]
        return lambda *args, **kwargs: instance.call(index, args, kwargs)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if "_methods" not in vars(self):
            raise AttributeError(name)
        if name not in self._methods:
            raise AttributeError(self._missing(name))
        return self[name]

    def __repr__(self) -> str:
        signatures = (
            f"{name}({', '.join(f'{key}: {kind}' for key, kind in parameters.items())})"
            for name, parameters in self._image.library.methods()
        )
        return f"<quench.Model {'; '.join(signatures)}>"

    def instance(self) -> Model:
        """Another model with the same weights in memory, and fresh state."""
        return Model(self._image, self._threads)

    def save(self, path: PathLike) -> None:
        """Writes the library, without the state. An earlier file stays whole if this fails."""
        _replace_file(path, self._image.contents)

    def _missing(self, name: str) -> str:
        return f"no method '{name}' was compiled; there are: {', '.join(self._methods)}"


def load(path: PathLike, threads: int | None = None) -> Model:
    """Loads a compiled model, which by default uses every core. Raises RunError for a bad file."""
    return Model(_Image(path), threads)
