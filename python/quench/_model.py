"""A compiled model, as Python sees it."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from quench import _native
from quench._files import PathLike, replace_files
from quench._image import Image


class State:
    """The buffers and attributes that a model changes from call to call."""

    def __init__(self, instance: _native.Instance) -> None:
        self._instance = instance

    def reset(self) -> None:
        """Goes back to the values that the model was saved with."""
        self._instance.reset()

    def save(self, path: PathLike) -> None:
        """An earlier file stays whole if this fails."""
        replace_files({path: self._instance.save()})

    def load(self, path: PathLike) -> None:
        """Takes a state from any compilation of the model. After a RunError nothing has changed."""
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

    def release_memory(self) -> None:
        """Gives the memory that is kept for later calls back to the system. The state stays."""
        self._instance.release_memory()


class Model:
    """Call it to run `forward`; its other compiled methods are attributes and items.

    Calls from several threads take turns. Give each thread an `instance()` to run them together.
    A pickle or a copy holds the compiled code, the weights and the present state.
    """

    def __init__(self, image: Image, threads: int | None) -> None:
        if threads is not None and threads < 1:
            raise ValueError(f"threads must be at least 1, not {threads}")
        self._image = image
        self._threads = threads
        self._instance: _native.Instance = image.instance(threads)
        self._methods = {name: index for index, (name, _) in enumerate(image.methods)}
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
            for name, parameters in self._image.methods
        )
        return f"<quench.Model {'; '.join(signatures)}>"

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._methods]

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self._image, self._threads), self._instance.save()

    def __setstate__(self, state: bytes) -> None:
        self._instance.load(state)

    def instance(self) -> Model:
        """Another model with the same weights in memory, and fresh state."""
        return Model(self._image, self._threads)

    def save(self, path: PathLike) -> None:
        """Writes the compiled file, without the state. An earlier file stays whole if this fails.

        WebAssembly gets its JavaScript loader and its TypeScript declarations beside it.
        """
        self._image.save(path)

    def _missing(self, name: str) -> str:
        known = ", ".join(self._methods)
        return self._image.problem or f"no method '{name}' was compiled; there are: {known}"


def load(path: PathLike, threads: int | None = None) -> Model:
    """Loads a compiled model, which by default uses every core, up to a container's CPU quota.

    Raises RunError for a bad file.
    """
    return Model(Image(path), threads)


def cancel(model: Model) -> None:
    """Has the call that another thread is making, if there is one, end soon with a RunError."""
    model._instance.cancel()
