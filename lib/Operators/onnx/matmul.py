"""ONNX's operators on matrices."""

from typing import List, Optional

import torch
from torch import Tensor

from ..core.promotion import converted, widened
from ..linalg.matmul import wide_product
from ..shape.views import check_broadcast


def onnx__MatMul(A: Tensor, B: Tensor) -> Tensor:
    return torch.matmul(A, B)


def times(x: Tensor, factor: float) -> Tensor:
    if factor == 1:
        return x
    return (x if x.is_floating_point() else converted(x, torch.float64)) * factor


def onnx__Gemm(
    A: Tensor,
    B: Tensor,
    C: Optional[Tensor] = None,
    alpha: float = 1.0,
    beta: float = 1.0,
    transA: int = 0,
    transB: int = 0,
    broadcast: int = 0,
) -> Tensor:
    assert A.dim() == 2 and B.dim() == 2, "Gemm needs two matrices"
    result = times(wide_product(A.t() if transA != 0 else A, B.t() if transB != 0 else B), alpha)
    if C is not None and beta != 0:
        check_broadcast(C, result.size())
        result = result + times(widened(C), beta)
    return converted(result, A.dtype)


def onnx__Einsum(inputs: List[Tensor], equation: str) -> Tensor:
    return converted(torch.einsum(equation, inputs), inputs[0].dtype)


def onnx__Det(X: Tensor) -> Tensor:
    return converted(torch.linalg_det(widened(X)), X.dtype)
