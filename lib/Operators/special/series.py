"""What the special functions share: their operands, and polynomials in float32 or float64."""

from typing import List, Tuple

import torch
from torch import Tensor

from ..core import nd
from ..core.promotion import common_dtype, floating
from ..elementwise.arithmetic import aligned
from ..elementwise.functions import as_real


def special_input(x: Tensor) -> Tensor:
    assert not x.is_complex(), "this function needs a real tensor"
    return as_real(x)


def special_operands(a: Tensor, b: Tensor) -> Tuple[Tensor, Tensor, int]:
    """The two at their common sizes and working precision, and the dtype of the result."""
    dtype = floating(common_dtype([a, b]))
    x, y = aligned([a, b], dtype)
    return special_input(x), y, dtype


def by_precision(x: Tensor, fine: int, coarse: int) -> int:
    return fine if x.dtype == torch.float64 else coarse


def polynomial(x: Tensor, coefficients: List[float]) -> Tensor:
    """By Horner's rule. The constant coefficient comes first."""
    sizes, dtype = nd.sizes(x), nd.dtype(x)
    total = nd.fill(sizes, coefficients[-1], dtype)
    for k in range(2, len(coefficients) + 1):
        total = nd.map("fma", [total, x, nd.fill(sizes, coefficients[-k], dtype)], dtype)
    return total


def on_interval(x: Tensor, low: float, high: float, coefficients: List[float]) -> Tensor:
    """A polynomial in the variable that runs from -1 to 1 across the interval."""
    return polynomial(polynomial(x, [(low + high) / (low - high), 2 / (high - low)]), coefficients)
