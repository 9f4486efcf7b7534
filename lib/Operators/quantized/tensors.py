"""Quantised tensors: integers that stand for (integer - zero point) * scale.

A parameter of an `aten::` operator takes one as it is only if it is declared Any. Scales are
rounded to float32 wherever LibTorch's are, so that results round to the same integers.
"""

import math
from typing import Any, List, Optional, Tuple

import torch
from torch import Tensor

from ..core import nd
from ..core.dtype_limits import integer_range
from ..core.memory_formats import in_channels_last, in_format_of
from ..core.promotion import converted
from ..core.sizes import check_same_sizes, surely, wrap_dim
from ..shape.views import along


def single(x: float) -> float:
    """The nearest number with float32's 24 bits, by Veltkamp's splitting."""
    spread = x * 536870913.0
    return spread - (spread - x) if abs(x) < 1e39 else x


def quantized_parts(x: Any) -> Tuple[Tensor, Any, Any, Optional[int]]:
    parts = nd.quantization(x)
    assert parts is not None, "expected a quantised tensor, got a plain one"
    return parts


def per_tensor(x: Any) -> Tuple[Tensor, float, int]:
    values, scale, zero, axis = quantized_parts(x)
    assert axis is None, "expected a tensor that is quantised as a whole, not per channel"
    return values, float(nd.as_number(scale)), int(nd.as_number(zero))


def integer_dtype(dtype: int) -> int:
    if dtype == torch.qint32:
        return torch.int32
    if dtype != torch.quint8 and dtype != torch.qint8:
        nd.refuse("the quantised dtype must be a constant, and quint8, qint8 or qint32")
    return torch.uint8 if dtype == torch.quint8 else torch.int8


def spread_parameter(parameter: Any, axis: Optional[int], sizes: List[int], dtype: int) -> Tensor:
    """A scale or a zero point, for each element."""
    if isinstance(parameter, Tensor):
        assert axis is not None
        return along(converted(parameter, dtype), axis, sizes)
    return nd.fill(sizes, parameter, dtype)


def is_symmetric(x: Any) -> bool:
    """Whether all zero points are known to be 0."""
    zero = quantized_parts(x)[2]
    if isinstance(zero, int):
        return surely(zero == 0)
    return False


def in_own_format(x: Tensor, dtype: int) -> Tensor:
    """LibTorch's quantised kernels know no layouts but the two formats."""
    return in_format_of(x, nd.map("cast", [x], dtype))


def channels_last_result(x: Tensor) -> Tensor:
    values, scale, zero = per_tensor(x)
    return nd.quantized(in_channels_last(values), scale, zero, None)


def centred(x: Any) -> Tensor:
    """The integers less their zero point, as floats."""
    values, _, zero, axis = quantized_parts(x)
    result = in_own_format(values, torch.float32)
    if is_symmetric(x):
        return result
    return result - spread_parameter(zero, axis, values.size(), torch.float32)


def saturated(whole: Tensor, lowest: int, dtype: int) -> Tensor:
    """Takes whole numbers. A NaN becomes the highest integer."""
    x, highest = (
        converted(whole, torch.float64) if dtype == torch.int32 else whole,
        integer_range(dtype)[1],
    )
    below = torch.where(x < highest, x, highest)
    return converted(torch.where(below > lowest, below, lowest), dtype)


def from_whole(whole: Tensor, scale: float, zero: int, dtype: int, relu: bool = False) -> Tensor:
    """LibTorch's kernels add the zero point before or after they round, which decides the ties."""
    low, high = integer_range(dtype)
    assert zero >= low and zero <= high, "the zero point {} is out of range".format(zero)
    return nd.quantized(saturated(whole, zero if relu else low, dtype), scale, zero, None)


def from_steps(steps: Tensor, scale: float, zero: int, dtype: int, relu: bool = False) -> Tensor:
    return from_whole(steps.round() + zero, scale, zero, dtype, relu)


def multiply_add(x: Tensor, factor: float, term: float) -> Tensor:
    numbers = [nd.fill(x.size(), number, torch.float32) for number in [factor, term]]
    return nd.map("fma", [x] + numbers, torch.float32)


def requantized(x: Tensor, scale: float, zero: int, dtype: int, relu: bool = False) -> Tensor:
    """The dtype is that of the integers."""
    return from_steps(x * (1 / single(scale)), scale, zero, dtype, relu)


def check_quantizable(x: Tensor) -> None:
    assert x.dtype == torch.float32, "only a float32 tensor can be quantised"


def value_range(x: Tensor) -> Tuple[float, float]:
    """It includes 0."""
    if x.numel() == 0:
        return 0.0, 0.0
    low, high = float(x.min()), float(x.max())
    assert math.isfinite(low) and math.isfinite(high), "a NaN or an infinity cannot be quantised"
    return min(low, 0.0), max(high, 0.0)


def chosen_parameters(x: Tensor, dtype: int, reduce_range: bool) -> Tuple[float, int]:
    """The scale and the zero point with which the integers just span the tensor's values."""
    first, last = integer_range(dtype)
    if reduce_range:
        first, last = first // 2, last // 2
    low, high = value_range(x)
    scale, least = (high - low) / (last - first), single(6.1e-5)
    if scale < 2.94e-39:  # Its reciprocal would overflow.
        scale = 0.1
    zero = first + round(-low / scale)
    return max(scale, least), min(int(zero), last)


def _choose_qparams_per_tensor(self: Tensor, reduce_range: bool) -> Tuple[float, int]:
    return chosen_parameters(self, torch.uint8, reduce_range)


def quantize_per_tensor(self: Tensor, scale: float, zero_point: int, dtype: int) -> Tensor:
    check_quantizable(self)
    whole = multiply_add(self, 1 / single(scale), float(zero_point)).round()
    return from_whole(in_format_of(self, whole), scale, zero_point, integer_dtype(dtype))


def quantize_per_tensor__by_tensors(
    self: Tensor, scale: Tensor, zero_point: Tensor, dtype: int
) -> Tensor:
    return quantize_per_tensor(self, float(scale), int(zero_point), dtype)


def quantize_per_tensor_dynamic(self: Tensor, dtype: int, reduce_range: bool) -> Tensor:
    if dtype == torch.float16:
        return converted(self, dtype)
    scale, zero = chosen_parameters(self, integer_dtype(dtype), reduce_range)
    return quantize_per_tensor(self, scale, zero, dtype)


def check_channels(x: Tensor, scales: Tensor, zeros: Tensor, axis: int) -> int:
    assert axis >= 0 and axis < x.dim(), "the axis {} is out of range".format(axis)
    check_same_sizes(scales.size(), [x.size(axis)], "the scales")
    check_same_sizes(zeros.size(), [x.size(axis)], "the zero points")
    if zeros.is_floating_point():
        nd.refuse("zero points that are not integers are supported only in saved weights")
    return wrap_dim(axis, x.dim())


def _make_per_tensor_quantized_tensor(self: Tensor, scale: float, zero_point: int) -> Tensor:
    assert self.dtype in [torch.uint8, torch.int8, torch.int32], "expected uint8, int8 or int32"
    return nd.quantized(self.clone(), scale, zero_point, None)


def _make_per_channel_quantized_tensor(
    self: Tensor, scale: Tensor, zero_point: Tensor, axis: int
) -> Tensor:
    assert self.dtype in [torch.uint8, torch.int8, torch.int32], "expected uint8, int8 or int32"
    assert scale.is_floating_point(), "the scales must be floats"
    axis = check_channels(self, scale, zero_point, axis)
    scales, zeros = scale.to(torch.float64, copy=True), zero_point.to(torch.int64, copy=True)
    return nd.quantized(self.clone(), scales, zeros, axis)


def quantize_per_channel(
    self: Tensor, scales: Tensor, zero_points: Tensor, axis: int, dtype: int
) -> Tensor:
    check_quantizable(self)
    axis = check_channels(self, scales, zero_points, axis)
    low, high = integer_range(integer_dtype(dtype))
    assert bool(((zero_points >= low) & (zero_points <= high)).all()), "a zero point is too large"
    factors = [converted(scales, torch.float32).reciprocal(), converted(zero_points, torch.float32)]
    shifted = nd.map("fma", [self] + [along(x, axis, self.size()) for x in factors], torch.float32)
    values = saturated(in_format_of(self, shifted.round()), low, integer_dtype(dtype))
    return nd.quantized(values, scales.to(torch.float64), zero_points.to(torch.int64), axis)


def real_values(x: Any) -> Tensor:
    values, scale, _, axis = quantized_parts(x)
    return centred(x) * spread_parameter(scale, axis, values.size(), torch.float32)


def dequantize(self: Any) -> Tensor:
    return real_values(self) if is_quantized(self) else converted(nd.as_tensor(self), torch.float32)


def dequantize__one(qtensor: Any) -> Tensor:
    return dequantize(qtensor)


def dequantize__list(qtensors: Any) -> List[Tensor]:
    return [dequantize(x) for x in nd.as_list(qtensors)]


def dequantize__any(tensors: Any) -> List[Tensor]:
    if not isinstance(tensors, list):
        nd.refuse("only a tensor or a list of tensors is supported")
    return dequantize__list(tensors)


def is_quantized(a: Any) -> bool:
    return nd.quantization(a) is not None


def int_repr(self: Any) -> Tensor:
    values = quantized_parts(self)[0]
    return in_own_format(values, values.dtype)


def q_scale(self: Any) -> float:
    return per_tensor(self)[1]


def q_zero_point(self: Any) -> int:
    return per_tensor(self)[2]


def qscheme(self: Any) -> int:
    """torch.per_tensor_affine or torch.per_channel_affine."""
    return 0 if quantized_parts(self)[3] is None else 1


def q_per_channel_axis(self: Any) -> int:
    axis = quantized_parts(self)[3]
    assert axis is not None, "the tensor is not quantised per channel"
    return axis


def channel_parameters(x: Any, parameter: Any) -> Tensor:
    count = quantized_parts(x)[0].size(q_per_channel_axis(x))
    if isinstance(parameter, Tensor):
        return parameter
    return nd.fill([count], parameter, torch.int64)


def q_per_channel_scales(self: Any) -> Tensor:
    return channel_parameters(self, quantized_parts(self)[1])


def q_per_channel_zero_points(self: Any) -> Tensor:
    return channel_parameters(self, quantized_parts(self)[2])
