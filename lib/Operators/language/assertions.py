"""Operators that only check something, and raise if it does not hold."""

from typing import List, Optional

import torch
from torch import Tensor
from torch import device as Device

from ..core.nd import number
from ..core.sizes import check_same_sizes


def _assert_async(self: Tensor) -> None:
    _assert_async__message(self, "the asserted tensor is zero")


def _assert_async__message(self: Tensor, assert_msg: str) -> None:
    _assert_scalar(int((self != 0).item()), assert_msg)


def _assert_scalar(self: number, assert_msg: str) -> None:
    assert bool(self), assert_msg if len(assert_msg) > 0 else "an assertion failed"


def _assert_tensor_metadata(
    a: Tensor,
    size: Optional[List[int]],
    stride: Optional[List[int]],
    dtype: Optional[int],
    device: Optional[Device],
    layout: Optional[int],
) -> None:
    if size is not None:
        check_same_sizes(a.size(), size, "an assertion")
    if stride is not None:
        assert a.stride() == stride, "expected the strides {}, got {}".format(stride, a.stride())
    assert dtype is None or a.dtype == dtype, "a tensor does not have the asserted dtype"
    assert device is None or a.device == device, "a tensor is not on the asserted device"
    assert layout is None or a.layout == layout, "a tensor does not have the asserted layout"


def sym_constrain_range(size: number, min: Optional[int], max: Optional[int]) -> None:
    assert min is None or int(size) >= min, "{} is below its bound of {}".format(size, min)
    assert max is None or int(size) <= max, "{} is above its bound of {}".format(size, max)


def sym_constrain_range_for_size(size: number, min: Optional[int], max: Optional[int]) -> None:
    assert max is None or max > 2, "the upper bound of a size must be above 2"
    sym_constrain_range(size, 0 if min is None else min, max)


def _functional_assert_async(self: Tensor, assert_msg: str, dep_token: Tensor) -> Tensor:
    _assert_async__message(self, assert_msg)
    return dep_token.clone()


def _functional_assert_scalar(self: number, assert_msg: str, dep_token: Tensor) -> Tensor:
    _assert_scalar(self, assert_msg)
    return dep_token.clone()


def _functional_sym_constrain_range(
    size: number, min: Optional[int], max: Optional[int], dep_token: Tensor
) -> Tensor:
    sym_constrain_range(size, min, max)
    return dep_token.clone()


def _functional_sym_constrain_range_for_size(
    size: number, min: Optional[int], max: Optional[int], dep_token: Tensor
) -> Tensor:
    sym_constrain_range_for_size(size, min, max)
    return dep_token.clone()


def _make_dep_token(
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
    memory_format: Optional[int],
) -> Tensor:
    """Its only use is to put the functional assertions in an order."""
    return torch.zeros([], dtype=dtype)
