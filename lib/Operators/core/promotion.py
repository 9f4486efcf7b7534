"""PyTorch's rules for the dtypes of results."""

from typing import Any, List, Optional

import torch
from torch import Tensor

from . import nd
from .nd import number


def is_complex_dtype(dtype: int) -> bool:
    return dtype == torch.complex64 or dtype == torch.complex128


def is_inexact(dtype: int) -> bool:
    """Whether the dtype is a floating-point or a complex one."""
    return category(dtype) >= 2


def is_float(dtype: int) -> bool:
    """An operator that asks this has not been written for complex numbers, and refuses them."""
    if is_complex_dtype(dtype):
        nd.refuse("complex numbers are not supported")
    return is_inexact(dtype)


def part_dtype(dtype: int) -> int:
    """That of a complex number's parts. A real dtype stays as it is."""
    if dtype == torch.complex64:
        return torch.float32
    return torch.float64 if dtype == torch.complex128 else dtype


def complex_dtype(dtype: int) -> int:
    return torch.complex128 if part_dtype(dtype) == torch.float64 else torch.complex64


def is_narrow_float(dtype: int) -> bool:
    return dtype == torch.float16 or dtype == torch.bfloat16


def category(dtype: int) -> int:
    """Bools come before integers, these before floats, and these before complex numbers."""
    if is_narrow_float(dtype) or dtype == torch.float32 or dtype == torch.float64:
        return 2
    return 0 if dtype == torch.bool else 3 if is_complex_dtype(dtype) else 1


def promote_types(type1: int, type2: int) -> int:
    if type1 == type2:
        return type1
    if is_complex_dtype(type1) or is_complex_dtype(type2):
        return max(complex_dtype(type1), complex_dtype(type2))
    if category(type1) != category(type2):
        return type1 if category(type1) > category(type2) else type2
    if is_narrow_float(type1) and is_narrow_float(type2):
        return torch.float32
    if type1 == torch.bfloat16 or type2 == torch.bfloat16:
        return min(type1, type2)
    if max(type1, type2) == torch.int8:  # The other is uint8.
        return torch.int16
    return max(type1, type2)


def number_dtype(dtype: int) -> int:
    """Python's floats and complex numbers count as the default dtypes."""
    if is_complex_dtype(dtype):
        return torch.complex64
    return torch.float32 if is_inexact(dtype) else dtype


def dtype_of(value: Any) -> int:
    if isinstance(value, bool):
        return torch.bool
    if isinstance(value, complex):
        return torch.complex64
    return torch.int64 if isinstance(value, int) else torch.float32


def common_dtype(operands: List[Tensor]) -> int:
    """Tensors of rank 0, and after them numbers, count only if they are of a higher category."""
    first, last = operands[0], operands[-1]
    if len(operands) <= 2 and first.dim() > 0:  # The usual cases are worth compiling quickly.
        if last.dtype == first.dtype or (
            last.dim() == 0 and category(last.dtype) <= category(first.dtype)
        ):
            return first.dtype
    result = torch.bool
    for standing in range(3):
        widest = torch.bool
        for x in operands:
            if standing == (2 if nd.wraps_number(x) else 1 if x.dim() == 0 else 0):
                widest = promote_types(widest, number_dtype(x.dtype) if standing == 2 else x.dtype)
        if category(widest) > category(result):
            keeps_width = category(result) == 2
            if result == torch.float16:
                nd.refuse("complex32 is not supported")
            result = complex_dtype(result) if keeps_width else widest
    return result


def result_type(tensor: Tensor, other: Tensor) -> int:
    return common_dtype([tensor, other])


def result_type__number(tensor: Tensor, other: number) -> int:
    return torch.mul(tensor, other).dtype


def result_type__number_first(scalar: number, tensor: Tensor) -> int:
    return result_type__number(tensor, scalar)


def result_type__numbers(scalar1: number, scalar2: number) -> int:
    return promote_types(dtype_of(scalar1), dtype_of(scalar2))


def casting_rank(dtype: int) -> int:
    """Unlike `category`, this takes complex dtypes, and those that are known only at run time."""
    is_plain = (dtype >= torch.uint8 and dtype <= torch.bool) or dtype == torch.bfloat16
    assert is_plain, "can_cast does not support dtype {}".format(dtype)
    if dtype == torch.bool:
        return 0
    return (
        1 if dtype <= torch.int64 else 2 if dtype <= torch.float64 or dtype == torch.bfloat16 else 3
    )


def can_cast(from_: int, to: int) -> bool:
    return casting_rank(from_) <= casting_rank(to)


def floating(dtype: int) -> int:
    return dtype if is_inexact(dtype) else torch.float32


def working(dtype: int) -> int:
    """The dtype to compute in, so that a 16-bit result is rounded only once."""
    return torch.float32 if is_narrow_float(dtype) else dtype


def dtype_or(dtype: Optional[int], otherwise: int) -> int:
    return otherwise if dtype is None else dtype


def converted(x: Tensor, dtype: int) -> Tensor:
    return x if x.dtype == dtype else nd.map("cast", [x], dtype)


def widened(x: Tensor) -> Tensor:
    return converted(x, working(x.dtype))
