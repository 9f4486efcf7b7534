"""The emulated driver of an emulated model, and tensors in its memory that speak DLPack."""

import contextlib
import copy
import ctypes as c
import re
import tempfile
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

import quench
from commands import ROOT

NAMES = re.findall(r"^  F\((\w+),", (ROOT / "lib/Runtime/Gpu/Driver.h").read_text(), re.MULTILINE)
CUDA, FLOAT32 = 2, 2 | 32 << 8 | 1 << 16


class Counts(NamedTuple):
    launches: int
    waits: int
    submissions: int  # Of a kernel by itself, or of a graph.
    updates: int  # Of a graph's nodes.
    graphs: int  # How many more there are.
    context_waits: int
    pushes: int  # Of the context.


def counts_of(model, *arguments):
    """What a warm call of a model for `cuda-emulated` asks of the driver.

    With CPU tensors, fetching the results is a wait too.
    """
    with tempfile.TemporaryDirectory() as folder:
        model.save(library := Path(folder, "model.so"))
        fresh, driver = quench.load(library), Driver(library)
    fresh(*copy.deepcopy(arguments))
    return driver.counts_during(lambda: fresh(*copy.deepcopy(arguments)))


class Driver:
    """Its functions take integers as 64 bits."""

    def __init__(self, library):
        self._library = c.CDLL(str(library))
        entry = self._library.quench_emulated_driver
        entry.restype = c.POINTER(c.c_void_p)
        self._table = entry()

    def __getattr__(self, name):
        function = c.CFUNCTYPE(c.c_int)(self._table[NAMES.index(name)])
        return lambda *given: function(*(c.c_uint64(x) if isinstance(x, int) else x for x in given))

    def __enter__(self):
        context = c.c_void_p()
        assert (
            self.init(0)
            == self.retainContext(c.byref(context), 0)
            == self.pushContext(context)
            == 0
        )
        return self

    def __exit__(self, *error):
        assert self.popContext(c.byref(c.c_void_p())) == self.releaseContext(0) == 0

    def counts_during(self, action):
        entry = self._library.quench_emulated_counts
        entry.restype = c.POINTER(c.c_int64)
        before = entry()[: len(Counts._fields)]
        action()
        return Counts(*(entry()[place] - count for place, count in enumerate(before)))

    def made(self, name, *arguments):
        """The handle that the function writes to its first argument."""
        assert getattr(self, name)(c.byref(handle := c.c_uint64()), *arguments) == 0
        return handle.value

    def stream(self):
        return self.made("createStream", 1)

    def is_idle(self, stream):
        """Whether the host has waited for all of its work."""
        return bool(self._library.quench_emulated_is_idle(c.c_void_p(stream)))

    @contextlib.contextmanager
    def capturing(self, stream):
        """Gives a graph, whose `status` and `replay` are there once the block has ended."""
        assert self._library.quench_emulated_begin_capture(c.c_void_p(stream)) == 0
        graph, handle = SimpleNamespace(), c.c_void_p()
        try:
            yield graph
        finally:
            end = self._library.quench_emulated_end_capture
            graph.status = end(c.c_void_p(stream), c.byref(handle))
        executable = self.made("instantiate", handle, 0, 0, 0)
        graph.replay = lambda: self.launchGraph(executable, stream) or self.wait(stream)

    def new(self, count):
        return self.made("allocate", count)

    def fetch(self, address, count):
        result = np.empty(count, np.float32)
        assert self.download(result.ctypes.data, address, result.nbytes, 0) == self.wait(0) == 0
        return result

    def fetch_capsule(self, capsule):
        pointer_of = c.PYFUNCTYPE(c.c_void_p, c.py_object, c.c_char_p)(
            ("PyCapsule_GetPointer", c.pythonapi)
        )
        tensor = Managed.from_address(pointer_of(capsule, b"dltensor"))
        assert (tensor.device_type, tensor.rank, tensor.dtype) == (CUDA, 1, FLOAT32)
        return self.fetch(tensor.data, tensor.sizes[0])


class Managed(c.Structure):
    _fields_ = [
        ("data", c.c_uint64),
        ("device_type", c.c_int32),
        ("device", c.c_int32),
        ("rank", c.c_int32),
        ("dtype", c.c_uint32),
        ("sizes", c.POINTER(c.c_int64)),
        ("strides", c.c_void_p),
        ("rest", c.c_uint64 * 3),
    ]


class Vector:
    def __init__(self, address, count, device=0):
        self.address = address
        self._managed = Managed(address, CUDA, device, 1, FLOAT32, (c.c_int64 * 1)(count))

    @classmethod
    def of(cls, driver, array):
        vector = cls(driver.new(array.nbytes), len(array))
        assert driver.upload(vector.address, array.ctypes.data, array.nbytes, 0) == 0
        assert driver.wait(0) == 0
        return vector

    def __dlpack__(self, **options):
        new = c.PYFUNCTYPE(c.py_object, c.c_void_p, c.c_char_p, c.c_void_p)(
            ("PyCapsule_New", c.pythonapi)
        )
        return new(c.addressof(self._managed), b"dltensor", None)
