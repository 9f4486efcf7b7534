"""ONNX's pooling. Unlike PyTorch's, it takes any rank, and any padding on either side."""

from typing import List, Optional, Tuple

import torch
from torch import Tensor

from ...core import nd
from ...core.dtype_limits import lowest_value
from ...core.nd import number
from ...core.promotion import converted, widened
from ...core.sizes import check_same_sizes, check_sizes, element_count, surely
from ...indexing.indexing import coordinates, unravelled
from ...indexing.writes import write_along
from ...nn.pooling import pool_windows, pooled_layout, window_maxima
from ...shape.views import along, other_dims
from ..numbers import integers_in
from .windows import given_padding, padded_around, steps_or_ones, window_padding


def pooled_axes(
    x: Tensor,
    kernel_shape: List[int],
    auto_pad: str,
    ceil_mode: int,
    dilations: Optional[List[int]],
    pads: Optional[List[int]],
    strides: Optional[List[int]],
) -> Tuple[List[Tuple[int, int, int, int, int]], List[int]]:
    """What `pool_axes` gives for PyTorch's, and the padding at the ends."""
    count = len(kernel_shape)
    kernel, steps = steps_or_ones(kernel_shape, count), steps_or_ones(strides, count)
    gaps = steps_or_ones(dilations, count)
    before, after = window_padding(x, kernel, steps, gaps, pads, auto_pad)
    axes: List[Tuple[int, int, int, int, int]] = []
    for d in range(count):
        end, step = before[d] + x.size(d + 2), steps[d]
        spare = end + after[d] - (kernel[d] - 1) * gaps[d] - 1
        places = spare // step + 1
        if ceil_mode != 0:  # No window starts in the padding at the end.
            places = (spare + step - 1) // step + 1
            places -= int((places - 1) * step >= end)
        assert places > 0, "the kernel {} is larger than the input {}".format(kernel, x.size())
        axes.append((kernel[d], step, before[d], gaps[d], nd.as_size(places)))
    return axes, after


def windows_of(x: Tensor, axes: List[Tuple[int, int, int, int, int]], outside: number) -> Tensor:
    before: List[int] = []
    after: List[int] = []
    for d, (kernel, step, pad, gap, places) in enumerate(axes):
        reach = (places - 1) * step + (kernel - 1) * gap + 1
        before.append(pad)
        after.append(max(reach - pad - x.size(d - len(axes)), 0))
    if not surely(max(before + after) == 0):
        x = padded_around(x, before, after, outside)
    return pool_windows(x, [(axis[0], axis[1], 0, axis[3], axis[4]) for axis in axes], False, 0)


def suits_pytorch(axes: List[Tuple[int, int, int, int, int]], after: List[int]) -> bool:
    """Whether it is a pooling of PyTorch's in two dimensions, which an exit keeps whole."""
    suits = len(axes) == 2
    for d, (kernel, _, pad, gap, _) in enumerate(axes):
        suits = suits and surely(pad == after[d]) and surely(pad <= kernel // 2) and gap == 1
    return suits


def onnx__MaxPool(
    X: Tensor,
    kernel_shape: List[int],
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    dilations: Optional[List[int]] = None,
    pads: Optional[List[int]] = None,
    storage_order: int = 0,
    strides: Optional[List[int]] = None,
    outputs: int = 1,
) -> List[Tensor]:
    """The indices count through the whole tensor, where PyTorch's start anew in each channel."""
    axes, after = pooled_axes(X, kernel_shape, auto_pad, ceil_mode, dilations, pads, strides)
    count, plane = len(axes), X.size()[2:]
    if outputs == 1 and suits_pytorch(axes, after):
        steps = steps_or_ones(strides, count)
        return [torch.max_pool2d(X, kernel_shape, steps, after, [1, 1], ceil_mode != 0)]
    area = nd.as_size(element_count(plane))
    offsets = windows_of(nd.reshape(nd.iota(area), plane, False), axes, area)
    best, places = window_maxima(windows_of(X, axes, lowest_value(X.dtype)), offsets, count, area)
    if storage_order != 0:
        parts = unravelled(places, plane)
        places = parts[0]
        for d in range(1, count):
            places = places + parts[d] * element_count(plane[:d])
    planes = nd.iota(X.size(0) * X.size(1)).view(X.size()[:2] + [1] * count)
    return [pooled_layout(X, True, count, best), places + planes * area]


def onnx__AveragePool(
    X: Tensor,
    kernel_shape: List[int],
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    count_include_pad: int = 0,
    dilations: Optional[List[int]] = None,
    pads: Optional[List[int]] = None,
    strides: Optional[List[int]] = None,
) -> Tensor:
    axes, after = pooled_axes(X, kernel_shape, auto_pad, ceil_mode, dilations, pads, strides)
    counts_padding = count_include_pad != 0
    if suits_pytorch(axes, after):
        steps = steps_or_ones(strides, 2)
        return torch.avg_pool2d(X, kernel_shape, steps, after, ceil_mode != 0, counts_padding)
    sums = nd.reduce("sum", windows_of(widened(X), axes, 0), len(axes))
    divisor = nd.fill([], 1, sums.dtype)
    for d, (kernel, step, pad, gap, places) in enumerate(axes):
        taps = nd.iota(places).unsqueeze(1) * step + nd.iota(kernel) * gap - pad
        size = X.size(d + 2)
        counted = taps < size + after[d] if counts_padding else (taps >= 0) & (taps < size)
        divisor = divisor * along(counted.sum(1), d + 2, sums.size())
    return pooled_layout(X, True, len(axes), converted(sums / divisor.clamp(min=1), X.dtype))


def onnx__LpPool(
    X: Tensor,
    kernel_shape: List[int],
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    dilations: Optional[List[int]] = None,
    p: float = 2.0,
    pads: Optional[List[int]] = None,
    strides: Optional[List[int]] = None,
) -> Tensor:
    axes = pooled_axes(X, kernel_shape, auto_pad, ceil_mode, dilations, pads, strides)[0]
    sums = nd.reduce("sum", windows_of(widened(X).abs().pow(p), axes, 0), len(axes))
    return converted(sums.pow(1 / p), X.dtype)


def spatial_dims(x: Tensor) -> List[int]:
    assert x.dim() > 2, "pooling needs a batch of channels, got sizes {}".format(x.size())
    return other_dims(x.dim(), [0, 1])


def onnx__GlobalAveragePool(X: Tensor) -> Tensor:
    return X.mean(spatial_dims(X), True)


def onnx__GlobalMaxPool(X: Tensor) -> Tensor:
    return X.amax(spatial_dims(X), True)


def onnx__GlobalLpPool(X: Tensor, p: float = 2.0) -> Tensor:
    return torch.linalg_vector_norm(X, p, spatial_dims(X), True)


def lie_in_windows(
    indices: Tensor, sizes: List[int], kernel: List[int], steps: List[int], before: List[int]
) -> bool:
    """Whether pooling a tensor of these sizes could have given the indices."""
    places, own = unravelled(indices, sizes), coordinates(indices.size())
    inside = indices >= 0
    for d in range(len(kernel)):
        tap = places[d + 2] - own[d + 2] * steps[d] + before[d]
        inside = inside & (tap >= 0) & (tap < kernel[d])
    return bool(inside.all())


def unpooled(x: Tensor, indices: Tensor, sizes: List[int]) -> Tensor:
    check_sizes(sizes)
    flat = nd.fill([element_count(sizes)], 0, x.dtype)
    write_along(flat, 0, indices.flatten(), x.flatten(), "replace")
    return flat.view(sizes)


def onnx__MaxUnpool(
    X: Tensor,
    indices: Tensor,
    output_shape: Optional[Tensor] = None,
    kernel_shape: Optional[List[int]] = None,
    pads: Optional[List[int]] = None,
    strides: Optional[List[int]] = None,
) -> Tensor:
    """MaxPool's indices count through the result's sizes, and ONNX Runtime takes them so.

    In ONNX's own example they count through the least sizes, and the result is padded afterwards.
    That reading is left for indices which do not suit the first.
    """
    count = len(spatial_dims(X))
    kernel, steps = steps_or_ones(kernel_shape, count), steps_or_ones(strides, count)
    before, after = given_padding(pads, count)
    check_same_sizes(indices.size(), X.size(), "the indices")
    assert indices.dtype == torch.int64, "the indices must be int64"
    least = X.size()[:2] + [
        (X.size(d + 2) - 1) * steps[d] + kernel[d] - before[d] - after[d] for d in range(count)
    ]
    if output_shape is None:
        return unpooled(X, indices, least)
    sizes = integers_in(output_shape)
    assert len(sizes) == X.dim(), "the result needs rank {}".format(X.dim())
    growth = [sizes[d] - least[d] for d in range(X.dim())]
    if min(growth) < 0 or max(growth) == 0 or lie_in_windows(indices, sizes, kernel, steps, before):
        return unpooled(X, indices, sizes)
    return padded_around(unpooled(X, indices, least), [0] * X.dim(), growth, 0)
