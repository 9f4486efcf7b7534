"""Nonlinearities and attention's softmax, as ONNX's operators."""

import math
from typing import Any, Optional

import torch
from torch import Tensor

from ..core import nd
from ..core.nd import number
from ..core.promotion import converted
from ..core.roles import variant_of
from ..core.sizes import wrap_dim
from ..nn.activations import (
    gelu,
    hardsigmoid,
    hardswish,
    hardtanh,
    leaky_relu,
    log_softmax,
    sigmoid,
    silu,
    softmax,
)
from ..nn.attention import mixed_values
from .whole import has_onnx_kernels, instead_of, one


def elementwise(operator: str, x: Tensor, options: Any, y: Tensor) -> Tensor:
    return instead_of(y, one(operator, (x,), options, y)) if has_onnx_kernels(x) else y


@variant_of(sigmoid, "onnx")
def onnx_sigmoid(self: Tensor) -> Tensor:
    return elementwise("Sigmoid", self, (), sigmoid(self))


@variant_of(silu, "onnx")
def onnx_silu(self: Tensor) -> Tensor:
    y = silu(self)
    return self * self.sigmoid() if self.dtype == torch.float32 else y


@variant_of(gelu, "onnx")
def onnx_gelu(self: Tensor, approximate: str) -> Tensor:
    y = gelu(self, approximate)
    if not nd.is_known(approximate):
        return y
    return elementwise("Gelu", self, (("approximate", approximate),), y)


@variant_of(hardtanh, "onnx")
def onnx_hardtanh(self: Tensor, min_val: number, max_val: number) -> Tensor:
    y = hardtanh(self, min_val, max_val)
    if not has_onnx_kernels(self):
        return y
    bounds = [nd.fill([], min_val, self.dtype), nd.fill([], max_val, self.dtype)]
    return instead_of(y, one("Clip", (self, bounds[0], bounds[1]), (), y))


@variant_of(hardsigmoid, "onnx")
def onnx_hardsigmoid(self: Tensor) -> Tensor:
    return elementwise("HardSigmoid", self, (("alpha", 1 / 6),), hardsigmoid(self))


@variant_of(hardswish, "onnx")
def onnx_hardswish(self: Tensor) -> Tensor:
    return elementwise("HardSwish", self, (), hardswish(self))


@variant_of(leaky_relu, "onnx")
def onnx_leaky_relu(self: Tensor, negative_slope: number) -> Tensor:
    y = leaky_relu(self, negative_slope)
    if not nd.is_known(negative_slope):
        return y
    return elementwise("LeakyRelu", self, (("alpha", float(negative_slope)),), y)


def along_axis(operator: str, x: Tensor, dim: int, y: Tensor) -> Tensor:
    if x.dim() == 0 or not nd.is_known(dim):
        return y
    return elementwise(operator, converted(x, y.dtype), (("axis", wrap_dim(dim, x.dim())),), y)


@variant_of(softmax, "onnx")
def onnx_softmax(self: Tensor, dim: int, dtype: Optional[int]) -> Tensor:
    return along_axis("Softmax", self, dim, softmax(self, dim, dtype))


@variant_of(log_softmax, "onnx")
def onnx_log_softmax(self: Tensor, dim: int, dtype: Optional[int]) -> Tensor:
    return along_axis("LogSoftmax", self, dim, log_softmax(self, dim, dtype))


@variant_of(mixed_values, "onnx")
def onnx_mixed_values(scores: Tensor, v: Tensor) -> Tensor:
    """A query that sees nothing gives zeros."""
    model = nd.empty(scores.size()[:-1] + [1], scores.dtype)
    peak = one("ReduceMax", (scores, [scores.dim() - 1]), (), model)
    return torch.where(peak == -math.inf, 0, scores.softmax(-1).matmul(v))
