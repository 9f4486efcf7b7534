"""Operators that keep one of each run or set of equal elements."""

from typing import Optional, Tuple

import torch
from torch import Tensor

from ..core import nd
from ..core.sizes import element_count, wrap_dim
from ..core.tags import no_kernel_for
from ..indexing.indexing import nonzero_offsets, slice_places
from ..indexing.writes import write_places


def runs_of_equals(
    x: Tensor, with_inverse: bool, with_counts: bool
) -> Tuple[Tensor, Tensor, Tensor]:
    """Of a vector: each run's value and, if wanted, each element's run and each run's length."""
    size = x.size(0)
    values = nd.empty([size], x.dtype)
    runs, counts = [nd.empty([size * int(w)], torch.int64) for w in [with_inverse, with_counts]]
    run, start = -1, 0
    for i in range(nd.opaque(size)):
        element = nd.load(x, [i])
        opens = int(i == 0) | int(not nd.equal(element, nd.load(x, [max(i - 1, 0)])))
        run, start = run + opens, max(start, i * opens)
        nd.store(values, [run], nd.load(x, [start]))
        if with_inverse:
            nd.store(runs, [i], run)
        if with_counts:
            nd.store(counts, [run], i + 1 - start)
    return values[: run + 1], runs, counts[: run + 1]


def unsorted(values: Tensor, order: Tensor) -> Tensor:
    result = nd.empty(order.size(), values.dtype)
    write_places(result, [order], values, "replace")
    return result


def _unique2(
    self: Tensor, sorted: bool, return_inverse: bool, return_counts: bool
) -> Tuple[Tensor, Tensor, Tensor]:
    ordered, order = self.flatten().sort(stable=True)
    values, runs, counts = runs_of_equals(ordered, return_inverse, return_counts)
    return values, unsorted(runs, order).view(self.size()) if return_inverse else runs, counts


def _unique(self: Tensor, sorted: bool, return_inverse: bool) -> Tuple[Tensor, Tensor]:
    values, inverse, _ = _unique2(self, sorted, return_inverse, False)
    return values, inverse


def unique_slices(x: Tensor, dim: int, consecutive: bool) -> Tuple[Tensor, Tensor, Tensor]:
    """LibTorch gives the inverse and the counts here, whether they are asked for or not."""
    size, d = x.size(dim), wrap_dim(dim, x.dim())
    slices = x.movedim(d, 0)
    width = nd.as_size(element_count(slices.size()[1:]))
    assert width > 0, "unique cannot compare the empty slices of sizes {}".format(x.size())
    rows, order = nd.reshape(slices, [size, width], False), nd.iota(size)
    if not consecutive:
        # Stable sorts by each column, from the last, leave the rows in lexicographic order.
        for column in range(nd.opaque(width)):
            keys = nd.gather(rows.select(1, width - 1 - column), [order])
            order = nd.gather(order, [keys.argsort(stable=True)])
    ordered = nd.gather(rows, slice_places(rows.size(), 0, order))
    opens = nd.pad((ordered[1:] != ordered[:-1]).any(1), [size], [min(size, 1)], True)
    runs = opens.cumsum(0) - 1
    values = nd.gather(x, slice_places(x.size(), d, nd.gather(order, [nonzero_offsets(opens)])))
    return nd.dense(values.movedim(d, 0)).movedim(0, d), unsorted(runs, order), runs.bincount()


@no_kernel_for("complex")
def unique_dim(
    self: Tensor, dim: int, sorted: bool, return_inverse: bool, return_counts: bool
) -> Tuple[Tensor, Tensor, Tensor]:
    return unique_slices(self, dim, False)


@no_kernel_for("complex")
def unique_consecutive(
    self: Tensor, return_inverse: bool, return_counts: bool, dim: Optional[int]
) -> Tuple[Tensor, Tensor, Tensor]:
    if dim is not None and (dim != 0 or self.dim() != 1):
        return unique_slices(self, dim, True)
    values, runs, counts = runs_of_equals(self.flatten(), return_inverse, return_counts)
    return values, runs.view(self.size()) if return_inverse else runs, counts


@no_kernel_for("complex")
def unique_dim_consecutive(
    self: Tensor, dim: int, return_inverse: bool, return_counts: bool
) -> Tuple[Tensor, Tensor, Tensor]:
    return unique_slices(self, dim, True)
