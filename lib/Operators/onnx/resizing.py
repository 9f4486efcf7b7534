"""ONNX's interpolation: one axis after the other, or at the places of a grid.

Where a node is as PyTorch's exporter writes it, it is the `interpolate` that it was made from. The
two differ in rounding, in an axis whose size stays, and in how opsets 9 and 10 place the samples.
"""

import math
from typing import List, Optional

import torch
from torch import Tensor

from ..core import nd
from ..core.promotion import converted, is_float, widened
from ..core.sizes import check_sizes, replaced, surely
from ..indexing.indexing import slice_places
from ..language.scalars import as_float32
from ..nn.interpolation import resized, scaled_size
from ..nn.resampling import cubic_filter
from ..shape.views import along
from .numbers import integers_in, numbers_in


def onnx_source_places(size: int, count: int, scale: float, transformation: str) -> Tensor:
    i = converted(nd.iota(count), torch.float32)
    if transformation == "asymmetric":
        return i / scale
    if transformation == "align_corners":
        return i * (size - 1) / (size * scale - 1 if count > 1 else 1.0)
    if transformation == "pytorch_half_pixel":
        return ((i + 0.5) / scale - 0.5) * int(count > 1)
    if transformation != "half_pixel":
        nd.refuse("the transformation {} is not supported".format(transformation))
    return (i + 0.5) / scale - 0.5


def at_clamped_places(x: Tensor, dim: int, places: Tensor) -> Tensor:
    inside = converted(places, torch.int64).clamp(0, x.size(dim) - 1)
    return nd.gather(x, slice_places(x.size(), dim, inside))


def onnx_rounded_places(places: Tensor, rounding: str) -> Tensor:
    if rounding == "floor" or rounding == "ceil":
        return places.floor() if rounding == "floor" else places.ceil()
    return (places - 0.5).ceil() if rounding == "round_prefer_floor" else (places + 0.5).floor()


def onnx_blended(x: Tensor, dim: int, places: Tensor, is_cubic: bool, a: float) -> Tensor:
    sizes, below = replaced(x.size(), dim, places.size(0)), places.floor()
    terms: List[Tensor] = []
    for tap in range(-1 if is_cubic else 0, 3 if is_cubic else 2):
        distance = places - below - tap
        weight = cubic_filter(distance, a) if is_cubic else 1 - distance.abs()
        term = at_clamped_places(x, dim, below + tap) * along(weight, dim, sizes)
        terms.append(term if len(terms) == 0 else terms[-1] + term)
    return terms[-1]


def onnx_scaled_size(size: int, scale: float) -> int:
    """Allows for a scale that was rounded down to f32."""
    if surely(scale == math.floor(scale)):
        return size * int(scale)
    return math.floor(size * scale * (1 + 2.0**-23))


def as_typed(scale: float) -> float:
    """The decimal that gives this f32, if there is a short one."""
    decimal = math.floor(scale * 1e6 + 0.5) / 1e6
    return decimal if as_float32(decimal) == scale else scale


def onnx_resampled(
    X: Tensor,
    counts: List[int],
    scales: List[Optional[float]],
    mode: str,
    transformation: str,
    rounding: str,
    a: float,
) -> Tensor:
    x = X if mode == "nearest" else widened(X)
    for d in range(X.dim()):
        size, count, given = X.size(d), counts[d], scales[d]
        if not (surely(count == size) and (given is None or surely(given == 1))):
            assert size > 0 or count == 0, "an empty axis cannot be resized"
            scale = count / max(size, 1) if given is None else given
            places = onnx_source_places(size, count, scale, transformation)
            if mode == "nearest":
                x = at_clamped_places(x, d, onnx_rounded_places(places, rounding))
            else:
                x = onnx_blended(x, d, places, mode == "cubic", a)
    return converted(x, X.dtype)


def onnx__Resize(
    X: Tensor,
    roi: Optional[Tensor] = None,
    scales: Optional[Tensor] = None,
    sizes: Optional[Tensor] = None,
    coordinate_transformation_mode: str = "half_pixel",
    cubic_coeff_a: float = -0.75,
    mode: str = "nearest",
    nearest_mode: str = "round_prefer_floor",
) -> Tensor:
    transformation, is_early = coordinate_transformation_mode, scales is None and sizes is None
    if is_early:  # Opset 10 has the scales as its second input, also where PyTorch had sizes.
        scales, nearest_mode = roi, "floor"
        transformation = "asymmetric" if mode == "nearest" else "half_pixel"
    if mode == "nearest":
        is_exported = nearest_mode == "floor" and transformation == "asymmetric"
    else:
        is_exported = nearest_mode == "floor" and transformation in ["half_pixel", "align_corners"]
        is_exported = is_exported and cubic_coeff_a == -0.75 and is_float(X.dtype)

    counts = integers_in(sizes)
    factors: List[Optional[float]] = []
    for _ in counts:
        factors.append(None)
    if scales is not None and len(counts) == 0:
        for d, number in enumerate(numbers_in(scales)):
            scale = as_typed(float(nd.as_number(number)))
            is_typed = is_exported and not is_early and as_float32(scale) != scale
            size = X.size(d)
            counts.append(scaled_size(size, scale) if is_typed else onnx_scaled_size(size, scale))
            if is_early and scale != math.floor(scale):
                is_ratio = abs(size * scale - counts[d]) < counts[d] * 2.0**-22
                scale = counts[d] / size if is_ratio else scale
            factors.append(scale)
    assert len(counts) == X.dim(), "each of {} axes needs a size or a scale".format(X.dim())
    check_sizes(counts)

    if is_exported and X.dim() > 2 and counts[:2] == X.size()[:2]:
        return resized(X, counts[2:], factors[2:], mode, transformation == "align_corners")
    return onnx_resampled(X, counts, factors, mode, transformation, nearest_mode, cubic_coeff_a)


def onnx__Upsample(X: Tensor, scales: Tensor, mode: str = "nearest") -> Tensor:
    return onnx__Resize(X, scales, mode="linear" if mode == "bilinear" else mode)


def onnx__GridSample(
    X: Tensor,
    grid: Tensor,
    align_corners: int = 0,
    mode: str = "linear",
    padding_mode: str = "zeros",
) -> Tensor:
    interpolation = {"linear": 0, "bilinear": 0, "nearest": 1, "cubic": 2, "bicubic": 2}[mode]
    padding = ["zeros", "border", "reflection"].index(padding_mode)
    return torch.grid_sampler(X, grid, interpolation, padding, align_corners != 0)
