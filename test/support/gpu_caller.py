"""Calls an emulated model through the C interface, with tensors and streams of the emulated GPU."""

import contextlib
import ctypes as c
from dataclasses import dataclass

import torch

from benchmarks.gpu.runner.compiled import DTYPE_NUMBERS, DTYPES, Compiled, Description
from commands import compile_to
from emulated_gpu import Driver
from harness import script


@dataclass
class OnGpu:
    """A row-major tensor."""

    address: int
    dtype: torch.dtype
    sizes: tuple


class Caller(Compiled):
    PLACES = Compiled.PLACES | {"create_with": 24, "set_stream": 25, "move_to_allocator": 46}
    RESULTS = Compiled.RESULTS | {"create_with": c.c_void_p}

    def __init__(self, contents, path):
        super().__init__(contents, path)
        self.driver, self.stream, self.loans = Driver(path), 0, []

    def use_stream(self, stream):
        self.stream = stream
        self.api["set_stream"](self.instance, c.c_void_p(stream))

    def to_gpu(self, x):
        return self.write(OnGpu(self.driver.new(max(x.nbytes, 1)), x.dtype, tuple(x.shape)), x)

    def write(self, target, x):
        x = x.contiguous()
        if x.nbytes:
            assert self.driver.upload(target.address, x.data_ptr(), x.nbytes, self.stream) == 0
        assert self.driver.wait(self.stream) == 0
        return target

    def fetch(self, source):
        x = torch.empty(source.sizes, dtype=source.dtype)
        if x.nbytes:
            assert self.driver.download(x.data_ptr(), source.address, x.nbytes, self.stream) == 0
        assert self.driver.wait(self.stream) == 0
        return x

    def drop_results(self):
        while self.loans:
            self.api["end_loan"](c.c_void_p(self.loans.pop()))

    def close(self):
        self.drop_results()
        self.api["destroy"](self.instance)
        self.instance = c.c_void_p()

    @contextlib.contextmanager
    def converted(self, arguments):
        with super().converted(arguments) as (values, _):
            yield values, any(isinstance(x, OnGpu) for x in arguments)

    def value_of(self, x, made):
        if not isinstance(x, OnGpu):
            return super().value_of(x, made)
        strides = torch.empty(x.sizes, device="meta").stride()
        tensor = Description(x.address, DTYPE_NUMBERS[x.dtype], len(x.sizes), x.sizes, strides)
        made.append((x, self.make("make_device_tensor", c.byref(tensor), 0, None, None)))
        return made[-1][1]

    def read_tensor(self, value, on_gpu):
        if not on_gpu:
            return super().read_tensor(value, on_gpu)
        tensor = Description()
        self.check(loan := self.api["lend_device"](self.instance, value, c.byref(tensor)))
        self.loans.append(loan)
        return OnGpu(tensor.data, DTYPES[tensor.dtype], tuple(tensor.sizes[: tensor.rank]))


@contextlib.contextmanager
def caller_of(folder, program, *inputs):
    """In the end, the instance must free all that it has with no fault."""
    options = [f"--input={each}" for each in inputs] + ["--target=cuda-emulated"]
    contents = compile_to(folder / "built.so", script(program), *options).read_bytes()
    caller = Caller(contents, folder / "model.so")
    with caller.driver as driver:
        yield caller
        caller.close()
        assert driver.waitForAll() == 0
