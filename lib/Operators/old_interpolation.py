"""The operators into which PyTorch up to 1.4 scripted `interpolate` and `upsample`."""

from typing import Any, List, Optional

from torch import Tensor

from .interpolation import resized, scaled_size
from .pooling import adaptive_average_pooled


def factor_of_axis(factors: Any, axis: int) -> float:
    if isinstance(factors, int):
        return float(factors)
    if isinstance(factors, float):
        return factors
    if isinstance(factors, List[int]):
        return float(factors[axis])
    assert isinstance(factors, List[float]), "interpolation needs a size or a scale factor"
    return factors[axis]


def wanted_sizes(x: Tensor, size: Any, factors: Any) -> List[int]:
    if isinstance(size, int):
        return [size for _ in range(2, x.dim())]
    if isinstance(size, List[int]):
        return size
    return [scaled_size(x.size(d), factor_of_axis(factors, d - 2)) for d in range(2, x.dim())]


def __interpolate(
    input: Tensor,
    size: Any,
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
            scales.append(factor_of_axis(scale_factor, d))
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
    input: Tensor, size: Any, scale_factor: Optional[Any], mode: str, align_corners: Optional[bool]
) -> Tensor:
    return __interpolate(input, size, scale_factor, mode, align_corners, None, False)


def __upsample_nearest(input: Tensor, size: Any, scale_factor: Optional[Any]) -> Tensor:
    return __upsample(input, size, scale_factor, "nearest", None)


def __upsample_bilinear(input: Tensor, size: Any, scale_factor: Optional[Any]) -> Tensor:
    return __upsample(input, size, scale_factor, "bilinear", True)
