"""Who may use which memory when: across streams, copies, and the caller's own allocator."""

import ctypes as c
import itertools
import struct
import sys

import pytest
import torch
from torch import Tensor, nn

from benchmarks.gpu.runner.compiled import TENSOR, Description, RunError
from commands import compile_to, output_of
from emulated_gpu import counts_of
from gpu_caller import Caller, caller_of
from harness import assert_same, check, script


class Running(nn.Module):
    def __init__(self):
        super().__init__()
        self.total = torch.zeros(3)

    def forward(self, x: Tensor):
        self.total += x
        return self.total * 2, self.total[1:]


def test_a_change_of_stream_keeps_the_order_with_no_wait(tmp_path):
    reference, ones = Running(), torch.ones(3)
    with caller_of(tmp_path, Running(), "f32[3]") as model:
        x, driver = model.to_gpu(ones), model.driver
        model(x), reference(ones)
        for number in range(6):
            if number % 3 and model.stream:  # The next may then get the same handle.
                assert driver.destroyStream(model.stream) == 0
            model.use_stream(driver.stream())
            assert driver.counts_during(lambda: model(x)).waits == 0
            reference(ones)
        assert_same(model.fetch(model(x)[0]), reference(ones)[0])


@pytest.mark.parametrize("count", [3, 200_000, 300_000])
def test_the_hosts_memory_may_change_right_after_its_upload(count):
    def program(x: Tensor, rounds: int):
        total = x * 2
        for i in range(rounds):
            x[i] = 7.0
            total = total + x + torch.tensor([float(i), 1.0]).sum()
        return total

    check(program, None, (torch.rand(count), 3), target="cuda-emulated")


def test_all_results_are_fetched_with_one_wait():
    def program(x: Tensor):
        return [x + i for i in range(40)]

    model = check(program, None, (torch.rand(3),), (torch.rand(40_000),), target="cuda-emulated")
    assert counts_of(model, torch.rand(3)).waits == 1


class Allocator(c.Structure):
    Allocate = c.CFUNCTYPE(c.c_void_p, c.c_void_p, c.c_size_t, c.POINTER(c.c_uint64))
    Deallocate = c.CFUNCTYPE(None, c.c_void_p)
    _fields_ = [("allocate", Allocate), ("deallocate", Deallocate), ("allocator", c.c_void_p)]


def test_results_in_the_callers_memory_may_be_read_on_another_stream(tmp_path, monkeypatch):
    """As PyTorch's allocator does after `record_stream`, this one does not reuse them early."""
    live, owners, reference, ones = set(), [], Running(), torch.ones(3)

    def allocate(_, count, address):
        address[0] = model.driver.new(count)
        live.add(address[0])
        return address[0]

    def read_tensor(self, value, on_gpu):
        move, owner = self.api["move_to_allocator"], c.c_void_p()
        self.check(move(self.instance, value, c.byref(allocator), c.byref(owner)) == 0)
        owners.append(owner.value)
        return lend(self, value, on_gpu)

    allocator = Allocator(Allocator.Allocate(allocate), Allocator.Deallocate(live.remove))
    lend = Caller.read_tensor
    monkeypatch.setattr(Caller, "read_tensor", read_tensor)
    with caller_of(tmp_path, Running(), "f32[3]") as model:
        x, driver, side, seen = model.to_gpu(ones), model.driver, model.driver.stream(), []
        for _ in range(3):
            doubled, rest = model(x)
            assert [doubled.address, rest.address - 4] == owners[-2:]
            assert_same(model.fetch(rest), reference(ones)[1])
            seen.append(torch.empty(3))
            assert driver.download(seen[-1].data_ptr(), doubled.address, 12, side) == 0
            model.drop_results()
        assert driver.wait(side) == 0 and [each[0] for each in seen] == [2, 4, 6]
        assert len(set(owners[1::2])) == 1, "the state moves once"
        assert driver.counts_during(model.close).context_waits == 0
    assert not live


def test_a_kept_argument_is_given_back_only_behind_its_kernels(tmp_path):
    class Delay(nn.Module):
        def __init__(self):
            super().__init__()
            self.last = torch.zeros(3)

        def forward(self, x: Tensor):
            before = self.last * 2
            self.last = x
            return before

    with caller_of(tmp_path, Delay(), "f32[3]") as model:
        driver, first = model.driver, model.to_gpu(torch.ones(3))
        second = model.to_gpu(torch.ones(3))
        reuse = Allocator.Deallocate(lambda _: driver.fill(first.address, 0, 12, 0))
        tensor = Description(first.address, 6, 1, (3,), (1,))
        value = model.make("make_device_tensor", c.byref(tensor), 0, reuse, None)
        result = model.make("call", c.c_int64(0), c.byref(value), c.c_int64(1))
        assert result.kind == TENSOR
        for each in (value, result):
            model.api["release"](model.instance, each)
        assert model.fetch(model(second)).tolist() == [2, 2, 2]
        assert model.fetch(first).tolist() == [0, 0, 0]


def test_each_allocation_on_the_host_may_fail(tmp_path):
    def program(x: Tensor, i: Tensor):
        for _ in range(len(x)):
            x = x[i + 0].sin()
        return x

    libc, live, left = c.CDLL(None), set(), [0]
    libc.malloc.restype = c.c_void_p

    @c.CFUNCTYPE(c.c_void_p, c.c_void_p, c.c_size_t)
    def allocate(_, count):
        left[0] -= 1
        if left[0] >= 0:
            live.add(memory := libc.malloc(c.c_size_t(count)))
            return memory

    @c.CFUNCTYPE(None, c.c_void_p, c.c_void_p)
    def deallocate(_, memory):
        live.remove(memory)
        libc.free(c.c_void_p(memory))

    functions = [c.cast(each, c.c_void_p).value for each in (allocate, deallocate)]
    options = struct.pack("IiPP", struct.calcsize("IiPP"), 1, *functions)
    call, failures = (torch.rand(3), torch.tensor([2, 0, 1])), 0
    with caller_of(tmp_path, program, "f32[N]", "i64[N]") as model:
        for budget in itertools.count(1):
            model.close()
            assert not live
            left[0] = budget
            model.instance = c.c_void_p(model.api["create_with"](options))
            try:
                for _ in range(5):
                    assert_same(model(*call), program(*call))
            except RunError as error:
                assert "out of memory" in str(error)
                failures += 1
            if left[0] >= 0:
                break
            left[0] = 1000
            assert_same(model(*call), program(*call))
    assert failures > 5 and not live


SHORT_OF_MEMORY = """
import re, resource, sys
import numpy as np
import quench

model, x, count = quench.load(sys.argv[1]), np.ones(3), 34 << 20
model(x, 9, False)
used = int(re.search(r"VmData:\\s*(\\d+)", open("/proc/self/status").read())[1]) << 10
resource.setrlimit(resource.RLIMIT_DATA, (used + (450 << 20), -1))
print(model(x, count, False), model.state.memory_in_use() < 1 << 20)
try:
    model(x, count, True)
except quench.RunError as error:
    print(error)
resource.setrlimit(resource.RLIMIT_DATA, (-1, -1))
print(model(x, count, True)[[0, 5, -1]])
"""


def test_a_large_tensor_takes_the_hosts_memory_only_if_it_goes_there(tmp_path):
    """The limit leaves room for the emulator's own copy of the tensor, but for no second."""

    def program(x: Tensor, count: int, whole: bool):
        large = torch.zeros(count, dtype=torch.float64)
        large[-3:] = x
        large[5] = 2.0
        return large if whole else large[-3:] * float(large[5])

    options = ["--input=f64[3]", "--input=int", "--input=bool", "--target=cuda-emulated"]
    library = compile_to(tmp_path / "model.so", script(program), *options)
    assert output_of(sys.executable, "-c", SHORT_OF_MEMORY, library).splitlines() == [
        "[2. 2. 2.] True",
        f"out of memory: cannot allocate {272 << 20} bytes on the host",
        "[0. 2. 1.]",
    ]
