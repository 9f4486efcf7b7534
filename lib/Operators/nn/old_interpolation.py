"""The operators into which PyTorch up to 1.4 scripted `interpolate` and `upsample`."""

from typing import Any, List, Optional

from torch import Tensor

from ..core import nd
from ..core.nd import number
from .interpolation import resized, scaled_size
from .pooling import adaptive_average_pooled


def of_axis(values: Any, axis: int) -> number:
    """One number stands for all axes."""
    if isinstance(values, (int, float)):
        return nd.as_number(values)
    return nd.as_number(nd.as_list(values)[axis])


def wanted_sizes(x: Tensor, size: Optional[Any], factors: Optional[Any]) -> List[int]:
    if size is not None:
        count = x.dim() - 2 if isinstance(size, int) else len(nd.as_list(size))
        return [int(of_axis(size, d)) for d in range(count)]
    assert factors is not None, "interpolation needs a size or a scale factor"
    return [scaled_size(x.size(d), float(of_axis(factors, d - 2))) for d in range(2, x.dim())]


def __interpolate(
    input: Tensor,
    size: Optional[Any],
    scale_factor: Optional[Any],
    mode: str,
    align_corners: Optional[bool],
    recompute_scale_factor: Optional[bool],
    antialias: bool,
) -> Tensor:
    """Here a factor by default only gives the size, and does not place the samples."""
    assert not antialias, "this form of interpolation has no antialiasing"
    axes = input.dim() - 2
    assert axes in [1, 2, 3], "interpolation needs a tensor of rank 3, 4 or 5"
    counts = wanted_sizes(input, size, scale_factor)
    scales: List[Optional[float]] = []
    for d in range(axes):
        if scale_factor is None or recompute_scale_factor is None or recompute_scale_factor:
            scales.append(None)
        else:
            scales.append(float(of_axis(scale_factor, d)))
    if mode == "nearest" or mode == "area":
        assert align_corners is None, "the mode {} takes no align_corners".format(mode)
        if mode == "area":
            return adaptive_average_pooled(input, axes, counts)
        return resized(input, counts, scales, "nearest", False)
    aligned = align_corners is not None and align_corners
    if mode == "bicubic" and axes == 2:
        return resized(input, counts, scales, "cubic", aligned)
    fits = mode == ["linear", "bilinear", "trilinear"][axes - 1]
    assert fits, "the mode {} does not fit a tensor of rank {}".format(mode, input.dim())
    return resized(input, counts, scales, "linear", aligned)


def __upsample(
    input: Tensor,
    size: Optional[Any],
    scale_factor: Optional[Any],
    mode: str,
    align_corners: Optional[bool],
) -> Tensor:
    return __interpolate(input, size, scale_factor, mode, align_corners, None, False)


def __upsample_nearest(input: Tensor, size: Optional[Any], scale_factor: Optional[Any]) -> Tensor:
    return __upsample(input, size, scale_factor, "nearest", None)


def __upsample_bilinear(input: Tensor, size: Optional[Any], scale_factor: Optional[Any]) -> Tensor:
    return __upsample(input, size, scale_factor, "bilinear", True)
