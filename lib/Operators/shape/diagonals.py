"""Operators on the diagonals of matrices, and on the triangles beside them."""

from typing import Optional

import torch
from torch import Tensor
from torch import device as Device

from ..core import nd
from ..core.creation import check_layout, filled
from ..core.nd import number
from ..core.promotion import dtype_or
from ..core.sizes import check_sizes
from ..core.tags import no_kernel_for
from ..indexing.indexing import coordinates
from .views import distinct_dims, origin, other_dims


def diag_embed(self: Tensor, offset: int, dim1: int, dim2: int) -> Tensor:
    rank = self.dim() + 1
    a, b = distinct_dims([dim1, dim2], rank)
    check_sizes([abs(offset)])
    sizes = [self.size(-1) + abs(offset) for _ in range(rank)]
    for d, place in enumerate(other_dims(rank, [a, b])):
        sizes[place] = self.size(d)
    result = filled(sizes, 0, self.dtype, None)
    nd.copy(result.diagonal(offset, a, b), self)
    return result


def diag(self: Tensor, diagonal: int) -> Tensor:
    assert self.dim() in [1, 2], "diag needs a vector or a matrix, got sizes {}".format(self.size())
    if self.dim() == 1:
        return diag_embed(self, diagonal, 0, 1)
    return nd.dense(self.diagonal(diagonal))


def diagflat(self: Tensor, offset: int) -> Tensor:
    return diag(self.flatten(), offset)


@no_kernel_for("bool")
def trace(self: Tensor) -> Tensor:
    assert self.dim() == 2, "trace needs a matrix, got sizes {}".format(self.size())
    return self.diagonal().sum()


def fill_diagonal_(self: Tensor, fill_value: number, wrap: bool) -> Tensor:
    """With `wrap`, the diagonal of a tall matrix skips a row and starts again."""
    assert self.dim() >= 2, "a diagonal needs at least 2 dimensions, got {}".format(self.dim())
    height, width = self.size(0), self.size(1)
    for size in self.size():
        assert self.dim() == 2 or size == height, "the sizes {} must be equal".format(self.size())
    walks = [(0, d, 1) for d in range(self.dim())]
    for top in range(0, height if wrap else 1, width + 1):
        starts = [top] + origin(self)[1:]
        nd.view(self, [min(height - top, width)], starts, walks).fill_(fill_value)
    return self


def diagonal_numbers(x: Tensor) -> Tensor:
    assert x.dim() >= 2, "a triangle needs at least 2 dimensions, got {}".format(x.dim())
    places = coordinates(x.size())
    return places[-1] - places[-2]


def tril(self: Tensor, diagonal: int) -> Tensor:
    kept = diagonal_numbers(self) <= diagonal
    return nd.dense(torch.where(kept, self, nd.fill([], 0, self.dtype)))


def triu(self: Tensor, diagonal: int) -> Tensor:
    kept = diagonal_numbers(self) >= diagonal
    return nd.dense(torch.where(kept, self, nd.fill([], 0, self.dtype)))


def band_indices(
    rows: int, columns: int, low: int, high: int, dtype: Optional[int], layout: Optional[int]
) -> Tensor:
    """The places on the diagonals from `low` to `high`, in time proportional to their number."""
    result_dtype = dtype_or(dtype, torch.int64)
    assert result_dtype in [torch.int32, torch.int64], "indices must be int32 or int64"
    check_layout(layout)
    check_sizes([rows])
    check_sizes([columns])
    low, high = max(min(low, columns), -rows), max(min(high, columns), -rows)
    top = max(-high, 0)
    height = nd.opaque(max(min(rows, columns - low) - top, 0) if columns > 0 else 0)
    count = 0
    for row in range(top, top + height):
        count += min(row + high + 1, columns) - max(row + low, 0)
        check_sizes([count])
    result = nd.empty([2, nd.as_size(count)], result_dtype)
    end = 0
    for row in range(top, top + height):
        for column in range(max(row + low, 0), min(row + high + 1, columns)):
            nd.store(result, [0, end], row)
            nd.store(result, [1, end], column)
            end += 1
    return result


def tril_indices(
    row: int,
    col: int,
    offset: int,
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
) -> Tensor:
    return band_indices(row, col, -row, offset, dtype, layout)


def triu_indices(
    row: int,
    col: int,
    offset: int,
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
) -> Tensor:
    return band_indices(row, col, offset, col, dtype, layout)
