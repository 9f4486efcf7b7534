"""ONNX's arithmetic."""

from typing import List, Optional

import torch
from torch import Tensor

from ..core import nd
from ..core.promotion import converted, is_inexact
from .numbers import (
    are_scales,
    are_sizes,
    has_numbers,
    holds_sizes,
    integers_in,
    on_scales,
    on_sizes,
    size_tensor,
    sole_number,
)


def placed_at(axis: Optional[int], b: Tensor, a: Tensor) -> Tensor:
    """Before opset 7, an attribute may say at which of a's axes those of b begin."""
    if axis is None or b.dim() == 0:
        return b
    first = axis + a.dim() if axis < 0 else axis
    fits = first >= 0 and first + b.dim() <= a.dim()
    assert fits, "sizes {} do not fit {} from axis {} on".format(b.size(), a.size(), axis)
    for _ in range(a.dim() - first - b.dim()):
        b = b.unsqueeze(-1)
    return b


def onnx__Add(A: Tensor, B: Tensor, axis: Optional[int] = None, broadcast: int = 0) -> Tensor:
    if are_scales(A, B):
        return on_scales("+", A, B)
    return on_sizes("+", A, B) if are_sizes(A, B) else A + placed_at(axis, B, A)


def onnx__Sub(A: Tensor, B: Tensor, axis: Optional[int] = None, broadcast: int = 0) -> Tensor:
    if are_scales(A, B):
        return on_scales("-", A, B)
    return on_sizes("-", A, B) if are_sizes(A, B) else A - placed_at(axis, B, A)


def onnx__Mul(A: Tensor, B: Tensor, axis: Optional[int] = None, broadcast: int = 0) -> Tensor:
    if are_scales(A, B):
        return on_scales("*", A, B)
    return on_sizes("*", A, B) if are_sizes(A, B) else A * placed_at(axis, B, A)


def onnx__Div(A: Tensor, B: Tensor, axis: Optional[int] = None, broadcast: int = 0) -> Tensor:
    divisor = placed_at(axis, B, A)
    if is_inexact(A.dtype) or is_inexact(B.dtype):
        return on_scales("/", A, B) if are_scales(A, B) else A / divisor
    return on_sizes("/", A, B) if are_sizes(A, B) else A.div(divisor, rounding_mode="trunc")


def onnx__Mod(A: Tensor, B: Tensor, fmod: int = 0) -> Tensor:
    if fmod != 0:
        return torch.fmod(A, B)
    return on_sizes("%", A, B) if are_sizes(A, B) else torch.remainder(A, B)


def onnx__Pow(X: Tensor, Y: Tensor, axis: Optional[int] = None, broadcast: int = 0) -> Tensor:
    if nd.wraps_number(X):
        return torch.pow(X, Y)
    base = converted(X, torch.float64) if is_inexact(Y.dtype) and not is_inexact(X.dtype) else X
    if has_numbers(Y) and Y.numel() == 1 and Y.dim() <= X.dim() and is_inexact(base.dtype):
        return converted(torch.pow(base, sole_number(Y)), X.dtype)
    return converted(torch.pow(base, placed_at(axis, Y, X)), X.dtype)


def onnx__Neg(X: Tensor) -> Tensor:
    if holds_sizes(X):
        return size_tensor([-n for n in integers_in(X)], X.size(), X.dtype)
    return -X


def onnx__Min(inputs: List[Tensor]) -> Tensor:
    result = inputs[0]
    for x in inputs[1:]:
        result = on_sizes("min", result, x) if are_sizes(result, x) else result.minimum(x)
    return result


def onnx__Max(inputs: List[Tensor]) -> Tensor:
    result = inputs[0]
    for x in inputs[1:]:
        result = on_sizes("max", result, x) if are_sizes(result, x) else result.maximum(x)
    return result


def onnx__Sum(inputs: List[Tensor]) -> Tensor:
    result = inputs[0]
    for x in inputs[1:]:
        result = onnx__Add(result, x)
    return result


def onnx__Mean(inputs: List[Tensor]) -> Tensor:
    return onnx__Sum(inputs) / len(inputs)


def onnx__Clip(input: Tensor, min: Optional[Tensor] = None, max: Optional[Tensor] = None) -> Tensor:
    above = input if min is None else onnx__Max([input, min])
    return converted(above if max is None else onnx__Min([above, max]), input.dtype)
