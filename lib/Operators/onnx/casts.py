"""ONNX's data types, and the conversions between them."""

from typing import Optional

import torch
from torch import Tensor

from ..core import nd
from ..core.promotion import converted
from ..core.sizes import dtype_bytes
from .axes import are_known
from .numbers import floats_in, holds_scales, holds_sizes, integers_in, scale_tensor, size_tensor


def onnx_dtype(code: int) -> int:
    codes = [1, 2, 3, 5, 6, 7, 9, 10, 11, 14, 15, 16]
    integers = [torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64, torch.bool]
    inexact = [torch.float16, torch.float64, torch.complex64, torch.complex128, torch.bfloat16]
    if code not in codes:
        nd.refuse("ONNX's data type {} is not supported".format(code))
    return ([torch.float32] + integers + inexact)[codes.index(code)]


def onnx_dtype_or(code: Optional[int], otherwise: int) -> int:
    return otherwise if code is None or code == 0 else onnx_dtype(code)


def cast_to(x: Tensor, dtype: int) -> Tensor:
    is_whole = dtype == torch.int64 or dtype == torch.int32
    if holds_sizes(x) and (is_whole or dtype == torch.bool):
        return size_tensor(
            [n if is_whole else int(n != 0) for n in integers_in(x)], x.size(), dtype
        )
    if holds_sizes(x) and dtype == torch.float32 and are_known(integers_in(x)):
        return scale_tensor(floats_in(x), x.size())
    if holds_scales(x) and dtype == torch.int64:
        return size_tensor(integers_in(x), x.size(), dtype)
    return nd.map("cast", [x], dtype) if nd.wraps_number(x) else converted(x, dtype)


def onnx__Cast(input: Tensor, to: int, saturate: int = 1, round_mode: str = "up") -> Tensor:
    """The last two attributes only bear on floats of 8 bits."""
    return cast_to(input, onnx_dtype(to))


def onnx__CastLike(
    input: Tensor, target_type: Tensor, saturate: int = 1, round_mode: str = "up"
) -> Tensor:
    return cast_to(input, target_type.dtype)


def onnx__BitCast(input: Tensor, to: int) -> Tensor:
    dtype = onnx_dtype(to)
    assert dtype_bytes(dtype) == input.element_size(), "BitCast needs two types of one width"
    if dtype == torch.bool:
        return nd.reinterpret(input, torch.uint8) != 0
    return nd.reinterpret(input, dtype)
