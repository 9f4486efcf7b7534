"""Elements that are picked by their rank or their frequency, and quantiles."""

import math
from typing import Optional, Tuple

import torch
from torch import Tensor

from ..core import nd
from ..core.promotion import converted
from ..core.sizes import wrap_dim
from ..core.tags import no_kernel_for
from ..indexing.indexing import elements_along
from .comparison_sorts import introselect, introsort, new_range_stack, quickselect
from .sort_items import (
    dim_as_rows,
    element_key,
    fill_items,
    item_key,
    item_place,
    new_items,
    rows_as_dim,
)


def rows_to_pick_from(x: Tensor, dim: int) -> Tensor:
    assert not x.is_complex(), "complex numbers have no order"
    rows = dim_as_rows(x, dim)
    if rows.size(1) == 0:
        raise IndexError("no element can be picked from the empty dimension {}".format(dim))
    return rows


def picked_from_rows(x: Tensor, dim: int, places: Tensor, keepdim: bool) -> Tuple[Tensor, Tensor]:
    indices = nd.dense(rows_as_dim(places.unsqueeze(1), x, dim))
    values = elements_along(x, dim, indices)
    if keepdim or x.dim() == 0:
        return values, indices
    return values.select(dim, 0), indices.select(dim, 0)


@no_kernel_for("bool")
def kthvalue(self: Tensor, k: int, dim: int, keepdim: bool) -> Tuple[Tensor, Tensor]:
    rows = rows_to_pick_from(self, dim)
    size = nd.opaque(rows.size(1))
    assert k >= 1 and k <= size, "kthvalue cannot take number {} of {} elements".format(k, size)
    places = nd.empty([rows.size(0)], torch.int64)
    for row in nd.parallel(rows.size(0)):
        items = new_items(size)
        fill_items(items, rows, row, False)
        quickselect(items, size, k - 1)
        nd.store(places, [row], item_place(items, k - 1))
    return picked_from_rows(self, dim, places, keepdim)


def place_in_stable_order(items: Tensor, rank: int, rows: Tensor, row: int) -> int:
    """Of the elements that equal a selected item, the one that a stable sort would put there."""
    key, remaining, place = item_key(items, rank), 1, -1
    for i in range(rank):
        remaining += int(item_key(items, i) == key)
    while remaining > 0:
        place += 1
        remaining -= int(element_key(rows, row, place) == key)
    return place


def medians(x: Tensor, dim: int, keepdim: bool, skips_nan: bool) -> Tuple[Tensor, Tensor]:
    """The lower of the two in the middle, or the first NaN unless those are skipped."""
    rows = rows_to_pick_from(x, dim)
    size, numbers = nd.opaque(rows.size(1)), (rows == rows).sum([1])
    places = nd.empty([rows.size(0)], torch.int64)
    for row in nd.parallel(rows.size(0)):
        items = new_items(size)
        count = int(nd.load(numbers, [row]))
        rank = max(count - 1, 0) >> 1 if skips_nan or count == size else count
        fill_items(items, rows, row, False)
        introselect(items, size, rank)
        if skips_nan and count == 0:
            nd.store(places, [row], item_place(items, rank))
        else:
            nd.store(places, [row], place_in_stable_order(items, rank, rows, row))
    return picked_from_rows(x, dim, places, keepdim)


def overall_median(x: Tensor, skips_nan: bool) -> Tensor:
    if x.numel() == 0:
        return converted(nd.fill([], math.nan, torch.float32), x.dtype)
    return medians(x.flatten(), 0, False, skips_nan)[0]


@no_kernel_for("bool")
def median__over(self: Tensor, dim: int, keepdim: bool) -> Tuple[Tensor, Tensor]:
    return medians(self, dim, keepdim, False)


def median__all(self: Tensor) -> Tensor:
    return overall_median(self, False)


@no_kernel_for("bool")
def nanmedian__over(self: Tensor, dim: int, keepdim: bool) -> Tuple[Tensor, Tensor]:
    return medians(self, dim, keepdim, True)


def nanmedian__all(self: Tensor) -> Tensor:
    return overall_median(self, True)


def end_of_longest_run(items: Tensor, count: int) -> int:
    best, longest, length = 0, 1, 1
    for i in range(1, count):
        length = length + 1 if item_key(items, i) == item_key(items, i - 1) else 1
        best, longest = (i, length) if length > longest else (best, longest)
    return best


def mode(self: Tensor, dim: int, keepdim: bool) -> Tuple[Tensor, Tensor]:
    """The least of the most frequent elements. No NaN equals another."""
    rows = rows_to_pick_from(self, dim)
    size, numbers = nd.opaque(rows.size(1)), (rows == rows).sum([1])
    places = nd.empty([rows.size(0)], torch.int64)
    for row in nd.parallel(rows.size(0)):
        items, stack = new_items(size), new_range_stack()
        fill_items(items, rows, row, False)
        introsort(items, size, stack)
        best = end_of_longest_run(items, int(nd.load(numbers, [row])))
        nd.store(places, [row], item_place(items, best))
    return picked_from_rows(self, dim, places, keepdim)


def interpolated_at_ranks(ordered: Tensor, ranks: Tensor, interpolation: str) -> Tensor:
    if interpolation == "higher" or interpolation == "nearest":
        ranks = ranks.ceil() if interpolation == "higher" else ranks.round()
    below = elements_along(ordered, -1, ranks.long())
    if interpolation in ["lower", "higher", "nearest"]:
        return below
    above = elements_along(ordered, -1, ranks.ceil().long())
    if interpolation == "midpoint":
        return below.lerp(above, 0.5)
    assert interpolation == "linear", "a quantile has no interpolation {}".format(interpolation)
    return below.lerp(above, ranks - ranks.floor())


def quantiles(
    x: Tensor, q: Tensor, dim: Optional[int], keepdim: bool, interpolation: str, skips_nan: bool
) -> Tensor:
    assert x.dtype in [torch.float32, torch.float64], "a quantile needs float32 or float64"
    assert x.numel() > 0, "an empty tensor has no quantiles"
    assert q.dtype == x.dtype and q.dim() <= 1, "q must be a number or a vector of the same dtype"
    assert bool(((q >= 0) & (q <= 1)).all()), "q must lie between 0 and 1"
    if dim is None or x.dim() == 0:
        wrap_dim(0 if dim is None else dim, x.dim())
        lines = x.reshape([1 for _ in range(x.dim() if keepdim else 0)] + [x.numel()])
    else:
        d = wrap_dim(dim, x.dim())
        lines = x.unsqueeze(-1).transpose(d, -1) if keepdim else x.movedim(d, -1)
    size = lines.size(-1)
    assert size <= 1 << 24 or x.dtype == torch.float64, "float32 cannot count so many ranks"

    numbers = (lines == lines).sum([-1], True)
    ranks = q.flatten() * (numbers - 1).clamp_min(0)
    if not skips_nan:
        ranks = torch.where(numbers < size, size - 1, ranks)
    result = interpolated_at_ranks(lines.sort(stable=True)[0], ranks, interpolation)
    return result.select(-1, 0) if q.dim() == 0 else result.movedim(-1, 0)


def quantile(
    self: Tensor, q: Tensor, dim: Optional[int], keepdim: bool, interpolation: str
) -> Tensor:
    return quantiles(self, q, dim, keepdim, interpolation, False)


def quantile__number(
    self: Tensor, q: float, dim: Optional[int], keepdim: bool, interpolation: str
) -> Tensor:
    return quantile(self, nd.fill([], q, self.dtype), dim, keepdim, interpolation)


def nanquantile(
    self: Tensor, q: Tensor, dim: Optional[int], keepdim: bool, interpolation: str
) -> Tensor:
    return quantiles(self, q, dim, keepdim, interpolation, True)


def nanquantile__number(
    self: Tensor, q: float, dim: Optional[int], keepdim: bool, interpolation: str
) -> Tensor:
    return nanquantile(self, nd.fill([], q, self.dtype), dim, keepdim, interpolation)
