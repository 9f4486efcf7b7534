"""The operators whose definition does not give LibTorch's derivative, or gives it slowly."""

import math
from typing import List, Optional, Tuple

import torch
from torch import Tensor

from ..core import nd
from ..core.nd import number
from ..core.promotion import converted, is_inexact, widened
from ..core.roles import gradient_rule, variant_of
from ..core.sizes import wrap_dim
from ..elementwise.arithmetic import clamp
from ..elementwise.float_bits import frexp__tensor, nextafter
from ..elementwise.functions import asinh, atanh, sign, sinc
from ..elementwise.powers import logaddexp, logaddexp2, times_logarithm
from ..indexing.indexing import elements_along, spread
from ..nn.activations import (
    activation_input,
    below_peak,
    hardsigmoid,
    hardtanh,
    log_sigmoid,
    relu,
    sigmoid,
    silu,
)
from ..nn.pooling import window_maxima
from ..reductions.distances import _euclidean_dist, row_lengths
from ..reductions.moments import std__corrected
from ..reductions.reductions import extreme_with_index, reduced, summand
from ..reductions.scans import cummax, cummin, cumprod, cumsum, logcumsumexp
from ..reductions.vector_norms import magnitude
from ..shape.reshaping import view__dtype
from ..shape.views import box, broadcast, origin, window
from ..sorting.order_statistics import overall_median
from ..special.bessel_functions import i0, special_i1, special_i1e
from ..special.error_functions import erfc__tensor


def with_slope(y: Tensor, x: Tensor, slope: Tensor) -> Tensor:
    """The elementwise function `y` of `x`, whose derivative is the slope."""
    return nd.declared("slope", [y], [x, slope])[0]


@gradient_rule("slope")
def slope_gradients(
    given: List[Tensor], results: List[Tensor], inputs: List[Tensor]
) -> List[Tensor]:
    g = given[0]
    slope = box(inputs[1], origin(g), g.size())
    return [converted(g * slope.conj_physical(), inputs[0].dtype)]


def differentiated_as(y: Tensor, twin: Tensor) -> Tensor:
    """The elements of `y`, with the derivative of a tensor that is equal but for rounding."""
    return nd.declared("twin", [y], [converted(twin, y.dtype)])[0]


@gradient_rule("twin")
def twin_gradients(
    given: List[Tensor], results: List[Tensor], inputs: List[Tensor]
) -> List[Tensor]:
    return [given[0]]


def flat_at_zero(length: Tensor) -> Tensor:
    return torch.where(length == 0, 0, length)


# Elementwise functions


@variant_of(relu, "autograd")
def differentiable_relu(self: Tensor) -> Tensor:
    return differentiated_as(relu(self), torch.where(self <= 0, 0, self))


@variant_of(clamp, "autograd")
def differentiable_clamp(self: Tensor, min: Optional[Tensor], max: Optional[Tensor]) -> Tensor:
    y = clamp(self, min, max)
    twin = converted(self, y.dtype)
    if min is not None:
        twin = torch.where(twin < converted(min, y.dtype), converted(min, y.dtype), twin)
    if max is not None:
        twin = torch.where(twin > converted(max, y.dtype), converted(max, y.dtype), twin)
    return differentiated_as(y, torch.where(y.isnan(), 0, twin))


@variant_of(hardtanh, "autograd")
def differentiable_hardtanh(self: Tensor, min_val: number, max_val: number) -> Tensor:
    y = hardtanh(self, min_val, max_val)
    return differentiated_as(y, torch.where((self <= min_val) | (self >= max_val), 0, self))


@variant_of(hardsigmoid, "autograd")
def differentiable_hardsigmoid(self: Tensor) -> Tensor:
    return differentiated_as(hardsigmoid(self), torch.where(self.abs() < 3, self / 6, 0))


@variant_of(sigmoid, "autograd")
def differentiable_sigmoid(self: Tensor) -> Tensor:
    return nd.declared("sigmoid", [sigmoid(self)], [self])[0]


@gradient_rule("sigmoid")
def sigmoid_gradients(
    given: List[Tensor], results: List[Tensor], inputs: List[Tensor]
) -> List[Tensor]:
    y = widened(results[0]).conj_physical()
    return [converted(given[0] * (y * (-y + 1)), inputs[0].dtype)]


@variant_of(silu, "autograd")
def differentiable_silu(self: Tensor) -> Tensor:
    x = self if self.is_complex() else activation_input(self)
    return converted(x * x.sigmoid(), self.dtype)


@variant_of(log_sigmoid, "autograd")
def differentiable_log_sigmoid(self: Tensor) -> Tensor:
    return with_slope(log_sigmoid(self), self, (-self).sigmoid())


@variant_of(sign, "autograd")
def differentiable_sign(self: Tensor) -> Tensor:
    return with_slope(sign(self), self, torch.zeros_like(self))


@variant_of(asinh, "autograd")
def differentiable_asinh(self: Tensor) -> Tensor:
    y = asinh(self)
    x = widened(converted(self, y.dtype))
    return with_slope(y, self, (x * x + 1).rsqrt())


@variant_of(atanh, "autograd")
def differentiable_atanh(self: Tensor) -> Tensor:
    y = atanh(self)
    x = widened(converted(self, y.dtype))
    return with_slope(y, self, (-(x * x) + 1).reciprocal())


@variant_of(sinc, "autograd")
def differentiable_sinc(self: Tensor) -> Tensor:
    y = sinc(self)
    return differentiated_as(y, torch.where(self == 0, (self * math.pi) ** 2 / -6, y))


@variant_of(erfc__tensor, "autograd")
def differentiable_erfc__tensor(self: Tensor) -> Tensor:
    return differentiated_as(erfc__tensor(self), -self.erf())


@variant_of(times_logarithm, "autograd")
def differentiable_times_logarithm(x: Tensor, y: Tensor, logarithm: Tensor) -> Tensor:
    """A factor of 0 still has a gradient, where the logarithm is finite."""
    twin = torch.where((x == 0) & ~logarithm.isfinite(), 0, x * logarithm)
    return differentiated_as(times_logarithm(x, y, logarithm), twin)


@variant_of(i0, "autograd")
def differentiable_i0(self: Tensor) -> Tensor:
    return with_slope(i0(self), self, special_i1(self))


@variant_of(special_i1, "autograd")
def differentiable_special_i1(self: Tensor) -> Tensor:
    y = special_i1(self)
    return differentiated_as(y, torch.where(self == 0, self / 2, y))


@variant_of(special_i1e, "autograd")
def differentiable_special_i1e(self: Tensor) -> Tensor:
    y = special_i1e(self)
    return differentiated_as(y, torch.where(self == 0, self / 2, y))


@variant_of(logaddexp, "autograd")
def differentiable_logaddexp(self: Tensor, other: Tensor) -> Tensor:
    y = logaddexp(self, other)
    terms = [broadcast(converted(x, y.dtype), y.size()) for x in [self, other]]
    return differentiated_as(y, torch.stack(terms).logsumexp([0]))


@variant_of(logaddexp2, "autograd")
def differentiable_logaddexp2(self: Tensor, other: Tensor) -> Tensor:
    unit = math.log(2.0)
    return differentiated_as(logaddexp2(self, other), logaddexp(self * unit, other * unit) / unit)


@variant_of(view__dtype, "autograd")
def differentiable_view__dtype(self: Tensor, dtype: int) -> Tensor:
    return view__dtype(self.detach(), dtype)


@variant_of(nextafter, "autograd")
def differentiable_nextafter(self: Tensor, other: Tensor) -> Tensor:
    y = nextafter(self.detach(), other.detach())
    return differentiated_as(y, torch.where(self != other, self, 0) + other.sign())


@variant_of(frexp__tensor, "autograd")
def differentiable_frexp__tensor(self: Tensor) -> Tuple[Tensor, Tensor]:
    fraction, exponent = frexp__tensor(self.detach())
    return differentiated_as(fraction, self / exponent.exp2()), exponent


# Reductions


@variant_of(magnitude, "autograd")
def differentiable_magnitude(
    x: Tensor, order: float, dims: Optional[List[int]], keepdim: bool
) -> Tensor:
    return flat_at_zero(magnitude(x, order, dims, keepdim))


@variant_of(row_lengths, "autograd")
def differentiable_row_lengths(x: Tensor, p: float) -> Tensor:
    return flat_at_zero(row_lengths(x, p))


@variant_of(_euclidean_dist, "autograd")
def differentiable__euclidean_dist(x1: Tensor, x2: Tensor) -> Tensor:
    return flat_at_zero(_euclidean_dist(x1, x2))


@variant_of(std__corrected, "autograd")
def differentiable_std__corrected(
    self: Tensor, dim: Optional[List[int]], correction: Optional[number], keepdim: bool
) -> Tensor:
    return flat_at_zero(std__corrected(self, dim, correction, keepdim))


@variant_of(below_peak, "autograd")
def differentiable_below_peak(x: Tensor, dim: int) -> Tensor:
    return x - reduced("max", x.detach(), [dim], True)


@variant_of(extreme_with_index, "autograd")
def differentiable_extreme_with_index(
    reduction: str, x: Tensor, dim: int, keepdim: bool
) -> Tuple[Tensor, Tensor]:
    """Among equal elements, only the one whose index is given counts."""
    best, index = extreme_with_index(reduction, x, dim, keepdim)
    if x.dim() == 0:
        return best, index
    d = wrap_dim(dim, x.dim())
    if keepdim:
        return elements_along(x, d, index), index
    return elements_along(x, d, index.unsqueeze(d)).select(d, 0), index


@variant_of(window_maxima, "autograd")
def differentiable_window_maxima(
    windows: Tensor, offsets: Tensor, count: int, area: int
) -> Tuple[Tensor, Tensor]:
    best, index = window_maxima(windows, offsets, count, area)
    x = widened(windows)
    if not is_inexact(x.dtype):
        return best, index
    # An adaptive window may show its last place several times.
    is_best = offsets == spread(index, 0, x.size())
    shown = nd.reduce("sum", converted(is_best, x.dtype), count)
    return differentiated_as(
        best, nd.reduce("sum", torch.where(is_best, x, 0), count) / shown
    ), index


@variant_of(overall_median, "autograd")
def differentiable_overall_median(x: Tensor, skips_nan: bool) -> Tensor:
    y = overall_median(x, skips_nan)
    is_median = (x == y) | (x.isnan() & y.isnan())
    return differentiated_as(y, torch.where(is_median, x, 0).sum() / is_median.sum())


# Scans


@variant_of(cumsum, "autograd")
def differentiable_cumsum(self: Tensor, dim: int, dtype: Optional[int]) -> Tensor:
    y = cumsum(self, dim, dtype)
    rows = [x.movedim(dim, -1) for x in [y, summand(self, dtype)]]
    return nd.declared("cumsum", rows[:1], rows[1:])[0].movedim(-1, dim)


@gradient_rule("cumsum")
def cumsum_gradients(
    given: List[Tensor], results: List[Tensor], inputs: List[Tensor]
) -> List[Tensor]:
    return [given[0].flip([-1]).cumsum(-1).flip([-1])]


def take_in_earlier(y: Tensor, dim: int, first: int, gap: int, operation: str) -> None:
    """Combines each element from `first` on, at steps of two gaps, with that one gap before it."""
    count = nd.as_size((y.size(dim) - first + 2 * gap - 1) // (2 * gap))
    late, early = [window(y, dim, start, count, 2 * gap) for start in [first, first - gap]]
    nd.copy(late, late * early if operation == "product" else late.logaddexp(early))


def scanned_by_halving(x: Tensor, dim: int, operation: str) -> Tensor:
    """Brent and Kung's scan, whose rounds together visit each element twice."""
    if x.dim() == 0 or not is_inexact(x.dtype):
        return x
    y, d, gap = nd.dense(x), wrap_dim(dim, x.dim()), 1
    while 2 * gap <= nd.opaque(y.size(d)):
        take_in_earlier(y, d, 2 * gap - 1, gap, operation)
        gap *= 2
    while gap > 1:
        gap = gap // 2
        take_in_earlier(y, d, 3 * gap - 1, gap, operation)
    return y


@variant_of(cumprod, "autograd")
def differentiable_cumprod(self: Tensor, dim: int, dtype: Optional[int]) -> Tensor:
    y = cumprod(self, dim, dtype)
    return differentiated_as(y, scanned_by_halving(summand(self, dtype), dim, "product"))


@variant_of(logcumsumexp, "autograd")
def differentiable_logcumsumexp(self: Tensor, dim: int) -> Tensor:
    return differentiated_as(logcumsumexp(self, dim), scanned_by_halving(self, dim, "logsumexp"))


@variant_of(cummax, "autograd")
def differentiable_cummax(self: Tensor, dim: int) -> Tuple[Tensor, Tensor]:
    index = cummax(self, dim)[1]
    return elements_along(self, dim, index), index


@variant_of(cummin, "autograd")
def differentiable_cummin(self: Tensor, dim: int) -> Tuple[Tensor, Tensor]:
    index = cummin(self, dim)[1]
    return elements_along(self, dim, index), index
