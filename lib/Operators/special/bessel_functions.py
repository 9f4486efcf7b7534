"""The Bessel functions of orders 0 and 1, and Airy's function."""

import math
from typing import List

import torch
from torch import Tensor

from ..core.promotion import converted, floating
from ..core.tags import no_kernel_for
from .bessel_rationals import (
    rational_airy_cosine,
    rational_airy_decay,
    rational_airy_sine,
    rational_hankel_p0,
    rational_hankel_p1,
    rational_hankel_q0,
    rational_hankel_q1,
    rational_j0_near,
    rational_j1_near,
    rational_y0_near,
    rational_y1_near,
)
from .fitted_polynomials import fitted_i0, fitted_i1, fitted_k0, fitted_k1
from .series import by_precision, polynomial, special_input

# J and Y


def near_bessel_j(order: int, x: Tensor) -> Tensor:
    v = x * x
    if order == 0:
        curve = (v - 5.783185962946784) * (v - 30.471262343662087) * rational_j0_near(v)
        return torch.where(v < 1e-10, 1 - v * 0.25, curve)
    return (v - 14.681970642123893) * (v - 49.2184563216946) * rational_j1_near(v) * x


def far_bessel(order: int, x: Tensor, is_j: bool) -> Tensor:
    """Hankel's form, from 5 on."""
    ratio, phase = 5 / x, x - (2 * order + 1) * math.pi / 4
    v = ratio * ratio
    p = rational_hankel_p0(v) if order == 0 else rational_hankel_p1(v)
    q = (rational_hankel_q0(v) if order == 0 else rational_hankel_q1(v)) * ratio
    wave = p * phase.cos() - q * phase.sin() if is_j else p * phase.sin() + q * phase.cos()
    return wave * math.sqrt(2 / math.pi) / x.sqrt()


def bessel_j(order: int, given: Tensor) -> Tensor:
    x = special_input(given)
    far = far_bessel(order, x.abs(), True)
    signed = far if order == 0 else torch.where(x < 0, -far, far)
    return converted(
        torch.where(x.abs() <= 5, near_bessel_j(order, x), signed), floating(given.dtype)
    )


def bessel_y(order: int, given: Tensor) -> Tensor:
    x = special_input(given)
    singular = near_bessel_j(order, x) * x.log()
    if order == 0:
        near = rational_y0_near(x * x) + singular * (2 / math.pi)
    else:
        near = rational_y1_near(x * x) * x + (singular - x.reciprocal()) * (2 / math.pi)
    result = torch.where(x <= 5, near, far_bessel(order, x, False))
    return converted(torch.where(x == 0, -math.inf, result), floating(given.dtype))


@no_kernel_for("half")
def special_bessel_j0(self: Tensor) -> Tensor:
    return bessel_j(0, self)


@no_kernel_for("half")
def special_bessel_j1(self: Tensor) -> Tensor:
    return bessel_j(1, self)


@no_kernel_for("half")
def special_bessel_y0(self: Tensor) -> Tensor:
    return bessel_y(0, self)


@no_kernel_for("half")
def special_bessel_y1(self: Tensor) -> Tensor:
    return bessel_y(1, self)


@no_kernel_for("half")
def special_spherical_bessel_j0(x: Tensor) -> Tensor:
    angle = special_input(x)
    ratio = torch.where(angle.isinf(), 0, angle.sin() / angle)
    return converted(torch.where(angle == 0, 1, ratio), floating(x.dtype))


# I and K


def bessel_series(order: int, x: Tensor, weights: List[float]) -> Tensor:
    """The sum of weights[k] (x / 2)^(2k + order) / (k! (k + order)!)."""
    coefficients: List[float] = []
    term = 1.0
    for k in range(len(weights)):
        coefficients.append(weights[k] * term)
        term /= (k + 1) * (k + 1 + order)
    total = polynomial(x * x * 0.25, coefficients)
    return total if order == 0 else total * x * 0.5


def bessel_i(order: int, given: Tensor, is_scaled: bool) -> Tensor:
    x = special_input(given)
    size = x.abs()
    near = bessel_series(order, size, [1.0 for _ in range(by_precision(x, 23, 16))])
    far = (fitted_i0(1 / size) if order == 0 else fitted_i1(1 / size)) / size.sqrt()
    if is_scaled:
        near = near * (-size).exp()
    else:
        far = far * size.exp()
    result = torch.where(size < 10, near, far)
    return converted(result if order == 0 else result.copysign(x), floating(given.dtype))


def bessel_k(order: int, given: Tensor, is_scaled: bool) -> Tensor:
    x = special_input(given)
    means: List[float] = []  # Of digamma(k + 1) and digamma(k + 1 + order).
    psi = -0.5772156649015329
    for k in range(by_precision(x, 13, 8)):
        means.append(psi + order / (2 * k + 2))
        psi += 1 / (k + 1)
    plain = bessel_series(order, x, [1.0 for _ in means])
    series = plain * (x.log() - math.log(2.0)) - bessel_series(order, x, means)
    near = -series if order == 0 else x.reciprocal() + series
    far = (fitted_k0(1 / x) if order == 0 else fitted_k1(1 / x)) / x.sqrt()
    factor = (x if is_scaled else -x).exp()
    result = (
        torch.where(x < 2, near * factor, far)
        if is_scaled
        else torch.where(x < 2, near, far * factor)
    )
    return converted(torch.where(x == 0, math.inf, result), floating(given.dtype))


def i0(self: Tensor) -> Tensor:
    return bessel_i(0, self, False)


def special_i0e(self: Tensor) -> Tensor:
    return bessel_i(0, self, True)


def special_i1(self: Tensor) -> Tensor:
    return bessel_i(1, self, False)


def special_i1e(self: Tensor) -> Tensor:
    return bessel_i(1, self, True)


@no_kernel_for("half")
def special_modified_bessel_k0(self: Tensor) -> Tensor:
    return bessel_k(0, self, False)


@no_kernel_for("half")
def special_modified_bessel_k1(self: Tensor) -> Tensor:
    return bessel_k(1, self, False)


@no_kernel_for("half")
def special_scaled_modified_bessel_k0(x: Tensor) -> Tensor:
    return bessel_k(0, x, True)


@no_kernel_for("half")
def special_scaled_modified_bessel_k1(x: Tensor) -> Tensor:
    return bessel_k(1, x, True)


# Airy's function


def airy_series(x: Tensor, lowest: int) -> Tensor:
    """The solution of y'' = x y that starts with x^lowest, over that power."""
    coefficients = [1.0]
    for k in range(1, by_precision(x, 13, 8)):
        coefficients.append(coefficients[-1] / ((3 * k + lowest) * (3 * k + lowest - 1)))
    return polynomial(x**3, coefficients)


@no_kernel_for("half")
def special_airy_ai(x: Tensor) -> Tensor:
    t = special_input(x)
    root = t.abs().sqrt()
    zeta = t.abs() * 2 * root / 3
    inverse, phase = zeta.reciprocal(), zeta + math.pi / 4
    v = inverse * inverse
    wave = phase.sin() * (
        1 + v * rational_airy_sine(v)
    ) - phase.cos() * inverse * rational_airy_cosine(v)
    decay = torch.where(t.isinf(), math.nan, rational_airy_decay(inverse) * (-zeta).exp() * 0.5)
    far = torch.where(t < 0, wave, decay) / (root * math.pi).sqrt()
    near = airy_series(t, 0) * 0.3550280538878172 - airy_series(t, 1) * t * 0.2588194037928068
    return converted(torch.where((t >= -2.09) & (t < 2.09), near, far), floating(x.dtype))
