"""Operators that keep one of each run or set of equal elements."""

from typing import Optional, Tuple

import torch
from torch import Tensor

from . import nd
from .indexing import coordinates, nonzero_offsets, slice_places
from .scattering import write_places
from .sizes import element_count, wrap_dim
from .views import other_dims, rearranged


def runs_of_equals(x: Tensor) -> Tuple[Tensor, Tensor, Tensor]:
    """Along the first dimension: each run's value, each slice's run, and each run's length."""
    size = x.size(0)
    places = coordinates(x.size())
    differs = x != nd.gather(x, [(places[0] - 1).clamp(min=0)] + places[1:])
    opens = nd.reduce("max", differs.unsqueeze(-1), x.dim()) | (nd.iota(size) == 0)
    starts = nonzero_offsets(opens)
    ends = nd.pad(starts, [len(starts) + 1], [0], size)[1:]
    return nd.gather(x, slice_places(x.size(), 0, starts)), opens.cumsum(0) - 1, ends - starts


def unsorted(values: Tensor, order: Tensor) -> Tensor:
    result = nd.empty(order.size(), values.dtype)
    write_places(result, [order], values, "replace")
    return result


def if_wanted(x: Tensor, wanted: bool) -> Tensor:
    return x if wanted else nd.empty([0], torch.int64)


def _unique2(
    self: Tensor, sorted: bool, return_inverse: bool, return_counts: bool
) -> Tuple[Tensor, Tensor, Tensor]:
    ordered, order = self.flatten().sort(stable=True)
    values, runs, counts = runs_of_equals(ordered)
    inverse = nd.empty([0], torch.int64)
    if return_inverse:
        inverse = nd.reshape(unsorted(runs, order), self.size(), False)
    return values, inverse, if_wanted(counts, return_counts)


def _unique(self: Tensor, sorted: bool, return_inverse: bool) -> Tuple[Tensor, Tensor]:
    values, inverse, _ = _unique2(self, sorted, return_inverse, False)
    return values, inverse


def unique_slices(x: Tensor, dim: int, consecutive: bool) -> Tuple[Tensor, Tensor, Tensor]:
    """LibTorch gives the inverse and the counts here, whether they are asked for or not."""
    size, d = x.size(dim), wrap_dim(dim, x.dim())
    others = other_dims(x.dim(), [d])
    slices = rearranged(x, [d] + others)
    width = nd.as_size(element_count(slices.size()[1:]))
    assert width > 0, "unique cannot compare the empty slices of sizes {}".format(x.size())
    order = nd.iota(size)
    if not consecutive:
        # Stable sorts by each column, from the last, leave the rows in lexicographic order.
        rows = nd.reshape(slices, [size, width], False)
        for column in range(nd.opaque(width)):
            keys = nd.gather(rows.select(1, width - 1 - column), [order])
            order = nd.gather(order, [keys.argsort(stable=True)])
    values, runs, counts = runs_of_equals(nd.gather(slices, slice_places(slices.size(), 0, order)))
    back = other_dims(x.dim(), [0])
    back.insert(d, 0)
    return rearranged(values, back), unsorted(runs, order), counts


def unique_dim(
    self: Tensor, dim: int, sorted: bool, return_inverse: bool, return_counts: bool
) -> Tuple[Tensor, Tensor, Tensor]:
    return unique_slices(self, dim, False)


def unique_consecutive(
    self: Tensor, return_inverse: bool, return_counts: bool, dim: Optional[int]
) -> Tuple[Tensor, Tensor, Tensor]:
    if dim is not None and (dim != 0 or self.dim() != 1):
        return unique_slices(self, dim, True)
    values, runs, counts = runs_of_equals(self.flatten())
    inverse = nd.reshape(runs, self.size(), False)
    return values, if_wanted(inverse, return_inverse), if_wanted(counts, return_counts)


def unique_dim_consecutive(
    self: Tensor, dim: int, return_inverse: bool, return_counts: bool
) -> Tuple[Tensor, Tensor, Tensor]:
    return unique_slices(self, dim, True)
