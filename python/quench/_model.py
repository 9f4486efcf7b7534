"""A compiled model, as Python sees it."""

from __future__ import annotations

import os
from collections.abc import Iterator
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


class Module:
    """Call it to run `forward` and its hooks. It has its other methods, and its attributes."""

    def __init__(self, image: Image, instance: _native.Instance, prefix: str) -> None:
        self._image = image
        self._instance = instance
        self._prefix = prefix

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        index = self._image.numbers.get(self._prefix + "__call__")
        if index is None:
            index = self._image.numbers.get(self._prefix + "forward")
        elif kwargs:
            raise _native.RunError("a module that has hooks takes its arguments by position")
        if index is None:
            raise _native.RunError(self._missing("forward"))
        return self._instance.call(index, args, kwargs)

    def __getitem__(self, name: str | int) -> Any:
        """Also takes a path such as "encoder.forward", and the place in a ModuleList."""
        path = f"{self._prefix}{name}"
        if path in self._image.numbers:
            instance, index = self._instance, self._image.numbers[path]
            return lambda *args, **kwargs: instance.call(index, args, kwargs)
        if any(method.startswith(f"{path}.") for method in self._image.numbers):
            return Module(self._image, self._instance, f"{path}.")
        parent, _, last = path.rpartition(".")
        if (last.startswith("__") and last.endswith("__")) or last not in self._names_in(parent):
            raise KeyError(f"{self._missing(name)}; and no attribute of that name can be read")
        if self._instance.attribute_names(path) is None:
            return self._instance.attribute(path)
        return Module(self._image, self._instance, f"{path}.")

    def __getattr__(self, name: str) -> Any:
        if "_prefix" not in vars(self):
            raise AttributeError(name)
        try:
            return self[name]
        except KeyError as error:
            raise AttributeError(*error.args) from None

    def __iter__(self) -> Iterator[Any]:
        """The members of a ModuleList or a Sequential."""
        places = [name for name in self._names_in(self._prefix[:-1]) if name.isdigit()]
        if not places:
            raise TypeError("only a module with numbered submodules is iterable")
        return (self[place] for place in places)

    def __setattr__(self, name: str, value: Any) -> None:
        if "_prefix" in vars(self) and name in self._names_in(self._prefix[:-1]):
            raise AttributeError(f"'{name}' was compiled in; only the model's methods can set it")
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        signatures = (
            f"{name}({', '.join(f'{key}: {kind}' for key, kind in parameters.items())})"
            for name, parameters in self._image.methods
            if name.startswith(self._prefix)
        )
        return f"<quench.{type(self).__name__} {'; '.join(signatures)}>"

    def __dir__(self) -> list[str]:
        below = (name for name in self._image.numbers if name.startswith(self._prefix))
        own = {name.removeprefix(self._prefix).partition(".")[0] for name in below}
        return [*{*super().__dir__(), *own, *self._names_in(self._prefix[:-1])}]

    def _names_in(self, path: str) -> list[str]:
        """Empty also for a model that is too old to tell, or that cannot run here."""
        try:
            return self._instance.attribute_names(path) or []
        except _native.RunError:
            return []

    def _missing(self, name: str | int) -> str:
        known = ", ".join(self._image.numbers)
        missing = f"no method '{self._prefix}{name}' was compiled; there are: {known}"
        return self._image.problem or missing


class Model(Module):
    """The outermost module, with the state that all its methods and submodules share.

    Calls from several threads take turns. Give each thread an `instance()` to run them together.
    A pickle or a copy holds the compiled code, the weights and the present state.
    """

    def __init__(self, image: Image, threads: int | None) -> None:
        if threads is not None and threads < 1:
            raise ValueError(f"threads must be at least 1, not {threads}")
        instance = image.instance(threads)
        self._threads = threads
        self.state = State(instance)
        super().__init__(image, instance, "")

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


def load(path: PathLike, threads: int | None = None) -> Model:
    """Loads a compiled model, which by default uses every core, up to a container's CPU quota.

    Raises RunError for a bad file.
    """
    return Model(Image(path), threads)


def extra_files(model: Model) -> dict[str, bytes]:
    """What `torch.jit.save` was given as `_extra_files`."""
    return model._instance.extra_files()


def cancel(model: Model) -> None:
    """Has the call that another thread is making, if there is one, end soon with a RunError."""
    model._instance.cancel()
