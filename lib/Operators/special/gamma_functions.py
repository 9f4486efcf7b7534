"""The logarithm of the gamma function, its derivatives, and Hurwitz's zeta function."""

import math
from typing import List

import torch
from torch import Tensor

from ..core import nd
from ..core.copies import assign
from ..core.promotion import converted, floating
from ..core.tags import no_kernel_for, pointwise, saves
from ..elementwise.arithmetic import laid_out_like
from .fitted_polynomials import fitted_lgamma, fitted_stirling
from .series import by_precision, polynomial, special_input, special_operands


def bernoulli_numbers(count: int) -> List[float]:
    """B2, B4 and so on."""
    return [1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510][:count]


def positive_lgamma(x: Tensor) -> Tensor:
    """Both zeros are explicit factors, so the result is accurate beside them."""
    logarithm, inverse = x.log(), x.reciprocal()
    above_one = torch.where(x < 1, x, x - 1)
    near = above_one * (above_one - 1) * fitted_lgamma(above_one + 1)
    rest = fitted_stirling(inverse * inverse) * inverse + (math.log(2 * math.pi) - 1) / 2
    far = torch.where(x == math.inf, x, (x - 0.5) * (logarithm - 1) + rest)
    return torch.where(x < 1, near - logarithm, torch.where(x < 3, near, far))


@saves(self="self")
def lgamma__tensor(self: Tensor) -> Tensor:
    x = special_input(self)
    direct = positive_lgamma(x.abs())
    # Beside 0, the square of x would underflow, and the two sides agree.
    reflected = -(((x - x.round()) * math.pi).sin() * (x / math.pi)).abs().log() - direct
    return converted(
        torch.where((x < -1e-17) & x.isfinite(), reflected, direct), floating(self.dtype)
    )


def mvlgamma(self: Tensor, p: int) -> Tensor:
    assert p >= 1, "mvlgamma needs a dimension of at least 1, got {}".format(p)
    assert self.dtype != torch.bool, "mvlgamma is not defined on bools"
    dtype = floating(self.dtype)
    offsets = converted(torch.arange(p), dtype) * -0.5
    terms = (offsets.view([p] + [1 for _ in range(self.dim())]) + converted(self, dtype)).lgamma()
    return terms.sum([0]) + p * (p - 1) * math.log(math.pi) / 4


@saves(self="self")
def digamma(self: Tensor) -> Tensor:
    x = special_input(self)
    start, shift = torch.where(x < 0, 1 - x, x), by_precision(x, 10, 4)
    skipped = start.reciprocal()
    for k in range(1, shift):
        skipped = skipped + (start + k).reciprocal()
    inverse = (start + shift).reciprocal()
    numbers = bernoulli_numbers(by_precision(x, 7, 4))
    series = polynomial(inverse * inverse, [numbers[k] / (2 * k + 2) for k in range(len(numbers))])
    direct = (start + shift).log() - (series * inverse + 0.5) * inverse - skipped
    part = x - x.round()
    reflected = torch.where(part == 0, math.nan, direct - math.pi / (part * math.pi).tan())
    return converted(torch.where(x < 0, reflected, direct), floating(self.dtype))


def trigamma(x: Tensor) -> Tensor:
    """As in LibTorch, pi x is rounded, which leaves the poles below 0 finite."""
    start, shift = torch.where(x < 0.5, 1 - x, x), by_precision(x, 10, 4)
    inverse = (start + shift).reciprocal()
    series = polynomial(inverse * inverse, bernoulli_numbers(by_precision(x, 7, 4)))
    direct = ((series * inverse + 0.5) * inverse + 1) * inverse
    for k in range(shift):
        direct = direct + (start + k) ** -2
    return torch.where(x < 0.5, math.pi**2 / (x * math.pi).sin() ** 2 - direct, direct)


def positive_zeta(s: Tensor, q: Tensor) -> Tensor:
    """Nine terms, and the Euler-Maclaurin formula for the others."""
    total = q**-s
    for k in range(1, nd.opaque(9)):
        total = total + (q + k) ** -s
    rest, numbers = q + 9, bernoulli_numbers(8)
    inverse, series = rest.reciprocal(), torch.zeros_like(q)
    for k in range(8, 0, -1):
        growth = (s + (2 * k - 1)) * (s + 2 * k) * (inverse * inverse)
        series = series * growth + numbers[k - 1] / math.factorial(2 * k)
    power = rest**-s
    is_spent = (power == 0) & rest.isfinite()  # The series may have overflowed by then.
    return total + torch.where(is_spent, 0, power * (rest / (s - 1) + 0.5 + s * inverse * series))


def hurwitz_zeta(s: Tensor, q: Tensor) -> Tensor:
    """In float64. However many terms lie below 0, they are a difference of two more of these."""
    part = q - q.floor()
    total = positive_zeta(s, torch.where(q < 0, part, q))
    if bool((q < 0).any()):
        below = positive_zeta(s, q.ceil() - q) - positive_zeta(s, 1 - q.clamp_max(0))
        signed = torch.where((s * 0.5).frac() == 0, below, -below)
        total = torch.where(q < 0, torch.where(s.frac() == 0, total + signed, math.nan), total)
    is_pole = (s == 1) | ((q <= 0) & (q == q.floor()))
    return torch.where(s < 1, math.nan, torch.where(is_pole, math.inf, total))


@pointwise
@no_kernel_for("half")
def special_zeta(self: Tensor, other: Tensor) -> Tensor:
    s, q, dtype = special_operands(self, other)
    return converted(hurwitz_zeta(converted(s, torch.float64), converted(q, torch.float64)), dtype)


def polygamma(n: int, self: Tensor) -> Tensor:
    assert n >= 0, "polygamma's order cannot be negative"
    if n == 0:
        return self.digamma()
    x = special_input(self)
    if n == 1:
        return converted(trigamma(x), floating(self.dtype))
    zeta = hurwitz_zeta(nd.fill([], n + 1, torch.float64), converted(x, torch.float64))
    factor = math.gamma(n + 1) if n % 2 == 1 else -math.gamma(n + 1)
    return laid_out_like(self, converted(zeta * factor, floating(self.dtype)))


def polygamma_(self: Tensor, n: int) -> Tensor:
    assign(self, polygamma(n, self))
    return self
