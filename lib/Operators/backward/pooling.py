"""The gradients of pooling. A maximum's goes to its index, and an average's to its whole window."""

from typing import List, Optional

import torch
from torch import Tensor

from ..core import nd
from ..core.promotion import converted
from ..core.sizes import check_same_sizes, check_spatial, element_count, per_dimension
from ..nn.pooling import (
    adaptive_bounds,
    adaptive_places,
    masked_sums,
    pool_axes,
    pooled_layout,
    window_divisors,
)
from ..shape.views import along
from .gradients import incoming


def to_maxima(grad: Tensor, x: Tensor, count: int, indices: Tensor, places: List[int]) -> Tensor:
    check_spatial(x, count, "pooling")
    assert indices.dtype == torch.int64, "the indices of the maxima must be int64"
    g = incoming(grad, x.size()[:-count] + places)
    check_same_sizes(indices.size(), g.size(), "the indices")
    planes = nd.fill(x.size()[:-count] + [nd.as_size(element_count(x.size()[-count:]))], 0, g.dtype)
    planes.scatter_add_(-1, indices.flatten(-count), g.flatten(-count))
    return pooled_layout(x, True, count, converted(nd.reshape(planes, x.size(), False), x.dtype))


def max_pool2d_with_indices_backward(
    grad_output: Tensor,
    self: Tensor,
    kernel_size: List[int],
    stride: List[int],
    padding: List[int],
    dilation: List[int],
    ceil_mode: bool,
    indices: Tensor,
) -> Tensor:
    axes = pool_axes(self, 2, kernel_size, stride, padding, dilation, ceil_mode)
    return to_maxima(grad_output, self, 2, indices, [axis[4] for axis in axes])


def max_pool3d_with_indices_backward(
    grad_output: Tensor,
    self: Tensor,
    kernel_size: List[int],
    stride: List[int],
    padding: List[int],
    dilation: List[int],
    ceil_mode: bool,
    indices: Tensor,
) -> Tensor:
    axes = pool_axes(self, 3, kernel_size, stride, padding, dilation, ceil_mode)
    return to_maxima(grad_output, self, 3, indices, [axis[4] for axis in axes])


def adaptive_max_pool2d_backward(grad_output: Tensor, self: Tensor, indices: Tensor) -> Tensor:
    return to_maxima(grad_output, self, 2, indices, indices.size()[-2:])


def adaptive_max_pool3d_backward(grad_output: Tensor, self: Tensor, indices: Tensor) -> Tensor:
    return to_maxima(grad_output, self, 3, indices, indices.size()[-3:])


def fractional_max_pool2d_backward(
    grad_output: Tensor,
    self: Tensor,
    kernel_size: List[int],
    output_size: List[int],
    indices: Tensor,
) -> Tensor:
    return to_maxima(grad_output, self, 2, indices, per_dimension(output_size, 2, "output_size"))


def fractional_max_pool3d_backward(
    grad_output: Tensor,
    self: Tensor,
    kernel_size: List[int],
    output_size: List[int],
    indices: Tensor,
) -> Tensor:
    return to_maxima(grad_output, self, 3, indices, per_dimension(output_size, 3, "output_size"))


def to_windows(
    grad: Tensor,
    x: Tensor,
    count: int,
    kernel_size: List[int],
    stride: List[int],
    padding: List[int],
    ceil_mode: bool,
    count_include_pad: bool,
    divisor_override: Optional[int],
) -> Tensor:
    """Each element gathers from the windows that hold it, so that no two threads write one."""
    axes = pool_axes(x, count, kernel_size, stride, padding, [1], ceil_mode)
    g = incoming(grad, x.size()[:-count] + [axis[4] for axis in axes])
    g = g / window_divisors(x, g, axes, count_include_pad, divisor_override)
    for d in range(count):
        kernel, step, pad, _, places = axes[d]
        position = (nd.iota(x.size(d - count)) + pad).unsqueeze(1)
        window = position // step - nd.iota(nd.as_size((kernel + step - 1) // step))
        holds = (window >= 0) & (window < places) & (position < window * step + kernel)
        g = masked_sums(g, x.dim() - count + d, window.clamp(0, places - 1), holds)
    return pooled_layout(x, count < 3, count, converted(g, x.dtype))


def avg_pool2d_backward(
    grad_output: Tensor,
    self: Tensor,
    kernel_size: List[int],
    stride: List[int],
    padding: List[int],
    ceil_mode: bool,
    count_include_pad: bool,
    divisor_override: Optional[int],
) -> Tensor:
    return to_windows(
        grad_output,
        self,
        2,
        kernel_size,
        stride,
        padding,
        ceil_mode,
        count_include_pad,
        divisor_override,
    )


def avg_pool3d_backward(
    grad_output: Tensor,
    self: Tensor,
    kernel_size: List[int],
    stride: List[int],
    padding: List[int],
    ceil_mode: bool,
    count_include_pad: bool,
    divisor_override: Optional[int],
) -> Tensor:
    return to_windows(
        grad_output,
        self,
        3,
        kernel_size,
        stride,
        padding,
        ceil_mode,
        count_include_pad,
        divisor_override,
    )


def to_adaptive_windows(grad: Tensor, x: Tensor, count: int) -> Tensor:
    """The windows that hold an element are its own window, if the result were pooled back."""
    check_spatial(grad, count, "adaptive pooling")
    g = incoming(grad, x.size()[:-count] + grad.size()[-count:])
    for d in range(g.dim() - count, g.dim()):
        start, end = adaptive_bounds(x.size(d), g.size(d))
        windows, holds = adaptive_places(g.size(d), x.size(d))
        g = masked_sums(g / along(end - start, d, g.size()), d, windows, holds)
    return pooled_layout(x, count < 3, count, converted(g, x.dtype))


def _adaptive_avg_pool2d_backward(grad_output: Tensor, self: Tensor) -> Tensor:
    return to_adaptive_windows(grad_output, self, 2)


def _adaptive_avg_pool3d_backward(grad_output: Tensor, self: Tensor) -> Tensor:
    return to_adaptive_windows(grad_output, self, 3)
