"""Operators that count the elements in bins."""

import math
from typing import List, Optional, Tuple

import torch
from torch import Tensor

from ..core import nd
from ..core.nd import number
from ..core.promotion import category, converted, is_float
from ..core.sizes import check_same_sizes, check_sizes, element_count
from ..core.tags import no_kernel_for
from ..indexing.indexing import spread
from ..sorting.sort_items import dim_as_rows


def tallied(bins: Tensor, count: int, weights: Optional[Tensor]) -> Tensor:
    """In int64, or in float64 with weights. Bin number `count` takes what is to be left out."""
    totals = nd.fill([count + 1], 0, torch.int64 if weights is None else torch.float64)
    for i in range(nd.opaque(bins.size(0))):
        place = int(nd.load(bins, [i]))
        if weights is None:
            nd.store(totals, [place], nd.load(totals, [place]) + 1)
        else:
            nd.store(totals, [place], nd.load(totals, [place]) + float(nd.load(weights, [i])))
    return totals[:count].clone()


def bincount(self: Tensor, weights: Optional[Tensor], minlength: int) -> Tensor:
    assert self.dim() == 1 and category(self.dtype) == 1, "bincount needs a vector of integers"
    check_sizes([minlength])
    if self.numel() == 0:
        return nd.fill([minlength], 0, torch.int64)
    largest = int(torch.where(self < 0, 1 << 48, self.long()).max())
    assert largest < 1 << 48, "bincount cannot count numbers that are negative or huge"
    count = nd.as_size(max(largest + 1, minlength))
    if weights is None:
        return tallied(self, count, None)
    check_same_sizes(weights.size(), self.size(), "the weights")
    dtype = torch.float32 if weights.dtype == torch.float32 else torch.float64
    return converted(tallied(self, count, converted(weights, dtype)), dtype)


def outer_edges(low: float, high: float, margin: float) -> Tuple[float, float]:
    """The margin widens a range of no width."""
    fits = math.isfinite(low) and math.isfinite(high) and low <= high
    assert fits, "a histogram cannot have the range from {} to {}".format(low, high)
    return (low - margin, high + margin) if low == high else (low, high)


def check_bin_count(count: int) -> None:
    assert count > 0, "a histogram needs at least one bin"
    check_sizes([count])


def even_bin_numbers(x: Tensor, left: Tensor, right: Tensor, count: int) -> Tensor:
    """Each step rounds to the tensor's dtype, which decides the bin of an element at an edge."""
    scaled = (x - left) * nd.fill([], float(count), x.dtype) / (right - left)
    return scaled.long().clamp(0, count - 1)


def histc(self: Tensor, bins: int, min: number, max: number) -> Tensor:
    assert is_float(self.dtype), "histc needs a floating-point tensor"
    check_bin_count(bins)
    x, low, high = self.flatten(), float(min), float(max)
    if low == high and x.numel() > 0:
        low, high = float(x.min()), float(x.max())
    low, high = outer_edges(low, high, 1.0)
    left, right = nd.fill([], low, x.dtype), nd.fill([], high, x.dtype)
    places = even_bin_numbers(x, left, right, bins)
    inside = (x >= left) & (x <= right)
    return converted(tallied(torch.where(inside, places, bins), bins, None), x.dtype)


def even_edges(x: Tensor, count: int, bounds: Optional[List[float]], axis: int) -> Tensor:
    check_bin_count(count)
    low, high = 0.0, 1.0
    if bounds is not None:
        low, high = bounds[2 * axis], bounds[2 * axis + 1]
    elif x.numel() > 0:
        low, high = float(x.min()), float(x.max())
    low, high = outer_edges(low, high, 0.5)
    return torch.linspace(low, high, count + 1, dtype=x.dtype)


def check_points(points: Tensor, axes: int) -> None:
    assert points.dim() >= 2, "histogramdd needs at least 2 dimensions"
    assert points.size(-1) == axes, "points of {} coordinates need as many sets of bins".format(
        points.size(-1)
    )


def even_grid(points: Tensor, counts: List[int], bounds: Optional[List[float]]) -> List[Tensor]:
    check_points(points, len(counts))
    if bounds is not None:
        assert len(bounds) == 2 * len(counts), "the range needs two numbers for each coordinate"
    return [even_edges(points.select(-1, d), counts[d], bounds, d) for d in range(len(counts))]


def bin_numbers(x: Tensor, edges: Tensor, even: bool) -> Tensor:
    """An element outside the edges gets the nearest bin."""
    last = edges.numel() - 2
    if not even:
        return (torch.bucketize(x, edges, right=True) - 1).clamp(0, last)
    guess = even_bin_numbers(x, edges[0], edges[-1], last + 1)
    below, above = x < nd.gather(edges, [guess]), x >= nd.gather(edges, [guess + 1])
    return (guess - below.long() + above.long()).clamp(0, last)


def counted_on_grid(
    points: Tensor, grid: List[Tensor], even: bool, weight: Optional[Tensor], density: bool
) -> Tensor:
    """A bin includes its left edge, and the last one its right edge too."""
    assert is_float(points.dtype), "a histogram needs a floating-point tensor"
    check_points(points, len(grid))
    for edges in grid:
        assert edges.dim() == 1 and edges.dtype == points.dtype, (
            "the edges must be a vector of the elements' dtype"
        )
        check_bin_count(edges.numel() - 1)
    sizes = [edges.numel() - 1 for edges in grid]
    check_sizes(sizes)
    rows, total = dim_as_rows(points, -1), nd.as_size(element_count(sizes))
    bins, inside = nd.fill([rows.size(0)], 0, torch.int64), nd.fill([rows.size(0)], 1, torch.bool)
    for d in range(len(grid)):
        x, edges = rows.select(1, d), grid[d]
        bins = bins * sizes[d] + bin_numbers(x, edges, even)
        inside = inside & (x >= edges[0]) & (x <= edges[-1])
    if weight is not None:
        assert weight.dtype == points.dtype, "the weights must be of the elements' dtype"
        fits = weight.size() == points.size()[:-1] or (weight.dim() == 0 and rows.size(0) == 1)
        assert fits, "the weights must have the sizes {}".format(points.size()[:-1])
        weight = weight.flatten()
    result = tallied(torch.where(inside, bins, total), total, weight).view(sizes)
    if density:
        result = result.double() / result.sum()
        for d in range(len(grid)):
            result = result / spread(grid[d].diff(), d, sizes)
    return converted(result, points.dtype)


def counted_in_bins(
    x: Tensor, edges: Tensor, even: bool, weight: Optional[Tensor], density: bool
) -> Tensor:
    if weight is not None:
        weight = weight.flatten()
    return counted_on_grid(x.flatten().unsqueeze(1), [edges], even, weight, density)


@no_kernel_for("half")
def histogram__edges(
    self: Tensor, bins: Tensor, weight: Optional[Tensor], density: bool
) -> Tuple[Tensor, Tensor]:
    return counted_in_bins(self, bins, False, weight, density), bins.clone()


def histogram__even(
    self: Tensor, bins: int, range: Optional[List[float]], weight: Optional[Tensor], density: bool
) -> Tuple[Tensor, Tensor]:
    edges = even_grid(self.flatten().unsqueeze(1), [bins], range)[0]
    return counted_in_bins(self, edges, True, weight, density), edges


@no_kernel_for("half")
def histogramdd__edges(
    self: Tensor,
    bins: List[Tensor],
    range: Optional[List[float]],
    weight: Optional[Tensor],
    density: bool,
) -> Tuple[Tensor, List[Tensor]]:
    return counted_on_grid(self, bins, False, weight, density), [edges for edges in bins]


def histogramdd__even(
    self: Tensor,
    bins: List[int],
    range: Optional[List[float]],
    weight: Optional[Tensor],
    density: bool,
) -> Tuple[Tensor, List[Tensor]]:
    grid = even_grid(self, bins, range)
    return counted_on_grid(self, grid, True, weight, density), grid


def histogramdd__square(
    self: Tensor, bins: int, range: Optional[List[float]], weight: Optional[Tensor], density: bool
) -> Tuple[Tensor, List[Tensor]]:
    axes = self.size(-1) if range is None else len(range) // 2
    if not nd.is_known(axes):
        nd.refuse("histogramdd needs a list of bins, or a constant size of the last dimension")
    return histogramdd__even(self, [bins] * axes, range, weight, density)


@no_kernel_for("bool", "integer", "half")
def _histogramdd_bin_edges(
    self: Tensor,
    bins: List[int],
    range: Optional[List[float]],
    weight: Optional[Tensor],
    density: bool,
) -> List[Tensor]:
    return even_grid(self, bins, range)


@no_kernel_for("half")
def _histogramdd_from_bin_cts(
    self: Tensor,
    bins: List[int],
    range: Optional[List[float]],
    weight: Optional[Tensor],
    density: bool,
) -> Tensor:
    return counted_on_grid(self, even_grid(self, bins, range), True, weight, density)


def _histogramdd_from_bin_tensors(
    self: Tensor, bins: List[Tensor], weight: Optional[Tensor], density: bool
) -> Tensor:
    return counted_on_grid(self, bins, False, weight, density)
