"""The relatives of the error function, the normal distribution, and their inverses."""

import math

import torch
from torch import Tensor

from ..core import nd
from ..core.promotion import converted, floating
from ..core.tags import no_kernel_for, saves
from .fitted_polynomials import (
    fitted_erfcx,
    fitted_erfinv_centre,
    fitted_erfinv_far,
    fitted_erfinv_tail,
)
from .series import special_input


def exp_of_square(x: Tensor, factor: float) -> Tensor:
    """e^(factor x^2), for a power of two. The exponential would magnify the square's rounding."""
    size = x.clamp(-40, 40)
    square = size * size
    lost = nd.map("fma", [size, size, -square], x.dtype)
    return (square * factor).exp() * (1 + lost * factor)


def scaled_tail(x: Tensor) -> Tensor:
    """erfcx(|x|). At 0 it has the slope from the right, where `abs` would have none."""
    v = (torch.where(x < 0, -x, x) * 0.25 + 1).reciprocal()
    return fitted_erfcx(v) * v


@saves(self="self")
def erfc__tensor(self: Tensor) -> Tensor:
    x = special_input(self)
    tail = scaled_tail(x) * exp_of_square(x, -1.0)
    return converted(
        torch.where(x < 0, 2 - tail, torch.where(x == 0, 1, tail)), floating(self.dtype)
    )


@no_kernel_for("half")
def special_erfcx(self: Tensor) -> Tensor:
    x = special_input(self)
    tail = scaled_tail(x)
    return converted(
        torch.where(x < 0, exp_of_square(x, 1.0) * 2 - tail, tail), floating(self.dtype)
    )


def special_ndtr(self: Tensor) -> Tensor:
    """LibTorch's own steps, each rounded to the dtype."""
    return ((self * math.sqrt(0.5)).erf() + 1) * 0.5


@no_kernel_for("half")
def special_log_ndtr(self: Tensor) -> Tensor:
    x = special_input(self)
    tail = scaled_tail(x * math.sqrt(0.5)) * 0.5
    below, above = tail.log() - x * 0.5 * x, (-tail * exp_of_square(x, -0.5)).log1p()
    return converted(torch.where(x < 0, below, above), floating(self.dtype))


def inverse_error(x: Tensor, gap: Tensor, goes_far: bool) -> Tensor:
    """erfinv(x), given the gap 1 - x^2, which `goes_far` if it may be below 2^-52."""
    w = -gap.log()
    v = w.log()
    tail = fitted_erfinv_tail(v)
    if goes_far:
        tail = torch.where(v > 3.6, fitted_erfinv_far(v), tail)
    return x * torch.where(
        w < 5, fitted_erfinv_centre(w), torch.where(gap == 0, w, tail * w.sqrt())
    )


@saves(self="self")
def erfinv(self: Tensor) -> Tensor:
    x = special_input(self)
    return converted(inverse_error(x, (1 - x) * (1 + x), False), floating(self.dtype))


@no_kernel_for("half")
def special_ndtri(self: Tensor) -> Tensor:
    p = special_input(self)
    return converted(
        inverse_error(p * 2 - 1, p * (1 - p) * 4, True) * math.sqrt(2.0), floating(self.dtype)
    )
