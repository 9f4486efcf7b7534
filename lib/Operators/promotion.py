"""PyTorch's rules for the dtypes of results."""

from typing import List, Optional

import torch
from torch import Tensor

from . import nd


def is_float(dtype: int) -> bool:
    if dtype == torch.complex64 or dtype == torch.complex128:
        nd.refuse("complex numbers are not supported")
    return is_narrow_float(dtype) or dtype == torch.float32 or dtype == torch.float64


def is_narrow_float(dtype: int) -> bool:
    return dtype == torch.float16 or dtype == torch.bfloat16


def category(dtype: int) -> int:
    """Bools come before integers, and these before floats."""
    return 0 if dtype == torch.bool else 2 if is_float(dtype) else 1


def promote_types(type1: int, type2: int) -> int:
    if type1 == type2:
        return type1
    if category(type1) != category(type2):
        return type1 if category(type1) > category(type2) else type2
    if is_narrow_float(type1) and is_narrow_float(type2):
        return torch.float32
    if type1 == torch.bfloat16 or type2 == torch.bfloat16:
        return min(type1, type2)
    if max(type1, type2) == torch.int8:  # The other is uint8.
        return torch.int16
    return max(type1, type2)


def common_dtype(operands: List[Tensor]) -> int:
    """Tensors of rank 0, and after them numbers, count only if they are of a higher category."""
    result = torch.bool
    for standing in range(3):
        widest = torch.bool
        for x in operands:
            if standing == (2 if nd.wraps_number(x) else 1 if x.dim() == 0 else 0):
                is_real = standing == 2 and is_float(x.dtype)
                widest = promote_types(widest, torch.float32 if is_real else x.dtype)
        if category(widest) > category(result):
            result = widest
    return result


def result_type(tensor: Tensor, other: Tensor) -> int:
    return common_dtype([tensor, other])


def floating(dtype: int) -> int:
    return dtype if is_float(dtype) else torch.float32


def working(dtype: int) -> int:
    """The dtype to compute in, so that a 16-bit result is rounded only once."""
    return torch.float32 if is_narrow_float(dtype) else dtype


def dtype_or(dtype: Optional[int], otherwise: int) -> int:
    return otherwise if dtype is None else dtype


def converted(x: Tensor, dtype: int) -> Tensor:
    return x if x.dtype == dtype else nd.map("cast", [x], dtype)


def widened(x: Tensor) -> Tensor:
    return converted(x, working(x.dtype))


def largest_finite(dtype: int) -> float:
    if is_narrow_float(dtype):
        return 65504.0 if dtype == torch.float16 else 3.3895313892515355e38
    return 3.4028234663852886e38 if dtype == torch.float32 else 1.7976931348623157e308
