"""Operators that address memory by strides."""

from typing import List, Optional

import torch
from torch import Tensor
from torch import device as Device

from ..autograd.derivatives import differentiated_as
from ..core import nd
from ..core.creation import filled
from ..core.promotion import dtype_or, is_inexact
from ..core.roles import variant_of
from ..core.sizes import check_sizes, element_count
from ..indexing.writes import write_places
from .view_copies import overwrite


def storage_offset(self: Tensor) -> int:
    return nd.storage_offset(self)


def sym_storage_offset(self: Tensor) -> int:
    return nd.storage_offset(self)


def memory_span(sizes: List[int], strides: List[int]) -> int:
    """How many elements lie from the first to the last."""
    assert len(sizes) == len(strides), "sizes {} need as many strides, got {}".format(
        sizes, strides
    )
    check_sizes(sizes)
    span = 1
    for d in range(len(sizes)):
        assert strides[d] >= 0, "the strides {} must not be negative".format(strides)
        steps = max(sizes[d] - 1, 0)
        assert float(steps) * float(strides[d]) < 2.0**48, "the strides {} overflow".format(strides)
        span += steps * strides[d]
    return span if element_count(sizes) > 0 else 0


def strided(memory: Tensor, sizes: List[int], strides: List[int], start: int) -> Tensor:
    return nd.view(memory, sizes, [start], [(d, 0, strides[d]) for d in range(len(sizes))])


def restrided(x: Tensor, sizes: List[int], strides: List[int], offset: int) -> Tensor:
    """Another view of the tensor's storage."""
    span, memory = memory_span(sizes, strides), nd.storage(x)
    assert offset >= 0 and offset < 1 << 48, "the storage offset {} is invalid".format(offset)
    start = offset - nd.storage_offset(memory)
    fits = span == 0 or (start >= 0 and start <= memory.size(0) - span)
    assert fits, "sizes {}, strides {} and offset {} reach outside a storage or an argument".format(
        sizes, strides, offset
    )
    return strided(memory, sizes, strides, start)


def as_strided(
    self: Tensor, size: List[int], stride: List[int], storage_offset: Optional[int]
) -> Tensor:
    offset = nd.storage_offset(self) if storage_offset is None else storage_offset
    return restrided(self, size, stride, offset)


def _reshape_alias(self: Tensor, size: List[int], stride: List[int]) -> Tensor:
    return self.as_strided(size, stride)


def _reshape_alias_copy(self: Tensor, size: List[int], stride: List[int]) -> Tensor:
    return nd.dense(self.as_strided(size, stride))


def offsets_in(memory: Tensor, view: Tensor) -> Tensor:
    start = nd.storage_offset(view) - nd.storage_offset(memory)
    return strided(nd.iota(memory.size(0)), view.size(), view.stride(), start)


@variant_of(as_strided, "autograd")
def differentiable_as_strided(
    self: Tensor, size: List[int], stride: List[int], storage_offset: Optional[int]
) -> Tensor:
    result, memory = as_strided(self, size, stride, storage_offset), nd.storage(self)
    if not is_inexact(self.dtype):
        return result
    own = nd.fill(memory.size(), 0, self.dtype)
    write_places(own, [offsets_in(memory, self)], self, "replace")
    return differentiated_as(result, nd.gather(own, [offsets_in(memory, result)]))


def as_strided_scatter(
    self: Tensor, src: Tensor, size: List[int], stride: List[int], storage_offset: Optional[int]
) -> Tensor:
    is_expanded = False
    for d in range(self.dim()):
        is_expanded = is_expanded or (self.size(d) > 1 and self.stride(d) == 0)
    if is_expanded:
        result, before = self.clone(), 0
    else:
        result = strided_zeros(self.size(), self.stride(), self.dtype, None).copy_(self)
        before = 0 if storage_offset is None else nd.storage_offset(self)
    start = 0 if storage_offset is None else storage_offset - before
    overwrite(restrided(nd.reinterpret(result, result.dtype), size, stride, start), src)
    return result


def strided_zeros(
    sizes: List[int], strides: List[int], dtype: int, layout: Optional[int]
) -> Tensor:
    return strided(filled([memory_span(sizes, strides)], 0, dtype, layout), sizes, strides, 0)


def empty_strided(
    size: List[int],
    stride: List[int],
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
) -> Tensor:
    return strided_zeros(size, stride, dtype_or(dtype, torch.float32), layout)


def new_empty_strided(
    self: Tensor,
    size: List[int],
    stride: List[int],
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
) -> Tensor:
    return strided_zeros(size, stride, dtype_or(dtype, self.dtype), layout)


def empty_permuted(
    size: List[int],
    physical_layout: List[int],
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
) -> Tensor:
    for d in physical_layout:
        assert d >= 0, "the layout {} must not count from the end".format(physical_layout)
    assert len(size) == len(physical_layout), "the layout must list each dimension"
    memory = filled([size[d] for d in physical_layout], 0, dtype_or(dtype, torch.float32), layout)
    return memory.movedim([d for d in range(len(size))], physical_layout)
