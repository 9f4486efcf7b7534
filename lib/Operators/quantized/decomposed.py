"""The `quantized_decomposed::` operators of exported programs, which work on plain integer tensors.

Each rounds where PyTorch's does, as another order of the steps would move an integer by one.
"""

from typing import Optional

import torch
from torch import Tensor

from ..core import nd
from ..core.checks import assert_all
from ..core.dtype_limits import integer_range
from ..core.promotion import converted, dtype_or, widened
from ..core.sizes import check_same_sizes, element_count, wrap_dim
from ..shape.views import along


def check_levels(low: int, high: int, dtype: int) -> None:
    if dtype not in [torch.uint8, torch.int8, torch.int16, torch.int32]:
        nd.refuse("only uint8, int8, int16 and int32 are supported as quantised dtypes")
    lowest, highest = integer_range(dtype)
    assert low >= lowest and high <= highest, "the dtype cannot hold {} to {}".format(low, high)


def to_levels(whole: Tensor, low: int, high: int, dtype: int) -> Tensor:
    check_levels(low, high, dtype)
    return converted(whole.clamp(low, high), dtype)


def single_input(x: Tensor) -> Tensor:
    assert widened(x).dtype == torch.float32, "quantisation needs floats of at most 32 bits"
    return widened(x)


def only_element(x: Tensor, dtype: int) -> Tensor:
    assert x.numel() == 1, "a scale or a zero point must be one number, got sizes {}".format(
        x.size()
    )
    return converted(x.reshape([]), dtype)


def quantized_decomposed__quantize_per_tensor(
    input: Tensor,
    scale: Tensor,
    zero_point: Tensor,
    quant_min: Tensor,
    quant_max: Tensor,
    dtype: int,
) -> Tensor:
    x, inverse = single_input(input), only_element(scale, torch.float64).reciprocal()
    whole = (x * converted(inverse, x.dtype)).round() + only_element(zero_point, x.dtype)
    return to_levels(whole, int(quant_min), int(quant_max), dtype)


def quantized_decomposed__dequantize_per_tensor(
    input: Tensor,
    scale: Tensor,
    zero_point: Tensor,
    quant_min: Tensor,
    quant_max: Tensor,
    dtype: int,
    out_dtype: Optional[int] = None,
) -> Tensor:
    assert input.dtype == dtype, "the tensor does not have the dtype to dequantise from"
    x = converted(input, dtype_or(out_dtype, torch.float32))
    steps = widened(x - only_element(zero_point, x.dtype))
    return converted(steps * only_element(scale, steps.dtype), x.dtype)


def by_channel(values: Tensor, x: Tensor, axis: int) -> Tensor:
    d = wrap_dim(axis, x.dim())
    fits = values.numel() == x.size(d) or values.numel() == 1
    assert fits, "expected {} channels, got {}".format(x.size(d), values.numel())
    return along(values.flatten().expand([x.size(d)]), d, x.size())


def channel_levels(x: Tensor, scales: Tensor, zero_points: Tensor, axis: int) -> Tensor:
    whole = (single_input(x) * by_channel(scales.reciprocal(), x, axis)).round()
    return whole + by_channel(zero_points, x, axis)


def quantized_decomposed__quantize_per_channel(
    input: Tensor,
    scales: Tensor,
    zero_points: Tensor,
    axis: int,
    quant_min: int,
    quant_max: int,
    dtype: int,
) -> Tensor:
    return to_levels(channel_levels(input, scales, zero_points, axis), quant_min, quant_max, dtype)


def quantized_decomposed__dequantize_per_channel(
    input: Tensor,
    scales: Tensor,
    zero_points: Optional[Tensor],
    axis: int,
    quant_min: int,
    quant_max: int,
    dtype: int,
    out_dtype: Optional[int] = None,
) -> Tensor:
    assert input.dtype == dtype, "the tensor does not have the dtype to dequantise from"
    check_levels(quant_min, quant_max, dtype)
    steps = input if zero_points is None else input - by_channel(zero_points, input, axis)
    return converted(steps * by_channel(scales, input, axis), dtype_or(out_dtype, torch.float32))


def quantized_decomposed__fake_quant_per_channel(
    input: Tensor, scales: Tensor, zero_points: Tensor, axis: int, quant_min: int, quant_max: int
) -> Tensor:
    assert input.dtype == torch.float32, "fake_quant_per_channel needs float32"
    step, zero = converted(scales, torch.float32), converted(zero_points, torch.int32)
    whole = channel_levels(input, step, zero, axis).clamp(quant_min, quant_max)
    return (whole - by_channel(zero, input, axis)) * by_channel(step, input, axis)


def row_levels(x: Tensor, scales: Tensor, zero_points: Tensor) -> Tensor:
    """Tokens and groups get their zero point before they are rounded."""
    return (x * scales.reciprocal() + zero_points).round()


def quantized_decomposed__quantize_per_token(
    input: Tensor, scales: Tensor, zero_points: Tensor, quant_min: int, quant_max: int, dtype: int
) -> Tensor:
    tokens = element_count(input.size()[:-1])
    check_same_sizes(
        [scales.numel(), zero_points.numel()], [tokens, tokens], "the scales and zero points"
    )
    return to_levels(row_levels(input, scales, zero_points), quant_min, quant_max, dtype)


def quantized_decomposed__dequantize_per_token(
    input: Tensor,
    scales: Tensor,
    zero_points: Tensor,
    quant_min: int,
    quant_max: int,
    dtype: int,
    output_dtype: int,
) -> Tensor:
    return converted((input - zero_points) * scales, output_dtype)


def group_rows(x: Tensor, scales: Tensor, group_size: int) -> Tensor:
    """A group may be longer than the rows only if each row has one scale."""
    assert x.dim() == 2 and group_size > 1, "groups need a matrix, and a size above 1"
    size = min(group_size, x.size(1)) if scales.size(-1) == 1 else group_size
    assert size > 0 and x.size(1) % size == 0, "groups of {} do not fit sizes {}".format(
        size, x.size()
    )
    return x.reshape([-1, size])


def quantized_decomposed__quantize_per_channel_group(
    input: Tensor,
    scales: Tensor,
    zero_points: Tensor,
    quant_min: int,
    quant_max: int,
    dtype: int,
    group_size: int,
) -> Tensor:
    assert_all(~input.isnan(), "a NaN cannot be quantised in groups")
    rows = group_rows(input, scales, group_size)
    whole = row_levels(rows, scales.reshape([-1, 1]), zero_points.reshape([-1, 1]))
    return converted(whole.clamp(quant_min, quant_max), dtype).reshape(input.size())


def quantized_decomposed__dequantize_per_channel_group(
    input: Tensor,
    scales: Tensor,
    zero_points: Optional[Tensor],
    quant_min: int,
    quant_max: int,
    dtype: int,
    group_size: int,
    output_dtype: int,
) -> Tensor:
    rows = group_rows(input, scales, group_size)
    steps = rows if zero_points is None else rows - zero_points.reshape([-1, 1])
    return converted(steps * scales.reshape([-1, 1]), output_dtype).reshape(input.size())


def quantized_decomposed__convert_element_type(input: Tensor, dtype: int) -> Tensor:
    return input.to(dtype, copy=True)
