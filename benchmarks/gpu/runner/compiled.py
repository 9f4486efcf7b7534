"""Calls a compiled model through ctypes and the C interface, and so from any version of Python."""

import contextlib
import ctypes as c
import struct
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor

DTYPES = {
    0: torch.uint8,
    1: torch.int8,
    2: torch.int16,
    3: torch.int32,
    4: torch.int64,
    5: torch.float16,
    6: torch.float32,
    7: torch.float64,
    9: torch.complex64,
    10: torch.complex128,
    11: torch.bool,
    15: torch.bfloat16,
}
DTYPE_NUMBERS = {dtype: number for number, dtype in DTYPES.items()}
NONE, BOOL, INT, FLOAT = range(4)
TENSOR, STRING, LIST, TUPLE, DICT, OBJECT, COMPLEX = range(8, 15)


class RunError(RuntimeError):
    pass


class Value(c.Structure):
    _fields_ = [("kind", c.c_int32), ("detail", c.c_int32), ("payload", c.c_int64)]


class Description(c.Structure):
    _fields_ = [
        ("data", c.c_void_p),
        ("dtype", c.c_int32),
        ("rank", c.c_int32),
        ("sizes", c.c_int64 * 16),
        ("strides", c.c_int64 * 16),
    ]


class Launch(c.Structure):
    _fields_ = [("where", c.c_char_p), ("operations", c.c_int64), ("bytes", c.c_int64)]


def copy_of(tensor: Description, on_gpu: bool) -> Tensor:
    dtype = DTYPES[tensor.dtype]
    sizes, strides = tensor.sizes[: tensor.rank], tensor.strides[: tensor.rank]
    if 0 in sizes:
        return torch.empty(sizes, dtype=dtype)
    last = sum((size - 1) * stride for size, stride in zip(sizes, strides, strict=True))
    count = (last + 1) * dtype.itemsize
    if on_gpu:
        array = {"shape": (count,), "typestr": "|u1", "data": (tensor.data, False), "version": 2}
        memory = torch.as_tensor(SimpleNamespace(__cuda_array_interface__=array), device="cuda")
    else:
        memory = torch.frombuffer((c.c_char * count).from_address(tensor.data), dtype=torch.uint8)
    return memory.clone().view(dtype).as_strided(sizes, strides)


class Compiled:
    """Results are on the GPU if an argument is. Keep alive any tensor that the model keeps."""

    # Where quench.h has these members in its table, counted in pointers.
    PLACES = {
        "create": 2,
        "destroy": 3,
        "call": 4,
        "error": 5,
        "reset_state": 6,
        "make_tensor": 7,
        "make_string": 8,
        "make_container": 9,
        "release": 10,
        "tensor": 11,
        "string": 12,
        "items": 13,
        "end_loan": 15,
        "observe": 20,
        "make_device_tensor": 26,
        "lend_device": 27,
        "release_memory": 30,
    }
    RESULTS: dict[str, Any] = {
        "create": c.c_void_p,
        "error": c.c_char_p,
        "string": c.c_void_p,
        "items": c.POINTER(Value),
        "lend_device": c.c_void_p,
    }

    def __init__(self, contents: bytes | bytearray, path: Path) -> None:
        path.write_bytes(contents)
        entry = c.CDLL(str(path)).quench_api
        entry.restype = c.POINTER(c.c_void_p)
        self.api = {
            name: c.CFUNCTYPE(self.RESULTS.get(name, c.c_int))(entry()[place])
            for name, place in self.PLACES.items()
        }
        self.instance = c.c_void_p(self.api["create"](1))

    def __call__(self, *arguments: Any) -> Any:
        with self.converted(arguments) as (values, on_gpu):
            result = self.make("call", c.c_int64(0), values, c.c_int64(len(values)))
            try:
                return self.read(result, on_gpu)
            finally:
                self.api["release"](self.instance, result)

    @contextlib.contextmanager
    def bound(self, *arguments: Any) -> Iterator[Callable[[], object]]:
        """A call that converts nothing and drops its result, so that it times the model alone."""
        with self.converted(arguments) as (values, _):
            given = c.c_int64(0), values, c.c_int64(len(values))
            yield lambda: self.api["release"](self.instance, self.make("call", *given))

    @contextlib.contextmanager
    def observed(self, observer: Callable[[Launch], object]) -> Iterator[None]:
        signature = c.CFUNCTYPE(None, c.c_void_p, c.POINTER(Launch))
        callback = signature(lambda _, launch: observer(launch.contents))
        self.api["observe"](self.instance, callback, None)
        try:
            yield
        finally:
            self.api["observe"](self.instance, None, None)

    def check(self, succeeded: object) -> None:
        if not succeeded:
            raise RunError(self.api["error"](self.instance).decode(errors="replace"))

    def make(self, name: str, *arguments: Any) -> Value:
        self.check(self.api[name](self.instance, *arguments, c.byref(result := Value())) == 0)
        return result

    @contextlib.contextmanager
    def converted(self, arguments: Sequence[Any]) -> Iterator[tuple[Any, bool]]:
        """An array of values, and whether any tensor in it is on the GPU."""
        made: list[tuple[Any, Value]] = []
        try:
            values = self.array_of(arguments, made)
            yield values, any(isinstance(x, Tensor) and x.is_cuda for x, _ in made)
        finally:
            for _, value in made:
                self.api["release"](self.instance, value)

    def array_of(self, items: Sequence[Any], made: list[tuple[Any, Value]]) -> Any:
        return (Value * len(items))(*(self.value_of(item, made) for item in items))

    def value_of(self, x: Any, made: list[tuple[Any, Value]]) -> Value:
        if x is None:
            return Value(NONE, 0, 0)
        if isinstance(x, int):
            return Value(BOOL if isinstance(x, bool) else INT, 0, x)
        if isinstance(x, float):
            return Value(FLOAT, 0, *struct.unpack("q", struct.pack("d", x)))
        for earlier, value in made:
            if earlier is x:
                return value
        if isinstance(x, str):
            value = self.make("make_string", x.encode(), c.c_int64(len(x.encode())))
        elif isinstance(x, Tensor | np.ndarray):
            value = self.tensor_value(torch.as_tensor(x))
        else:
            if isinstance(x, dict):
                kind, items = DICT, [part for pair in x.items() for part in pair]
            elif isinstance(x, complex):
                kind, items = COMPLEX, [x.real, x.imag]
            else:
                kind, items = LIST if isinstance(x, list) else TUPLE, list(x)
            values = self.array_of(items, made)
            value = self.make("make_container", kind, values, c.c_int64(len(values)))
        made.append((x, value))
        return value

    def tensor_value(self, x: Tensor) -> Value:
        tensor = Description(x.data_ptr(), DTYPE_NUMBERS[x.dtype], x.ndim, (*x.shape,), x.stride())
        if x.is_cuda:
            return self.make("make_device_tensor", c.byref(tensor), x.device.index, None, None)
        return self.make("make_tensor", c.byref(tensor), None, None)

    def read(self, value: Value, on_gpu: bool) -> Any:
        count = c.c_int64()
        if value.kind == TENSOR:
            return self.read_tensor(value, on_gpu)
        if value.kind == STRING:
            return c.string_at(self.api["string"](value, c.byref(count)), count.value).decode()
        if value.kind in (LIST, TUPLE, DICT, COMPLEX):
            first = self.api["items"](value, c.byref(count))
            items = [self.read(first[i], on_gpu) for i in range(count.value)]
            if value.kind == DICT:
                return dict(zip(items[::2], items[1::2], strict=True))
            if value.kind == COMPLEX:
                return complex(*items)
            return items if value.kind == LIST else tuple(items)
        if value.kind == FLOAT:
            return struct.unpack("d", struct.pack("q", value.payload))[0]
        if value.kind not in (NONE, BOOL, INT):
            raise TypeError(f"cannot read a result of kind {value.kind}")
        return {NONE: None, BOOL: bool(value.payload), INT: value.payload}[value.kind]

    def read_tensor(self, value: Value, on_gpu: bool) -> Tensor:
        tensor = Description()
        if not on_gpu:
            self.api["tensor"](value, c.byref(tensor))
            return copy_of(tensor, on_gpu)
        self.check(loan := self.api["lend_device"](self.instance, value, c.byref(tensor)))
        copy = copy_of(tensor, on_gpu)
        torch.cuda.synchronize()
        self.api["end_loan"](c.c_void_p(loan))
        return copy
