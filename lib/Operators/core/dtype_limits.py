"""What each dtype can hold, and the checks that a number fits."""

import math
from typing import Any, List, Tuple

import torch

from . import nd
from .nd import number
from .promotion import is_complex_dtype, is_float, is_inexact, is_narrow_float, part_dtype
from .sizes import element_count


def integer_range(dtype: int) -> Tuple[int, int]:
    if dtype == torch.uint8:
        return 0, 255
    lowest = -1 << significant_bits(dtype)
    return lowest, -1 - lowest


def significant_bits(dtype: int) -> int:
    """The dtype holds every natural number of this many bits."""
    if dtype == torch.float64 or dtype == torch.float32:
        return 53 if dtype == torch.float64 else 24
    if is_float(dtype):
        return 11 if dtype == torch.float16 else 8
    return 1 if dtype == torch.bool else 8 if dtype == torch.uint8 else (4 << dtype) - 1


def largest_finite(dtype: int) -> float:
    if is_narrow_float(dtype):
        return 65504.0 if dtype == torch.float16 else 3.3895313892515355e38
    return 3.4028234663852886e38 if dtype == torch.float32 else 1.7976931348623157e308


def lowest_value(dtype: int) -> number:
    if is_float(dtype):
        return nd.as_number(-math.inf)
    return nd.as_number(integer_range(dtype)[0])


def machine_epsilon(dtype: int) -> float:
    return 2.0**-23 if part_dtype(dtype) == torch.float32 else 2.0**-52


def overflows(x: float, dtype: int) -> bool:
    return math.fabs(x) != math.inf and math.fabs(x) > largest_finite(part_dtype(dtype))


def check_fits(value: Any, dtype: int) -> None:
    """An unsigned dtype takes negative integers too, and wraps them."""
    complaint = "the value {} cannot be converted to this dtype without overflow"
    x, y = nd.parts(nd.as_number(value))
    if is_complex_dtype(dtype):
        assert not overflows(y, dtype), complaint.format(value)
    elif dtype != torch.bool:
        assert y == 0, complaint.format(value)
    if is_inexact(dtype):
        assert not overflows(x, dtype), complaint.format(value)
    elif dtype == torch.uint8:
        assert x <= 255 and x >= (-255 if isinstance(value, int) else 0), complaint.format(value)
    elif dtype != torch.bool and not (dtype == torch.int64 and isinstance(value, int)):
        bound = 2.0 ** ((4 << dtype) - 1)
        assert x >= -bound and x <= bound - 1, complaint.format(value)


def check_fills(value: Any, dtype: int, sizes: List[int]) -> None:
    """A lone 16-bit element overflows to infinity, where LibTorch rejects several."""
    if not (is_narrow_float(dtype) and element_count(sizes) == 1):
        check_fits(value, dtype)
