"""Other names of the elementwise operators."""

from typing import Optional

import torch
from torch import Tensor

from ..core.nd import number
from ..core.tags import no_kernel_for, plain_formula, pointwise


def absolute(self: Tensor) -> Tensor:
    return self.abs()


def negative(self: Tensor) -> Tensor:
    return self.neg()


def fix(self: Tensor) -> Tensor:
    return self.trunc()


def arccos(self: Tensor) -> Tensor:
    return self.acos()


def arcsin(self: Tensor) -> Tensor:
    return self.asin()


def arctan(self: Tensor) -> Tensor:
    return self.atan()


def arccosh(self: Tensor) -> Tensor:
    return self.acosh()


def arcsinh(self: Tensor) -> Tensor:
    return self.asinh()


def arctanh(self: Tensor) -> Tensor:
    return self.atanh()


@pointwise
def arctan2(self: Tensor, other: Tensor) -> Tensor:
    return self.atan2(other)


@pointwise
def multiply(self: Tensor, other: Tensor) -> Tensor:
    return self * other


@pointwise
@plain_formula
def divide__true(self: Tensor, other: Tensor) -> Tensor:
    return self / other


@pointwise
def greater(self: Tensor, other: Tensor) -> Tensor:
    return self > other


@pointwise
def greater_equal(self: Tensor, other: Tensor) -> Tensor:
    return self >= other


@pointwise
def less(self: Tensor, other: Tensor) -> Tensor:
    return self < other


@pointwise
def less_equal(self: Tensor, other: Tensor) -> Tensor:
    return self <= other


@pointwise
def not_equal(self: Tensor, other: Tensor) -> Tensor:
    return self != other


def divide__rounded(self: Tensor, other: Tensor, rounding_mode: Optional[str]) -> Tensor:
    return torch.div(self, other, rounding_mode=rounding_mode)


@pointwise
def subtract(self: Tensor, other: Tensor, alpha: number) -> Tensor:
    return torch.sub(self, other, alpha=alpha)


def special_digamma(self: Tensor) -> Tensor:
    return self.digamma()


def special_psi(self: Tensor) -> Tensor:
    return self.digamma()


def special_erf(self: Tensor) -> Tensor:
    return self.erf()


def special_erfc(self: Tensor) -> Tensor:
    return self.erfc()


def special_erfinv(self: Tensor) -> Tensor:
    return self.erfinv()


def special_exp2(self: Tensor) -> Tensor:
    return self.exp2()


def special_expit(self: Tensor) -> Tensor:
    return self.sigmoid()


def special_expm1(self: Tensor) -> Tensor:
    return self.expm1()


def special_gammaln(self: Tensor) -> Tensor:
    return self.lgamma()


def special_i0(self: Tensor) -> Tensor:
    return self.i0()


@no_kernel_for("half")
def special_modified_bessel_i0(self: Tensor) -> Tensor:
    return self.i0()


def special_log1p(self: Tensor) -> Tensor:
    return self.log1p()


def special_sinc(self: Tensor) -> Tensor:
    return self.sinc()


@no_kernel_for("half")
def special_modified_bessel_i1(self: Tensor) -> Tensor:
    return torch.special_i1(self)


@pointwise
@no_kernel_for("bool", "integer")
def special_gammainc(self: Tensor, other: Tensor) -> Tensor:
    return self.igamma(other)


@pointwise
@no_kernel_for("bool", "integer")
def special_gammaincc(self: Tensor, other: Tensor) -> Tensor:
    return self.igammac(other)


@pointwise
@no_kernel_for("complex")
def special_xlogy(self: Tensor, other: Tensor) -> Tensor:
    return self.xlogy(other)


def special_logit(self: Tensor, eps: Optional[float]) -> Tensor:
    return self.logit(eps)


def special_round(self: Tensor, decimals: int) -> Tensor:
    return self.round(decimals=decimals)


def special_multigammaln(self: Tensor, p: int) -> Tensor:
    return self.mvlgamma(p)


def special_polygamma(n: int, self: Tensor) -> Tensor:
    return torch.polygamma(n, self)
