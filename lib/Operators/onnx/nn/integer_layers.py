"""ONNX's matmuls and convolutions of integers, each less its zero point.

A CPU multiplies unsigned by signed bytes, so the operands are shifted to those types, and the zero
points come off the sums afterwards. All else is multiplied in floats that hold each sum exactly.
"""

from typing import List, Optional, Tuple

import torch
from torch import Tensor

from ...core import nd
from ...core.promotion import converted, widened
from ...core.sizes import check_same_sizes, check_sizes, element_count, surely
from ...linalg.matmul import wide_product
from ...nn.convolution import convolved
from ...nn.convolution_ends import zero_padded
from ...quantized.matmul import in_fours
from ...shape.views import along, box, check_broadcast, origin
from ..numbers import has_numbers, integers_in, sole_int
from .convolution import kernel_of
from .pooling import pooled_axes, windows_of
from .quantization import for_elements, onnx__DynamicQuantizeLinear, saturated
from .windows import steps_or_ones, window_padding


def shift_to(x: Tensor, dtype: int) -> int:
    assert x.dtype == torch.uint8 or x.dtype == torch.int8, "expected a tensor of bytes"
    return 0 if x.dtype == dtype else 128 if dtype == torch.uint8 else -128


def as_bytes(x: Tensor, zero: Tensor, dtype: int) -> Tuple[Tensor, Tensor]:
    shift = shift_to(x, dtype)
    values = x if shift == 0 else converted(converted(x, torch.int32) + shift, dtype)
    return values, converted(zero, torch.int32) + shift


def is_symmetric(weight: Tensor, zero: Optional[Tensor]) -> bool:
    """Whether the zero points are known to be 0 once the weight is signed."""
    middle = -shift_to(weight, torch.int8)
    if zero is None or not has_numbers(zero):
        return zero is None and middle == 0
    return surely(sum([int(value != middle) for value in integers_in(zero)]) == 0)


def or_zero(zero: Optional[Tensor]) -> Tensor:
    return nd.fill([], 0, torch.int32) if zero is None else zero


def suits_bytes(depth: int) -> bool:
    return not nd.on_gpu() and not nd.for_exit() and nd.is_known(depth) and depth > 0


def centred(x: Tensor, zero: Tensor, depth: int) -> Tensor:
    dtype = torch.float32 if surely(depth <= 256) else torch.float64
    return converted(x, dtype) - converted(zero, dtype)


def for_rows(parameter: Tensor) -> Tensor:
    """A vector of parameters for the left factor has one for each row."""
    if parameter.dim() != 1:
        return parameter
    return parameter[0] if surely(parameter.size(0) == 1) else parameter.unsqueeze(1)


def onnx__MatMulInteger(
    A: Tensor,
    B: Tensor,
    a_zero_point: Optional[Tensor] = None,
    b_zero_point: Optional[Tensor] = None,
) -> Tensor:
    a_zero, b_zero, depth = for_rows(or_zero(a_zero_point)), or_zero(b_zero_point), B.size(0)
    check_broadcast(a_zero, A.size()[:-1] + [1])
    check_broadcast(b_zero, B.size()[:-2] + [1, B.size(-1)] if B.dim() > 1 else [1])
    if B.dim() != 2 or A.dim() < 2 or not suits_bytes(depth):
        left, right = centred(A, a_zero, A.size(-1)), centred(B, b_zero, A.size(-1))
        return converted(wide_product(left, right), torch.int32)
    assert A.size(-1) == depth, "sizes {} and {} cannot be multiplied".format(A.size(), B.size())
    a, a_zero = as_bytes(A, a_zero, torch.uint8)
    b, b_zero = as_bytes(B, b_zero, torch.int8)
    rows = box(a, origin(a), a.size()[:-1] + [depth])
    sums = nd.contract(in_fours(rows, a.dim() - 1), in_fours(b, 0), 0)
    sums = sums - a_zero * b.sum([0], dtype=torch.int32)
    if is_symmetric(B, b_zero_point):
        return sums
    return sums - b_zero * (a.sum([-1], True, dtype=torch.int32) - a_zero * depth)


def dynamic_matmul(x: Tensor, weight: Tensor, scale: Tensor, zero: Optional[Tensor]) -> Tensor:
    """Quantises the left factor by its own range."""
    a, a_scale, a_zero = onnx__DynamicQuantizeLinear(x)
    sums = converted(onnx__MatMulInteger(a, weight, a_zero, zero), torch.float32)
    check_broadcast(scale, sums.size())
    return sums * (a_scale * scale)


def onnx__QLinearMatMul(
    a: Tensor,
    a_scale: Tensor,
    a_zero_point: Tensor,
    b: Tensor,
    b_scale: Tensor,
    b_zero_point: Tensor,
    y_scale: Tensor,
    y_zero_point: Tensor,
) -> Tensor:
    sums = converted(onnx__MatMulInteger(a, b, a_zero_point, b_zero_point), torch.float32)
    unit = widened(for_rows(a_scale)) * widened(b_scale) / widened(for_rows(y_scale))
    return saturated(sums * unit, for_rows(y_zero_point), y_zero_point.dtype)


def onnx__ConvInteger(
    x: Tensor,
    w: Tensor,
    x_zero_point: Optional[Tensor] = None,
    w_zero_point: Optional[Tensor] = None,
    auto_pad: str = "NOTSET",
    dilations: Optional[List[int]] = None,
    group: int = 1,
    kernel_shape: Optional[List[int]] = None,
    pads: Optional[List[int]] = None,
    strides: Optional[List[int]] = None,
) -> Tensor:
    kernel, count, depth = kernel_of(w, kernel_shape), w.dim() - 2, element_count(w.size()[1:])
    steps, gaps = steps_or_ones(strides, count), steps_or_ones(dilations, count)
    before, after = window_padding(x, kernel, steps, gaps, pads, auto_pad)
    assert group > 0 and w.size(0) % group == 0, "the groups do not divide the channels"
    channels = w.size(1) * group
    assert x.size(1) == channels, "expected {} channels, got {}".format(channels, x.size(1))
    x_zero, w_zero = or_zero(x_zero_point).reshape([]), or_zero(w_zero_point)
    if not (suits_bytes(depth) and group == 1):
        padded = zero_padded(centred(x, x_zero, depth), before, after)
        filters = centred(w, for_elements(w_zero, w.size(), 0), depth)
        return converted(convolved(padded, filters, steps, gaps, group), torch.int32)

    zero = (0 if x_zero_point is None else sole_int(x_zero_point)) + shift_to(x, torch.uint8)
    values = as_bytes(x, x_zero, torch.uint8)[0]
    filters, w_zero = as_bytes(w, w_zero, torch.int8)
    extents = [before[d] + x.size(d + 2) + after[d] for d in range(count)]
    sizes = [x.size(0), (channels + 3) // 4 * 4] + extents
    check_sizes(sizes)
    padded = values if nd.has_sizes(x, sizes) else nd.pad(values, sizes, [0, 0] + before, zero)
    sums = convolved(padded, in_fours(filters, 1), steps, gaps, 1, True)
    totals = nd.reduce("sum", converted(filters, torch.int32), count + 1)
    sums = sums - along(totals * zero, 1, sums.size())
    if is_symmetric(w, w_zero_point):
        return sums
    plane = values.sum([1], True, dtype=torch.int32) - zero * channels
    axes = pooled_axes(x, kernel, auto_pad, 0, dilations, pads, strides)[0]
    covered = nd.reduce("sum", windows_of(plane, axes, 0), count)
    return sums - for_elements(w_zero, sums.size(), 1) * covered


def onnx__QLinearConv(
    x: Tensor,
    x_scale: Tensor,
    x_zero_point: Tensor,
    w: Tensor,
    w_scale: Tensor,
    w_zero_point: Tensor,
    y_scale: Tensor,
    y_zero_point: Tensor,
    B: Optional[Tensor] = None,
    auto_pad: str = "NOTSET",
    dilations: Optional[List[int]] = None,
    group: int = 1,
    kernel_shape: Optional[List[int]] = None,
    pads: Optional[List[int]] = None,
    strides: Optional[List[int]] = None,
) -> Tensor:
    sums = onnx__ConvInteger(
        x, w, x_zero_point, w_zero_point, auto_pad, dilations, group, kernel_shape, pads, strides
    )
    if B is not None:
        check_same_sizes(B.size(), [w.size(0)], "the bias")
        sums = sums + along(B, 1, sums.size())
    unit = for_elements(x_scale.reshape([]) * w_scale / y_scale.reshape([]), sums.size(), 1)
    steps = converted(sums, torch.float32) * unit
    return saturated(steps, y_zero_point.reshape([]), y_zero_point.dtype)
