"""The quantised layers of com.microsoft."""

from typing import List, Optional

import torch
from torch import Tensor

from ...core import nd
from ...core.promotion import converted, widened
from ...core.sizes import check_sizes
from ...shape.views import check_broadcast
from ..nn.activations import onnx__Softmax
from ..nn.integer_layers import onnx__MatMulInteger
from ..nn.pooling import onnx__AveragePool, onnx__GlobalAveragePool
from ..nn.quantization import (
    onnx__DequantizeLinear,
    onnx__DynamicQuantizeLinear,
    onnx__QuantizeLinear,
    saturated,
)
from .fused_layers import plus


def com_microsoft__QuantizeLinear(
    x: Tensor, y_scale: Tensor, y_zero_point: Optional[Tensor] = None, axis: int = 1
) -> Tensor:
    return onnx__QuantizeLinear(x, y_scale, y_zero_point, axis)


def com_microsoft__DequantizeLinear(
    x: Tensor, x_scale: Tensor, x_zero_point: Optional[Tensor] = None, axis: int = 1
) -> Tensor:
    return onnx__DequantizeLinear(x, x_scale, x_zero_point, axis)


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
    a, scale, zero = onnx__DynamicQuantizeLinear(A)
    return com_microsoft__MatMulIntegerToFloat(a, B, scale, b_scale, zero, b_zero_point, bias)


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


def real(x: Tensor, scale: Tensor, zero: Optional[Tensor]) -> Tensor:
    return onnx__DequantizeLinear(x, scale.reshape([]), None if zero is None else zero.reshape([]))


def quantized_as(model: Tensor, y: Tensor, scale: Tensor, zero: Optional[Tensor]) -> Tensor:
    return saturated(y / scale.reshape([]), None if zero is None else zero.reshape([]), model.dtype)


def com_microsoft__QLinearAdd(
    A: Tensor,
    A_scale: Tensor,
    A_zero_point: Optional[Tensor],
    B: Tensor,
    B_scale: Tensor,
    B_zero_point: Optional[Tensor],
    C_scale: Tensor,
    C_zero_point: Optional[Tensor] = None,
) -> Tensor:
    y = real(A, A_scale, A_zero_point) + real(B, B_scale, B_zero_point)
    return quantized_as(A, y, C_scale, C_zero_point)


def com_microsoft__QLinearMul(
    A: Tensor,
    A_scale: Tensor,
    A_zero_point: Optional[Tensor],
    B: Tensor,
    B_scale: Tensor,
    B_zero_point: Optional[Tensor],
    C_scale: Tensor,
    C_zero_point: Optional[Tensor] = None,
) -> Tensor:
    y = real(A, A_scale, A_zero_point) * real(B, B_scale, B_zero_point)
    return quantized_as(A, y, C_scale, C_zero_point)


def com_microsoft__QLinearConcat(inputs: List[Tensor], axis: int) -> Tensor:
    """The result's scale and zero point come first, and each tensor's after it."""
    parts = [real(inputs[i], inputs[i + 1], inputs[i + 2]) for i in range(2, len(inputs), 3)]
    return quantized_as(inputs[2], torch.cat(parts, axis), inputs[0], inputs[1])


def com_microsoft__QLinearSigmoid(
    X: Tensor,
    scale: Tensor,
    zero: Optional[Tensor],
    y_scale: Tensor,
    y_zero: Optional[Tensor] = None,
) -> Tensor:
    return quantized_as(X, real(X, scale, zero).sigmoid(), y_scale, y_zero)


def com_microsoft__QLinearLeakyRelu(
    X: Tensor,
    scale: Tensor,
    zero: Optional[Tensor],
    y_scale: Tensor,
    y_zero: Optional[Tensor] = None,
    alpha: float = 0.01,
) -> Tensor:
    return quantized_as(X, torch.leaky_relu(real(X, scale, zero), alpha), y_scale, y_zero)


def com_microsoft__QLinearSoftmax(
    X: Tensor,
    scale: Tensor,
    zero: Optional[Tensor],
    y_scale: Tensor,
    y_zero: Tensor,
    axis: int = -1,
    opset: int = 13,
) -> Tensor:
    """The node has an attribute for the opset of the Softmax that it was made from."""
    return quantized_as(X, onnx__Softmax(real(X, scale, zero), axis, opset), y_scale, y_zero)


def com_microsoft__QLinearGlobalAveragePool(
    X: Tensor, scale: Tensor, zero: Tensor, y_scale: Tensor, y_zero: Tensor, channels_last: int = 0
) -> Tensor:
    dim = 1 if channels_last == 0 else -1
    y = onnx__GlobalAveragePool(real(X, scale, zero).movedim(dim, 1))
    return quantized_as(X, y.movedim(1, dim), y_scale, y_zero)


def com_microsoft__QLinearAveragePool(
    X: Tensor,
    scale: Tensor,
    zero: Optional[Tensor],
    y_scale: Tensor,
    y_zero: Optional[Tensor] = None,
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    channels_last: int = 0,
    count_include_pad: int = 0,
    kernel_shape: Optional[List[int]] = None,
    pads: Optional[List[int]] = None,
    strides: Optional[List[int]] = None,
) -> Tensor:
    assert kernel_shape is not None, "pooling needs a kernel"
    dim = 1 if channels_last == 0 else -1
    x = real(X, scale, zero).movedim(dim, 1)
    y = onnx__AveragePool(
        x, kernel_shape, auto_pad, ceil_mode, count_include_pad, None, pads, strides
    )
    return quantized_as(X, y.movedim(1, dim), y_scale, y_zero)
