"""Maxima and averages over windows of the last dimensions."""

from typing import Any, List, Optional, Tuple

import torch
from torch import Tensor

from ..core import nd
from ..core.dtype_limits import lowest_value
from ..core.memory_formats import in_channels_last
from ..core.nd import number
from ..core.promotion import converted, is_float, widened
from ..core.sizes import check_sizes, check_spatial, element_count, per_dimension, replaced, surely
from ..core.tags import no_kernel_for, quantized_kernel, takes_mkldnn, takes_quantized
from ..indexing.indexing import coordinates, spread
from ..quantized.tensors import centred, from_steps, is_quantized, per_tensor
from ..shape.views import along, origin


def pool_axes(
    x: Tensor,
    count: int,
    kernel_size: List[int],
    stride: List[int],
    padding: List[int],
    dilation: List[int],
    ceil_mode: bool,
) -> List[Tuple[int, int, int, int, int]]:
    """For each pooled dimension: the kernel, stride, padding, dilation and number of windows."""
    check_spatial(x, count, "pooling")
    assert x.dtype != torch.bool, "bools cannot be pooled"
    kernels = per_dimension(kernel_size, count, "kernel_size")
    steps = kernels if len(stride) == 0 else per_dimension(stride, count, "stride")
    pads, gaps = (
        per_dimension(padding, count, "padding"),
        per_dimension(dilation, count, "dilation"),
    )
    axes: List[Tuple[int, int, int, int, int]] = []
    for d in range(count):
        size, kernel, step, pad, gap = x.size(d - count), kernels[d], steps[d], pads[d], gaps[d]
        positive = min(kernel, step) > 0 and gap > 0 and max(max(kernel, step), gap) < 1 << 31
        assert positive, "a pooling's kernel, stride and dilation must be positive 32-bit integers"
        assert pad >= 0 and pad <= kernel // 2, "the padding must be at most half of the kernel"
        spare = size + 2 * pad - (kernel - 1) * gap - 1
        places = spare // step + 1
        if ceil_mode:
            # No window starts in the padding at the end.
            places = (spare + step - 1) // step + 1
            places -= int((places - 1) * step >= size + pad)
        assert places > 0, "the kernel {} is larger than the input {}".format(kernels, x.size())
        axes.append((kernel, step, pad, gap, nd.as_size(places)))
    return axes


def pool_padded(
    x: Tensor, axes: List[Tuple[int, int, int, int, int]], ceil_mode: bool, outside: number
) -> Tensor:
    """The tensor with all that its windows reach."""
    leading = x.dim() - len(axes)
    extents, starts = x.size(), origin(x)
    padded = False
    for d in range(leading, x.dim()):
        kernel, step, pad, gap, places = axes[d - leading]
        reach = (places - 1) * step + (kernel - 1) * gap + 1
        padded = padded or not (surely(pad == 0) and (surely(not ceil_mode) or surely(step == 1)))
        extents[d], starts[d] = max(reach, pad + x.size(d)), pad
    if not padded:
        return x
    check_sizes(extents)
    return nd.pad(x, extents, starts, outside)


def pool_windows(
    x: Tensor, axes: List[Tuple[int, int, int, int, int]], ceil_mode: bool, outside: number
) -> Tensor:
    """The windows are [leading..., places..., kernel...]."""
    leading, sizes = x.dim() - len(axes), x.size()
    walks = [(d, d, 1) for d in range(leading)]
    for d in range(leading, x.dim()):
        kernel, step, _, gap, places = axes[d - leading]
        sizes[d] = places
        sizes.append(kernel)
        walks += [(d, d, step), (d + len(axes), d, gap)]
    return nd.view(pool_padded(x, axes, ceil_mode, outside), sizes, origin(x), walks)


def window_sums(x: Tensor, axes: List[Tuple[int, int, int, int, int]], ceil_mode: bool) -> Tensor:
    return nd.reduce("sum", pool_windows(x, axes, ceil_mode, 0), len(axes))


def pooled_layout(x: Tensor, heeds_format: bool, count: int, values: Tensor) -> Tensor:
    """Only a batch keeps its format, which a batch of signals has as images of height 1 would."""
    if heeds_format and x.dim() == count + 2:
        return nd.laid_out("any_channels_last", [x], values)
    return nd.dense(values)


def window_maxima(windows: Tensor, offsets: Tensor, count: int, area: int) -> Tuple[Tensor, Tensor]:
    """An index is that of the last NaN, or else of the first maximum. Unused, it costs nothing."""
    x = widened(windows)
    best = nd.reduce("max", x, count)
    maximal = torch.where(x == spread(best, 0, x.size()), offsets, area)
    chosen = nd.reduce("min", torch.where(x.isnan(), -offsets, maximal), count)
    return converted(best, windows.dtype), nd.dense(chosen.abs())


def window_starts(plane: List[int], axes: List[Tuple[int, int, int, int, int]]) -> Tensor:
    """The index of a dilated window that meets no element: its first place past the padding."""
    starts = nd.fill([], 0, torch.int64)
    for d in range(len(axes)):
        _, step, pad, gap, places = axes[d]
        start = nd.iota(places) * step - pad
        starts = starts.unsqueeze(-1) * plane[d] + torch.where(start < 0, start % gap, start)
    return starts


def max_pooled(
    x: Tensor,
    count: int,
    kernel_size: List[int],
    stride: List[int],
    padding: List[int],
    dilation: List[int],
    ceil_mode: bool,
) -> Tuple[Tensor, Tensor]:
    axes = pool_axes(x, count, kernel_size, stride, padding, dilation, ceil_mode)
    windows = pool_windows(x, axes, ceil_mode, lowest_value(x.dtype))
    plane = x.size()[-count:]
    area = nd.as_size(element_count(plane))
    offsets = pool_windows(nd.reshape(nd.iota(area), plane, False), axes, ceil_mode, area)
    best, chosen = window_maxima(windows, offsets, count, area)
    if not surely(max(dilation) == 1):
        chosen = torch.where(chosen == area, window_starts(plane, axes), chosen)
    return pooled_layout(x, True, count, best), pooled_layout(x, True, count, chosen)


def window_divisors(
    x: Tensor,
    sums: Tensor,
    axes: List[Tuple[int, int, int, int, int]],
    count_include_pad: bool,
    divisor_override: Optional[int],
) -> Tensor:
    count = len(axes)
    divisor = nd.fill(sums.size(), 1 if divisor_override is None else divisor_override, sums.dtype)
    if divisor_override is None:
        for d in range(count):
            kernel, step, pad, _, places = axes[d]
            margin = pad if count_include_pad else 0
            start = nd.iota(places) * step - pad
            length = (start + kernel).clamp(max=x.size(d - count) + margin) - start.clamp(
                min=-margin
            )
            divisor = divisor * along(length, x.dim() - count + d, sums.size())
    else:
        assert divisor_override != 0, "the divisor of an average cannot be zero"
    return divisor


def average_pooled(
    x: Tensor,
    count: int,
    kernel_size: List[int],
    stride: List[int],
    padding: List[int],
    ceil_mode: bool,
    count_include_pad: bool,
    divisor_override: Optional[int],
) -> Tensor:
    assert is_float(x.dtype) or x.dtype == torch.int64, "averages need floats or int64"
    axes = pool_axes(x, count, kernel_size, stride, padding, [1], ceil_mode)
    sums = window_sums(widened(x), axes, ceil_mode)
    divisor = window_divisors(x, sums, axes, count_include_pad, divisor_override)
    return pooled_layout(
        x, count < 3, count, converted(nd.map("div", [sums, divisor], sums.dtype), x.dtype)
    )


def adaptive_bounds(size: int, count: int) -> Tuple[Tensor, Tensor]:
    """Window i runs from floor(i size / count) to ceil((i + 1) size / count)."""
    check_sizes([count, size])
    scaled, parts = nd.iota(count) * size, max(count, 1)
    return scaled // parts, (scaled + size + parts - 1) // parts


def adaptive_places(size: int, count: int) -> Tuple[Tensor, Tensor]:
    """A row for each window, filled up with its last place, and a mask of what is not filling."""
    start, end = adaptive_bounds(size, count)
    longest = size if surely(count == 1) else min((size - 1) // max(count, 1) + 2, size)
    place = start.unsqueeze(1) + nd.iota(longest)
    return place.minimum(end.unsqueeze(1) - 1), place < end.unsqueeze(1)


def masked_sums(x: Tensor, dim: int, place: Tensor, inside: Tensor) -> Tensor:
    """For each row of places, the sum of those slices that the mask lets in."""
    windows = replaced(x.size(), dim, place.size(0)) + [place.size(1)]
    walks = [(dim, 0, 1), (x.dim(), 1, 1)]
    places = coordinates(windows)[:-1]
    places[dim] = nd.view(place, windows, [0, 0], walks)
    terms = torch.where(nd.view(inside, windows, [0, 0], walks), nd.gather(x, places), 0)
    return nd.reduce("sum", terms, 1)


def adaptive_averages(x: Tensor, dim: int, count: int) -> Tensor:
    size, rank = x.size(dim), x.dim()
    sizes = replaced(x.size(), dim, count)
    if surely(count == 1) or surely(size % max(count, 1) == 0):
        width = size // max(count, 1)
        walks = [(d, d, width if d == dim else 1) for d in range(rank)] + [(rank, dim, 1)]
        return nd.reduce("sum", nd.view(x, sizes + [width], origin(x), walks), 1) / width
    start, end = adaptive_bounds(size, count)
    place, inside = adaptive_places(size, count)
    return masked_sums(x, dim, place, inside) / along(end - start, dim, sizes)


def adaptive_max_pooled(x: Tensor, count: int, output_size: List[int]) -> Tuple[Tensor, Tensor]:
    assert len(output_size) == count, "the output size needs {} values".format(count)
    assert is_float(x.dtype), "adaptive pooling needs a floating-point tensor"
    check_spatial(x, count, "adaptive pooling")
    leading = x.dim() - count
    tables = [adaptive_places(x.size(leading + d), output_size[d])[0] for d in range(count)]
    sizes = x.size()[:leading] + output_size + [table.size(1) for table in tables]
    check_sizes(sizes)
    places = coordinates(sizes)[:leading]
    offsets = nd.fill(sizes, 0, torch.int64)
    for d in range(leading, x.dim()):
        places.append(nd.view(tables[d - leading], sizes, [0, 0], [(d, 0, 1), (d + count, 1, 1)]))
        offsets = offsets * x.size(d) + places[d]
    area = element_count(x.size()[leading:])
    best, chosen = window_maxima(nd.gather(x, places), offsets, count, area)
    return pooled_layout(x, count < 3, count, best), pooled_layout(x, count < 3, count, chosen)


def adaptive_average_pooled(x: Tensor, count: int, output_size: List[int]) -> Tensor:
    assert len(output_size) == count, "the output size needs {} values".format(count)
    assert is_float(x.dtype), "adaptive averages need a floating-point tensor"
    leading = x.dim() - count
    is_global = output_size == [1 for _ in range(count)]
    fits = leading in [1, 2] or (leading >= 0 and count > 1 and is_global)  # It is then a `mean`.
    assert fits, "adaptive pooling got sizes {}".format(x.size())
    check_sizes(x.size()[:leading] + output_size)
    is_mean = count < 3 and is_global
    if surely(is_mean):
        return pooled_layout(x, count < 3, count, x.mean([d - count for d in range(count)], True))
    result = widened(x)
    for d in range(count):
        assert x.size(leading + d) > 0 or is_mean, "adaptive pooling got sizes {}".format(x.size())
        result = adaptive_averages(result, leading + d, output_size[d])
    return pooled_layout(x, count < 3, count, converted(result, x.dtype))


@takes_quantized("average")
@quantized_kernel("channels_last_1d")
def max_pool1d(
    self: Tensor,
    kernel_size: List[int],
    stride: List[int],
    padding: List[int],
    dilation: List[int],
    ceil_mode: bool,
) -> Tensor:
    assert is_float(self.dtype), "max_pool1d needs a floating-point tensor"
    return nd.dense(max_pooled(self, 1, kernel_size, stride, padding, dilation, ceil_mode)[0])


def max_pool1d_with_indices(
    self: Tensor,
    kernel_size: List[int],
    stride: List[int],
    padding: List[int],
    dilation: List[int],
    ceil_mode: bool,
) -> Tuple[Tensor, Tensor]:
    return max_pooled(self, 1, kernel_size, stride, padding, dilation, ceil_mode)


@takes_quantized("move")
@takes_mkldnn
def max_pool2d(
    self: Tensor,
    kernel_size: List[int],
    stride: List[int],
    padding: List[int],
    dilation: List[int],
    ceil_mode: bool,
) -> Tensor:
    return max_pooled(self, 2, kernel_size, stride, padding, dilation, ceil_mode)[0]


def max_pool2d_with_indices(
    self: Tensor,
    kernel_size: List[int],
    stride: List[int],
    padding: List[int],
    dilation: List[int],
    ceil_mode: bool,
) -> Tuple[Tensor, Tensor]:
    return max_pooled(self, 2, kernel_size, stride, padding, dilation, ceil_mode)


@takes_quantized("move")
@takes_mkldnn
def max_pool3d(
    self: Tensor,
    kernel_size: List[int],
    stride: List[int],
    padding: List[int],
    dilation: List[int],
    ceil_mode: bool,
) -> Tensor:
    return max_pooled(self, 3, kernel_size, stride, padding, dilation, ceil_mode)[0]


def max_pool3d_with_indices(
    self: Tensor,
    kernel_size: List[int],
    stride: List[int],
    padding: List[int],
    dilation: List[int],
    ceil_mode: bool,
) -> Tuple[Tensor, Tensor]:
    return max_pooled(self, 3, kernel_size, stride, padding, dilation, ceil_mode)


@takes_quantized("average")
@quantized_kernel("rounds_steps")
def avg_pool1d(
    self: Tensor,
    kernel_size: List[int],
    stride: List[int],
    padding: List[int],
    ceil_mode: bool,
    count_include_pad: bool,
) -> Tensor:
    return average_pooled(self, 1, kernel_size, stride, padding, ceil_mode, count_include_pad, None)


@takes_quantized("average")
@takes_mkldnn
@quantized_kernel("rounds_steps")
def avg_pool2d(
    self: Tensor,
    kernel_size: List[int],
    stride: List[int],
    padding: List[int],
    ceil_mode: bool,
    count_include_pad: bool,
    divisor_override: Optional[int],
) -> Tensor:
    return average_pooled(
        self, 2, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override
    )


@no_kernel_for("half")
@takes_mkldnn
def avg_pool3d(
    self: Any,
    kernel_size: List[int],
    stride: List[int],
    padding: List[int],
    ceil_mode: bool,
    count_include_pad: bool,
    divisor_override: Optional[int],
) -> Tensor:
    """Only the quantised kernel may need the padding in order to fit."""
    x = centred(self) if is_quantized(self) else nd.as_tensor(self)
    result = average_pooled(
        x, 3, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override
    )
    if is_quantized(self):
        values, scale, zero = per_tensor(self)
        return from_steps(in_channels_last(result), scale, zero, values.dtype)
    kernel = per_dimension(kernel_size, 3, "kernel_size")
    for d in range(3):
        assert kernel[d] <= x.size(d - 3), "the kernel {} is larger than the input".format(kernel)
    return result


@takes_quantized("average")
def adaptive_avg_pool1d(self: Tensor, output_size: List[int]) -> Tensor:
    return adaptive_average_pooled(self, 1, output_size)


@takes_quantized("average")
@takes_mkldnn
def adaptive_avg_pool2d(self: Tensor, output_size: List[int]) -> Tensor:
    return adaptive_average_pooled(self, 2, output_size)


@takes_quantized("average")
@quantized_kernel("keeps_format")
def adaptive_avg_pool3d(self: Tensor, output_size: List[int]) -> Tensor:
    return adaptive_average_pooled(self, 3, output_size)


def _adaptive_avg_pool2d(self: Tensor, output_size: List[int]) -> Tensor:
    return adaptive_average_pooled(self, 2, output_size)


def _adaptive_avg_pool3d(self: Tensor, output_size: List[int]) -> Tensor:
    return adaptive_average_pooled(self, 3, output_size)


def adaptive_max_pool1d(self: Tensor, output_size: List[int]) -> Tuple[Tensor, Tensor]:
    return adaptive_max_pooled(self, 1, output_size)


def adaptive_max_pool2d(self: Tensor, output_size: List[int]) -> Tuple[Tensor, Tensor]:
    return adaptive_max_pooled(self, 2, output_size)


def adaptive_max_pool3d(self: Tensor, output_size: List[int]) -> Tuple[Tensor, Tensor]:
    return adaptive_max_pooled(self, 3, output_size)
