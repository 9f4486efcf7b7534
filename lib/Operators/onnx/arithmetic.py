"""ONNX's casts, arithmetic and logic."""

from typing import List, Optional

import torch
from torch import Tensor

from ..core import nd
from ..core.promotion import converted, is_inexact
from ..core.sizes import broadcast_sizes
from .numbers import (
    are_sizes,
    has_numbers,
    holds_sizes,
    integers_in,
    numbers_in,
    on_sizes,
    size_tensor,
    stretched_sizes,
)


def onnx_dtype(code: int) -> int:
    codes = [1, 2, 3, 5, 6, 7, 9, 10, 11, 14, 15, 16]
    integers = [torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64, torch.bool]
    inexact = [torch.float16, torch.float64, torch.complex64, torch.complex128, torch.bfloat16]
    if code not in codes:
        nd.refuse("ONNX's data type {} is not supported".format(code))
    return ([torch.float32] + integers + inexact)[codes.index(code)]


def onnx__Cast(input: Tensor, to: int) -> Tensor:
    dtype = onnx_dtype(to)
    if holds_sizes(input) and (dtype == torch.int64 or dtype == torch.bool):
        values = [n if dtype == torch.int64 else int(n != 0) for n in integers_in(input)]
        return size_tensor(values, input.size(), dtype)
    return nd.map("cast", [input], dtype) if nd.wraps_number(input) else converted(input, dtype)


def onnx__CastLike(input: Tensor, target_type: Tensor) -> Tensor:
    return converted(input, target_type.dtype)


def onnx__Add(A: Tensor, B: Tensor) -> Tensor:
    return on_sizes("+", A, B) if are_sizes(A, B) else A + B


def onnx__Sub(A: Tensor, B: Tensor) -> Tensor:
    return on_sizes("-", A, B) if are_sizes(A, B) else A - B


def onnx__Mul(A: Tensor, B: Tensor) -> Tensor:
    return on_sizes("*", A, B) if are_sizes(A, B) else A * B


def onnx__Div(A: Tensor, B: Tensor) -> Tensor:
    if is_inexact(A.dtype) or is_inexact(B.dtype):
        return A / B
    return on_sizes("/", A, B) if are_sizes(A, B) else torch.div(A, B, rounding_mode="trunc")


def onnx__Mod(A: Tensor, B: Tensor, fmod: int = 0) -> Tensor:
    if fmod != 0:
        return torch.fmod(A, B)
    return on_sizes("%", A, B) if are_sizes(A, B) else torch.remainder(A, B)


def onnx__Pow(X: Tensor, Y: Tensor) -> Tensor:
    if nd.wraps_number(X):
        return torch.pow(X, Y)
    if has_numbers(Y) and Y.dim() == 0:
        return converted(torch.pow(X, nd.as_number(numbers_in(Y)[0])), X.dtype)
    return converted(torch.pow(X, Y), X.dtype)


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


def onnx__Equal(A: Tensor, B: Tensor) -> Tensor:
    return on_sizes("==", A, B) if are_sizes(A, B) else A == B


def onnx__Less(A: Tensor, B: Tensor) -> Tensor:
    return on_sizes("<", A, B) if are_sizes(A, B) else A < B


def onnx__LessOrEqual(A: Tensor, B: Tensor) -> Tensor:
    return on_sizes("<=", A, B) if are_sizes(A, B) else A <= B


def onnx__Greater(A: Tensor, B: Tensor) -> Tensor:
    return onnx__Less(B, A)


def onnx__GreaterOrEqual(A: Tensor, B: Tensor) -> Tensor:
    return onnx__LessOrEqual(B, A)


def onnx__Not(X: Tensor) -> Tensor:
    if holds_sizes(X):
        return size_tensor([int(n == 0) for n in integers_in(X)], X.size(), torch.bool)
    return torch.logical_not(X)


def onnx__And(A: Tensor, B: Tensor) -> Tensor:
    return torch.logical_and(A, B)


def onnx__Or(A: Tensor, B: Tensor) -> Tensor:
    return torch.logical_or(A, B)


def onnx__Xor(A: Tensor, B: Tensor) -> Tensor:
    return torch.logical_xor(A, B)


def onnx__Where(condition: Tensor, X: Tensor, Y: Tensor) -> Tensor:
    if not (are_sizes(condition, X) and are_sizes(X, Y)):
        return torch.where(converted(condition, torch.bool), X, Y)
    sizes = broadcast_sizes(condition.size(), broadcast_sizes(X.size(), Y.size()))
    chosen, xs, ys = [stretched_sizes(x, sizes) for x in [condition, X, Y]]
    return size_tensor([xs[i] if chosen[i] != 0 else ys[i] for i in range(len(xs))], sizes, X.dtype)


def onnx__Clip(input: Tensor, min: Optional[Tensor] = None, max: Optional[Tensor] = None) -> Tensor:
    above = input if min is None else torch.maximum(input, min)
    return converted(above if max is None else torch.minimum(above, max), input.dtype)


def onnx__IsInf(X: Tensor, detect_negative: int = 1, detect_positive: int = 1) -> Tensor:
    return X.isinf() & torch.where(X < 0, detect_negative, detect_positive).to(torch.bool)
