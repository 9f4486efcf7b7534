"""The primitives that are functions of one element."""

from typing import Tuple

import torch
from torch import Tensor


def prims__abs(self: Tensor) -> Tensor:
    return self.abs()


def prims__acos(self: Tensor) -> Tensor:
    return self.acos()


def prims__acosh(self: Tensor) -> Tensor:
    return self.acosh()


def prims__asin(self: Tensor) -> Tensor:
    return self.asin()


def prims__asinh(self: Tensor) -> Tensor:
    return self.asinh()


def prims__atan(self: Tensor) -> Tensor:
    return self.atan()


def prims__atanh(self: Tensor) -> Tensor:
    return self.atanh()


def prims__bessel_i0(self: Tensor) -> Tensor:
    return self.i0()


def prims__bessel_i0e(self: Tensor) -> Tensor:
    return torch.special_i0e(self)


def prims__bessel_i1(self: Tensor) -> Tensor:
    return torch.special_i1(self)


def prims__bessel_i1e(self: Tensor) -> Tensor:
    return torch.special_i1e(self)


def prims__bessel_j0(self: Tensor) -> Tensor:
    return torch.special_bessel_j0(self)


def prims__bessel_j1(self: Tensor) -> Tensor:
    return torch.special_bessel_j1(self)


def prims__bitwise_not(self: Tensor) -> Tensor:
    return self.bitwise_not()


def prims__cbrt(self: Tensor) -> Tensor:
    return (self.abs() ** (1 / 3)).copysign(self)


def prims__ceil(self: Tensor) -> Tensor:
    return self.ceil()


def prims__conj_physical(self: Tensor) -> Tensor:
    return self.conj_physical()


def prims__cos(self: Tensor) -> Tensor:
    return self.cos()


def prims__cosh(self: Tensor) -> Tensor:
    return self.cosh()


def prims__digamma(self: Tensor) -> Tensor:
    return self.digamma()


def prims__erf(self: Tensor) -> Tensor:
    return self.erf()


def prims__erf_inv(self: Tensor) -> Tensor:
    return self.erfinv()


def prims__erfc(self: Tensor) -> Tensor:
    return self.erfc()


def prims__erfcx(self: Tensor) -> Tensor:
    return torch.special_erfcx(self)


def prims__exp(self: Tensor) -> Tensor:
    return self.exp()


def prims__exp2(self: Tensor) -> Tensor:
    return self.exp2()


def prims__expm1(self: Tensor) -> Tensor:
    return self.expm1()


def prims__floor(self: Tensor) -> Tensor:
    return self.floor()


def prims__isfinite(self: Tensor) -> Tensor:
    return self.isfinite()


def prims__lgamma(self: Tensor) -> Tensor:
    return self.lgamma()


def prims__log(self: Tensor) -> Tensor:
    return self.log()


def prims__log10(self: Tensor) -> Tensor:
    return self.log10()


def prims__log1p(self: Tensor) -> Tensor:
    return self.log1p()


def prims__log2(self: Tensor) -> Tensor:
    return self.log2()


def prims__ndtri(self: Tensor) -> Tensor:
    return torch.special_ndtri(self)


def prims__neg(self: Tensor) -> Tensor:
    return self.neg()


def prims__reciprocal(self: Tensor) -> Tensor:
    return self.reciprocal()


def prims__round(self: Tensor) -> Tensor:
    return self.round()


def prims__rsqrt(self: Tensor) -> Tensor:
    return self.rsqrt()


def prims__sign(self: Tensor) -> Tensor:
    return self.sign()


def prims__signbit(self: Tensor) -> Tensor:
    return self.signbit()


def prims__sin(self: Tensor) -> Tensor:
    return self.sin()


def prims__sinh(self: Tensor) -> Tensor:
    return self.sinh()


def prims__spherical_bessel_j0(self: Tensor) -> Tensor:
    return torch.special_spherical_bessel_j0(self)


def prims__sqrt(self: Tensor) -> Tensor:
    return self.sqrt()


def prims__tan(self: Tensor) -> Tensor:
    return self.tan()


def prims__tanh(self: Tensor) -> Tensor:
    return self.tanh()


def prims__trunc(self: Tensor) -> Tensor:
    return self.trunc()


def prims__frexp(self: Tensor) -> Tuple[Tensor, Tensor]:
    return torch.frexp(self)
