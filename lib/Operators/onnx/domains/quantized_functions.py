"""The operators of com.microsoft that dequantise, compute on floats and quantise again."""

from typing import List, Optional

import torch
from torch import Tensor

from ..nn.activations import onnx__Softmax
from ..nn.pooling import onnx__AveragePool, onnx__GlobalAveragePool
from ..nn.quantization import onnx__DequantizeLinear, onnx__QuantizeLinear, saturated


def com_microsoft__QuantizeLinear(
    x: Tensor, y_scale: Tensor, y_zero_point: Optional[Tensor] = None, axis: int = 1
) -> Tensor:
    return onnx__QuantizeLinear(x, y_scale, y_zero_point, axis)


def com_microsoft__DequantizeLinear(
    x: Tensor, x_scale: Tensor, x_zero_point: Optional[Tensor] = None, axis: int = 1
) -> Tensor:
    return onnx__DequantizeLinear(x, x_scale, x_zero_point, axis)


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
