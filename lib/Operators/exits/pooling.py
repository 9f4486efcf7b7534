"""Pooling, as ONNX's operators and as linalg's named operations."""

import math
from typing import List, Optional, Tuple

import torch
from torch import Tensor

from ..core import nd
from ..core.promotion import converted
from ..core.roles import variant_of
from ..core.sizes import element_count, surely
from ..nn.pooling import (
    adaptive_average_pooled,
    average_pooled,
    max_pooled,
    pool_axes,
    pool_padded,
    window_sums,
)
from .whole import are_known, as_batch, has_onnx_kernels, one, unbatched


def options_of(axes: List[Tuple[int, int, int, int, int]]) -> List[List[int]]:
    """The kernels, the strides, the padding and the dilations."""
    kernels, steps = [axis[0] for axis in axes], [axis[1] for axis in axes]
    pads, gaps = [axis[2] for axis in axes], [axis[3] for axis in axes]
    return [kernels, steps, pads, gaps]


def are_fixed(axes: List[Tuple[int, int, int, int, int]]) -> bool:
    kernels, steps, pads, gaps = options_of(axes)
    return are_known(kernels + steps + pads + gaps)


def onnx_maxima(
    x: Tensor, axes: List[Tuple[int, int, int, int, int]], ceil_mode: bool, y: Tensor
) -> Tensor:
    """The standard's ceil_mode lets a last window start in the padding, and is not used."""
    kernels, steps, pads, gaps = options_of(axes)
    if not surely(not ceil_mode) or max(gaps) > 1:
        x, pads = pool_padded(x, axes, ceil_mode, -math.inf), [0] * len(pads)
    options = (
        ("kernel_shape", kernels),
        ("strides", steps),
        ("pads", pads + pads),
        ("dilations", gaps),
    )
    return one("MaxPool", (as_batch(x, len(axes)),), options, as_batch(y, len(axes)))


@variant_of(max_pooled, "onnx")
def onnx_max_pooled(
    x: Tensor,
    count: int,
    kernel_size: List[int],
    stride: List[int],
    padding: List[int],
    dilation: List[int],
    ceil_mode: bool,
) -> Tuple[Tensor, Tensor]:
    y, places = max_pooled(x, count, kernel_size, stride, padding, dilation, ceil_mode)
    axes = pool_axes(x, count, kernel_size, stride, padding, dilation, ceil_mode)
    if not has_onnx_kernels(x) or not are_fixed(axes):
        return y, places
    best = onnx_maxima(x, axes, ceil_mode, y)
    if not nd.allows_fast_methods():
        # MaxPool may pass over a NaN, and starts from the lowest finite number. A window's mark is
        # 1 if it has a NaN, and -1 if it has nothing but -inf.
        marks = converted(x.isnan(), x.dtype) - converted(x == -math.inf, x.dtype)
        mark = onnx_maxima(marks, axes, ceil_mode, y)
        best = torch.where(mark == 0, best, mark * math.inf - math.inf)
    return unbatched(best, y), places


def onnx_averages(
    x: Tensor, kernels: List[int], steps: List[int], pads: List[int], counts_pads: bool, y: Tensor
) -> Tensor:
    options = (
        ("kernel_shape", kernels),
        ("strides", steps),
        ("pads", pads + pads),
        ("count_include_pad", int(counts_pads)),
    )
    count = len(kernels)
    return unbatched(one("AveragePool", (as_batch(x, count),), options, as_batch(y, count)), y)


@variant_of(average_pooled, "onnx")
def onnx_average_pooled(
    x: Tensor,
    count: int,
    kernel_size: List[int],
    stride: List[int],
    padding: List[int],
    ceil_mode: bool,
    count_include_pad: bool,
    divisor_override: Optional[int],
) -> Tensor:
    y = average_pooled(
        x, count, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override
    )
    axes = pool_axes(x, count, kernel_size, stride, padding, [1], ceil_mode)
    is_usual = surely(not ceil_mode) and divisor_override is None
    if not (
        is_usual and has_onnx_kernels(x) and are_fixed(axes) and nd.is_known(count_include_pad)
    ):
        return y
    kernels, steps, pads, _ = options_of(axes)
    return onnx_averages(x, kernels, steps, pads, count_include_pad, y)


@variant_of(window_sums, "onnx")
def onnx_window_sums(
    x: Tensor, axes: List[Tuple[int, int, int, int, int]], ceil_mode: bool
) -> Tensor:
    y = window_sums(x, axes, ceil_mode)
    if not has_onnx_kernels(x) or not are_fixed(axes):
        return y
    kernels, steps, pads, _ = options_of(axes)
    padded = pool_padded(x, axes, ceil_mode, 0)
    return onnx_averages(padded, kernels, steps, [0] * len(pads), True, y) * element_count(kernels)


@variant_of(adaptive_average_pooled, "onnx")
def onnx_adaptive_average_pooled(x: Tensor, count: int, output_size: List[int]) -> Tensor:
    y, plane = adaptive_average_pooled(x, count, output_size), x.size()[-count:]
    if not has_onnx_kernels(x) or x.dim() - count not in [1, 2] or not are_known(output_size):
        return y
    if max(output_size) == 1 and min(output_size) == 1:
        return unbatched(one("GlobalAveragePool", (as_batch(x, count),), (), as_batch(y, count)), y)
    if not are_known(plane) or min(output_size) == 0:
        return y
    kernels = [plane[d] // output_size[d] for d in range(count)]
    if [kernels[d] * output_size[d] for d in range(count)] != plane:
        return y
    return onnx_averages(x, kernels, kernels, [0] * count, True, y)


def linalg_pooled(
    kind: str, padded: Tensor, axes: List[Tuple[int, int, int, int, int]], y: Tensor
) -> Tensor:
    count = len(axes)
    if count > 2 or y.dtype not in [torch.float32, torch.float64] or not are_fixed(axes):
        return y
    kernels, steps, _, gaps = options_of(axes)
    name = ["linalg.pooling_ncw_", "linalg.pooling_nchw_"][count - 1] + kind
    inputs = (as_batch(padded, count), nd.empty(kernels, y.dtype))
    options = (("strides", steps), ("dilations", gaps))
    return unbatched(one(name, inputs, options, as_batch(y, count)), y)


@variant_of(max_pooled, "linalg")
def linalg_max_pooled(
    x: Tensor,
    count: int,
    kernel_size: List[int],
    stride: List[int],
    padding: List[int],
    dilation: List[int],
    ceil_mode: bool,
) -> Tuple[Tensor, Tensor]:
    y, places = max_pooled(x, count, kernel_size, stride, padding, dilation, ceil_mode)
    axes = pool_axes(x, count, kernel_size, stride, padding, dilation, ceil_mode)
    return linalg_pooled("max", pool_padded(x, axes, ceil_mode, -math.inf), axes, y), places


@variant_of(window_sums, "linalg")
def linalg_window_sums(
    x: Tensor, axes: List[Tuple[int, int, int, int, int]], ceil_mode: bool
) -> Tensor:
    y = window_sums(x, axes, ceil_mode)
    return linalg_pooled("sum", pool_padded(x, axes, ceil_mode, 0), axes, y)
