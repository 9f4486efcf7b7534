"""Elementwise powers, roots and logarithms that take two tensors."""

import math

import torch
from torch import Tensor

from ..complex.parts import split_parts
from ..core import nd
from ..core.copies import assign
from ..core.dtype_limits import check_fits
from ..core.nd import number
from ..core.promotion import (
    common_dtype,
    converted,
    floating,
    is_complex_dtype,
    is_float,
    is_inexact,
    working,
)
from ..core.tags import no_kernel_for, plain_formula, pointwise, saves
from ..language.complex_numbers import is_complex_number
from .arithmetic import aligned, elementwise, laid_out_like, surely_equals


def pow__number(self: Tensor, exponent: number) -> Tensor:
    dtype = torch.result_type(self, exponent)
    if dtype == torch.bool:
        return self | (not bool(exponent))
    if working(dtype) != dtype:
        check_fits(exponent, dtype)
    x = converted(self, working(dtype))
    if surely_equals(exponent, 2.0):
        return converted(x * x, dtype)
    if surely_equals(exponent, 3.0):
        return converted(x * x * x, dtype)
    if not is_inexact(dtype):
        assert exponent >= 0, "an integer cannot be raised to a negative power"
        check_fits(exponent, dtype)
        return pow__tensor(x, nd.fill([], exponent, dtype))
    if surely_equals(exponent, 1.0):
        return self.to(dtype, copy=True)
    if surely_equals(exponent, -1.0):
        return converted(x.reciprocal(), dtype)
    if surely_equals(exponent, -2.0):
        return converted((x * x).reciprocal(), dtype)
    # LibTorch takes these powers as roots, but in float16. That shows at minus infinity and -0.0.
    is_half = dtype == torch.float16
    if surely_equals(exponent, 0.5) or surely_equals(exponent, -0.5):
        x = torch.where((x == 0) | x.isinf(), x.abs(), x) if is_half else x
        return converted(x.sqrt() if surely_equals(exponent, 0.5) else x.rsqrt(), dtype)
    power = nd.fill(x.size(), exponent, x.dtype)
    result = converted(nd.map("pow", [x, power], x.dtype), dtype)
    if not (is_half or is_complex_dtype(dtype) or nd.is_known(exponent)):
        is_root = nd.fill([], abs(float(exponent)) == 0.5, torch.bool)
        root = torch.where(x == -math.inf, math.nan, torch.where(x.signbit(), -result, result))
        return torch.where(is_root, root, result)
    return torch.where(power == 0, 1, result) if is_complex_dtype(dtype) else result


@pointwise
@saves(self="self")
@plain_formula
def pow__tensor(self: Tensor, exponent: Tensor) -> Tensor:
    dtype = common_dtype([self, exponent])
    if is_inexact(dtype):
        return elementwise("pow", [self, exponent], dtype)
    assert dtype != torch.bool, "a bool cannot be raised to the power of a bool"
    base, power = aligned([self, exponent], dtype)
    model = base + power
    result = torch.where((power < 0) & (base.abs() != 1), 0, torch.ones_like(base))
    for bit in range(nd.opaque(63)):
        result = torch.where((power >> bit) & 1 == 1, result * base, result)
        base = base * base
    return laid_out_like(model, result)


def pow__of_number(self: number, exponent: Tensor) -> Tensor:
    return nd.dense(pow__tensor(nd.as_tensor(self), exponent))


def widest_dtype(is_complex: bool) -> int:
    return torch.complex128 if is_complex else torch.float64


def float_power__number(self: Tensor, exponent: number) -> Tensor:
    dtype = widest_dtype(self.is_complex() or is_complex_number(exponent))
    return pow__number(converted(self, dtype), exponent)


@pointwise
@plain_formula
def float_power__tensor(self: Tensor, exponent: Tensor) -> Tensor:
    return elementwise(
        "pow", [self, exponent], widest_dtype(self.is_complex() or exponent.is_complex())
    )


def float_power_(self: Tensor, exponent: Tensor) -> Tensor:
    result = float_power__tensor(self, exponent)
    assert result.dtype == self.dtype, "float_power_ needs a tensor of float64 or complex128"
    assign(self, result)
    return self


@pointwise
@plain_formula
def hypot(self: Tensor, other: Tensor) -> Tensor:
    dtype = common_dtype([self, other])
    assert is_float(dtype), "hypot needs floating-point tensors"
    x, y = aligned([self, other], dtype)
    # Powers of two bring the squares well into the range of the dtype.
    limit = 2.0**500 if dtype == torch.float64 else 2.0**50
    step = nd.fill([], 2.0**800 if dtype == torch.float64 else 2.0**80, x.dtype)
    size = x.abs() + y.abs()
    scale = torch.where(size > limit, 1 / step, torch.where(size < 1 / limit, step, 1))
    back = torch.where(size > limit, step, torch.where(size < 1 / limit, 1 / step, 1))
    length = ((x * scale) ** 2 + (y * scale) ** 2).sqrt() * back
    return converted(torch.where(x.isinf() | y.isinf(), math.inf, length), dtype)


def times_logarithm(x: Tensor, y: Tensor, logarithm: Tensor) -> Tensor:
    return torch.where((x == 0) & ~y.isnan(), 0, x * logarithm)


@pointwise
@no_kernel_for("complex")
def xlogy(self: Tensor, other: Tensor) -> Tensor:
    dtype = floating(common_dtype([self, other]))
    x, y = aligned([self, other], dtype)
    return converted(times_logarithm(x, y, y.log()), dtype)


@pointwise
@no_kernel_for("complex")
def special_xlog1py(self: Tensor, other: Tensor) -> Tensor:
    dtype = floating(common_dtype([self, other]))
    x, y = aligned([self, other], dtype)
    return converted(times_logarithm(x, y, y.log1p()), dtype)


@pointwise
def logaddexp(self: Tensor, other: Tensor) -> Tensor:
    dtype = common_dtype([self, other])
    assert is_inexact(dtype), "logaddexp needs floating-point tensors"
    x, y = aligned([self, other], dtype)
    if is_complex_dtype(dtype):
        rises = split_parts(x)[0] < split_parts(y)[0]
        low, high = torch.where(rises, x, y), torch.where(rises, y, x)
        return torch.where(
            split_parts(low)[0] == -math.inf, high, high + (low - high).exp().log1p()
        )
    gap = torch.where(x == y, 0, (x - y).abs())  # Equal infinities have no difference.
    return converted(x.maximum(y) + (-gap).exp().log1p(), dtype)


@pointwise
def logaddexp2(self: Tensor, other: Tensor) -> Tensor:
    dtype = common_dtype([self, other])
    assert is_float(dtype), "logaddexp2 needs floating-point tensors"
    x, y = aligned([self, other], dtype)
    gap = torch.where(x == y, 0, (x - y).abs())
    return converted(x.maximum(y) + (gap * -math.log(2.0)).exp().log1p() / math.log(2.0), dtype)
