"""Running sums, products and extremes along a dimension."""

from typing import Optional, Tuple

import torch
from torch import Tensor

from . import nd
from .promotion import converted
from .reductions import summand
from .sizes import element_count, wrap_dim


def as_lines(x: Tensor, dim: int) -> Tensor:
    """The tensor at rank 3, with this dimension in the middle."""
    d, sizes = wrap_dim(dim, x.dim()), x.size()
    parts = [sizes[:d], sizes[d : d + 1], sizes[d + 1 :]]
    return nd.reshape(x, [nd.as_size(element_count(part)) for part in parts], False)


def scanned(x: Tensor, dim: int, multiply: bool) -> Tensor:
    """The running value has 64 bits, so that rounding errors do not pile up."""
    assert x.dtype != torch.bool, "a running sum or product cannot be of bools"
    lines = as_lines(x, dim)
    result = nd.empty(lines.size(), x.dtype)
    for outer in range(nd.opaque(lines.size(0))):
        for inner in range(nd.opaque(lines.size(2))):
            total = nd.as_number(int(multiply))
            if x.is_floating_point():
                total = nd.as_number(float(multiply))
            for i in range(nd.opaque(lines.size(1))):
                element = nd.load(lines, [outer, i, inner])
                total = total * element if multiply else total + element
                nd.store(result, [outer, i, inner], total)
    return nd.reshape(result, x.size(), False)


def cumsum(self: Tensor, dim: int, dtype: Optional[int]) -> Tensor:
    return scanned(summand(self, dtype), dim, False)


def cumprod(self: Tensor, dim: int, dtype: Optional[int]) -> Tensor:
    return scanned(summand(self, dtype), dim, True)


def running_extremes(x: Tensor, dim: int, largest: bool) -> Tuple[Tensor, Tensor]:
    """An index is that of the last NaN so far, or else of the last extreme."""
    lines = as_lines(converted(x, torch.uint8) if x.dtype == torch.bool else x, dim)
    values, indices = nd.empty(lines.size(), x.dtype), nd.empty(lines.size(), torch.int64)
    for outer in range(nd.opaque(lines.size(0))):
        for inner in range(nd.opaque(lines.size(2))):
            place = 0
            for i in range(nd.opaque(lines.size(1))):
                new, old = nd.load(lines, [outer, i, inner]), nd.load(lines, [outer, place, inner])
                wins = new != new or (new >= old if largest else new <= old)
                place = i if wins else place
                nd.store(values, [outer, i, inner], new if wins else old)
                nd.store(indices, [outer, i, inner], place)
    return nd.reshape(values, x.size(), False), nd.reshape(indices, x.size(), False)


def cummax(self: Tensor, dim: int) -> Tuple[Tensor, Tensor]:
    return running_extremes(self, dim, True)


def cummin(self: Tensor, dim: int) -> Tuple[Tensor, Tensor]:
    return running_extremes(self, dim, False)
