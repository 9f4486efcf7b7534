"""The arithmetic of ONNX's Resize: where each output lies in the input, and the taps around it."""

import math
from typing import List, Tuple

import torch
from torch import Tensor

from ...core import nd
from ...core.promotion import converted
from ...core.sizes import surely
from ...nn.resampling import cubic_filter, tap_numbers, whole_factor


def source_places(
    size: int,
    count: int,
    scale: float,
    length: float,
    span: Tuple[float, float],
    transformation: str,
    dtype: int,
) -> Tensor:
    """The length is the count before it was rounded. Only a crop has a span other than 0 to 1."""
    i = converted(nd.iota(count), dtype)
    if transformation == "asymmetric":
        return i / scale
    if transformation == "align_corners":
        return i * (size - 1) / (length - 1 if length > 1 else 1.0)
    if transformation == "tf_crop_and_resize":
        start, end = span
        offset = (start if length > 1 else (start + end) / 2) * (size - 1)
        return i * (end - start) * (size - 1) / (length - 1 if length > 1 else 1.0) + offset
    if transformation == "tf_half_pixel_for_nn":
        return (i + (0.0 if scale == 1 else 0.5)) / scale
    if transformation == "pytorch_half_pixel":
        return ((i + 0.5) / scale - 0.5) * int(count > 1)
    if transformation == "half_pixel_symmetric":
        return (i + 0.5) / scale + size / 2 * (1 - count / max(length, 1.0)) - 0.5
    if transformation != "half_pixel":
        nd.refuse("the transformation {} is not supported".format(transformation))
    return (i + 0.5) / scale - 0.5


def inside(places: Tensor, size: int) -> Tensor:
    return converted(places, torch.int64).clamp(0, size - 1)


def rounded_places(places: Tensor, rounding: str, scale: float) -> Tensor:
    """Before opset 11 there is no choice, and "early" rounds up only where an axis shrinks."""
    if rounding == "early":
        return places.ceil() if scale < 1 else places.floor()
    if rounding == "floor" or rounding == "ceil":
        return places.floor() if rounding == "floor" else places.ceil()
    if rounding != "round_prefer_floor" and rounding != "round_prefer_ceil":
        nd.refuse("the rounding {} is not supported".format(rounding))
    return (places - 0.5).ceil() if rounding == "round_prefer_floor" else (places + 0.5).floor()


def filter_taps(
    places: Tensor, size: int, mode: str, slope: float, stretch: float, excludes_outside: bool
) -> Tuple[Tensor, Tensor]:
    """The tables that `tap_sum` takes. Against aliasing, the filter is stretched."""
    if mode != "linear" and mode != "cubic":
        nd.refuse("the mode {} is not supported".format(mode))
    assert stretch < 2.0**31, "an axis cannot shrink so much"
    reach = nd.as_size(math.ceil((2 if mode == "cubic" else 1) * stretch))
    taps = places.floor() + tap_numbers(2 * reach, 1, places.dtype) - (reach - 1)
    distances = ((taps - places) / stretch).abs()
    if mode == "cubic":
        weights = torch.where(distances < 2, cubic_filter(distances, slope), 0)
    else:
        weights = torch.rsub(distances, 1).clamp(min=0)
    if excludes_outside:
        weights = torch.where((taps >= 0) & (taps < size), weights, 0)
    if excludes_outside or not surely(stretch == 1):
        total = weights.sum([0])
        weights = weights / torch.where(total == 0, 1, total)
    return inside(taps, size), weights


def repeats_elements(
    sizes: List[int], counts: List[int], scales: List[float], transformation: str, rounding: str
) -> bool:
    """Whether the nearest neighbours are known to give each element a whole number of times."""
    if transformation == "asymmetric" or transformation == "tf_half_pixel_for_nn":
        repeats = rounding == "floor" or rounding == "early"
    else:
        repeats = "half_pixel" in transformation and rounding.startswith("round_prefer_")
    for d in range(len(sizes)):
        factor = whole_factor(sizes[d], counts[d], scales[d])
        repeats = repeats and (factor == 1 if d < 2 else factor > 0)
    return repeats and len(sizes) > 2
