"""The regularised incomplete gamma functions P(a, x) and Q(a, x) = 1 - P(a, x), in float64."""

import math

import torch
from torch import Tensor

from ..core import nd
from ..core.promotion import converted
from ..core.tags import no_kernel_for, pointwise
from .fitted_polynomials import fitted_temme0, fitted_temme1, fitted_temme2, fitted_temme3
from .gamma_functions import positive_lgamma
from .series import special_operands


def gamma_tail(a: Tensor, x: Tensor, is_upper: Tensor, depth: int) -> Tensor:
    """Q by Legendre's continued fraction, or P by its power series, both from the inside out."""
    steps, offset = (
        torch.where(is_upper, 2, torch.ones_like(a)),
        torch.where(is_upper, x + 1 - a, a),
    )
    inner = torch.zeros_like(a)
    passes = (depth + 3) // 4
    for done in range(nd.opaque(passes)):
        for step in range(4):
            k = float(4 * (passes - done) - step)
            top = torch.where(is_upper, (a - k) * k, x * (inner + 1))
            inner = top / (steps * k + offset + torch.where(is_upper, inner, 0))
    weight = (a * x.log() - x - positive_lgamma(a + 1)).exp()
    return torch.where(
        weight == 0, 0, weight * torch.where(is_upper, a / (offset + inner), inner + 1)
    )


def uniform_gamma_tail(a: Tensor, x: Tensor, is_upper: Tensor) -> Tensor:
    """Temme's expansion, for a large a and an x near it, where the others need sqrt(a) steps."""
    v = (x - a) / a
    exponent = a * (v - v.log1p()).clamp_min(0)
    series = (
        fitted_temme0(v) + (fitted_temme1(v) + (fitted_temme2(v) + fitted_temme3(v) / a) / a) / a
    )
    rest = (-exponent).exp() * series / (a * (2 * math.pi)).sqrt()
    return exponent.sqrt().erfc() * 0.5 + torch.where(is_upper, rest, -rest)


def incomplete_gamma(first: Tensor, second: Tensor, wants_upper: bool) -> Tensor:
    given, bound, dtype = special_operands(first, second)
    a, x = converted(given, torch.float64), converted(bound, torch.float64)
    is_upper = (x > a) & (x > 2)
    largest = 0.0 if a.numel() == 0 else float(torch.where(a > 0, a, 0).max())
    depth = (24 + 9 * math.sqrt(min(largest, 200.0))) * (1.0 if dtype == torch.float64 else 0.6)
    tail = gamma_tail(a, x, is_upper, max(int(depth), 44 if dtype == torch.float64 else 16))
    if largest > 200:
        is_near = (a > 200) & ((x - a).abs() < a * 0.5)
        tail = torch.where(is_near, uniform_gamma_tail(a, x, is_upper), tail)
    result = torch.where(is_upper if wants_upper else ~is_upper, tail, 1 - tail)
    # At a limit, the other argument may even be NaN.
    is_none, is_all = (x == 0) | a.isinf(), (a == 0) | x.isinf()
    result = torch.where(
        is_none | is_all, converted(is_none if wants_upper else is_all, a.dtype), result
    )
    is_undefined = (a < 0) | (x < 0) | (is_none & is_all) | ((a == 0) & x.isnan())
    is_undefined = is_undefined | ((a.isnan() | x.isnan()) & (is_none == is_all))
    return converted(torch.where(is_undefined, math.nan, result), dtype)


@pointwise
@no_kernel_for("bool", "integer")
def igamma(self: Tensor, other: Tensor) -> Tensor:
    return incomplete_gamma(self, other, False)


@pointwise
@no_kernel_for("bool", "integer")
def igammac(self: Tensor, other: Tensor) -> Tensor:
    return incomplete_gamma(self, other, True)
