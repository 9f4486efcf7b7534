"""Spells Python's values for wasm_host.mjs as [kind, contents], with tensors' bytes in blobs."""

from __future__ import annotations

import ctypes
import sys
from typing import Any

from quench import _autograd, _objects
from quench._native import RunError
from quench._types import DTYPES

_LONG_NAMES = {short: long for long, short in DTYPES.items()}
_DEEPEST = 64


class Arguments:
    """Tensors that overlap go into one blob, so that the model sees them overlap too."""

    def __init__(
        self,
        method: str,
        types: dict[str, str],
        positional: tuple[Any, ...],
        keywords: dict[str, Any],
    ) -> None:
        self._tensors: list[tuple[int, dict[str, Any], Any]] = []
        self._stretches: list[list[int]] = []
        self._sent: list[bytes] = []
        self._known: dict[int, dict[str, Any]] = {}
        self._given: list[Any] = []
        self._saw_torch = False
        names, given = list(types), dict(enumerate(positional))
        for name, value in keywords.items():
            if name not in names:
                raise RunError(f"{method} has no argument '{name}'")
            if names.index(name) in given:
                raise RunError(f"argument '{name}' of {method} is given twice")
            given[names.index(name)] = value
        self.encoded: list[Any] = [["default", None]] * (max(given, default=-1) + 1)
        for place, value in given.items():
            self._takes_objects = place < len(names) and _objects.has_classes(types[names[place]])
            try:
                self.encoded[place] = self._encode(value, 0)
            except RunError as error:
                name = names[place] if place < len(names) else str(place)
                raise RunError(f"argument '{name}' of {method}: {error}") from None
        self._takes_objects = False
        self.records = self._encode(_autograd.records_of(self._given) if self._saw_torch else {}, 0)

    def blobs(self) -> list[bytes]:
        for address, tensor, _ in sorted(self._tensors, key=lambda each: each[0]):
            if not self._stretches or address >= self._stretches[-1][1]:
                self._stretches.append([address, address])
            stretch = self._stretches[-1]
            stretch[1] = max(stretch[1], address + tensor["bytes"])
            tensor.update(
                blob=len(self._stretches) - 1, start=stretch[0] % 8 + address - stretch[0]
            )
        # A blob is aligned as its memory is.
        self._sent = [bytes(begin % 8) + _memory(begin, end).raw for begin, end in self._stretches]
        return self._sent

    def write_back(self, blobs: list[bytearray]) -> None:
        """Copies only the elements that the model has changed, as others may write meanwhile."""
        changed = [blob != sent for blob, sent in zip(blobs, self._sent, strict=False)]
        for address, tensor, value in self._tensors:
            if not changed[tensor["blob"]] or not tensor["bytes"]:
                continue
            import numpy

            after = _elements(tensor, blobs[tensor["blob"]], tensor["start"])
            differs = after != _elements(tensor, self._sent[tensor["blob"]], tensor["start"])
            target = _elements(tensor, _memory(address, address + tensor["bytes"]), 0)
            target[differs] = after[differs]
            if differs.any() and not isinstance(value, numpy.ndarray):
                sys.modules["torch"].autograd.graph.increment_version(value)

    def apply_records(self, records: list[Any], blobs: list[bytearray]) -> None:
        _autograd.apply({self._given[number]: self.decode(now, blobs) for number, now in records})

    def apply_changes(self, changes: list[Any], blobs: list[bytearray]) -> None:
        """Gives each torch argument the sizes and strides that the model has given it."""
        for number, (kind, now) in changes:
            _, before, value = self._tensors[number]
            if "storage" not in before:
                continue
            given = self._given[number]
            if given.is_conj() or given.is_neg():
                raise RunError("the model reshapes a lazily conjugated or negated argument")
            if kind == "view":
                offset = value.storage_offset() + now["offset"]
                given.set_(value.as_strided(now["shape"], now["strides"], offset))
            else:
                given.set_(self.decode([kind, now], blobs))

    def decode(self, value: Any, blobs: list[bytearray], is_saved: bool = False) -> Any:
        kind, contents = value
        if kind == "tensor":
            tensor = self._decode_tensor(contents, blobs[contents["blob"]])
            return _objects.read_only(tensor) if is_saved else tensor
        if kind in ("plain", "int", "float"):
            return (
                contents if kind == "plain" else int(contents) if kind == "int" else float(contents)
            )
        items = [self.decode(item, blobs, is_saved) for item in contents]
        if kind == "object":
            return _objects.from_fields(dict(items))
        if kind == "complex":
            return complex(*items)
        return dict(items) if kind == "dict" else tuple(items) if kind == "tuple" else items

    def _encode(self, value: Any, depth: int) -> list[Any]:
        if depth > _DEEPEST:
            raise RunError("it is nested too deeply, or contains itself")
        if self._takes_objects:
            value = _objects.fields_of(value) or value
        numpy = sys.modules.get("numpy")
        if numpy and isinstance(value, numpy.generic):
            value = value.item()
        if _objects.is_device(value):
            value = str(value)
        if value is None or isinstance(value, bool | str):
            return ["plain", value]
        if isinstance(value, int):
            return ["int", str(int(value))]
        if isinstance(value, float):
            return ["float", repr(value).replace("inf", "Infinity")]
        if isinstance(value, complex):
            return ["complex", [self._encode(part, depth) for part in (value.real, value.imag)]]
        if isinstance(value, dict):
            return ["dict", [self._encode(entry, depth + 1) for entry in value.items()]]
        if isinstance(value, list | tuple):
            kind = "list" if isinstance(value, list) else "tuple"
            return [kind, [self._encode(item, depth + 1) for item in value]]
        if id(value) not in self._known:
            self._known[id(value)] = self._encode_tensor(value)
            self._given.append(value)
        return ["tensor", self._known[id(value)]]

    def _encode_tensor(self, value: Any) -> dict[str, Any]:
        torch = sys.modules.get("torch")
        tensor: dict[str, Any] = {}
        if torch and isinstance(value, torch.Tensor):
            self._saw_torch = True
            if not value.is_cpu or value.layout != torch.strided:
                raise RunError("the tensor is not a dense one on the CPU")
            tensor["storage"] = _storage_of(value)
            value = value.detach().resolve_conj().resolve_neg()
            address, width, strides = value.data_ptr(), value.element_size(), list(value.stride())
        elif hasattr(value, "__dlpack__"):
            import numpy

            value = value if isinstance(value, numpy.ndarray) else numpy.from_dlpack(value)
            value = numpy.require(value, requirements=["ALIGNED", "WRITEABLE"])
            address, width = value.ctypes.data, max(value.itemsize, 1)
            strides = [stride // width for stride in value.strides]
        else:
            raise RunError(f"a model cannot take this {type(value).__name__}")
        dtype = DTYPES.get(str(value.dtype).removeprefix("torch."))
        if dtype is None:
            raise RunError(f"dtype {value.dtype} is not supported")
        shape = list(value.shape)
        reach = [] if 0 in shape else [(n - 1) * s for n, s in zip(shape, strides, strict=True)]
        before = -sum(step for step in reach if step < 0)
        count = 0 if 0 in shape else sum(map(abs, reach)) + 1
        tensor.update(dtype=dtype, shape=shape, strides=strides, offset=before)
        tensor.update(width=width, bytes=count * width, number=len(self._tensors))
        self._tensors.append((address - before * width, tensor, value))
        return tensor

    def _decode_tensor(self, tensor: dict[str, Any], blob: bytearray) -> Any:
        name = _LONG_NAMES[tensor["dtype"]]
        torch = sys.modules.get("torch")
        if torch and (self._saw_torch or not self._tensors):
            result = torch.empty(tensor["shape"], dtype=getattr(torch, name))
            _memory(result.data_ptr(), result.data_ptr() + len(blob)).raw = bytes(blob)
            return result
        if name == "bfloat16":
            raise RunError(
                "the result holds a bf16 tensor, and NumPy has no such dtype; pass torch tensors"
            )
        import numpy

        return numpy.frombuffer(blob, name).reshape(tensor["shape"])


def _storage_of(tensor: Any) -> dict[str, Any]:
    """A tensor that grows leaves its storage, so the model must know if anything else is there."""
    storage = tensor.untyped_storage()
    users = sys.modules["torch"]._C._storage_Use_Count(storage._cdata)  # With `storage` itself.
    return {
        "bytesBefore": tensor.storage_offset() * tensor.element_size(),
        "isShared": users > 2 or tensor.nbytes not in (0, storage.nbytes()),
    }


def _elements(tensor: dict[str, Any], memory: Any, start: int) -> Any:
    """A NumPy view of the tensor's bits, where its lowest element is at `start`."""
    import numpy

    width = tensor["width"]
    bits = f"u{width}" if width <= 8 else f"V{width}"
    strides = [stride * width for stride in tensor["strides"]]
    return numpy.ndarray(tensor["shape"], bits, memory, start + tensor["offset"] * width, strides)


def _memory(begin: int, end: int) -> Any:
    return (ctypes.c_char * (end - begin)).from_address(begin)
