"""Operators that address memory by strides."""

from typing import List, Optional, Tuple

import torch
from torch import Tensor
from torch import device as Device

from . import nd
from .creation import filled
from .promotion import dtype_or
from .sizes import check_sizes, element_count
from .view_copies import overwrite
from .views import origin


def storage_offset(self: Tensor) -> int:
    nd.refuse("a tensor's offset in its storage is not known; slice, and give no storage_offset")
    return 0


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


def finest_step(x: Tensor) -> Tuple[int, int]:
    """The dimension that moves the least through memory, and its stride."""
    finest, least = -1, 1
    for d in range(x.dim()):
        if x.size(d) > 1 and x.stride(d) > 0 and (finest < 0 or x.stride(d) < least):
            finest, least = d, x.stride(d)
    return finest, least


def restrided(x: Tensor, sizes: List[int], strides: List[int], start: int) -> Tensor:
    """Counts from the tensor's first element. Nothing past its last is known to exist."""
    span = memory_span(sizes, strides)
    fits = span == 0 or (start >= 0 and start <= memory_span(x.size(), x.stride()) - span)
    assert fits, "as_strided reaches outside a tensor of sizes {}".format(x.size())
    finest, unit = finest_step(x)
    moves = [strides[d] if sizes[d] > 1 and span > 0 else 0 for d in range(len(sizes))]
    first = start if span > 0 else 0
    for move in moves + [first]:
        assert move % unit == 0, "as_strided reaches between elements {} apart".format(unit)
    starts = [first // unit if e == finest else 0 for e in range(x.dim())]
    walks: List[Tuple[int, int, int]] = []
    for e in range(x.dim()):
        walks += [(d, e, moves[d] // unit if e == finest else 0) for d in range(len(sizes))]
    # The walks run past the end of a dimension, which only a tensor that is in memory allows.
    return nd.view(nd.reinterpret(x, x.dtype), sizes, starts, walks)


def relative_offset(x: Tensor, offset: Optional[int]) -> int:
    return 0 if offset is None else offset - storage_offset(x)


def as_strided(
    self: Tensor, size: List[int], stride: List[int], storage_offset: Optional[int]
) -> Tensor:
    return restrided(self, size, stride, relative_offset(self, storage_offset))


def as_strided_scatter(
    self: Tensor, src: Tensor, size: List[int], stride: List[int], storage_offset: Optional[int]
) -> Tensor:
    is_expanded = False
    for d in range(self.dim()):
        is_expanded = is_expanded or (self.size(d) > 1 and self.stride(d) == 0)
    if is_expanded:
        result, start = self.clone(), 0 if storage_offset is None else storage_offset
    else:
        result = strided_zeros(self.size(), self.stride(), self.dtype, None).copy_(self)
        start = relative_offset(self, storage_offset)
    overwrite(restrided(result, size, stride, start), src)
    return result


def strided_zeros(
    sizes: List[int], strides: List[int], dtype: int, layout: Optional[int]
) -> Tensor:
    memory = filled([memory_span(sizes, strides)], 0, dtype, layout)
    return nd.view(memory, sizes, origin(memory), [(d, 0, strides[d]) for d in range(len(sizes))])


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
