"""ONNX's conversions between real numbers and the integers that stand for them."""

from typing import List, Optional, Tuple

import torch
from torch import Tensor

from ...core import nd
from ...core.dtype_limits import integer_range
from ...core.promotion import converted, is_float, widened
from ...core.sizes import check_same_sizes, replaced, surely
from ...indexing.indexing import slice_places
from ...reductions.reductions import reduced
from ...shape.views import along
from ..axes import wrapped_axis
from ..casts import onnx_dtype_or


def for_elements(parameter: Tensor, sizes: List[int], axis: int, block_size: int = 0) -> Tensor:
    """Spreads a scale or a zero point: of the whole tensor, of each slice or of each block."""
    if parameter.dim() <= 1 and surely(parameter.numel() == 1):
        return parameter.reshape([])
    dim = wrapped_axis(axis, len(sizes))
    if block_size <= 0:
        assert parameter.dim() == 1, "expected a vector of parameters, got {}".format(
            parameter.size()
        )
        return along(parameter.expand([sizes[dim]]), dim, sizes)
    blocks = replaced(sizes, dim, (sizes[dim] + block_size - 1) // block_size)
    check_same_sizes(parameter.size(), blocks, "the parameters of the blocks")
    return nd.gather(parameter, slice_places(blocks, dim, nd.iota(sizes[dim]) // block_size))


def saturated(steps: Tensor, zero: Optional[Tensor], dtype: int) -> Tensor:
    assert dtype in [torch.uint8, torch.int8, torch.int16], "only 8 and 16 bits can be quantised to"
    low, high = integer_range(dtype)
    whole = widened(steps).round()
    return converted((whole if zero is None else whole + zero).clamp(low, high), dtype)


def onnx__QuantizeLinear(
    x: Tensor,
    y_scale: Tensor,
    y_zero_point: Optional[Tensor] = None,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    precision: int = 0,
    saturate: int = 1,
) -> Tensor:
    dtype = onnx_dtype_or(precision, y_scale.dtype if is_float(y_scale.dtype) else torch.float64)
    steps = converted(x, dtype) / converted(
        for_elements(y_scale, x.size(), axis, block_size), dtype
    )
    if y_zero_point is None:
        return saturated(steps, None, onnx_dtype_or(output_dtype, torch.uint8))
    zero = for_elements(y_zero_point, x.size(), axis, block_size)
    return saturated(steps, zero, y_zero_point.dtype)


def onnx__DequantizeLinear(
    x: Tensor,
    x_scale: Tensor,
    x_zero_point: Optional[Tensor] = None,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
) -> Tensor:
    steps = converted(x, torch.float32)
    if x_zero_point is not None:
        steps = steps - for_elements(x_zero_point, x.size(), axis, block_size)
    real = steps * widened(for_elements(x_scale, x.size(), axis, block_size))
    return converted(real, onnx_dtype_or(output_dtype, x_scale.dtype))


def onnx__DynamicQuantizeLinear(x: Tensor) -> Tuple[Tensor, Tensor, Tensor]:
    low, high = (
        reduced("min", x, None, False).clamp(max=0),
        reduced("max", x, None, False).clamp(min=0),
    )
    scale = torch.where(high == low, 1, (high - low) / 255)
    zero = saturated(-low / scale, None, torch.uint8)
    return saturated(x / scale, zero, torch.uint8), scale, zero
