"""Quotients and elementary functions of complex tensors, on the parts.

A zero's sign picks the side of a branch cut, as it does in C.
"""

import math
from typing import Tuple

import torch
from torch import Tensor

from .parts import from_parts, split_parts


def mirrored(z: Tensor) -> Tensor:
    """At the diagonal, which turns an odd circular function into its hyperbolic twin."""
    x, y = split_parts(z)
    return from_parts(y, x)


def times_real(z: Tensor, factor: float) -> Tensor:
    x, y = split_parts(z)
    return from_parts(x * factor, y * factor)


def scaled_unless_zero(factor: Tensor, size: Tensor) -> Tensor:
    """A zero factor wins over a size that has overflowed."""
    return factor * torch.where(factor == 0, torch.ones_like(size).copysign(size), size)


def complex_quotient(top: Tensor, bottom: Tensor) -> Tensor:
    """Smith's method, which squares nothing."""
    (x, y), (u, v) = split_parts(top), split_parts(bottom)
    is_flat = u.abs() >= v.abs()
    long, short = torch.where(is_flat, u, v), torch.where(is_flat, v, u)
    by_zero = is_flat & (u == 0)
    slope = torch.where(by_zero, 0, short / long)
    scale = torch.where(by_zero, 0, long + short * slope).reciprocal()
    p, q = torch.where(by_zero, 0, x * slope), torch.where(by_zero, 0, y * slope)
    return from_parts(
        torch.where(is_flat, x + q, p + y) * scale,
        torch.where(is_flat, y - p, q - x) * scale,
    )


# Powers and logarithms


def square_root_parts(x: Tensor, y: Tensor) -> Tuple[Tensor, Tensor]:
    """Of x + i|y|. The smaller is a quotient, as its own sum would cancel."""
    larger = torch.where(y.isinf(), math.inf, (x.hypot(y) * 0.5 + x.abs() * 0.5).sqrt())
    smaller = torch.where(y.isinf() | (larger == 0), larger, y.abs() / (larger * 2))
    return torch.where(x < 0, smaller, larger), torch.where(x < 0, larger, smaller)


def complex_sqrt(z: Tensor) -> Tensor:
    x, y = split_parts(z)
    u, v = square_root_parts(x, y)
    return from_parts(u, v.copysign(y))


def complex_exp(z: Tensor) -> Tensor:
    x, y = split_parts(z)
    turn = torch.where((x == -math.inf) & ~y.isfinite(), 0, y)
    root = (x * 0.5).exp()  # e^x may overflow where the result does not.
    across = torch.where((x == math.inf) & ~y.isfinite(), x, turn.cos() * root * root)
    return from_parts(across, torch.where(turn == 0, turn, turn.sin() * root * root))


def complex_expm1(z: Tensor) -> Tensor:
    x, y = split_parts(z)
    return from_parts(x.expm1() * y.cos() - (y * 0.5).sin() ** 2 * 2, x.exp() * y.sin())


def log_modulus(x: Tensor, y: Tensor) -> Tensor:
    """Near the unit circle, what rounding took from the modulus is much of its logarithm."""
    long, short, length = x.abs().maximum(y.abs()), x.abs().minimum(y.abs()), x.hypot(y)
    lost = ((long - length) * (long + length) + short * short) * 0.5
    return length.log() + torch.where((length - 1).abs() < 0.125, lost, 0)


def complex_log(z: Tensor) -> Tensor:
    x, y = split_parts(z)
    return from_parts(log_modulus(x, y), y.atan2(x))


def direction_parts(z: Tensor) -> Tuple[Tensor, Tensor]:
    """An infinite number keeps only the signs of its infinite parts. Any other NaN is 0."""
    x, y = split_parts(z)
    is_infinite = x.isinf() | y.isinf()
    u, v = [
        torch.where(a.isinf(), a.sign(), torch.where(is_infinite | a.isnan(), 0, a)) for a in [x, y]
    ]
    return u, v


def complex_power(z: Tensor, w: Tensor) -> Tensor:
    """In the exponent, as in C, a product with an infinite factor is infinite."""
    logarithm = complex_log(z)
    (a, b), (c, d) = direction_parts(w), direction_parts(logarithm)
    x, y = split_parts(w * logarithm)
    is_lost = x.isnan() & y.isnan() & (w.isinf() | logarithm.isinf())
    x = torch.where(is_lost, (a * c - b * d) * math.inf, x)
    return complex_exp(from_parts(x, torch.where(is_lost, (a * d + b * c) * math.inf, y)))


def complex_log1p(z: Tensor) -> Tensor:
    x, y = split_parts(z)
    small = (x * (x + 2) + y * y).log1p() * 0.5
    size = torch.where(x.abs() + y.abs() < 0.5, small, log_modulus(x + 1, y))
    return from_parts(torch.where(x.isnan() | y.isnan(), math.nan, size), y.atan2(x + 1))


# Hyperbolic functions


def times_cosine(size: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """The size is a hyperbolic function of x. An infinite x wins over an undefined angle."""
    return torch.where(x.isinf() & ~y.isfinite(), math.inf, y.cos() * size)


def complex_sinh(z: Tensor) -> Tensor:
    x, y = split_parts(z)
    return from_parts(
        torch.where(x == 0, x, times_cosine(x.sinh(), x, y)), scaled_unless_zero(y.sin(), x.cosh())
    )


def complex_cosh(z: Tensor) -> Tensor:
    x, y = split_parts(z)
    return from_parts(
        times_cosine(x.cosh(), x, y), torch.where(x == 0, x, scaled_unless_zero(y.sin(), x.sinh()))
    )


def complex_tanh(z: Tensor) -> Tensor:
    x, y = split_parts(z)
    turn = torch.where(x.isinf() & ~y.isfinite(), 0, y)
    slope, stretch = x.tanh(), x.cosh()
    across = turn.cos() / stretch
    size = slope * slope + across * across
    height = turn.sin() / stretch * across / size
    return from_parts(torch.where(x == 0, x, slope / size), torch.where(y == 0, y, height))


# Inverse functions


def arc_parts(x: Tensor, y: Tensor) -> Tuple[Tensor, Tensor]:
    """The real part of sqrt(1 - z^2), and the size of the imaginary part of asin z and acos z.

    Kahan's products of sqrt(1 + z) and sqrt(1 - z) add only terms of one sign.
    """
    (p, q), (r, s) = square_root_parts(1 + x, y), square_root_parts(1 - x, y)
    is_far = x.isinf() | y.isinf()
    height = torch.where(is_far, math.inf, (p * s + q * r).asinh())
    return torch.where(is_far, y.abs(), p * r + q * s), height


def complex_asin(z: Tensor) -> Tensor:
    x, y = split_parts(z)
    across, height = arc_parts(x, y)
    return from_parts(torch.where(x == 0, x, x.atan2(across)), height.copysign(y))


def complex_acos(z: Tensor) -> Tensor:
    x, y = split_parts(z)
    across, height = arc_parts(x, y)
    return from_parts(torch.where(x == 0, math.pi / 2, across.atan2(x)), height.copysign(-y))


def complex_acosh(z: Tensor) -> Tensor:
    x, y = split_parts(z)
    across, height = arc_parts(x, y)
    return from_parts(height, torch.where(x == 0, math.pi / 2, across.atan2(x)).copysign(y))


def complex_atanh(z: Tensor) -> Tensor:
    x, y = split_parts(z)
    gap = (1 - x.abs()).hypot(y)
    spread = torch.where(
        gap < 1e-17, (math.log(2.0) - gap.log()) * 2, (x.abs() / gap / gap * 4).log1p()
    )
    size = torch.where(gap.isinf() | (x == 0), 0, spread * 0.25)
    turn = torch.where(y.isinf(), math.pi / 2, y.atan2(((1 - x) * (1 + x) - y * y) * 0.5) * 0.5)
    return from_parts(size.copysign(x), turn.copysign(y))
