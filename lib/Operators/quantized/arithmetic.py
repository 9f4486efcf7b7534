"""Sums, products and concatenations of quantised tensors."""

from typing import List, Optional

import torch
from torch import Tensor

from ..core import nd
from ..core.dtype_limits import integer_range
from ..core.nd import number
from .operands import integers_for
from .tensors import (
    centred,
    from_steps,
    in_own_format,
    multiply_add,
    per_tensor,
    requantized,
    single,
)


def in_kind(x: Tensor, result: Tensor, scale: float, zero: int, relu: bool = False) -> Tensor:
    """Quantises the result to the dtype of `x`."""
    return requantized(result, scale, zero, per_tensor(x)[0].dtype, relu)


def addend(x: Tensor) -> Tensor:
    """The real numbers, rounded as LibTorch's addition rounds them."""
    values, scale, zero = per_tensor(x)
    return multiply_add(in_own_format(values, torch.float32), scale, -zero * single(scale))


def quantized_sum(a: Tensor, b: Tensor, scale: float, zero: int, relu: bool) -> Tensor:
    assert a.dtype == b.dtype, "quantised operands must have one dtype"
    return in_kind(a, addend(a) + addend(b), scale, zero, relu)


def quantized_product(a: Tensor, b: Tensor, scale: float, zero: int, relu: bool) -> Tensor:
    assert a.dtype == b.dtype, "quantised operands must have one dtype"
    unit = single(single(per_tensor(a)[1]) * single(per_tensor(b)[1]))
    steps = centred(a) * centred(b) * (unit * single(1 / single(scale)))
    return from_steps(steps, scale, zero, per_tensor(a)[0].dtype, relu)


def shifted_by(x: Tensor, amount: number, relu: bool) -> Tensor:
    """Moves the zero point. Where that would leave the integers' range, the scale grows."""
    values, scale, zero = per_tensor(x)
    low, high = integer_range(values.dtype)
    moved = zero - int(round(float(amount) / scale))
    wider = max(max(high - moved, moved - low), high - low) / (high - low) * scale
    ratio = single(scale) * single(1 / single(wider)) if wider != scale else 1.0
    steps = (in_own_format(values, torch.float32) - moved) * ratio
    return from_steps(steps, wider, min(max(moved, low), high), values.dtype, relu)


def scaled_by(x: Tensor, factor: number, relu: bool) -> Tensor:
    """Changes the scale. A negative factor mirrors the integers."""
    values, scale, zero = per_tensor(x)
    low, high = integer_range(values.dtype)
    ratio = float(factor)
    sign = 1 if ratio > 0 else -1 if ratio < 0 else 0
    origin = zero if sign > 0 else low + high - zero if sign < 0 else 0
    step = abs(ratio) * scale if sign != 0 else 1.0
    return from_steps(centred(x) * sign, step, origin, values.dtype, relu)


def quantized_joined(
    tensors: List[Tensor], dim: int, scale: Optional[float], zero: Optional[int], relu: bool
) -> Tensor:
    assert len(tensors) > 0, "there is nothing to concatenate"
    first, first_scale, first_zero = per_tensor(tensors[0])
    step, origin = first_scale if scale is None else scale, first_zero if zero is None else zero
    values = torch.cat([integers_for(x, step, origin, first.dtype, relu) for x in tensors], dim)
    return nd.quantized(values, step, origin, None)


def quantized__add(a: Tensor, b: Tensor, scale: float, zero: int) -> Tensor:
    return quantized_sum(a, b, scale, zero, False)


def quantized__add__number(a: Tensor, b: number) -> Tensor:
    return shifted_by(a, b, False)


def quantized__add__number_first(b: number, a: Tensor) -> Tensor:
    return shifted_by(a, b, False)


def quantized__add_scalar(a: Tensor, b: number) -> Tensor:
    return shifted_by(a, b, False)


def quantized__add_scalar__traced(a: Tensor, b: Tensor) -> Tensor:
    return shifted_by(a, b.item(), False)


def quantized__add_relu(a: Tensor, b: Tensor, scale: float, zero: int) -> Tensor:
    return quantized_sum(a, b, scale, zero, True)


def quantized__add_relu__number(a: Tensor, b: number) -> Tensor:
    return shifted_by(a, b, True)


def quantized__add_relu__number_first(b: number, a: Tensor) -> Tensor:
    return shifted_by(a, b, True)


def quantized__add_scalar_relu(a: Tensor, b: number) -> Tensor:
    return shifted_by(a, b, True)


def quantized__add_scalar_relu__traced(a: Tensor, b: Tensor) -> Tensor:
    return shifted_by(a, b.item(), True)


def quantized__mul(a: Tensor, b: Tensor, scale: float, zero: int) -> Tensor:
    return quantized_product(a, b, scale, zero, False)


def quantized__mul__number(a: Tensor, b: number) -> Tensor:
    return scaled_by(a, b, False)


def quantized__mul__number_first(b: number, a: Tensor) -> Tensor:
    return scaled_by(a, b, False)


def quantized__mul_scalar(a: Tensor, b: number) -> Tensor:
    return scaled_by(a, b, False)


def quantized__mul_scalar__traced(a: Tensor, b: Tensor) -> Tensor:
    return scaled_by(a, b.item(), False)


def quantized__mul_relu(a: Tensor, b: Tensor, scale: float, zero: int) -> Tensor:
    return quantized_product(a, b, scale, zero, True)


def quantized__mul_relu__number(a: Tensor, b: number) -> Tensor:
    return scaled_by(a, b, True)


def quantized__mul_relu__number_first(b: number, a: Tensor) -> Tensor:
    return scaled_by(a, b, True)


def quantized__mul_scalar_relu(a: Tensor, b: number) -> Tensor:
    return scaled_by(a, b, True)


def quantized__mul_scalar_relu__traced(a: Tensor, b: Tensor) -> Tensor:
    return scaled_by(a, b.item(), True)


def quantized__cat(
    tensors: List[Tensor], dim: int, scale: Optional[float], zero: Optional[int]
) -> Tensor:
    return quantized_joined(tensors, dim, scale, zero, False)


def quantized__cat_relu(
    tensors: List[Tensor], dim: int, scale: Optional[float], zero: Optional[int]
) -> Tensor:
    return quantized_joined(tensors, dim, scale, zero, True)
