"""ONNX's interpolation, one axis after the other."""

import math
from typing import List, Optional, Tuple

import torch
from torch import Tensor

from ...core import nd
from ...core.dtype_limits import integer_range
from ...core.promotion import converted, is_float
from ...core.sizes import check_sizes, replaced, surely
from ...indexing.indexing import slice_places
from ...nn.interpolation import resized
from ...nn.resampling import (
    first_axis,
    from_resampling_order,
    in_memory,
    nearest_neighbours,
    tap_sum,
    to_resampling_order,
    whole_factor,
)
from ...shape.views import along
from ..axes import axes_or_first, for_each_dim
from ..numbers import floats_in, integers_in, scale_tensor
from .exported_resizing import exported_scaling, is_exported
from .resampling import filter_taps, inside, repeats_elements, rounded_places, source_places


def scaled_count(size: int, scale: float) -> int:
    """The product is one of float32, so that a scale which was made of two sizes gives its own."""
    assert scale > 0 and size * scale <= 2.0**48, "the scale {} is bad".format(scale)
    if surely(scale == math.floor(scale)):
        return size * int(scale)
    return nd.as_size(math.floor(nd.single(size * scale)))


def may_keep_sizes(scales: List[float]) -> bool:
    """Whether rounding could undo all of these scales."""
    may = True
    for scale in scales:
        may = may and surely(scale >= 1) and surely(scale < 2)
    return may


def ratio(count: int, size: int) -> float:
    factor = whole_factor(size, count, None)
    return float(factor) if factor > 0 else count / max(size, 1)


def scaling_by_sizes(
    sizes: List[int], dims: List[int], wanted: List[int], policy: str
) -> Tuple[List[int], List[float]]:
    counts = for_each_dim(dims, wanted, sizes)
    check_sizes(counts)
    scales = [ratio(counts[d], sizes[d]) for d in range(len(sizes))]
    if policy != "stretch":
        assert policy in ["not_larger", "not_smaller"], "there is no policy {}".format(policy)
        own = [scales[d] for d in dims]
        common = min(own) if policy == "not_larger" else max(own)
        for d in dims:
            counts[d], scales[d] = math.floor(common * sizes[d] + 0.5), common
    return counts, scales


def resampled(
    X: Tensor,
    counts: List[int],
    scales: List[float],
    lengths: List[float],
    spans: List[Tuple[float, float]],
    modes: Tuple[str, str, str],
    filter: Tuple[float, bool, bool],
    outside: float,
) -> Tensor:
    mode, transformation, rounding = modes
    slope, antialias, excludes_outside = filter
    is_turned = X.dim() > 2 and surely(counts[1] == X.size(1)) and first_axis(X) == 1
    x = to_resampling_order(X) if is_turned else X
    is_wide = X.dtype in [torch.float64, torch.int32, torch.int64] and mode != "nearest"
    dtype = torch.float64 if is_wide else torch.float32
    is_cropped = nd.fill([], False, torch.bool)
    # The last axis may need slow gathers, so its turn is when the tensor is smallest.
    grows = surely(scales[-1] >= 1)
    for turn in range(X.dim()):
        d = X.dim() - 1 - turn if grows else turn
        dim = d if d == 0 or not is_turned else X.dim() - 1 if d == 1 else d - 1
        size, count, scale = X.size(d), counts[d], scales[d]
        if not (surely(scale == 1) and surely(spans[d][0] == 0) and surely(spans[d][1] == 1)):
            assert size > 0 or count == 0, "an empty axis cannot be resized"
            places = source_places(size, count, scale, lengths[d], spans[d], transformation, dtype)
            if mode == "nearest":
                nearest = in_memory(inside(rounded_places(places, rounding, scale), size))
                x = nd.gather(x, slice_places(x.size(), dim, nearest))
            else:
                stretch = 1 / scale if antialias and scale < 1 and count > 0 else 1.0
                taps, weights = filter_taps(places, size, mode, slope, stretch, excludes_outside)
                x = tap_sum(x, dim, taps, weights)
            if transformation == "tf_crop_and_resize":
                misses = (places < 0) | (places > size - 1)
                is_cropped = is_cropped | along(misses, dim, replaced([1] * X.dim(), dim, count))
    if transformation == "tf_crop_and_resize":
        x = x.masked_fill(is_cropped, outside)
    if x.is_floating_point() and not is_float(X.dtype):
        low, high = integer_range(X.dtype)
        x = x.round().clamp(low, high)
    return from_resampling_order(x, X) if is_turned else converted(x, X.dtype)


def onnx__Resize(
    X: Tensor,
    roi: Optional[Tensor] = None,
    scales: Optional[Tensor] = None,
    sizes: Optional[Tensor] = None,
    antialias: int = 0,
    axes: Optional[Tensor] = None,
    coordinate_transformation_mode: str = "half_pixel",
    cubic_coeff_a: float = -0.75,
    exclude_outside: int = 0,
    extrapolation_value: float = 0.0,
    keep_aspect_ratio_policy: str = "stretch",
    mode: str = "nearest",
    nearest_mode: str = "round_prefer_floor",
    opset: int = 0,
) -> Tensor:
    rank, transformation = X.dim(), coordinate_transformation_mode
    is_early = opset < 11 and scales is None and sizes is None
    if is_early:  # The scales are the second input.
        scales, nearest_mode = roi, "early" if opset > 0 else "floor"
        transformation = "asymmetric" if mode == "nearest" or opset > 0 else "half_pixel"
    is_pytorchs = opset == 0 and axes is None and antialias + exclude_outside == 0
    is_pytorchs = is_pytorchs and is_exported(X, mode, transformation, nearest_mode, cubic_coeff_a)

    dims, policy = axes_or_first(axes, rank, rank), keep_aspect_ratio_policy
    by_sizes = sizes is not None and not surely(sizes.numel() == 0)
    if by_sizes:
        counts, factors = scaling_by_sizes(X.size(), dims, integers_in(sizes), policy)
    else:
        counts, factors, given = X.size(), [1.0] * rank, floats_in(scales)
        assert len(given) == len(dims), "each of {} axes needs a size or a scale".format(len(dims))
        for i, d in enumerate(dims):
            if is_pytorchs:
                counts[d], factors[d] = exported_scaling(X.size(d), given[i], is_early)
            else:
                counts[d], factors[d] = scaled_count(X.size(d), given[i]), given[i]
    check_sizes(counts)
    # Where a size times its scale is not whole, ONNX's own tests and ONNX Runtime disagree.
    spans_corners = opset > 0 and transformation in ["align_corners", "tf_crop_and_resize"]
    if spans_corners and not by_sizes:
        for factor in factors:
            if not nd.is_known(factor):
                nd.refuse("{} is not supported with computed scales".format(transformation))

    placing: List[Optional[float]] = []
    for factor in factors[2:]:
        placing.append(None if by_sizes else factor)
    if is_pytorchs and rank > 2 and counts[:2] == X.size()[:2]:
        return resized(X, counts[2:], placing, mode, transformation == "align_corners")
    repeats = repeats_elements(X.size(), counts, factors, transformation, nearest_mode)
    if mode == "nearest" and repeats and first_axis(X) == 1:
        return nearest_neighbours(X, counts[2:], placing, False)

    is_exact = spans_corners or (by_sizes and policy == "stretch")
    lengths = [float(counts[d]) if is_exact else X.size(d) * factors[d] for d in range(rank)]
    spans = [(0.0, 1.0) for _ in range(rank)]
    if transformation == "tf_crop_and_resize":
        bounds = floats_in(roi)
        assert len(bounds) == 2 * len(dims), "a crop needs a start and an end for each axis"
        for i, d in enumerate(dims):
            spans[d] = (bounds[i], bounds[len(dims) + i])
    modes = (mode, transformation, nearest_mode)
    filter = (cubic_coeff_a, antialias != 0, exclude_outside != 0)
    if opset > 0 and not by_sizes and may_keep_sizes(factors) and counts == X.size():
        return X  # As ONNX Runtime and PyTorch have it, though the samples would move.
    return resampled(X, counts, factors, lengths, spans, modes, filter, extrapolation_value)


def onnx__Upsample(
    X: Tensor,
    scales: Optional[Tensor] = None,
    mode: str = "nearest",
    height_scale: float = 1.0,
    width_scale: float = 1.0,
    opset: int = 0,
) -> Tensor:
    given = scale_tensor([1.0, 1.0, height_scale, width_scale], [4]) if scales is None else scales
    return onnx__Resize(
        X, given, mode="linear" if mode == "bilinear" else mode, opset=min(opset, 10)
    )
