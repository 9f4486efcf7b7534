"""Makes the calls of `quench verify` on ONNX Runtime, or on the module of an exported program.

usage: python3 peer.py exported|onnx|written MODEL SOCKET

Each line from the socket is a request in JSON, and gets a line in reply. Peer.cpp is the other end.
"""

from __future__ import annotations

import base64
import contextlib
import dataclasses
import importlib
import json
import logging
import re
import socket
import sys
import warnings
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy
from _onnx_runtime import CallError, Session, as_input, inference_session


class Written:
    """An ONNX file of Quench's, which takes and gives the values of the model it was made of."""

    def __init__(self, path: Path) -> None:
        self._session = Session(path)

    def tensor(self, dtype: str, sizes: list[int], elements: bytes) -> Any:
        return numpy.frombuffer(elements, dtype).reshape(sizes)

    def examples(self) -> Any:
        return None

    def start(self, seed: int) -> None:
        self._session.state = {}

    def call(self, arguments: list[Any]) -> list[Any]:
        return [self._session.call(arguments, {}, numpy.asarray)]

    def has_drawn(self) -> bool:
        return False


class Onnx(Written):
    def __init__(self, path: Path) -> None:
        self._plain = inference_session(path)
        self._is_random = False

    def start(self, seed: int) -> None:
        self._is_random = False

    def call(self, arguments: list[Any]) -> list[Any]:
        given = zip(self._plain.get_inputs(), arguments, strict=False)
        feed = {end.name: as_input(value, end.type) for end, value in given if value is not None}
        try:
            results, again = self._plain.run(None, feed), self._plain.run(None, feed)
        except Exception as error:  # Its errors have no narrower base.
            raise CallError(error) from None
        self._is_random |= _encoded(results) != _encoded(again)
        return [results[0] if len(results) == 1 else tuple(results)]

    def has_drawn(self) -> bool:
        return self._is_random


def _import_what_is_named(path: Path) -> None:
    """PyTorch loads a program only once its classes and its operators have been registered."""
    with zipfile.ZipFile(path) as archive:
        texts = b"".join(archive.read(n) for n in archive.namelist() if n.endswith(".json"))
    modules = re.findall(rb'\\"type\\": \\"([\w.]+)\.\w+\\"', texts)
    modules += re.findall(rb'"torch\.ops\.(torch\w+)\.', texts)
    if b"quantized_decomposed" in texts:
        modules.append(b"torch.ao.quantization.fx._decomposed")
    for name in set(modules):
        with contextlib.suppress(ImportError):
            importlib.import_module(name.decode())


def _leaves(value: Any, spec: Any) -> Iterator[Any]:
    """Quench takes a dictionary or a tuple for each of the program's own classes."""
    if spec.is_leaf():
        yield value
        return
    if isinstance(value, dict):
        context = spec.context
        keys = context[-1] if spec.type.__name__ == "defaultdict" else context
        value = [value[key] for key in (keys[0] if keys and isinstance(keys[0], list) else keys)]
    children = spec.children() if hasattr(spec, "children") else spec.children_specs
    for part, child in zip(value, children, strict=True):
        yield from _leaves(part, child)


class Exported:
    def __init__(self, path: Path) -> None:
        self._torch, self._path = importlib.import_module("torch"), path
        _import_what_is_named(path)
        self._load()

    def _load(self) -> None:
        self._program = self._torch.export.load(self._path)
        self._module = self._program.module()
        saved = [*self._module.state_dict().values(), *self._program.constants.values()]
        self._versions = [(x, x._version) for x in saved if self._torch.is_tensor(x)]

    def tensor(self, dtype: str, sizes: list[int], elements: bytes) -> Any:
        tensor = self._torch.empty(sizes, dtype=getattr(self._torch, dtype))
        tensor.view(-1).view(self._torch.uint8).numpy()[:] = numpy.frombuffer(elements, "uint8")
        return tensor

    def examples(self) -> Any:
        if not self._program.example_inputs:
            return None
        positional, keywords = self._program.example_inputs
        return (*positional, *keywords.values())

    def start(self, seed: int) -> None:
        if any(tensor._version != version for tensor, version in self._versions):
            self._load()
        self._generator_state = self._torch.manual_seed(seed).get_state()

    def call(self, arguments: list[Any]) -> list[Any]:
        spec = self._program.call_spec.in_spec
        positional, keywords = spec.unflatten([None] * spec.num_leaves)
        given = [*arguments, *(self.examples() or ())[len(arguments) :]]
        try:
            both = (
                given[: len(positional)],
                dict(zip(keywords, given[len(positional) :], strict=True)),
            )
            positional, keywords = spec.unflatten(list(_leaves(both, spec)))
            with self._torch.no_grad():
                return [self._module(*positional, **keywords), *arguments]
        except (RuntimeError, AssertionError, LookupError, ValueError, TypeError) as error:
            raise CallError(error) from None

    def has_drawn(self) -> bool:
        return not self._torch.get_rng_state().equal(self._generator_state)


def _encoded(value: Any) -> Any:
    if hasattr(value, "__dlpack__"):
        flat = value.reshape(-1)
        if not isinstance(flat, numpy.ndarray):
            flat = flat.detach().resolve_conj().clone().view(sys.modules["torch"].uint8).numpy()
        dtype = str(value.dtype).removeprefix("torch.")
        return {"tensor": [dtype, list(value.shape), base64.b64encode(flat.tobytes()).decode()]}
    if dataclasses.is_dataclass(value) and not isinstance(value, Mapping):
        value = {key: part for key, part in vars(value).items() if part is not None}
    if isinstance(value, Mapping):
        return {"dict": [_encoded(part) for entry in value.items() for part in entry]}
    if isinstance(value, complex):
        return {"complex": _encoded([value.real, value.imag])}
    if isinstance(value, tuple):
        return {"tuple": _encoded(list(value))}
    if isinstance(value, float):
        return {"float": value.hex()}
    return list(map(_encoded, value)) if isinstance(value, list) else value


def _answer(model: Written | Exported, line: str) -> Any:
    def decoded(value: dict[str, Any]) -> Any:
        ((kind, parts),) = value.items()
        if kind == "tensor":
            return model.tensor(parts[0], parts[1], base64.b64decode(parts[2]))
        if kind == "dict":
            return dict(zip(parts[::2], parts[1::2], strict=True))
        if kind == "float":
            return float.fromhex(parts)
        return complex(*parts) if kind == "complex" else tuple(parts)

    if (request := json.loads(line, object_hook=decoded)) == "examples":
        return _encoded(model.examples())
    seed, *calls = request
    model.start(seed)
    outcomes = []
    for arguments in calls:
        try:
            outcomes.append(_encoded(model.call(arguments)))
        except CallError as error:
            outcomes.append(str(error))
    return [model.has_drawn(), *outcomes]


def main(kind: str, path: str, descriptor: str) -> None:
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    kinds: dict[str, Any] = {"exported": Exported, "onnx": Onnx, "written": Written}
    try:
        model = kinds[kind](Path(path))
    except Exception as error:  # Loading fails in as many ways as PyTorch has exceptions.
        sys.exit(f"error: {error}")
    with socket.socket(fileno=int(descriptor)) as channel, channel.makefile() as lines:
        for line in lines:
            channel.sendall(f"{json.dumps(_answer(model, line))}\n".encode())


if __name__ == "__main__":
    main(*sys.argv[1:])
