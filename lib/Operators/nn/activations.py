"""The nonlinearities of neural networks."""

import math
from typing import Optional, Tuple

import torch
from torch import Tensor

from ..core import nd
from ..core.dtype_limits import check_fits
from ..core.nd import number
from ..core.promotion import converted, dtype_or, floating, is_float, widened
from ..core.tags import (
    no_kernel_for,
    quantized_kernel,
    saves,
    takes_mkldnn,
    takes_quantized,
    takes_sparse,
)
from ..elementwise.functions import as_real
from ..reductions.reductions import reduced


def activation_input(x: Tensor) -> Tensor:
    assert is_float(x.dtype), "this function needs a floating-point tensor"
    return widened(x)


@saves(self="result")
@takes_quantized("average", "in_place")
@takes_sparse("keeps_zeros")
@takes_mkldnn
def relu(self: Tensor) -> Tensor:
    assert self.dtype != torch.bool, "relu is not defined on bools"
    return self.maximum(nd.fill([], 0, self.dtype))


@saves(self="result")
@takes_quantized("real")
@takes_mkldnn
@quantized_kernel("unit_range")
def sigmoid(self: Tensor) -> Tensor:
    return converted(((-as_real(self)).exp() + 1).reciprocal(), floating(self.dtype))


@saves(self="self")
def silu(self: Tensor) -> Tensor:
    x = self if self.is_complex() else activation_input(self)
    return converted(x / ((-x).exp() + 1), self.dtype)


@saves(self="self")
@takes_quantized("real", "in_place")
def hardtanh(self: Tensor, min_val: number, max_val: number) -> Tensor:
    assert self.dtype != torch.bool, "hardtanh is not defined on bools"
    if is_float(self.dtype):
        return self.clamp(min_val, max_val)
    check_fits(min_val, torch.int64)
    check_fits(max_val, torch.int64)
    low, high = int(min_val), int(max_val)
    assert self.dtype != torch.uint8 or min(low, high) >= 0, "unsigned bounds cannot be negative"
    return self.clamp(low, high)


@takes_quantized("real", "in_place")
def relu6(self: Tensor) -> Tensor:
    return hardtanh(self, 0, 6)


@saves(self="self")
@takes_quantized("real")
@quantized_kernel("unit_range")
def hardsigmoid(self: Tensor) -> Tensor:
    return converted(relu6(activation_input(self) + 3) / 6, self.dtype)


@saves(self="self")
def hardswish(self: Tensor) -> Tensor:
    x = activation_input(self)
    return converted(x * relu6(x + 3) / 6, self.dtype)


@no_kernel_for("bool")
@takes_quantized("real")
def threshold(self: Tensor, threshold: number, value: number) -> Tensor:
    x = widened(self)
    check_fits(threshold, x.dtype)
    check_fits(value, self.dtype)
    return torch.where(x <= nd.fill([], threshold, x.dtype), nd.fill([], value, self.dtype), self)


def hardshrink(self: Tensor, lambd: number) -> Tensor:
    assert is_float(self.dtype), "hardshrink needs a floating-point tensor"
    return torch.where(self.abs() <= lambd, 0, self)


def softshrink(self: Tensor, lambd: number) -> Tensor:
    assert lambd >= 0, "softshrink's lambda cannot be negative"
    x = activation_input(self)
    return converted(x - x.clamp(-lambd, lambd), self.dtype)


@takes_mkldnn
def prelu(self: Tensor, weight: Tensor) -> Tensor:
    assert is_float(self.dtype) and weight.dtype == self.dtype, "prelu needs floats of one dtype"
    channels = self.size(1) if self.dim() > 1 else 1
    fits = weight.dim() <= 1 and (weight.numel() == 1 or weight.numel() == channels)
    assert fits, "prelu needs one slope, or one for each of {} channels".format(channels)
    slopes = weight.reshape([-1 if d == 1 else 1 for d in range(self.dim())])
    return torch.where(self > 0, self, self * slopes)


@no_kernel_for("bool", "integer")
def _prelu_kernel(self: Tensor, weight: Tensor) -> Tensor:
    return torch.where(self > 0, self, self * weight)


def _add_relu(self: Tensor, other: Tensor, alpha: number) -> Tensor:
    return torch.add(self, other, alpha=alpha).relu()


@saves(self="self")
@takes_quantized("real", "in_place")
def leaky_relu(self: Tensor, negative_slope: number) -> Tensor:
    x = activation_input(self)
    return converted(torch.where(x > 0, x, x * negative_slope), self.dtype)


@saves(self="self")
def elu(self: Tensor, alpha: number, scale: number, input_scale: number) -> Tensor:
    x = activation_input(self)
    below = (x * input_scale).expm1() * (alpha * scale)
    return converted(torch.where(x <= 0, below, x * scale), self.dtype)


def selu(self: Tensor) -> Tensor:
    return elu(self, 1.6732632423543772, 1.0507009873554805, 1)


def celu(self: Tensor, alpha: number) -> Tensor:
    assert alpha != 0, "celu's alpha cannot be 0"
    return elu(self, alpha, 1, 1 / alpha)


def glu(self: Tensor, dim: int) -> Tensor:
    assert self.size(dim) % 2 == 0, "glu cannot halve the size {}".format(self.size(dim))
    x, half = activation_input(self), self.size(dim) // 2
    return converted(x.narrow(dim, 0, half) * x.narrow(dim, half, half).sigmoid(), self.dtype)


@saves(self="self")
@takes_quantized("real", "in_place")
@takes_mkldnn
def gelu(self: Tensor, approximate: str) -> Tensor:
    x = activation_input(self)
    if approximate == "tanh":
        curve = ((x + x**3 * 0.044715) * math.sqrt(2 / math.pi)).tanh()
    else:
        assert approximate == "none", "gelu's approximation must be 'none' or 'tanh'"
        curve = (x * math.sqrt(0.5)).erf()
    return converted(x * 0.5 * (curve + 1), self.dtype)


@saves(self="self")
def softplus(self: Tensor, beta: number, threshold: number) -> Tensor:
    x = activation_input(self)
    soft = (x * beta).exp().log1p() / beta
    return converted(torch.where(x * beta > threshold, x, soft), self.dtype)


@saves(self="self")
def mish(self: Tensor) -> Tensor:
    x = activation_input(self)
    return converted(x * x.exp().log1p().tanh(), self.dtype)


@saves(self="self")
def log_sigmoid(self: Tensor) -> Tensor:
    x = activation_input(self)
    return nd.dense(converted(x.clamp_max(0) - (-x.abs()).exp().log1p(), self.dtype))


def log_sigmoid_forward(self: Tensor) -> Tuple[Tensor, Tensor]:
    return log_sigmoid(self), nd.dense((-self.abs()).exp())


def below_peak(x: Tensor, dim: int) -> Tensor:
    """Unlike amax, this takes a dimension of size 0."""
    return x - reduced("max", x, [dim], True)


@saves(self="result")
@takes_mkldnn
def softmax(self: Tensor, dim: int, dtype: Optional[int]) -> Tensor:
    given = converted(self, dtype_or(dtype, self.dtype))
    weights = below_peak(activation_input(given), dim).exp()
    return nd.dense(converted(weights / weights.sum([dim], True), given.dtype))


@saves(self="result")
def log_softmax(self: Tensor, dim: int, dtype: Optional[int]) -> Tensor:
    given = converted(self, dtype_or(dtype, self.dtype))
    x = below_peak(activation_input(given), dim)
    return nd.dense(converted(x - x.exp().sum([dim], True).log(), given.dtype))
