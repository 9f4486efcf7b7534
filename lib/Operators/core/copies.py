"""Operators that copy elements: to another dtype, or into another tensor."""

from typing import List, Optional

import torch
from torch import Tensor
from torch import device as Device

from ..shape.views import broadcast, check_broadcast
from . import nd
from .creation import check_layout
from .dtype_limits import check_fills
from .memory_formats import check_format, formatted, has_formats
from .nd import number
from .promotion import category, converted, dtype_or
from .roles import implicit
from .sizes import check_same_sizes
from .tags import takes_mkldnn, takes_quantized, takes_sparse


@takes_quantized("move")
@takes_sparse("linear")
@takes_mkldnn
def clone(self: Tensor, memory_format: Optional[int]) -> Tensor:
    return formatted(nd.map("cast", [self], self.dtype), memory_format)


@takes_sparse("linear")
def to__dtype(
    self: Tensor, dtype: int, non_blocking: bool, copy: bool, memory_format: Optional[int]
) -> Tensor:
    if copy or dtype != self.dtype:
        return formatted(nd.map("cast", [self], dtype), memory_format)
    if memory_format is None or memory_format == torch.preserve_format:
        return self
    if memory_format == torch.contiguous_format:
        return nd.to_format(self, False) if has_formats(self) else self
    check_format(self, memory_format)
    return nd.to_format(self, True)


def to__device(
    self: Tensor,
    device: Device,
    dtype: int,
    non_blocking: bool,
    copy: bool,
    memory_format: Optional[int],
) -> Tensor:
    return to__dtype(self, dtype, non_blocking, copy, memory_format)


def to__other(
    self: Tensor, other: Tensor, non_blocking: bool, copy: bool, memory_format: Optional[int]
) -> Tensor:
    return to__dtype(self, other.dtype, non_blocking, copy, memory_format)


def to__options(
    self: Tensor,
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
    non_blocking: bool,
    copy: bool,
    memory_format: Optional[int],
) -> Tensor:
    check_layout(layout)
    return to__dtype(self, dtype_or(dtype, self.dtype), non_blocking, copy, memory_format)


def to__optional_device(
    self: Tensor, device: Optional[Device], dtype: Optional[int], non_blocking: bool, copy: bool
) -> Tensor:
    return to__dtype(self, dtype_or(dtype, self.dtype), non_blocking, copy, None)


def to__optional_dtype(
    self: Tensor, dtype: Optional[int], non_blocking: bool, copy: bool
) -> Tensor:
    return to__dtype(self, dtype_or(dtype, self.dtype), non_blocking, copy, None)


def to__itself(self: Tensor, non_blocking: bool, copy: bool) -> Tensor:
    return to__dtype(self, self.dtype, non_blocking, copy, None)


@takes_sparse("linear")
def type_as(self: Tensor, other: Tensor) -> Tensor:
    return converted(self, other.dtype)


def _to_copy(
    self: Tensor,
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
    non_blocking: bool,
    memory_format: Optional[int],
) -> Tensor:
    return to__options(self, dtype, layout, device, pin_memory, non_blocking, True, memory_format)


def _lazy_clone(self: Tensor) -> Tensor:
    return self.clone()


def _cast_Byte(self: Tensor, non_blocking: bool) -> Tensor:
    return converted(self, torch.uint8)


def _cast_Char(self: Tensor, non_blocking: bool) -> Tensor:
    return converted(self, torch.int8)


def _cast_Short(self: Tensor, non_blocking: bool) -> Tensor:
    return converted(self, torch.int16)


def _cast_Int(self: Tensor, non_blocking: bool) -> Tensor:
    return converted(self, torch.int32)


def _cast_Long(self: Tensor, non_blocking: bool) -> Tensor:
    return converted(self, torch.int64)


def _cast_Half(self: Tensor, non_blocking: bool) -> Tensor:
    return converted(self, torch.float16)


def _cast_Float(self: Tensor, non_blocking: bool) -> Tensor:
    return converted(self, torch.float32)


def _cast_Double(self: Tensor, non_blocking: bool) -> Tensor:
    return converted(self, torch.float64)


@takes_quantized("move")
@takes_sparse("linear")
def cpu(self: Tensor) -> Tensor:
    return self


@implicit
def assign(self: Tensor, result: Tensor) -> None:
    """The compiler makes an in-place operator from the functional one and this."""
    fits = category(result.dtype) <= category(self.dtype)
    assert fits, "the result's dtype cannot be cast to that of the tensor written in place"
    check_same_sizes(result.size(), self.size(), "the result of an in-place operator")
    nd.copy(self, converted(result, self.dtype))


@implicit
def assign_from(self: Tensor, inputs: List[Tensor], result: Tensor) -> None:
    assign(self, nd.apart(self, inputs, result))


def copy_(self: Tensor, src: Tensor, non_blocking: bool) -> Tensor:
    check_broadcast(src, self.size())
    nd.copy(self, nd.apart(self, [src], broadcast(converted(src, self.dtype), self.size())))
    return self


def copy___number(self: Tensor, other: number) -> Tensor:
    return fill___number(self, other)


def fill___number(self: Tensor, value: number) -> Tensor:
    check_fills(value, self.dtype, self.size())
    nd.copy(self, nd.fill(self.size(), value, self.dtype))
    return self


def fill___tensor(self: Tensor, value: Tensor) -> Tensor:
    assert value.dim() == 0, "fill_ needs a tensor of rank 0, got {}".format(value.dim())
    return copy_(self, value, False)


def zero_(self: Tensor) -> Tensor:
    return fill___number(self, 0)


@takes_mkldnn
def copy__tensor(self: Tensor, src: Tensor, non_blocking: bool) -> Tensor:
    return copy_(self.clone(), src, non_blocking)


@takes_quantized("real", "only_in_place")
def fill__number(self: Tensor, value: number) -> Tensor:
    return torch.full_like(self, value)


def fill__tensor(self: Tensor, value: Tensor) -> Tensor:
    return fill___tensor(self.clone(), value)


@takes_mkldnn
def zero(self: Tensor) -> Tensor:
    return torch.zeros_like(self)
