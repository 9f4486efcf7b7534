"""Operators that order elements. NaN is the largest, and equal elements keep their order."""

import math
from typing import Optional, Tuple

import torch
from torch import Tensor

from . import nd
from .indexing import coordinates, nonzero_offsets, slice_places, unscalar
from .nd import number
from .promotion import converted
from .scans import as_lines
from .scattering import write_places
from .sizes import element_count, replaced, wrap_dim
from .views import other_dims, rearranged


def sorts_before(a: number, b: number, descending: bool) -> bool:
    low, high = (b, a) if descending else (a, b)
    return low == low and not low >= high


def merge_runs(
    keys: Tensor, order: Tensor, side: int, size: int, width: int, descending: bool
) -> None:
    """Merges pairs of sorted runs from one row of the buffers into the other."""
    for start in range(0, size, 2 * width):
        left, right = start, min(start + width, size)
        left_end, right_end = right, min(right + width, size)
        for to in range(start, right_end):
            # An exhausted run is read all the same, so that the choice needs no branch.
            a, b = nd.load(keys, [side, left]), nd.load(keys, [side, min(right, size - 1)])
            overtakes = sorts_before(b, a, descending)
            from_right = left == left_end or (right < right_end and overtakes)
            nd.store(keys, [1 - side, to], b if from_right else a)
            nd.store(order, [1 - side, to], nd.load(order, [side, right if from_right else left]))
            left += 1 - int(from_right)
            right += int(from_right)


def sort_line(line: Tensor, keys: Tensor, order: Tensor, count: int, descending: bool) -> int:
    """Puts the first `count` elements in a row of the buffers, and says in which.

    Full buffers are sorted and cut to `count`. Only what beats their last element enters later.
    """
    size = nd.opaque(line.size(0))
    side, filled, seen = 0, 0, 0
    while seen < size:
        first = seen == 0
        last = nd.load(line, [0]) if first else nd.load(keys, [side, count - 1])
        while seen < size and filled < keys.size(1):
            key = nd.load(line, [seen])
            if first or sorts_before(key, last, descending):
                nd.store(keys, [side, filled], key)
                nd.store(order, [side, filled], seen)
                filled += 1
            seen += 1
        width = 1
        while width < filled:
            merge_runs(keys, order, side, filled, width, descending)
            side, width = 1 - side, 2 * width
        filled = nd.opaque(count)
    return side


def first_in_order(x: Tensor, dim: int, count: int, descending: bool) -> Tuple[Tensor, Tensor]:
    lines = as_lines(converted(x, torch.uint8) if x.dtype == torch.bool else x, dim)
    room = min(2 * count + 16, lines.size(1))
    keys, order = nd.empty([2, room], lines.dtype), nd.empty([2, room], torch.int64)
    values = nd.empty(replaced(lines.size(), 1, count), x.dtype)
    indices = nd.empty(values.size(), torch.int64)
    for outer in range(nd.opaque(lines.size(0) if count > 0 else 0)):
        for inner in range(nd.opaque(lines.size(2))):
            line = nd.view(lines, [lines.size(1)], [outer, 0, inner], [(0, 1, 1)])
            side = sort_line(line, keys, order, count, descending)
            for i in range(nd.opaque(count)):
                nd.store(values, [outer, i, inner], nd.load(keys, [side, i]))
                nd.store(indices, [outer, i, inner], nd.load(order, [side, i]))
    sizes = replaced(x.size(), wrap_dim(dim, x.dim()), count)
    return nd.reshape(values, sizes, False), nd.reshape(indices, sizes, False)


def sort__tensor(self: Tensor, dim: int, descending: bool) -> Tuple[Tensor, Tensor]:
    values, indices = first_in_order(self, dim, unscalar(self).size(dim), descending)
    return nd.map("like", [self, values], self.dtype), nd.map("like", [self, indices], torch.int64)


def sort__stable(
    self: Tensor, stable: Optional[bool], dim: int, descending: bool
) -> Tuple[Tensor, Tensor]:
    return sort__tensor(self, dim, descending)


def argsort(self: Tensor, dim: int, descending: bool) -> Tensor:
    return sort__tensor(self, dim, descending)[1]


def argsort__stable(self: Tensor, stable: bool, dim: int, descending: bool) -> Tensor:
    return argsort(self, dim, descending)


def topk(self: Tensor, k: int, dim: int, largest: bool, sorted: bool) -> Tuple[Tensor, Tensor]:
    """PyTorch leaves open the order of equal elements, and all order unless `sorted`."""
    size = unscalar(self).size(dim)
    assert k >= 0 and k <= size, "topk cannot take {} of {} elements".format(k, size)
    assert self.dtype != torch.bool, "topk is not defined on bools"
    return first_in_order(self, dim, 1 if self.dim() == 0 else k, largest)


def kthvalue(self: Tensor, k: int, dim: int, keepdim: bool) -> Tuple[Tensor, Tensor]:
    assert k > 0, "kthvalue counts from 1, got {}".format(k)
    values, indices = topk(self, k, dim, False, True)
    if self.dim() == 0:
        return values, indices
    values, indices = nd.dense(values.narrow(dim, -1, 1)), nd.dense(indices.narrow(dim, -1, 1))
    return (values, indices) if keepdim else (values.select(dim, 0), indices.select(dim, 0))


def median__over(self: Tensor, dim: int, keepdim: bool) -> Tuple[Tensor, Tensor]:
    """The first NaN, or else the lower of the two in the middle."""
    values, indices = kthvalue(self, (unscalar(self).size(dim) + 1) // 2, dim, keepdim)
    largest, place = self.max(dim, keepdim)
    spoiled = largest.isnan()
    return torch.where(spoiled, largest, values), torch.where(spoiled, place, indices)


def median__all(self: Tensor) -> Tensor:
    if self.numel() == 0:
        return converted(nd.fill([], math.nan, torch.float32), self.dtype)
    return median__over(self.flatten(), 0, False)[0]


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
    ordered, order = self.flatten().sort()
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
            order = nd.gather(order, [keys.argsort()])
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
