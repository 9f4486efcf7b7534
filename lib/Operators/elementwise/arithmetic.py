"""Elementwise operators on several tensors, with broadcasting and promotion."""

import math
from typing import List, Optional

import torch
from torch import Tensor

from ..core import nd
from ..core.checks import start_range_check
from ..core.dtype_limits import check_fits
from ..core.nd import number
from ..core.promotion import (
    category,
    common_dtype,
    converted,
    floating,
    is_complex_dtype,
    is_float,
    is_inexact,
    is_narrow_float,
    promote_types,
    widened,
    working,
)
from ..core.sizes import broadcast_sizes, surely
from ..core.tags import (
    no_kernel_for,
    plain_formula,
    pointwise,
    pointwise_operands,
    saves,
    takes_mkldnn,
    takes_quantized,
)
from ..language.complex_numbers import is_complex_number
from ..shape.views import broadcast
from .traced_sizes import computed_size


def aligned(operands: List[Tensor], dtype: int) -> List[Tensor]:
    """The operands at their common sizes, rounded to `dtype` and then widened for arithmetic."""
    sizes = operands[0].size()
    for x in operands[1:]:
        if x.dim() > 0 and not nd.has_sizes(x, sizes):
            sizes = broadcast_sizes(sizes, x.size())
    return [broadcast(widened(converted(x, dtype)), sizes) for x in operands]


def scaling_operands(a: Tensor, b: Tensor, dtype: int) -> List[Tensor]:
    """A single factor or divisor is not rounded to 16 bits, in which it might overflow."""
    factor = b if surely(b.numel() == 1) else converted(b, dtype)
    return aligned([converted(a, dtype), factor], working(dtype))


def as_factor(value: number, dtype: int) -> Tensor:
    """A number that scales elements of the dtype, in the precision that they are worked on in."""
    check_fits(value, dtype)
    return nd.fill([], value, working(dtype))


def surely_equals(value: number, wanted: float) -> bool:
    x, y = nd.parts(value)
    return surely(x == wanted) and surely(y == 0)


def as_element(value: Tensor, dtype: int) -> Tensor:
    """Where a number stands for an element, it must fit."""
    may_overflow = dtype < torch.int64 or dtype == torch.float16
    may_overflow = may_overflow or (value.dtype == torch.float64 and dtype != torch.float64)
    if (nd.wraps_number(value) and may_overflow) or category(value.dtype) > max(category(dtype), 2):
        check_fits(value.item(), dtype)
    return converted(value, dtype)


def elementwise(function: str, operands: List[Tensor], dtype: int) -> Tensor:
    return converted(nd.map(function, aligned(operands, dtype), working(dtype)), dtype)


def laid_out_like(model: Tensor, values: Tensor) -> Tensor:
    """The values, with the strides that an elementwise operator on the model would give."""
    return nd.map("like", [model, values], values.dtype)


def binary(function: str, a: Tensor, b: Tensor) -> Tensor:
    return elementwise(function, [a, b], common_dtype([a, b]))


def scaled_sum(function: str, a: Tensor, b: Tensor, alpha: number) -> Tensor:
    dtype = common_dtype([a, b])
    assert is_inexact(dtype) or not isinstance(alpha, float), "alpha must be an integer here"
    assert dtype == torch.bool or not isinstance(alpha, bool), "alpha can be a bool only for bools"
    assert is_complex_dtype(dtype) or not is_complex_number(alpha), "alpha must be real here"
    size = computed_size(function, a, b) if surely_equals(alpha, 1.0) else None
    if size is not None:
        return size
    x, y = aligned([a, b], dtype)
    if not surely_equals(alpha, 1.0):
        y = y * as_factor(alpha, dtype)
    return converted(nd.map(function, [x, y], x.dtype), dtype)


@pointwise
@takes_mkldnn
def add(self: Tensor, other: Tensor, alpha: number) -> Tensor:
    return scaled_sum("add", self, other, alpha)


@pointwise
def sub(self: Tensor, other: Tensor, alpha: number) -> Tensor:
    assert self.dtype != torch.bool and other.dtype != torch.bool, "bools cannot be subtracted"
    return scaled_sum("sub", self, other, alpha)


@pointwise
@pointwise_operands("reversed")
def rsub(self: Tensor, other: Tensor, alpha: number) -> Tensor:
    return sub(other, self, alpha)


@pointwise
@saves(self="other", other="self")
@takes_mkldnn
def mul(self: Tensor, other: Tensor) -> Tensor:
    size = computed_size("mul", self, other)
    if size is not None:
        return size
    dtype = common_dtype([self, other])
    return converted(nd.map("mul", scaling_operands(self, other, dtype), working(dtype)), dtype)


@pointwise
@saves(self="other", other=("self", "other"))
def div__true(self: Tensor, other: Tensor) -> Tensor:
    dtype = floating(common_dtype([self, other]))
    return converted(nd.map("div", scaling_operands(self, other, dtype), working(dtype)), dtype)


@pointwise
@plain_formula
def true_divide(self: Tensor, other: Tensor) -> Tensor:
    return div__true(self, other)


def is_plain_divisor(b: Tensor, dtype: int) -> bool:
    """Whether it is a number that does not become zero in this integer dtype."""
    if not nd.wraps_number(b):
        return False
    value = int(nd.load(b, []))
    return (value if dtype == torch.int64 else value % 256) != 0


def division_operands(a: Tensor, b: Tensor, scales: bool = False) -> List[Tensor]:
    dtype = common_dtype([a, b])
    assert dtype != torch.bool, "bools cannot be divided with a remainder"
    x, y = scaling_operands(a, b, dtype) if scales else aligned([a, b], dtype)
    if not is_float(dtype) and nd.on_gpu():
        if x.numel() > 0 and not is_plain_divisor(b, dtype):
            fault = "ZeroDivisionError: integer division by zero"
            start_range_check(converted(b, dtype) != 0, 1, 2, fault)
    elif not is_float(dtype):
        is_zero = (converted(b, dtype) == 0).any()
        if x.numel() > 0 and bool(is_zero):
            raise ZeroDivisionError("integer division by zero")
    return [x, y]


def overshoots(rest: Tensor, divisor: Tensor) -> Tensor:
    """Where a truncated quotient is one more than the floored one."""
    return (rest != 0) & ((rest < 0) ^ (divisor < 0))


@pointwise
@plain_formula
def fmod(self: Tensor, other: Tensor) -> Tensor:
    x, y = division_operands(self, other)
    return converted(nd.map("rem", [x, y], x.dtype), common_dtype([self, other]))


@pointwise
@plain_formula
def remainder(self: Tensor, other: Tensor) -> Tensor:
    size = computed_size("remainder", self, other)
    if size is not None:
        return size
    x, y = division_operands(self, other)
    rest = nd.map("rem", [x, y], x.dtype)
    return converted(torch.where(overshoots(rest, y), rest + y, rest), common_dtype([self, other]))


@pointwise
def floor_divide(self: Tensor, other: Tensor) -> Tensor:
    size = computed_size("floor", self, other)
    if size is not None:
        return size
    x, y = division_operands(self, other, scales=True)
    rest, plain = nd.map("rem", [x, y], x.dtype), nd.map("div", [x, y], x.dtype)
    excess = converted(overshoots(rest, y), x.dtype)
    if not is_float(x.dtype):
        return plain - excess
    # This quotient is a whole number but for rounding, where the plain one may be just below it.
    exact = ((x - rest) / y - excess).round()
    signed = torch.where(exact == 0, nd.map("copysign", [exact, plain], x.dtype), exact)
    result = laid_out_like(plain, torch.where(y == 0, plain, signed))
    return converted(result, common_dtype([self, other]))


def div__rounded(self: Tensor, other: Tensor, rounding_mode: Optional[str]) -> Tensor:
    if rounding_mode is None:
        return div__true(self, other)
    if rounding_mode == "floor":
        return floor_divide(self, other)
    assert rounding_mode == "trunc", "the rounding mode must be None, 'trunc' or 'floor'"
    size = computed_size("trunc", self, other)
    if size is not None:
        return size
    dtype = common_dtype([self, other])
    x, y = division_operands(self, other, scales=True)
    quotient = nd.map("div", [x, y], x.dtype)
    return converted(
        (quotient if surely(other.numel() == 1) else converted(quotient, dtype)).trunc(), dtype
    )


@pointwise
@saves(self=("self", "other"), other=("self", "other"))
def atan2(self: Tensor, other: Tensor) -> Tensor:
    return elementwise("atan2", [self, other], floating(common_dtype([self, other])))


@pointwise
def copysign(self: Tensor, other: Tensor) -> Tensor:
    return elementwise("copysign", [self, other], floating(common_dtype([self, other])))


@pointwise
def lerp(self: Tensor, end: Tensor, weight: Tensor) -> Tensor:
    same = end.dtype == self.dtype and (weight.dim() == 0 or weight.dtype == self.dtype)
    assert same and is_inexact(self.dtype), "lerp needs floating-point tensors of one dtype"
    if weight.is_complex() and not self.is_complex():
        check_fits(weight.item(), self.dtype)
    x, y, w = aligned([self, end, weight], working(self.dtype))
    # Starting from the nearer end makes both ends exact.
    early, late = x + w * (y - x), y - (y - x) * (1 - w)
    return converted(laid_out_like(early, torch.where(w.abs() < 0.5, early, late)), self.dtype)


@pointwise
@no_kernel_for("bool")
def addcmul(self: Tensor, tensor1: Tensor, tensor2: Tensor, value: number) -> Tensor:
    dtype = common_dtype([self, tensor1, tensor2])
    x, a, b = aligned([self, tensor1, tensor2], dtype)
    return converted(x + as_factor(value, x.dtype) * a * b, dtype)


@pointwise
@plain_formula
def addcdiv(self: Tensor, tensor1: Tensor, tensor2: Tensor, value: number) -> Tensor:
    assert is_inexact(tensor1.dtype) or is_inexact(tensor2.dtype), "addcdiv cannot divide integers"
    dtype = common_dtype([self, tensor1, tensor2])
    x, a, b = aligned([self, tensor1, tensor2], dtype)
    return converted(x + as_factor(value, x.dtype) * a / b, dtype)


@pointwise
def heaviside(self: Tensor, values: Tensor) -> Tensor:
    assert self.dtype == values.dtype, "heaviside needs tensors of one dtype"
    return torch.where(self == 0, values, converted(self > 0, self.dtype))


@pointwise
def gcd__tensors(self: Tensor, other: Tensor) -> Tensor:
    dtype = common_dtype([self, other])
    assert category(dtype) == 1, "gcd and lcm need integers"
    x, y = aligned([self, other], dtype)
    a, b = x.reshape([-1]), y.reshape([-1])
    result = nd.empty(a.size(), dtype)
    for i in range(nd.opaque(a.size(0))):
        nd.store(result, [i], math.gcd(int(nd.load(a, [i])), int(nd.load(b, [i]))))
    return laid_out_like(x + y, result.view(x.size()))


@pointwise
def lcm(self: Tensor, other: Tensor) -> Tensor:
    divisor = gcd__tensors(self, other)
    x, y = aligned([self, other], divisor.dtype)
    share = nd.map("div", [x, torch.where(divisor == 0, 1, divisor)], x.dtype)
    return converted((converted(share, promote_types(x.dtype, torch.int32)) * y).abs(), x.dtype)


@pointwise
@saves(self=("self", "other"), other=("self", "other"))
def maximum(self: Tensor, other: Tensor) -> Tensor:
    return binary("max", self, other)


@pointwise
@saves(self=("self", "other"), other=("self", "other"))
def minimum(self: Tensor, other: Tensor) -> Tensor:
    return binary("min", self, other)


@pointwise
@takes_quantized("real")
def max__pair(self: Tensor, other: Tensor) -> Tensor:
    return maximum(self, other)


@pointwise
@takes_quantized("real")
def min__pair(self: Tensor, other: Tensor) -> Tensor:
    return minimum(self, other)


@pointwise
def fmax(self: Tensor, other: Tensor) -> Tensor:
    return torch.where(self.isnan() | (other > self), other, self)


@pointwise
def fmin(self: Tensor, other: Tensor) -> Tensor:
    return torch.where(self.isnan() | (other < self), other, self)


@pointwise
@saves(self="self")
def clamp_min(self: Tensor, min: Tensor) -> Tensor:
    return clamp(self, min, None)


@pointwise
@saves(self="self")
def clamp_max(self: Tensor, max: Tensor) -> Tensor:
    return clamp(self, None, max)


@pointwise
@saves(self="self")
@takes_quantized("real")
def clamp(self: Tensor, min: Optional[Tensor], max: Optional[Tensor]) -> Tensor:
    assert min is not None or max is not None, "clamp needs a min or a max"
    dtype = common_dtype([self, self if min is None else min, self if max is None else max])
    if dtype == torch.bool:
        bound = max if min is None else min
        has_kernel = (
            bound is not None and not nd.wraps_number(bound) and (min is None or max is None)
        )
        assert has_kernel, "bools can be clamped only by one tensor"
    x = converted(self, dtype)
    raised = x if min is None else maximum(x, as_element(min, dtype))
    return raised if max is None else minimum(raised, as_element(max, dtype))


@pointwise
def clip(self: Tensor, min: Optional[Tensor], max: Optional[Tensor]) -> Tensor:
    return clamp(self, min, max)


@pointwise
@pointwise_operands("condition")
@saves(self="condition", other="condition")
def where(condition: Tensor, self: Tensor, other: Tensor) -> Tensor:
    assert condition.dtype in [torch.bool, torch.uint8], "where needs a condition of bools"
    dtype = common_dtype([self, other])
    sizes = broadcast_sizes(broadcast_sizes(condition.size(), self.size()), other.size())
    choices = [
        converted(x, dtype) if is_narrow_float(dtype) else as_element(x, dtype)
        for x in [self, other]
    ]
    operands = [converted(condition, torch.bool)] + choices
    return nd.map("select", [broadcast(x, sizes) for x in operands], dtype)


@saves(self="mask")
@takes_quantized("real", "in_place")
def masked_fill(self: Tensor, mask: Tensor, value: Tensor) -> Tensor:
    assert mask.dtype == torch.bool, "masked_fill needs a mask of bools"
    assert value.dim() == 0, "masked_fill needs a value of rank 0"
    if not nd.wraps_number(value) and promote_types(value.dtype, self.dtype) != self.dtype:
        check_fits(value.item(), self.dtype)
    return nd.dense(where(mask, as_element(value, self.dtype), self))
