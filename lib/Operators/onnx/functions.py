"""ONNX's functions of one tensor."""

import torch
from torch import Tensor

from .numbers import holds_scales, holds_sizes, integers_in, rounded_scales, size_tensor


def onnx__Abs(X: Tensor) -> Tensor:
    if holds_sizes(X):
        return size_tensor([abs(n) for n in integers_in(X)], X.size(), X.dtype)
    return torch.abs(X)


def onnx__Sign(X: Tensor) -> Tensor:
    return torch.where(X.isnan(), X, torch.sign(X))


def onnx__Reciprocal(X: Tensor) -> Tensor:
    return torch.reciprocal(X)


def onnx__Floor(X: Tensor) -> Tensor:
    return rounded_scales(X, False) if holds_scales(X) else torch.floor(X)


def onnx__Ceil(X: Tensor) -> Tensor:
    return rounded_scales(X, True) if holds_scales(X) else torch.ceil(X)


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
