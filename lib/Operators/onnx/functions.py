"""ONNX's functions of one tensor, and its activations."""

import torch
from torch import Tensor


def onnx__Abs(X: Tensor) -> Tensor:
    return torch.abs(X)


def onnx__Sign(X: Tensor) -> Tensor:
    return torch.sign(X)


def onnx__Reciprocal(X: Tensor) -> Tensor:
    return torch.reciprocal(X)


def onnx__Floor(X: Tensor) -> Tensor:
    return torch.floor(X)


def onnx__Ceil(X: Tensor) -> Tensor:
    return torch.ceil(X)


def onnx__Round(X: Tensor) -> Tensor:
    return torch.round(X)


def onnx__Sqrt(X: Tensor) -> Tensor:
    return torch.sqrt(X)


def onnx__Exp(X: Tensor) -> Tensor:
    return torch.exp(X)


def onnx__Log(X: Tensor) -> Tensor:
    return torch.log(X)


def onnx__Erf(X: Tensor) -> Tensor:
    return torch.erf(X)


def onnx__Sin(X: Tensor) -> Tensor:
    return torch.sin(X)


def onnx__Cos(X: Tensor) -> Tensor:
    return torch.cos(X)


def onnx__Tan(X: Tensor) -> Tensor:
    return torch.tan(X)


def onnx__Asin(X: Tensor) -> Tensor:
    return torch.asin(X)


def onnx__Acos(X: Tensor) -> Tensor:
    return torch.acos(X)


def onnx__Atan(X: Tensor) -> Tensor:
    return torch.atan(X)


def onnx__Sinh(X: Tensor) -> Tensor:
    return torch.sinh(X)


def onnx__Cosh(X: Tensor) -> Tensor:
    return torch.cosh(X)


def onnx__Tanh(X: Tensor) -> Tensor:
    return torch.tanh(X)


def onnx__Asinh(X: Tensor) -> Tensor:
    return torch.asinh(X)


def onnx__Acosh(X: Tensor) -> Tensor:
    return torch.acosh(X)


def onnx__Atanh(X: Tensor) -> Tensor:
    return torch.atanh(X)


def onnx__IsNaN(X: Tensor) -> Tensor:
    return torch.isnan(X)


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


def onnx__PRelu(X: Tensor, slope: Tensor) -> Tensor:
    return torch.where(X > 0, X, X * slope)


def onnx__Elu(X: Tensor, alpha: float = 1.0) -> Tensor:
    return torch.elu(X, alpha)


def onnx__Celu(X: Tensor, alpha: float = 1.0) -> Tensor:
    return torch.celu(X, alpha)


def onnx__HardSigmoid(X: Tensor, alpha: float = 0.2, beta: float = 0.5) -> Tensor:
    return (X * alpha + beta).clamp(0, 1)


def onnx__Gelu(X: Tensor, approximate: str = "none") -> Tensor:
    return torch.gelu(X, approximate=approximate)


def onnx__Softmax(X: Tensor, axis: int = -1) -> Tensor:
    """Before opset 13 this spans all axes from `axis` on, but PyTorch then gives only the last."""
    return torch.softmax(X, axis)


def onnx__LogSoftmax(X: Tensor, axis: int = -1) -> Tensor:
    return torch.log_softmax(X, axis)
