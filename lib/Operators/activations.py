"""The nonlinearities of neural networks."""

import math
from typing import Optional

import torch
from torch import Tensor

from . import nd
from .functions import as_real
from .nd import number
from .promotion import converted, dtype_or, floating, widened
from .reductions import reduced


def activation_input(x: Tensor) -> Tensor:
    assert x.is_floating_point(), "this function needs a floating-point tensor"
    return widened(x)


def relu(self: Tensor) -> Tensor:
    assert self.dtype != torch.bool, "relu is not defined on bools"
    return self.clamp_min(0)


def sigmoid(self: Tensor) -> Tensor:
    return converted(((-as_real(self)).exp() + 1).reciprocal(), floating(self.dtype))


def silu(self: Tensor) -> Tensor:
    x = activation_input(self)
    return converted(x / ((-x).exp() + 1), self.dtype)


def hardtanh(self: Tensor, min_val: number, max_val: number) -> Tensor:
    return converted(self.clamp(min_val, max_val), self.dtype)


def leaky_relu(self: Tensor, negative_slope: number) -> Tensor:
    x = activation_input(self)
    return converted(torch.where(x > 0, x, x * negative_slope), self.dtype)


def elu(self: Tensor, alpha: number, scale: number, input_scale: number) -> Tensor:
    x = activation_input(self)
    below = (x * input_scale).expm1() * (alpha * scale)
    return converted(torch.where(x <= 0, below, x * scale), self.dtype)


def gelu(self: Tensor, approximate: str) -> Tensor:
    x = activation_input(self)
    if approximate == "tanh":
        curve = ((x + x**3 * 0.044715) * math.sqrt(2 / math.pi)).tanh()
    else:
        assert approximate == "none", "gelu's approximation must be 'none' or 'tanh'"
        curve = (x * math.sqrt(0.5)).erf()
    return converted(x * 0.5 * (curve + 1), self.dtype)


def softplus(self: Tensor, beta: number, threshold: number) -> Tensor:
    x = activation_input(self)
    soft = (x * beta).exp().log1p() / beta
    return converted(torch.where(x * beta > threshold, x, soft), self.dtype)


def below_peak(x: Tensor, dim: int) -> Tensor:
    """Unlike amax, this takes a dimension of size 0."""
    return x - reduced("max", x, [dim], True)


def softmax(self: Tensor, dim: int, dtype: Optional[int]) -> Tensor:
    given = converted(self, dtype_or(dtype, self.dtype))
    weights = below_peak(activation_input(given), dim).exp()
    return nd.dense(converted(weights / weights.sum([dim], True), given.dtype))


def log_softmax(self: Tensor, dim: int, dtype: Optional[int]) -> Tensor:
    given = converted(self, dtype_or(dtype, self.dtype))
    x = below_peak(activation_input(given), dim)
    return nd.dense(converted(x - x.exp().sum([dim], True).log(), given.dtype))
