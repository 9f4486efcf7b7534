"""Arrays from other libraries, in each form that DLPack allows."""

import ctypes

import numpy as np
import pytest
import torch
from torch import Tensor

import quench
from harness import script


@pytest.fixture(scope="module")
def model():
    def program(x: Tensor, other: Tensor):
        x.add_(1)
        return x * 2, x[:, 1:], other

    return quench.compile(script(program), ["f32[N,M]", "f32[]"], target="cpu")


class Description(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("rank", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
        ("context", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
    )


class Legacy:
    """Six floats after a byte offset, with no strides and no deleter."""

    def __init__(self, device=1, lanes=1):
        self.memory, self.shape = np.arange(8, dtype=np.float32), (ctypes.c_int64 * 2)(2, 3)
        self.description = Description(
            self.memory.ctypes.data, (device, 0), 2, 2, 32, lanes, self.shape, None, 8
        )

    def __dlpack__(self):
        make = ctypes.PYFUNCTYPE(
            ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
        )
        address = ctypes.addressof(self.description)
        return make(("PyCapsule_New", ctypes.pythonapi))(address, b"dltensor", None)


class Foreign:
    def __init__(self, array):
        self.__dlpack__ = array.__dlpack__


ZERO = np.zeros((), np.float32)


def test_no_strides_mean_row_major_and_the_offset_counts_bytes(model):
    array = Legacy()
    assert model.instance()(array, ZERO)[0].tolist() == [[6, 8, 10], [12, 14, 16]]
    assert array.memory.tolist() == [0, 1, 3, 4, 5, 6, 7, 8]


def test_an_array_that_is_flagged_read_only_is_copied(model):
    array = np.ones((1, 2), np.float32)
    array.flags.writeable = False
    assert model(Foreign(array), ZERO)[0].tolist() == [[4, 4]]
    assert array.tolist() == [[1, 1]]


def test_memory_need_not_be_aligned(model):
    array = np.zeros(4 * 2 * 37 + 1, np.uint8)[1:].view(np.float32).reshape(2, 37)
    assert (model(array, ZERO)[0] == 2).all() and (array == 1).all()


def test_torch_is_given_no_negative_strides(model):
    array = np.arange(6, dtype=np.float32).reshape(2, 3)[::-1, ::-1]
    view = model(array, torch.zeros(()))[1]
    assert isinstance(view, Tensor) and view.tolist() == array[:, 1:].tolist()


@pytest.mark.parametrize(
    ("make", "complaint"),
    [
        (lambda: Legacy(device=4), "neither on the CPU"),
        (lambda: Legacy(lanes=4), "not supported"),
        (lambda: np.ones((2, 2), ">f4"), "cannot take"),
        (lambda: np.ones((2, 2), np.uint32), "dtype uint32 is not supported"),
        (lambda: np.zeros((2, 2), "f4,u1")["f0"], "cannot take"),
        (lambda: torch.ones(2, 2).to_sparse(), "cannot be shared"),
        (lambda: torch.ones(2, 2, device="meta"), "cannot be shared"),
        (lambda: torch.ones(1, 1).expand(2**30, 2**30), "more than 2.48 elements"),
    ],
)
def test_what_cannot_be_read_is_refused(model, make, complaint):
    with pytest.raises(quench.RunError, match=f"argument 'x'.*{complaint}"):
        model(make(), ZERO)


@pytest.mark.parametrize("target", ["cpu", "wasm"])
def test_a_tensor_that_is_passed_twice_is_one_however_many_there_are(target):
    def program(tensors: list[Tensor]):
        return len({x: 0 for x in tensors})

    tensors = [torch.ones(1) for _ in range(200)]
    assert quench.compile(script(program), ["List[f32[1]]"], target=target)(tensors * 2) == 200
