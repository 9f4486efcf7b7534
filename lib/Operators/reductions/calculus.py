"""Differences, derivatives and integrals of sampled functions."""

from typing import List, Optional

import torch
from torch import Tensor

from ..core import nd
from ..core.nd import number
from ..core.promotion import converted, floating, widened, working
from ..core.sizes import replaced, surely, wrap_dim
from ..indexing.indexing import spread
from ..language.complex_numbers import is_complex_number
from ..shape.views import distinct_dims, other_dims


def all_but_last(x: Tensor, dim: int) -> Tensor:
    return torch.slice(x, dim, 0, -1)


def all_but_first(x: Tensor, dim: int) -> Tensor:
    return torch.slice(x, dim, 1)


def forward_difference(x: Tensor, dim: int) -> Tensor:
    after, before = all_but_first(x, dim), all_but_last(x, dim)
    return after ^ before if x.dtype == torch.bool else after - before


def diff(
    self: Tensor, n: int, dim: int, prepend: Optional[Tensor], append: Optional[Tensor]
) -> Tensor:
    assert self.dim() > 0, "diff needs at least one dimension"
    assert n >= 0, "diff's order cannot be negative"
    d, parts = wrap_dim(dim, self.dim()), [self]
    if prepend is not None:
        parts.insert(0, prepend)
    if append is not None:
        parts.append(append)
    for part in parts:
        assert part.dim() == self.dim(), "diff can only add tensors of the same rank"
    x = self if len(parts) == 1 else torch.cat(parts, d)
    if n == 0:
        return self.clone()
    for _ in range(n if surely(n <= 4) else nd.opaque(min(n, max(x.size(d), 1)))):
        x = forward_difference(x, d)
    return x


def check_differentiable(f: Tensor, dim: int, edge_order: int) -> None:
    assert f.dtype != torch.uint8 and f.dtype != torch.bool, "gradient needs a signed dtype"
    assert edge_order == 1 or edge_order == 2, "gradient's edge_order must be 1 or 2"
    assert f.size(dim) > edge_order, "gradient needs more than {} samples".format(edge_order)


def evenly_spaced_derivative(f: Tensor, dim: int, spacing: number, edge_order: int) -> Tensor:
    check_differentiable(f, dim, edge_order)
    y = converted(f, working(floating(f.dtype)))
    inner = (torch.slice(y, dim, 2) - torch.slice(y, dim, 0, -2)) / 2
    first = y.narrow(dim, 1, 1) - y.narrow(dim, 0, 1)
    last = y.narrow(dim, -1, 1) - y.narrow(dim, -2, 1)
    if edge_order == 2:
        first, last = first * 2 - inner.narrow(dim, 0, 1), last * 2 - inner.narrow(dim, -1, 1)
    dtype = floating(torch.result_type(f, spacing))
    return torch.cat([converted(part / spacing, dtype) for part in [first, inner, last]], dim)


def unevenly_spaced_derivative(f: Tensor, dim: int, places: Tensor, edge_order: int) -> Tensor:
    """That of the parabola through each sample and its neighbours, from divided differences."""
    check_differentiable(f, dim, edge_order)
    fits = places.dim() == 1 and places.size(0) == f.size(dim)
    assert fits, "gradient needs a vector of {} coordinates".format(f.size(dim))
    dtype = floating(torch.result_type(f, places))
    rises = forward_difference(converted(f, working(dtype)), dim)
    steps = spread(forward_difference(converted(places, working(dtype)), 0), dim, rises.size())
    slopes = rises / steps
    bends = forward_difference(slopes, dim) / (all_but_last(steps, dim) + all_but_first(steps, dim))
    inner = all_but_last(slopes, dim) + bends * all_but_last(steps, dim)
    first, last = slopes.narrow(dim, 0, 1), slopes.narrow(dim, -1, 1)
    if edge_order == 2:
        first = first - bends.narrow(dim, 0, 1) * steps.narrow(dim, 0, 1)
        last = last + bends.narrow(dim, -1, 1) * steps.narrow(dim, -1, 1)
    return converted(torch.cat([first, inner, last], dim), dtype)


def one_or_all_dims(x: Tensor, dim: Optional[int]) -> List[int]:
    return other_dims(x.dim(), []) if dim is None else [dim]


def gradient__steps(
    self: Tensor, spacing: List[number], dim: List[int], edge_order: int
) -> List[Tensor]:
    assert len(spacing) == len(dim), "gradient needs a spacing for each dimension"
    dims = distinct_dims(dim, self.dim())
    return [
        evenly_spaced_derivative(self, dims[i], spacing[i], edge_order) for i in range(len(dims))
    ]


def gradient__coordinates(
    self: Tensor, spacing: List[Tensor], dim: List[int], edge_order: int
) -> List[Tensor]:
    assert len(spacing) == len(dim), "gradient needs a spacing for each dimension"
    dims = distinct_dims(dim, self.dim())
    return [
        unevenly_spaced_derivative(self, dims[i], spacing[i], edge_order) for i in range(len(dims))
    ]


def gradient__step(self: Tensor, spacing: number, dim: List[int], edge_order: int) -> List[Tensor]:
    dims = distinct_dims(dim, self.dim())
    return [evenly_spaced_derivative(self, d, spacing, edge_order) for d in dims]


def gradient__unit_step(self: Tensor, dim: List[int], edge_order: int) -> List[Tensor]:
    return gradient__step(self, 1, dim, edge_order)


def gradient__steps_one_or_all(
    self: Tensor, spacing: List[number], dim: Optional[int], edge_order: int
) -> List[Tensor]:
    return gradient__steps(self, spacing, one_or_all_dims(self, dim), edge_order)


def gradient__coordinates_one_or_all(
    self: Tensor, spacing: List[Tensor], dim: Optional[int], edge_order: int
) -> List[Tensor]:
    return gradient__coordinates(self, spacing, one_or_all_dims(self, dim), edge_order)


def gradient__step_one_or_all(
    self: Tensor, spacing: Optional[number], dim: Optional[int], edge_order: int
) -> List[Tensor]:
    if spacing is None:
        return gradient__unit_step(self, one_or_all_dims(self, dim), edge_order)
    return gradient__step(self, spacing, one_or_all_dims(self, dim), edge_order)


def doubled_areas(y: Tensor, x: Optional[Tensor], dim: int) -> Tensor:
    """Of the trapezoids between neighbours. Without coordinates, these are one apart."""
    assert y.dtype != torch.bool, "bools cannot be integrated"
    heights = widened(all_but_last(y, dim)) + all_but_first(y, dim)
    if x is None:
        return heights
    assert x.dtype != torch.bool, "coordinates cannot be bools"
    if x.dim() == 1:
        assert x.size(0) == y.size(dim), "each of {} samples needs a coordinate".format(y.size(dim))
        return heights * spread(forward_difference(widened(x), 0), dim, heights.size())
    places = x.reshape([1] * max(y.dim() - x.dim(), 0) + x.size())
    return heights * forward_difference(widened(places), dim)


def integral_of_nothing(y: Tensor, dim: int) -> Tensor:
    return nd.fill(replaced(y.size(), dim, 1), 0, y.dtype).select(dim, 0)


def trapezoid__coordinates(y: Tensor, x: Tensor, dim: int) -> Tensor:
    d = wrap_dim(dim, y.dim())
    if y.size(d) == 0:
        return integral_of_nothing(y, d)
    return converted(doubled_areas(y, x, d).sum([d]) / 2, floating(torch.result_type(y, x)))


def check_real_step(dx: number) -> None:
    assert not is_complex_number(dx), "the step of an integral must be a real number"


def trapezoid__step(y: Tensor, dx: number, dim: int) -> Tensor:
    d = wrap_dim(dim, y.dim())
    if y.size(d) == 0:
        return integral_of_nothing(y, d)
    check_real_step(dx)
    assert y.dtype != torch.bool, "bools cannot be integrated"
    samples = converted(y, working(floating(y.dtype)))
    return converted(doubled_areas(samples, None, d).sum([d]) * (dx / 2), floating(y.dtype))


def trapz__coordinates(y: Tensor, x: Tensor, dim: int) -> Tensor:
    return trapezoid__coordinates(y, x, dim)


def trapz__step(y: Tensor, dx: float, dim: int) -> Tensor:
    return trapezoid__step(y, dx, dim)


def cumulative_trapezoid__coordinates(y: Tensor, x: Tensor, dim: int) -> Tensor:
    d = wrap_dim(dim, y.dim())
    return converted(doubled_areas(y, x, d).cumsum(d) / 2, floating(torch.result_type(y, x)))


def cumulative_trapezoid__step(y: Tensor, dx: number, dim: int) -> Tensor:
    check_real_step(dx)
    areas = doubled_areas(y, None, wrap_dim(dim, y.dim())) * (dx / 2)
    return converted(areas.cumsum(dim), floating(y.dtype))
