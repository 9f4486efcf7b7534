"""Operators that write the elements which indices or masks name."""

from typing import List, Optional

import torch
from torch import Tensor

from . import nd
from .creation import check_fits
from .indexing import (
    check_mask,
    element_places,
    index_vector,
    indexed_places,
    is_mask,
    nonzero_offsets,
    slice_places,
    spread,
    unscalar,
)
from .nd import number
from .promotion import converted
from .sizes import broadcast_sizes, check_same_sizes, element_count, replaced, surely, wrap_dim
from .views import broadcast, check_broadcast, origin


def combined(reduction: str, old: number, new: number) -> number:
    if reduction == "sum":
        return old + new
    if reduction == "prod":
        return old * new
    return new if new != new or (new > old if reduction == "amax" else new < old) else old


def write_places(target: Tensor, places: List[Tensor], values: Tensor, reduction: str) -> None:
    """Writes in row-major order, so the last of the values for one place stays."""
    assert values.dtype == target.dtype, "the values and the tensor have different dtypes"
    sizes = unscalar(places[0]).size()
    places = [unscalar(place) for place in places]
    source = broadcast(values.clone(), sizes)  # The values may overlap the target.
    for row in range(nd.opaque(element_count(sizes[:-1]))):
        outer: List[int] = []
        rest = row
        for d in range(len(sizes) - 2, -1, -1):
            outer.insert(0, rest % max(sizes[d], 1) if d > 0 else rest)
            rest = rest // max(sizes[d], 1)
        for column in range(nd.opaque(sizes[-1])):
            at = [int(nd.load(place, outer + [column])) for place in places]
            value = nd.load(source, outer + [column])
            if reduction != "replace" and target.dtype == torch.bool:
                value = combined(reduction, int(nd.load(target, at)), int(value))
            elif reduction != "replace":
                value = combined(reduction, nd.load(target, at), value)
            nd.store(target, at, value)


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


def index_put_(
    self: Tensor, indices: List[Optional[Tensor]], values: Tensor, accumulate: bool
) -> Tensor:
    replaces_all = surely(not accumulate) and surely(values.numel() == 1)
    if replaces_all and filled_by_mask(self, indices, values):
        return self
    places = indexed_places(self, indices)
    check_broadcast(values, places[0].size())
    if accumulate:
        write_places(self, places, values, "sum")
    else:
        write_places(self, places, values, "replace")
    return self


def index_put(
    self: Tensor, indices: List[Optional[Tensor]], values: Tensor, accumulate: bool
) -> Tensor:
    return index_put_(self.clone(), indices, values, accumulate)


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
    x, where, values = unscalar(target), unscalar(index), unscalar(src)
    d = wrap_dim(dim, target.dim())
    assert src.dtype == target.dtype, "the values and the tensor have different dtypes"
    if where.numel() > 0:
        fits = where.dim() == x.dim() and values.dim() == x.dim()
        assert fits, "scatter needs an index and values of rank {}".format(target.dim())
        for e in range(x.dim()):
            fits = where.size(e) <= values.size(e)
            assert fits, "an index of sizes {} exceeds sizes {}".format(index.size(), src.size())
        used = nd.view(values, where.size(), origin(x), [(e, e, 1) for e in range(x.dim())])
        write_places(x, element_places(x, d, where), used, reduction)
    return target


def repeated_number(value: number, sizes: List[int], dtype: int) -> Tensor:
    check_fits(value, dtype)
    return broadcast(nd.fill([], value, dtype), sizes)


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
    own_count = int(include_self)
    if own_count == 0:
        # Any of a place's own values is neutral to an extreme.
        neutral = repeated_number(int(reduce == "prod"), index.size(), self.dtype)
        result.scatter_(dim, index, src if reduce == "amax" or reduce == "amin" else neutral)
    if reduce != "mean":
        return scatter_into(result, dim, index, src, reduce)
    counts = nd.fill(self.size(), own_count, self.dtype)
    counts.scatter_add_(dim, index, repeated_number(1, index.size(), self.dtype))
    rounding = None if self.is_floating_point() else "floor"
    return result.scatter_add_(dim, index, src).div(counts.clamp(min=1), rounding_mode=rounding)


def write_slices(target: Tensor, dim: int, index: Tensor, source: Tensor, reduction: str) -> Tensor:
    x, d = unscalar(target), wrap_dim(dim, target.dim())
    check_same_sizes(unscalar(source).size(), replaced(x.size(), d, index.numel()), "the source")
    places = slice_places(x.size(), d, index_vector(index, x.size(d), False))
    write_places(x, places, source, reduction)
    return target


def index_copy_(self: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    assert index.dtype == torch.int64, "index_copy needs int64 indices"
    return write_slices(self, dim, index, source, "replace")


def index_copy(self: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    return index_copy_(nd.dense(self), dim, index, source)


def index_add_(self: Tensor, dim: int, index: Tensor, source: Tensor, alpha: number) -> Tensor:
    scaled = source * repeated_number(alpha, source.size(), source.dtype)
    return write_slices(self, dim, index, scaled, "sum")


def index_add(self: Tensor, dim: int, index: Tensor, source: Tensor, alpha: number) -> Tensor:
    return index_add_(nd.dense(self), dim, index, source, alpha)


def index_fill_(self: Tensor, dim: int, index: Tensor, value: Tensor) -> Tensor:
    assert index.dtype == torch.int64, "index_fill needs int64 indices"
    assert value.dim() == 0, "index_fill needs a value of rank 0"
    check_fits(value.item(), self.dtype)
    x, d = unscalar(self), wrap_dim(dim, self.dim())
    used = element_count(replaced(x.size(), d, 1)) > 0
    places = slice_places(x.size(), d, index_vector(index, x.size(d), True, used))
    write_places(x, places, converted(value, self.dtype), "replace")
    return self


def index_fill(self: Tensor, dim: int, index: Tensor, value: Tensor) -> Tensor:
    return index_fill_(self.clone(), dim, index, value)
