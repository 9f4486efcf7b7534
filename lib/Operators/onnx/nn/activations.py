"""ONNX's activations."""

import torch
from torch import Tensor

from ...core import nd
from ...core.promotion import converted, widened
from ...core.sizes import wrap_dim
from ...shape.views import along
from ..arithmetic import placed_at


def onnx__Relu(X: Tensor) -> Tensor:
    return torch.relu(X)


def onnx__Sigmoid(X: Tensor) -> Tensor:
    return torch.sigmoid(X)


def onnx__Selu(
    X: Tensor, alpha: float = 1.6732632423543772, gamma: float = 1.0507009873554805
) -> Tensor:
    return torch.elu(X, alpha, gamma, 1)


def onnx__HardSwish(X: Tensor) -> Tensor:
    return torch.hardswish(X)


def onnx__Mish(X: Tensor) -> Tensor:
    return torch.mish(X)


def onnx__Softplus(X: Tensor) -> Tensor:
    return torch.softplus(X)


def onnx__Softsign(X: Tensor) -> Tensor:
    return X / (1 + X.abs())


def onnx__LeakyRelu(X: Tensor, alpha: float = 0.01) -> Tensor:
    return torch.leaky_relu(X, alpha)


def onnx__PRelu(X: Tensor, slope: Tensor, opset: int = 0) -> Tensor:
    """Before opset 7, a vector has a slope for each channel."""
    if opset > 0 and opset < 7 and slope.dim() == 1 and X.dim() > 1:
        slope = placed_at(1, slope, X)
    return torch.where(X > 0, X, X * slope)


def onnx__Elu(X: Tensor, alpha: float = 1.0) -> Tensor:
    return torch.elu(X, alpha)


def onnx__Celu(X: Tensor, alpha: float = 1.0) -> Tensor:
    return torch.celu(X, alpha)


def onnx__HardSigmoid(X: Tensor, alpha: float = 0.2, beta: float = 0.5) -> Tensor:
    return (X * alpha + beta).clamp(0, 1)


def onnx__Gelu(X: Tensor, approximate: str = "none") -> Tensor:
    return torch.gelu(X, approximate=approximate)


def onnx__Swish(X: Tensor, alpha: float = 1.0) -> Tensor:
    x = widened(X)
    return torch.silu(X) if alpha == 1 else converted(x * (x * alpha).sigmoid(), X.dtype)


def onnx__ThresholdedRelu(X: Tensor, alpha: float = 1.0) -> Tensor:
    return torch.where(X > alpha, X, 0)


def onnx__Shrink(input: Tensor, bias: float = 0.0, lambd: float = 0.5) -> Tensor:
    x = widened(input) if input.is_floating_point() else converted(input, torch.float64)
    return converted(
        torch.where(x < -lambd, x + bias, torch.where(x > lambd, x - bias, 0)), input.dtype
    )


def with_one_axis(x: Tensor, axis: int, opset: int) -> Tensor:
    """Before opset 13, all axes from this one on count as one. PyTorch exports only the last."""
    return x.flatten(axis) if opset > 0 and opset < 13 else x


def sized_as(x: Tensor, result: Tensor) -> Tensor:
    return result if result.dim() == x.dim() else result.reshape(x.size())


def onnx__Softmax(X: Tensor, axis: int = -1, opset: int = 0) -> Tensor:
    return sized_as(X, with_one_axis(X, axis, opset).softmax(wrap_dim(axis, X.dim())))


def onnx__LogSoftmax(X: Tensor, axis: int = -1, opset: int = 0) -> Tensor:
    return sized_as(X, with_one_axis(X, axis, opset).log_softmax(wrap_dim(axis, X.dim())))


def onnx__Hardmax(X: Tensor, axis: int = -1, opset: int = 0) -> Tensor:
    x, dim = with_one_axis(X, axis, opset), wrap_dim(axis, X.dim())
    if x.size(dim) == 0:
        return X
    is_first = along(nd.iota(x.size(dim)), dim, x.size()) == x.argmax(dim, True)
    return sized_as(X, converted(is_first, X.dtype))
