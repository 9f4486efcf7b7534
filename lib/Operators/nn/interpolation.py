"""The overloads of interpolation: by sizes and by factors."""

import math
from typing import List, Optional

from torch import Tensor

from ..core import nd
from ..core.sizes import check_sizes, surely
from ..core.tags import no_kernel_for, quantized_kernel, takes_quantized
from .resampling import filtered, nearest_neighbours


def resized(
    x: Tensor, size: List[int], scales: List[Optional[float]], mode: str, align_corners: bool
) -> Tensor:
    """There is a scale for each axis. Where it is not None, it places the samples."""
    axes = len(scales)
    fits = x.dim() == axes + 2 and len(size) == axes
    assert fits, "sizes {} cannot be interpolated to {} by {}".format(x.size(), size, mode)
    counts = [size[d] for d in range(axes)]
    for count in x.size()[1:] + counts:
        assert count > 0, "sizes {} cannot be interpolated to {}".format(x.size(), size)
    check_sizes(x.size()[:2] + counts)
    if mode == "nearest" or mode == "nearest-exact":
        return nearest_neighbours(x, counts, scales, mode != "nearest")
    radius = 3 if mode == "lanczos" else 2 if mode in ["cubic", "antialiased cubic"] else 1
    return filtered(x, counts, scales, radius, align_corners, mode not in ["linear", "cubic"])


def scaled_size(size: int, factor: float) -> int:
    assert factor >= 0 and size * factor <= 2.0**48, "the scale factor {} is bad".format(factor)
    if surely(factor == int(factor)):
        return size * int(factor)
    return nd.as_size(math.floor(size * factor))


def rescaled(
    x: Tensor,
    axes: int,
    size: Optional[List[int]],
    factors: Optional[List[float]],
    mode: str,
    align_corners: bool,
) -> Tensor:
    scales: List[Optional[float]] = []
    for d in range(axes):
        scales.append(None if factors is None else factors[d])
    if factors is None:
        assert size is not None, "interpolation needs a size or a scale factor"
        return resized(x, size, scales, mode, align_corners)
    assert size is None, "interpolation takes a size or a scale factor, but not both"
    assert len(factors) == axes, "interpolation needs {} scale factors".format(axes)
    counts = [scaled_size(x.size(2 + d), factors[d]) for d in range(axes)]
    return resized(x, counts, scales, mode, align_corners)


@no_kernel_for("bool", "signed", "complex")
def upsample_nearest1d(self: Tensor, output_size: List[int], scales: Optional[float]) -> Tensor:
    return resized(self, output_size, [scales], "nearest", False)


def upsample_nearest1d__vec(
    input: Tensor, output_size: Optional[List[int]], scale_factors: Optional[List[float]]
) -> Tensor:
    return rescaled(input, 1, output_size, scale_factors, "nearest", False)


@no_kernel_for("bool", "signed", "complex")
@takes_quantized("move")
@quantized_kernel("moves_bits")
def upsample_nearest2d(
    self: Tensor, output_size: List[int], scales_h: Optional[float], scales_w: Optional[float]
) -> Tensor:
    return resized(self, output_size, [scales_h, scales_w], "nearest", False)


def upsample_nearest2d__vec(
    input: Tensor, output_size: Optional[List[int]], scale_factors: Optional[List[float]]
) -> Tensor:
    return rescaled(input, 2, output_size, scale_factors, "nearest", False)


@no_kernel_for("bool", "signed", "complex")
@takes_quantized("move")
@quantized_kernel("moves_bits")
def upsample_nearest3d(
    self: Tensor,
    output_size: List[int],
    scales_d: Optional[float],
    scales_h: Optional[float],
    scales_w: Optional[float],
) -> Tensor:
    return resized(self, output_size, [scales_d, scales_h, scales_w], "nearest", False)


def upsample_nearest3d__vec(
    input: Tensor, output_size: Optional[List[int]], scale_factors: Optional[List[float]]
) -> Tensor:
    return rescaled(input, 3, output_size, scale_factors, "nearest", False)


@no_kernel_for("bool", "signed", "complex")
def _upsample_nearest_exact1d(
    self: Tensor, output_size: List[int], scales: Optional[float]
) -> Tensor:
    return resized(self, output_size, [scales], "nearest-exact", False)


def _upsample_nearest_exact1d__vec(
    input: Tensor, output_size: Optional[List[int]], scale_factors: Optional[List[float]]
) -> Tensor:
    return rescaled(input, 1, output_size, scale_factors, "nearest-exact", False)


@no_kernel_for("bool", "signed", "complex")
@takes_quantized("move")
@quantized_kernel("moves_bits")
def _upsample_nearest_exact2d(
    self: Tensor, output_size: List[int], scales_h: Optional[float], scales_w: Optional[float]
) -> Tensor:
    return resized(self, output_size, [scales_h, scales_w], "nearest-exact", False)


def _upsample_nearest_exact2d__vec(
    input: Tensor, output_size: Optional[List[int]], scale_factors: Optional[List[float]]
) -> Tensor:
    return rescaled(input, 2, output_size, scale_factors, "nearest-exact", False)


@no_kernel_for("bool", "signed", "complex")
@takes_quantized("move")
@quantized_kernel("moves_bits")
def _upsample_nearest_exact3d(
    self: Tensor,
    output_size: List[int],
    scales_d: Optional[float],
    scales_h: Optional[float],
    scales_w: Optional[float],
) -> Tensor:
    return resized(self, output_size, [scales_d, scales_h, scales_w], "nearest-exact", False)


def _upsample_nearest_exact3d__vec(
    input: Tensor, output_size: Optional[List[int]], scale_factors: Optional[List[float]]
) -> Tensor:
    return rescaled(input, 3, output_size, scale_factors, "nearest-exact", False)


def upsample_linear1d(
    self: Tensor, output_size: List[int], align_corners: bool, scales: Optional[float]
) -> Tensor:
    return resized(self, output_size, [scales], "linear", align_corners)


def upsample_linear1d__vec(
    input: Tensor,
    output_size: Optional[List[int]],
    align_corners: bool,
    scale_factors: Optional[List[float]],
) -> Tensor:
    return rescaled(input, 1, output_size, scale_factors, "linear", align_corners)


@takes_quantized("average")
def upsample_bilinear2d(
    self: Tensor,
    output_size: List[int],
    align_corners: bool,
    scales_h: Optional[float],
    scales_w: Optional[float],
) -> Tensor:
    return resized(self, output_size, [scales_h, scales_w], "linear", align_corners)


def upsample_bilinear2d__vec(
    input: Tensor,
    output_size: Optional[List[int]],
    align_corners: bool,
    scale_factors: Optional[List[float]],
) -> Tensor:
    return rescaled(input, 2, output_size, scale_factors, "linear", align_corners)


def upsample_trilinear3d(
    self: Tensor,
    output_size: List[int],
    align_corners: bool,
    scales_d: Optional[float],
    scales_h: Optional[float],
    scales_w: Optional[float],
) -> Tensor:
    return resized(self, output_size, [scales_d, scales_h, scales_w], "linear", align_corners)


def upsample_trilinear3d__vec(
    input: Tensor,
    output_size: Optional[List[int]],
    align_corners: bool,
    scale_factors: Optional[List[float]],
) -> Tensor:
    return rescaled(input, 3, output_size, scale_factors, "linear", align_corners)


def upsample_bicubic2d(
    self: Tensor,
    output_size: List[int],
    align_corners: bool,
    scales_h: Optional[float],
    scales_w: Optional[float],
) -> Tensor:
    return resized(self, output_size, [scales_h, scales_w], "cubic", align_corners)


def upsample_bicubic2d__vec(
    input: Tensor,
    output_size: Optional[List[int]],
    align_corners: bool,
    scale_factors: Optional[List[float]],
) -> Tensor:
    return rescaled(input, 2, output_size, scale_factors, "cubic", align_corners)


@no_kernel_for("half")
def _upsample_bilinear2d_aa(
    self: Tensor,
    output_size: List[int],
    align_corners: bool,
    scales_h: Optional[float],
    scales_w: Optional[float],
) -> Tensor:
    return resized(self, output_size, [scales_h, scales_w], "antialiased linear", align_corners)


def _upsample_bilinear2d_aa__vec(
    input: Tensor,
    output_size: Optional[List[int]],
    align_corners: bool,
    scale_factors: Optional[List[float]],
) -> Tensor:
    return rescaled(input, 2, output_size, scale_factors, "antialiased linear", align_corners)


@no_kernel_for("half")
def _upsample_bicubic2d_aa(
    self: Tensor,
    output_size: List[int],
    align_corners: bool,
    scales_h: Optional[float],
    scales_w: Optional[float],
) -> Tensor:
    return resized(self, output_size, [scales_h, scales_w], "antialiased cubic", align_corners)


def _upsample_bicubic2d_aa__vec(
    input: Tensor,
    output_size: Optional[List[int]],
    align_corners: bool,
    scale_factors: Optional[List[float]],
) -> Tensor:
    return rescaled(input, 2, output_size, scale_factors, "antialiased cubic", align_corners)


def _upsample_lanczos2d_aa(
    self: Tensor,
    output_size: List[int],
    align_corners: bool,
    scales_h: Optional[float],
    scales_w: Optional[float],
) -> Tensor:
    return resized(self, output_size, [scales_h, scales_w], "lanczos", align_corners)


def _upsample_lanczos2d_aa__vec(
    input: Tensor,
    output_size: Optional[List[int]],
    align_corners: bool,
    scale_factors: Optional[List[float]],
) -> Tensor:
    return rescaled(input, 2, output_size, scale_factors, "lanczos", align_corners)
