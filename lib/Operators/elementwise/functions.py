"""Elementwise functions of one tensor."""

import math
from typing import Optional

import torch
from torch import Tensor

from ..complex.complex_functions import (
    complex_acosh,
    complex_asin,
    complex_atanh,
    mirrored,
    times_real,
)
from ..complex.parts import from_parts, split_parts
from ..core import nd
from ..core.dtype_limits import largest_finite
from ..core.promotion import converted, floating, is_float, part_dtype, working
from ..core.tags import (
    plain_formula,
    quantized_kernel,
    saves,
    takes_mkldnn,
    takes_quantized,
    takes_sparse,
)


def as_real(x: Tensor) -> Tensor:
    return converted(x, working(floating(x.dtype)))


def real_function(function: str, x: Tensor) -> Tensor:
    return converted(nd.map(function, [as_real(x)], working(floating(x.dtype))), floating(x.dtype))


def rounding(function: str, x: Tensor) -> Tensor:
    assert x.dtype != torch.bool, "bools cannot be rounded"
    assert not x.is_complex(), "complex numbers cannot be rounded"
    return nd.map(function if is_float(x.dtype) else "cast", [x], x.dtype)


@takes_sparse("linear")
def neg(self: Tensor) -> Tensor:
    assert self.dtype != torch.bool, "bools cannot be negated; use ~"
    return nd.map("neg", [self], self.dtype)


def positive(self: Tensor) -> Tensor:
    assert self.dtype != torch.bool, "bools have no sign"
    return self


@saves(self="self")
@takes_sparse("keeps_zeros")
def abs__method(self: Tensor) -> Tensor:
    assert self.dtype != torch.bool, "bools have no absolute value"
    return nd.map("abs", [self], part_dtype(self.dtype))


def abs_(self: Tensor) -> Tensor:
    assert not self.is_complex(), "a complex tensor cannot hold its own modulus"
    return self.copy_(self.abs())


def abs__builtin(x: Tensor) -> Tensor:
    return x.abs()


@takes_sparse("keeps_zeros")
def sign(self: Tensor) -> Tensor:
    assert not self.is_complex(), "complex numbers have no sign; use sgn"
    return converted((self > 0).to(torch.int8) - (self < 0).to(torch.int8), self.dtype)


@takes_sparse("keeps_zeros")
def sgn(self: Tensor) -> Tensor:
    if not self.is_complex():
        return self.sign()
    x, y = split_parts(self)
    length = torch.where(self == 0, 1, self.abs())
    return from_parts(x / length, y / length)


@saves(self="self")
def square(self: Tensor) -> Tensor:
    return self**2


@saves(self="result")
@plain_formula
def reciprocal(self: Tensor) -> Tensor:
    x = as_real(self)
    return converted(nd.fill([], 1, x.dtype) / x, floating(self.dtype))


@saves(self="result")
@plain_formula
def rsqrt(self: Tensor) -> Tensor:
    return converted(as_real(self).sqrt().reciprocal(), floating(self.dtype))


def made_finite(
    x: Tensor, nan: Optional[float], posinf: Optional[float], neginf: Optional[float]
) -> Tensor:
    largest = largest_finite(x.dtype)
    result = torch.where(x.isnan(), 0.0 if nan is None else nan, x)
    result = torch.where(x == math.inf, largest if posinf is None else posinf, result)
    return torch.where(x == -math.inf, -largest if neginf is None else neginf, result)


def nan_to_num(
    self: Tensor, nan: Optional[float], posinf: Optional[float], neginf: Optional[float]
) -> Tensor:
    if self.is_complex():
        x, y = split_parts(self)
        return from_parts(made_finite(x, nan, posinf, neginf), made_finite(y, nan, posinf, neginf))
    return made_finite(self, nan, posinf, neginf) if is_float(self.dtype) else self.clone()


@takes_sparse("keeps_zeros")
def floor(self: Tensor) -> Tensor:
    return rounding("floor", self)


@takes_sparse("keeps_zeros")
def ceil(self: Tensor) -> Tensor:
    return rounding("ceil", self)


@takes_sparse("keeps_zeros")
def trunc(self: Tensor) -> Tensor:
    return rounding("trunc", self)


@takes_sparse("keeps_zeros")
def round__even(self: Tensor) -> Tensor:
    return rounding("round", self)


def round__decimals(self: Tensor, decimals: int) -> Tensor:
    assert is_float(self.dtype), "only floats have decimals to round to"
    x, scale = as_real(self), 10.0 ** max(decimals, -decimals)
    result = (x / scale).round() * scale if decimals < 0 else (x * scale).round() / scale
    return converted(result, self.dtype)


def frac(self: Tensor) -> Tensor:
    assert is_float(self.dtype), "frac needs a floating-point tensor"
    return self - self.trunc()


@saves(self="result")
@takes_sparse("keeps_zeros")
def sqrt(self: Tensor) -> Tensor:
    return real_function("sqrt", self)


@saves(self="result")
def exp(self: Tensor) -> Tensor:
    return real_function("exp", self)


@saves(self="result")
def exp2(self: Tensor) -> Tensor:
    if self.is_complex():
        return times_real(self, math.log(2.0)).exp()
    return converted(torch.pow(2, as_real(self)), floating(self.dtype))


@saves(self="result")
@takes_sparse("keeps_zeros")
def expm1(self: Tensor) -> Tensor:
    return real_function("expm1", self)


@saves(self="self")
def log(self: Tensor) -> Tensor:
    return real_function("log", self)


@saves(self="self")
@takes_sparse("keeps_zeros")
def log1p(self: Tensor) -> Tensor:
    return real_function("log1p", self)


@saves(self="self")
def log2(self: Tensor) -> Tensor:
    return real_function("log2", self)


@saves(self="self")
def log10(self: Tensor) -> Tensor:
    return real_function("log10", self)


@saves(self="result")
@takes_quantized("real")
@takes_sparse("keeps_zeros")
@takes_mkldnn
@quantized_kernel("signed_unit_range")
def tanh(self: Tensor) -> Tensor:
    return real_function("tanh", self)


@saves(self="self")
@takes_sparse("keeps_zeros")
def erf(self: Tensor) -> Tensor:
    return real_function("erf", self)


@saves(self="self")
@takes_sparse("keeps_zeros")
def sin(self: Tensor) -> Tensor:
    return real_function("sin", self)


@saves(self="self")
def cos(self: Tensor) -> Tensor:
    return real_function("cos", self)


@saves(self="result")
@takes_sparse("keeps_zeros")
def tan(self: Tensor) -> Tensor:
    return real_function("tan", self)


@saves(self="self")
@takes_sparse("keeps_zeros")
def asin(self: Tensor) -> Tensor:
    return real_function("asin", self)


@saves(self="self")
def acos(self: Tensor) -> Tensor:
    return real_function("acos", self)


@saves(self="self")
@takes_sparse("keeps_zeros")
def atan(self: Tensor) -> Tensor:
    return real_function("atan", self)


@saves(self="self")
@takes_sparse("keeps_zeros")
def sinh(self: Tensor) -> Tensor:
    return real_function("sinh", self)


@saves(self="self")
def cosh(self: Tensor) -> Tensor:
    return real_function("cosh", self)


def area_from(excess: Tensor, size: Tensor) -> Tensor:
    """log(1 + excess), or log(2 size) where the squares in the excess may have overflowed."""
    area = torch.where(size > 1e17, size, excess).log1p()
    return torch.where(size > 1e17, area + math.log(2.0), area)


@saves(self="self")
@takes_sparse("keeps_zeros")
def asinh(self: Tensor) -> Tensor:
    if self.is_complex():
        return mirrored(complex_asin(mirrored(self)))
    x = as_real(self)
    area = area_from(x.abs() + x * x / ((x * x + 1).sqrt() + 1), x.abs())
    return converted(area.copysign(x), floating(self.dtype))


@saves(self="self")
def acosh(self: Tensor) -> Tensor:
    if self.is_complex():
        return complex_acosh(self)
    x = as_real(self)
    area = area_from(x - 1 + ((x - 1) * (x + 1)).sqrt(), x)
    return converted(torch.where(x < 1, math.nan, area), floating(self.dtype))


@saves(self="self")
@takes_sparse("keeps_zeros")
def atanh(self: Tensor) -> Tensor:
    if self.is_complex():
        return complex_atanh(self)
    x = as_real(self)
    area = (x.abs() / (1 - x.abs()) * 2).log1p() * 0.5
    return converted(area.copysign(x), floating(self.dtype))


@saves(self="self")
def sinc(self: Tensor) -> Tensor:
    angle = as_real(self) * math.pi
    return converted(torch.where(angle == 0, 1, angle.sin() / angle), floating(self.dtype))


def scaled_angle(x: Tensor, factor: float) -> Tensor:
    assert not x.is_complex(), "an angle cannot be complex"
    return converted(as_real(x) * factor, floating(x.dtype))


def deg2rad(self: Tensor) -> Tensor:
    return scaled_angle(self, math.pi / 180)


def rad2deg(self: Tensor) -> Tensor:
    return scaled_angle(self, 180 / math.pi)


def special_entr(self: Tensor) -> Tensor:
    assert not self.is_complex(), "entr needs a real tensor"
    x = as_real(self)
    return converted(
        torch.where(x < 0, -math.inf, torch.where(x == 0, 0, -x * x.log())), floating(self.dtype)
    )


@saves(self="self")
def logit(self: Tensor, eps: Optional[float]) -> Tensor:
    assert not self.is_complex(), "logit needs a real tensor"
    x = as_real(self)
    if eps is not None and eps >= 0:
        x = torch.where(x < eps, eps, x.clamp_max(1 - eps))
    return converted((x / (1 - x)).log(), floating(self.dtype))
