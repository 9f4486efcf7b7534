"""The classical orthogonal polynomials, with a degree for each element."""

import math

import torch
from torch import Tensor

from ..core import nd
from ..core.promotion import converted
from ..core.tags import no_kernel_for, pointwise
from ..elementwise.arithmetic import laid_out_like
from .series import by_precision, special_operands


def first_degree(family: str, x: Tensor) -> Tensor:
    if family in ["T", "He", "P"]:
        return x
    if family == "L":
        return 1 - x
    return x + x - 1 if family == "V" else x + x + 1 if family == "W" else x + x


def next_degree(family: str, x: Tensor, k: int, current: Tensor, previous: Tensor) -> Tensor:
    """From the degrees k and k - 1."""
    if family == "H":
        return (x + x) * current - previous * (2 * k)
    if family == "He":
        return x * current - previous * k
    if family == "L":
        return ((1 - x + 2 * k) * current - previous * k) / (k + 1)
    if family == "P":
        return (x * (2 * k + 1) * current - previous * k) / (k + 1)
    return (x + x) * current - previous


def by_recurrence(family: str, x: Tensor, degree: Tensor) -> Tensor:
    """Once an element has overflowed to NaN, it needs no more steps."""
    previous, current = torch.ones_like(x), first_degree(family, x).clone()
    reached = 1
    highest = 0 if x.numel() == 0 else int(degree.max())
    while reached < highest and bool(((degree > reached) & ~current.isnan()).any()):
        last = min(reached + 32, highest)
        for k in range(reached, nd.opaque(last)):
            following = next_degree(family, x, k, current, previous)
            previous, current = current, torch.where(degree > k, following, current)
        reached = last
    return laid_out_like(x, torch.where(degree < 0, 0, torch.where(degree == 0, 1, current)))


def by_angle(family: str, x: Tensor, n: Tensor) -> Tensor:
    """Chebyshev's polynomials between -1 and 1."""
    angle = x.acos() * n
    if family == "T":
        return angle.cos()
    ratio = torch.where(x.abs() == 1, n * x * angle.cos(), angle.sin() / ((1 - x) * (1 + x)).sqrt())
    return angle.cos() + (first_degree(family, x) - x) * ratio


def chebyshev(family: str, points: Tensor, n: Tensor, is_shifted: bool = False) -> Tensor:
    given, count, dtype = special_operands(points, n)
    x, degree = given + given - 1 if is_shifted else given, converted(count, torch.int64)
    is_wave = (degree > 16) & (x.abs() <= 1)
    result = by_recurrence(family, x, torch.where(is_wave, 0, degree))
    if bool(is_wave.any()):
        waves = by_angle(family, converted(x, torch.float64), converted(degree, torch.float64))
        result = torch.where(is_wave, converted(waves, x.dtype), result)
    return converted(result, dtype)


def hermite(family: str, points: Tensor, n: Tensor) -> Tensor:
    x, count, dtype = special_operands(points, n)
    degree = converted(count, torch.int64)
    is_too_high = degree > by_precision(x, 512, 128)  # LibTorch's limits.
    result = by_recurrence(family, x, torch.where(is_too_high, 0, degree))
    return converted(torch.where(is_too_high, math.nan, result), dtype)


@pointwise
@no_kernel_for("half")
def special_laguerre_polynomial_l(x: Tensor, n: Tensor) -> Tensor:
    points, count, dtype = special_operands(x, n)
    degree = converted(count, torch.int64)
    return converted(
        by_recurrence("L", points, torch.where(points == 0, degree.clamp_max(0), degree)), dtype
    )


@pointwise
@no_kernel_for("half")
def special_legendre_polynomial_p(x: Tensor, n: Tensor) -> Tensor:
    points, count, dtype = special_operands(x, n)
    degree = converted(count, torch.int64)
    only_parity = (points.abs() == 1) & (degree > 0)
    return converted(
        by_recurrence("P", points, torch.where(only_parity, degree & 1, degree)), dtype
    )


@pointwise
@no_kernel_for("half")
def special_hermite_polynomial_h(x: Tensor, n: Tensor) -> Tensor:
    return hermite("H", x, n)


@pointwise
@no_kernel_for("half")
def special_hermite_polynomial_he(x: Tensor, n: Tensor) -> Tensor:
    return hermite("He", x, n)


@pointwise
@no_kernel_for("half")
def special_chebyshev_polynomial_t(x: Tensor, n: Tensor) -> Tensor:
    return chebyshev("T", x, n)


@pointwise
@no_kernel_for("half")
def special_chebyshev_polynomial_u(x: Tensor, n: Tensor) -> Tensor:
    return chebyshev("U", x, n)


@pointwise
@no_kernel_for("half")
def special_chebyshev_polynomial_v(x: Tensor, n: Tensor) -> Tensor:
    return chebyshev("V", x, n)


@pointwise
@no_kernel_for("half")
def special_chebyshev_polynomial_w(x: Tensor, n: Tensor) -> Tensor:
    return chebyshev("W", x, n)


@pointwise
@no_kernel_for("half")
def special_shifted_chebyshev_polynomial_t(x: Tensor, n: Tensor) -> Tensor:
    return chebyshev("T", x, n, is_shifted=True)


@pointwise
@no_kernel_for("half")
def special_shifted_chebyshev_polynomial_u(x: Tensor, n: Tensor) -> Tensor:
    return chebyshev("U", x, n, is_shifted=True)


@pointwise
@no_kernel_for("half")
def special_shifted_chebyshev_polynomial_v(x: Tensor, n: Tensor) -> Tensor:
    return chebyshev("V", x, n, is_shifted=True)


@pointwise
@no_kernel_for("half")
def special_shifted_chebyshev_polynomial_w(x: Tensor, n: Tensor) -> Tensor:
    return chebyshev("W", x, n, is_shifted=True)
