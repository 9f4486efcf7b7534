"""The gradients of interpolation: along each axis in turn, an output gives back to its taps."""

from typing import List, Optional

import torch
from torch import Tensor

from ..core.memory_formats import in_format_of
from ..core.promotion import converted
from ..core.sizes import check_sizes
from ..nn.resampling import (
    antialiasing_taps,
    interpolation_taps,
    nearest_places,
    sampling_step,
    whole_factor,
)
from .gradients import added_slices, incoming


def to_nearest(g: Tensor, dim: int, size: int, scale: Optional[float], exact: bool) -> Tensor:
    """As one of the forward kernels does, LibTorch's knows two factors by the sizes alone."""
    count = g.size(dim)
    factor = whole_factor(size, count, scale)
    if factor > 0:
        return g.unflatten(dim, [size, factor]).sum([dim + 1])
    by_sizes = not exact and (count == size or count == 2 * size)
    step = size / count if by_sizes else sampling_step(size, count, scale, False)
    return added_slices(g, dim, nearest_places(size, count, step, exact, torch.float32), size)


def to_taps(g: Tensor, dim: int, size: int, step: float, mode: str, align_corners: bool) -> Tensor:
    count = g.size(dim)
    if mode == "linear" or mode == "cubic":
        places, weights = interpolation_taps(
            size, count, step, mode == "cubic", align_corners, g.dtype
        )
    else:
        radius = 3 if mode == "lanczos" else 2 if mode == "antialiased cubic" else 1
        places, weights = antialiasing_taps(size, count, step, radius, g.dtype, False)
    trailing = [1 for _ in range(g.dim() - dim - 1)]
    shares = g.unsqueeze(dim) * weights.reshape(weights.size() + trailing)
    return added_slices(shares.flatten(dim, dim + 1), dim, places.flatten(), size)


def to_samples(
    grad: Tensor,
    output_size: List[int],
    input_size: List[int],
    scales: List[Optional[float]],
    mode: str,
    align_corners: bool,
) -> Tensor:
    axes = len(scales)
    fits = len(output_size) == axes and len(input_size) == axes + 2
    assert fits, "sizes {} cannot be interpolated to {} by {}".format(input_size, output_size, mode)
    check_sizes(input_size)
    g = incoming(grad, [input_size[0], input_size[1]] + [output_size[d] for d in range(axes)])
    # LibTorch's cubic kernel ignores the scales if no size changes, unlike its forward one.
    is_copy = mode == "cubic" and input_size[2:] == output_size
    for d in range(axes):
        size, count = input_size[2 + d], output_size[d]
        assert size > 0 and count > 0, "sizes {} cannot be interpolated to {}".format(
            input_size, output_size
        )
        if mode == "nearest" or mode == "nearest-exact":
            g = to_nearest(g, 2 + d, size, scales[d], mode != "nearest")
        else:
            step = 1.0 if is_copy else sampling_step(size, count, scales[d], align_corners)
            g = to_taps(g, 2 + d, size, step, mode, align_corners)
    return in_format_of(grad, converted(g, grad.dtype))


def upsample_nearest1d_backward(
    grad_output: Tensor, output_size: List[int], input_size: List[int], scales: Optional[float]
) -> Tensor:
    return to_samples(grad_output, output_size, input_size, [scales], "nearest", False)


def upsample_nearest2d_backward(
    grad_output: Tensor,
    output_size: List[int],
    input_size: List[int],
    scales_h: Optional[float],
    scales_w: Optional[float],
) -> Tensor:
    return to_samples(grad_output, output_size, input_size, [scales_h, scales_w], "nearest", False)


def upsample_nearest3d_backward(
    grad_output: Tensor,
    output_size: List[int],
    input_size: List[int],
    scales_d: Optional[float],
    scales_h: Optional[float],
    scales_w: Optional[float],
) -> Tensor:
    return to_samples(
        grad_output, output_size, input_size, [scales_d, scales_h, scales_w], "nearest", False
    )


def _upsample_nearest_exact1d_backward(
    grad_output: Tensor, output_size: List[int], input_size: List[int], scales: Optional[float]
) -> Tensor:
    return to_samples(grad_output, output_size, input_size, [scales], "nearest-exact", False)


def _upsample_nearest_exact2d_backward(
    grad_output: Tensor,
    output_size: List[int],
    input_size: List[int],
    scales_h: Optional[float],
    scales_w: Optional[float],
) -> Tensor:
    return to_samples(
        grad_output, output_size, input_size, [scales_h, scales_w], "nearest-exact", False
    )


def _upsample_nearest_exact3d_backward(
    grad_output: Tensor,
    output_size: List[int],
    input_size: List[int],
    scales_d: Optional[float],
    scales_h: Optional[float],
    scales_w: Optional[float],
) -> Tensor:
    return to_samples(
        grad_output, output_size, input_size, [scales_d, scales_h, scales_w], "nearest-exact", False
    )


def upsample_linear1d_backward(
    grad_output: Tensor,
    output_size: List[int],
    input_size: List[int],
    align_corners: bool,
    scales: Optional[float],
) -> Tensor:
    return to_samples(grad_output, output_size, input_size, [scales], "linear", align_corners)


def upsample_bilinear2d_backward(
    grad_output: Tensor,
    output_size: List[int],
    input_size: List[int],
    align_corners: bool,
    scales_h: Optional[float],
    scales_w: Optional[float],
) -> Tensor:
    return to_samples(
        grad_output, output_size, input_size, [scales_h, scales_w], "linear", align_corners
    )


def upsample_trilinear3d_backward(
    grad_output: Tensor,
    output_size: List[int],
    input_size: List[int],
    align_corners: bool,
    scales_d: Optional[float],
    scales_h: Optional[float],
    scales_w: Optional[float],
) -> Tensor:
    return to_samples(
        grad_output,
        output_size,
        input_size,
        [scales_d, scales_h, scales_w],
        "linear",
        align_corners,
    )


def upsample_bicubic2d_backward(
    grad_output: Tensor,
    output_size: List[int],
    input_size: List[int],
    align_corners: bool,
    scales_h: Optional[float],
    scales_w: Optional[float],
) -> Tensor:
    return to_samples(
        grad_output, output_size, input_size, [scales_h, scales_w], "cubic", align_corners
    )


def _upsample_bilinear2d_aa_backward(
    grad_output: Tensor,
    output_size: List[int],
    input_size: List[int],
    align_corners: bool,
    scales_h: Optional[float],
    scales_w: Optional[float],
) -> Tensor:
    return to_samples(
        grad_output,
        output_size,
        input_size,
        [scales_h, scales_w],
        "antialiased linear",
        align_corners,
    )


def _upsample_bicubic2d_aa_backward(
    grad_output: Tensor,
    output_size: List[int],
    input_size: List[int],
    align_corners: bool,
    scales_h: Optional[float],
    scales_w: Optional[float],
) -> Tensor:
    return to_samples(
        grad_output,
        output_size,
        input_size,
        [scales_h, scales_w],
        "antialiased cubic",
        align_corners,
    )


def _upsample_lanczos2d_aa_backward(
    grad_output: Tensor,
    output_size: List[int],
    input_size: List[int],
    align_corners: bool,
    scales_h: Optional[float],
    scales_w: Optional[float],
) -> Tensor:
    return to_samples(
        grad_output, output_size, input_size, [scales_h, scales_w], "lanczos", align_corners
    )
