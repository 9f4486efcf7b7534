"""Operators that write the elements which indices or masks name."""

from typing import List, Optional

import torch
from torch import Tensor

from ..core import nd
from ..core.nd import number
from ..core.promotion import converted, is_narrow_float, widened
from ..core.sizes import broadcast_sizes, surely, wrap_dim
from ..shape.reshaping import atleast_1d
from ..shape.views import box, broadcast, check_broadcast, origin
from .indexing import (
    check_index_sizes,
    check_mask,
    checked_index,
    clamped_indices,
    index_tensors,
    indexed_places,
    is_mask,
    nonzero_offsets,
    spread,
    unravelled,
)
from .writes import averaged, repeated_number, starting_values, write_along, write_places


def filled_by_mask(x: Tensor, indices: List[Optional[Tensor]], value: Tensor) -> bool:
    """Does `x[mask] = number` in one vector kernel, if that is what the indices ask."""
    given: List[Tensor] = []
    first = 0
    for index in indices:
        if index is not None:
            given.append(index)
        elif len(given) == 0:
            first += 1
    if len(given) != 1 or not is_mask(given[0]) or len(indices) > x.dim():
        return False
    check_mask(x, given[0], first)
    mask = spread(converted(given[0], torch.bool), first, x.size())
    nd.copy(x, torch.where(mask, converted(value.reshape([-1])[0], x.dtype), x))
    return True


def write_indexed(
    x: Tensor, indices: List[Optional[Tensor]], values: Tensor, reduction: str
) -> None:
    dims, tensors = index_tensors(x, indices)
    places = indexed_places(x, dims, tensors)
    check_broadcast(values, places[0].size())
    write_places(x, places, values, reduction)


def index_put_(
    self: Tensor, indices: List[Optional[Tensor]], values: Tensor, accumulate: bool
) -> Tensor:
    replaces_all = surely(not accumulate) and surely(values.numel() == 1)
    if replaces_all and filled_by_mask(self, indices, values):
        return self
    write_indexed(self, indices, values, "sum" if accumulate else "replace")
    return self


def index_put(
    self: Tensor, indices: List[Optional[Tensor]], values: Tensor, accumulate: bool
) -> Tensor:
    return index_put_(self.clone(), indices, values, accumulate)


def _index_put_impl_(
    self: Tensor, indices: List[Optional[Tensor]], values: Tensor, accumulate: bool, unsafe: bool
) -> Tensor:
    return index_put_(self, indices, values, accumulate)


def _index_put_impl(
    self: Tensor, indices: List[Optional[Tensor]], values: Tensor, accumulate: bool, unsafe: bool
) -> Tensor:
    return index_put(self, indices, values, accumulate)


def _unsafe_index_put(
    self: Tensor, indices: List[Optional[Tensor]], values: Tensor, accumulate: bool
) -> Tensor:
    return index_put(self, indices, values, accumulate)


def _unsafe_masked_index_put_accumulate(
    self: Tensor, mask: Tensor, indices: List[Optional[Tensor]], values: Tensor
) -> Tensor:
    if self.numel() == 0:
        return self.clone()
    masked = values.masked_fill(mask.logical_not(), 0)
    return index_put(self, clamped_indices(self, indices), masked, True)


def put_(self: Tensor, index: Tensor, source: Tensor, accumulate: bool) -> Tensor:
    assert index.dtype == torch.int64, "put needs int64 indices"
    assert index.numel() == source.numel(), "put needs as many values as indices"
    x = atleast_1d(self)
    places = unravelled(checked_index(index.flatten(), x.numel(), True), x.size())
    write_places(x, places, source.flatten(), "sum" if accumulate else "replace")
    return self


def put(self: Tensor, index: Tensor, source: Tensor, accumulate: bool) -> Tensor:
    result = nd.dense(self)
    put_(result.view([-1]), index, source, accumulate)
    return nd.laid_out("preserve", [self], result)


def masked_scatter(self: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    assert mask.dtype == torch.bool, "masked_scatter needs a mask of bools"
    sizes = broadcast_sizes(self.size(), mask.size())
    result = nd.dense(broadcast(self, sizes))
    offsets = nonzero_offsets(broadcast(mask, sizes))
    count = offsets.size(0)
    assert count <= source.numel(), "the source has fewer than {} elements".format(count)
    write_places(result.view([-1]), [offsets], source.flatten()[:count], "replace")
    return result


def scatter_into(target: Tensor, dim: int, index: Tensor, src: Tensor, reduction: str) -> Tensor:
    x, where, values = atleast_1d(target), atleast_1d(index), atleast_1d(src)
    d = wrap_dim(dim, target.dim())
    assert src.dtype == target.dtype, "the values and the tensor have different dtypes"
    # An empty index need not fit. One that does needs no branch, which a gradient would repeat.
    is_inside = where.dim() == x.dim() and where.dtype == torch.int64
    if (is_inside and nd.has_sizes(values, where.size())) or where.numel() > 0:
        fits = where.dim() == x.dim() and values.dim() == x.dim()
        assert fits, "scatter needs an index and values of rank {}".format(target.dim())
        for e in range(x.dim()):
            fits = where.size(e) <= values.size(e)
            assert fits, "an index of sizes {} exceeds sizes {}".format(index.size(), src.size())
        used = box(values, origin(x), where.size())
        check_index_sizes(x, d, where)
        assert where.dtype in [torch.int32, torch.int64], "indices must be int32 or int64"
        if is_narrow_float(x.dtype) and reduction in ["sum", "prod"]:
            total = widened(x)  # LibTorch rounds once here, unlike in `index_put` and `put`.
            write_along(total, d, where, widened(used), reduction)
            nd.copy(x, converted(total, x.dtype))
        else:
            write_along(x, d, where, used, reduction)
    return target


def scatter___tensor(self: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    return scatter_into(self, dim, index, src, "replace")


def scatter___number(self: Tensor, dim: int, index: Tensor, value: number) -> Tensor:
    return self.scatter_(dim, index, repeated_number(value, index.size(), self.dtype))


def scatter_add_(self: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    return scatter_into(self, dim, index, src, "sum")


def scatter__tensor(self: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    return nd.dense(self).scatter_(dim, index, src)


def scatter__number(self: Tensor, dim: int, index: Tensor, value: number) -> Tensor:
    return nd.dense(self).scatter_(dim, index, value)


def scatter_add(self: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    return nd.dense(self).scatter_add_(dim, index, src)


def scatter__reduced(self: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str) -> Tensor:
    assert reduce == "add" or reduce == "multiply", "scatter reduces by 'add' or 'multiply'"
    return scatter_into(nd.dense(self), dim, index, src, "sum" if reduce == "add" else "prod")


def scatter__reduced_number(
    self: Tensor, dim: int, index: Tensor, value: number, reduce: str
) -> Tensor:
    src = repeated_number(value, index.size(), self.dtype)
    return scatter__reduced(self, dim, index, src, reduce)


def scatter_reduce(
    self: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, include_self: bool
) -> Tensor:
    known = reduce in ["sum", "prod", "mean", "amax", "amin"]
    assert known, "scatter_reduce has no reduction {}".format(reduce)
    result = nd.dense(self)
    if int(include_self) == 0:
        result.scatter_(dim, index, starting_values(reduce, src))
    if reduce != "mean":
        return scatter_into(result, dim, index, src, reduce)
    counts = nd.fill(self.size(), int(include_self), torch.int64)
    counts.scatter_add_(dim, index, repeated_number(1, index.size(), torch.int64))
    return averaged(result.scatter_add_(dim, index, src), counts)
