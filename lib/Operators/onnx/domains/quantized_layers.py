"""The matmuls of com.microsoft whose weights are quantised."""

from typing import List, Optional

import torch
from torch import Tensor

from ...core import nd
from ...core.promotion import converted, widened
from ...core.sizes import check_sizes
from ...shape.views import check_broadcast
from ..nn.integer_layers import dynamic_matmul, onnx__MatMulInteger
from ..nn.quantization import saturated
from ..nn.recurrent import onnx_layer
from .fused_layers import plus


def com_microsoft__MatMulIntegerToFloat(
    A: Tensor,
    B: Tensor,
    a_scale: Tensor,
    b_scale: Tensor,
    a_zero_point: Optional[Tensor] = None,
    b_zero_point: Optional[Tensor] = None,
    bias: Optional[Tensor] = None,
) -> Tensor:
    sums = converted(onnx__MatMulInteger(A, B, a_zero_point, b_zero_point), torch.float32)
    unit = widened(a_scale) * widened(b_scale)
    check_broadcast(unit, sums.size())
    return converted(plus(sums * unit, bias), a_scale.dtype)


def com_microsoft__DynamicQuantizeMatMul(
    A: Tensor,
    B: Tensor,
    b_scale: Tensor,
    b_zero_point: Optional[Tensor] = None,
    bias: Optional[Tensor] = None,
) -> Tensor:
    return plus(dynamic_matmul(A, B, b_scale, b_zero_point), bias)


def com_microsoft__DynamicQuantizeLSTM(
    X: Tensor,
    W: Tensor,
    R: Tensor,
    B: Optional[Tensor],
    sequence_lens: Optional[Tensor],
    initial_h: Optional[Tensor],
    initial_c: Optional[Tensor],
    P: Optional[Tensor],
    W_scale: Tensor,
    W_zero_point: Tensor,
    R_scale: Tensor,
    R_zero_point: Tensor,
    activation_alpha: Optional[List[float]] = None,
    activation_beta: Optional[List[float]] = None,
    activations: Optional[List[str]] = None,
    clip: Optional[float] = None,
    direction: str = "forward",
    hidden_size: int = 0,
    input_forget: int = 0,
) -> List[Tensor]:
    functions, state = (activations, activation_alpha, activation_beta), [initial_h, initial_c]
    weights, coupled = (W.transpose(1, 2), R.transpose(1, 2), B, P), input_forget != 0
    steps = [W_scale, R_scale, W_zero_point, R_zero_point]
    return onnx_layer(
        "lstm", X, weights, sequence_lens, state, functions, clip, direction, 0, coupled, steps
    )


def com_microsoft__QGemm(
    A: Tensor,
    a_scale: Tensor,
    a_zero_point: Tensor,
    B: Tensor,
    b_scale: Tensor,
    b_zero_point: Tensor,
    C: Optional[Tensor] = None,
    y_scale: Optional[Tensor] = None,
    y_zero_point: Optional[Tensor] = None,
    alpha: float = 1.0,
    transA: int = 0,
    transB: int = 0,
) -> Tensor:
    a, b = A.t() if transA != 0 else A, B.t() if transB != 0 else B
    sums = converted(plus(onnx__MatMulInteger(a, b, a_zero_point, b_zero_point), C), torch.float32)
    unit = a_scale * alpha * b_scale
    if y_scale is None:
        return sums * unit
    dtype = A.dtype if y_zero_point is None else y_zero_point.dtype
    return saturated(sums * (unit / y_scale), y_zero_point, dtype)


def unpacked(x: Tensor, bits: int) -> Tensor:
    """The fields of each row of bytes, the low ones first."""
    shifts = nd.iota(8 // bits) * bits
    return ((converted(x, torch.int64).unsqueeze(-1) >> shifts) & ((1 << bits) - 1)).flatten(-2)


def com_microsoft__MatMulNBits(
    A: Tensor,
    B: Tensor,
    scales: Tensor,
    zero_points: Optional[Tensor] = None,
    g_idx: Optional[Tensor] = None,
    bias: Optional[Tensor] = None,
    K: int = 0,
    N: int = 0,
    accuracy_level: int = 0,
    bits: int = 4,
    block_size: int = 0,
) -> Tensor:
    """The weights become floats. The accuracy level only allows for less than that."""
    if bits not in [2, 4, 8] or g_idx is not None:
        nd.refuse("only fields of 2, 4 or 8 bits, in blocks of neighbours, are supported")
    assert B.dtype == torch.uint8 and block_size > 0, "the weights must be blocks of bytes"
    check_sizes([N, K])
    blocks = (K + block_size - 1) // block_size
    steps = converted(unpacked(B.reshape([N, blocks, block_size * bits // 8]), bits), torch.float32)
    if zero_points is None:
        steps = steps - (1 << (bits - 1))
    elif zero_points.dtype == torch.uint8:
        steps = steps - unpacked(zero_points.reshape([N, -1]), bits).narrow(1, 0, blocks).unsqueeze(
            2
        )
    else:
        steps = steps - zero_points.reshape([N, blocks, 1])
    weight = (steps * scales.reshape([N, blocks, 1])).flatten(1).narrow(1, 0, K)
    return torch.linear(A, converted(weight, A.dtype), bias)
