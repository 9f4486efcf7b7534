"""A Resize in a printed graph, where it is as PyTorch's exporter writes it.

It is then the `interpolate` that it was made from. That differs from ONNX's definition in rounding,
in an axis whose size stays, and in how opsets 9 and 10 place the samples.
"""

import math
from typing import Tuple

from torch import Tensor

from ...core.promotion import is_float
from ...core.sizes import surely
from ...language.scalars import as_float32
from ...nn.interpolation import scaled_size


def is_exported(x: Tensor, mode: str, transformation: str, rounding: str, slope: float) -> bool:
    if mode == "nearest":
        return rounding == "floor" and transformation == "asymmetric"
    is_known = rounding == "floor" and transformation in ["half_pixel", "align_corners"]
    return is_known and slope == -0.75 and is_float(x.dtype)


def onnx_scaled_size(size: int, scale: float) -> int:
    """Allows for a scale that was rounded down to f32."""
    if surely(scale == math.floor(scale)):
        return size * int(scale)
    return math.floor(size * scale * (1 + 2.0**-23))


def as_typed(scale: float) -> float:
    """The decimal that gives this f32, if there is a short one."""
    decimal = math.floor(scale * 1e6 + 0.5) / 1e6
    return decimal if as_float32(decimal) == scale else scale


def exported_scaling(size: int, given: float, is_early: bool) -> Tuple[int, float]:
    """An axis's new size, and PyTorch's scale. Opsets 9 and 10 have one also where it had sizes."""
    scale = as_typed(given)
    is_typed = not is_early and as_float32(scale) != scale
    count = scaled_size(size, scale) if is_typed else onnx_scaled_size(size, scale)
    if is_early and scale != math.floor(scale) and abs(size * scale - count) < count * 2.0**-22:
        return count, count / size
    return count, scale
