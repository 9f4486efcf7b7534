"""The primitives that make a tensor. They ignore `requires_grad`, as a functional graph does."""

from typing import List, Optional

import torch
from torch import Tensor
from torch import device as Device

from ..core import nd
from ..core.nd import number
from ..core.promotion import category, converted
from ..core.sizes import check_sizes


def prims__iota(
    length: int, start: int, step: int, dtype: int, device: Device, requires_grad: bool
) -> Tensor:
    assert category(dtype) == 1 and step != 0, "iota needs an integer dtype and a step"
    check_sizes([length])
    return converted(nd.iota(length) * step + start, dtype)


def prims__scalar_tensor(
    s: number, dtype: Optional[int] = None, device: Optional[Device] = None
) -> Tensor:
    return torch.scalar_tensor(s, dtype=dtype)


def prims__full(
    shape: List[int], fill_value: number, dtype: int, device: Device, requires_grad: bool
) -> Tensor:
    return torch.full(shape, fill_value, dtype=dtype)


def prims__full_like(
    a: Tensor, fill_value: number, dtype: int, device: Device, requires_grad: bool
) -> Tensor:
    return torch.full_like(a, fill_value, dtype=dtype)


def prims__fill(self: Tensor, value: number) -> Tensor:
    return torch.full_like(self, value)


def prims__empty(shape: List[int], dtype: int, device: Device, requires_grad: bool) -> Tensor:
    return torch.empty(shape, dtype=dtype)


def prims__empty_strided(
    shape: List[int], strides: List[int], dtype: int, device: Device, requires_grad: bool
) -> Tensor:
    return torch.empty_strided(shape, strides, dtype=dtype)


def prims__empty_permuted(
    shape: List[int], physical_layout: List[int], dtype: int, device: Device, requires_grad: bool
) -> Tensor:
    return torch.empty_permuted(shape, physical_layout, dtype=dtype)


def prims__uniform(
    shape: List[int],
    low: number,
    high: number,
    dtype: int,
    device: Device,
    stride: List[int],
) -> Tensor:
    return torch.empty_strided(shape, stride, dtype=dtype).uniform_(float(low), float(high))


def prims__normal(
    shape: List[int],
    mean: number,
    std: number,
    dtype: int,
    device: Device,
    requires_grad: bool,
) -> Tensor:
    return torch.empty(shape, dtype=dtype).normal_(float(mean), float(std))


def prims___make_token() -> Tensor:
    """A token only puts operators with effects in an order."""
    return nd.empty([0], torch.float32)


def prims___sink_tokens(tokens: List[Tensor]) -> None:
    pass
