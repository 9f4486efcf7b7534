"""ONNX's comparisons, and its operators on truth values and on bits."""

from typing import Optional

import torch
from torch import Tensor

from ..core.promotion import converted
from ..core.sizes import broadcast_sizes
from .arithmetic import placed_at
from .numbers import are_sizes, holds_sizes, integers_in, on_sizes, size_tensor, stretched_sizes


def onnx__Equal(A: Tensor, B: Tensor, axis: Optional[int] = None, broadcast: int = 0) -> Tensor:
    return on_sizes("==", A, B) if are_sizes(A, B) else A == placed_at(axis, B, A)


def onnx__Less(A: Tensor, B: Tensor, axis: Optional[int] = None, broadcast: int = 0) -> Tensor:
    return on_sizes("<", A, B) if are_sizes(A, B) else A < placed_at(axis, B, A)


def onnx__LessOrEqual(A: Tensor, B: Tensor) -> Tensor:
    return on_sizes("<=", A, B) if are_sizes(A, B) else A <= B


def onnx__Greater(A: Tensor, B: Tensor, axis: Optional[int] = None, broadcast: int = 0) -> Tensor:
    return onnx__Less(placed_at(axis, B, A), A)


def onnx__GreaterOrEqual(A: Tensor, B: Tensor) -> Tensor:
    return onnx__LessOrEqual(B, A)


def onnx__Not(X: Tensor) -> Tensor:
    if holds_sizes(X):
        return size_tensor([int(n == 0) for n in integers_in(X)], X.size(), torch.bool)
    return torch.logical_not(X)


def are_flags(a: Tensor, b: Tensor) -> bool:
    return are_sizes(a, b) and a.dtype == torch.bool and b.dtype == torch.bool


def onnx__And(A: Tensor, B: Tensor, axis: Optional[int] = None, broadcast: int = 0) -> Tensor:
    return on_sizes("min", A, B) if are_flags(A, B) else A.logical_and(placed_at(axis, B, A))


def onnx__Or(A: Tensor, B: Tensor, axis: Optional[int] = None, broadcast: int = 0) -> Tensor:
    return on_sizes("max", A, B) if are_flags(A, B) else A.logical_or(placed_at(axis, B, A))


def onnx__Xor(A: Tensor, B: Tensor, axis: Optional[int] = None, broadcast: int = 0) -> Tensor:
    if are_flags(A, B):
        return onnx__Not(on_sizes("==", A, B))
    return A.logical_xor(placed_at(axis, B, A))


def onnx__BitwiseNot(X: Tensor) -> Tensor:
    return torch.bitwise_not(X)


def onnx__BitwiseAnd(A: Tensor, B: Tensor) -> Tensor:
    return A & B


def onnx__BitwiseOr(A: Tensor, B: Tensor) -> Tensor:
    return A | B


def onnx__BitwiseXor(A: Tensor, B: Tensor) -> Tensor:
    return A ^ B


def onnx__BitShift(X: Tensor, Y: Tensor, direction: str) -> Tensor:
    assert direction in ["LEFT", "RIGHT"], "there is no direction {}".format(direction)
    return X << Y if direction == "LEFT" else X >> Y


def onnx__Where(condition: Tensor, X: Tensor, Y: Tensor) -> Tensor:
    if not (are_sizes(condition, X) and are_sizes(X, Y)):
        return torch.where(converted(condition, torch.bool), X, Y)
    sizes = broadcast_sizes(condition.size(), broadcast_sizes(X.size(), Y.size()))
    chosen, xs, ys = [stretched_sizes(x, sizes) for x in [condition, X, Y]]
    return size_tensor([xs[i] if chosen[i] != 0 else ys[i] for i in range(len(xs))], sizes, X.dtype)


def onnx__IsInf(X: Tensor, detect_negative: int = 1, detect_positive: int = 1) -> Tensor:
    return X.isinf() & torch.where(X < 0, detect_negative, detect_positive).to(torch.bool)
