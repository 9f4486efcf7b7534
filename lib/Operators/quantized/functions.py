"""The `quantized::` activations, poolings and normalisations."""

from typing import List, Optional

import torch
import torch.nn.functional as F
from torch import Tensor

from ..core import nd
from ..core.memory_formats import has_formats, in_channels_last
from ..core.nd import number
from .arithmetic import in_kind
from .tensors import centred, from_steps, per_tensor, real_values, single


def quantized__relu6(x: Tensor, inplace: bool) -> Tensor:
    return F.hardtanh_(x, 0, 6) if inplace else F.hardtanh(x, 0, 6)


def quantized__clamp(x: Tensor, low: Optional[number], high: Optional[number]) -> Tensor:
    return x.clamp(low, high)


def quantized__threshold(x: Tensor, threshold: number, value: number) -> Tensor:
    return torch.threshold(x, threshold, value)


def quantized__hardswish(x: Tensor, scale: float, zero: int) -> Tensor:
    real = real_values(x)
    return in_kind(x, real * (real + 3).clamp(0, 6) / 6, scale, zero)


def quantized__leaky_relu(
    x: Tensor, slope: number, inplace: bool, scale: float, zero: int
) -> Tensor:
    """LibTorch never works in place."""
    return in_kind(x, F.leaky_relu(real_values(x), slope), scale, zero)


def quantized__elu(
    x: Tensor, scale: float, zero: int, alpha: number, gain: number, input_gain: number
) -> Tensor:
    return in_kind(x, nd.dense(F.elu(real_values(x), alpha, gain, input_gain)), scale, zero)


def quantized__celu(x: Tensor, scale: float, zero: int, alpha: number) -> Tensor:
    return in_kind(x, nd.dense(torch.celu(real_values(x), alpha)), scale, zero)


def quantized__sigmoid(x: Tensor, scale: float, zero: int) -> Tensor:
    return in_kind(x, real_values(x).sigmoid(), scale, zero)


def quantized__softmax(x: Tensor, dim: int, scale: float, zero: int) -> Tensor:
    return in_kind(x, real_values(x).softmax(dim), scale, zero)


def quantized__prelu(x: Tensor, weight: Tensor, scale: float, zero: int) -> Tensor:
    """The slope of the positive side is 1 as nearly as the weight's integers can say it."""
    _, step, origin = per_tensor(weight)
    one = centred(in_kind(weight, torch.ones([]), step, origin))
    sums = torch.where(centred(x) > 0, centred(x) * one, torch.prelu(centred(x), centred(weight)))
    unit = single(single(per_tensor(x)[1]) * single(step)) * single(1 / single(scale))
    return from_steps(sums * unit, scale, zero, per_tensor(x)[0].dtype)


def quantized__max_pool1d(
    x: Tensor,
    kernel: List[int],
    stride: List[int],
    padding: List[int],
    dilation: List[int],
    ceil_mode: bool,
) -> Tensor:
    return torch.max_pool1d(x, kernel, stride, padding, dilation, ceil_mode)


def quantized__max_pool2d(
    x: Tensor,
    kernel: List[int],
    stride: List[int],
    padding: List[int],
    dilation: List[int],
    ceil_mode: bool,
) -> Tensor:
    return torch.max_pool2d(x, kernel, stride, padding, dilation, ceil_mode)


def quantized__batch_norm(
    x: Tensor,
    weight: Optional[Tensor],
    bias: Optional[Tensor],
    mean: Tensor,
    variance: Tensor,
    eps: float,
    scale: float,
    zero: int,
) -> Tensor:
    result = torch.batch_norm(real_values(x), weight, bias, mean, variance, False, 0.0, eps, False)
    return in_kind(x, in_channels_last(result) if has_formats(result) else result, scale, zero)


def quantized__batch_norm_relu(
    x: Tensor,
    weight: Optional[Tensor],
    bias: Optional[Tensor],
    mean: Tensor,
    variance: Tensor,
    eps: float,
    scale: float,
    zero: int,
) -> Tensor:
    return quantized__batch_norm(x, weight, bias, mean, variance, eps, scale, zero).relu()


def quantized__batch_norm1d(
    x: Tensor,
    weight: Optional[Tensor],
    bias: Optional[Tensor],
    mean: Tensor,
    variance: Tensor,
    eps: float,
    scale: float,
    zero: int,
) -> Tensor:
    return quantized__batch_norm(x, weight, bias, mean, variance, eps, scale, zero)


def quantized__batch_norm1d_relu(
    x: Tensor,
    weight: Optional[Tensor],
    bias: Optional[Tensor],
    mean: Tensor,
    variance: Tensor,
    eps: float,
    scale: float,
    zero: int,
) -> Tensor:
    return quantized__batch_norm(x, weight, bias, mean, variance, eps, scale, zero).relu()


def quantized__batch_norm2d(
    x: Tensor,
    weight: Optional[Tensor],
    bias: Optional[Tensor],
    mean: Tensor,
    variance: Tensor,
    eps: float,
    scale: float,
    zero: int,
) -> Tensor:
    return quantized__batch_norm(x, weight, bias, mean, variance, eps, scale, zero)


def quantized__batch_norm2d_relu(
    x: Tensor,
    weight: Optional[Tensor],
    bias: Optional[Tensor],
    mean: Tensor,
    variance: Tensor,
    eps: float,
    scale: float,
    zero: int,
) -> Tensor:
    return quantized__batch_norm(x, weight, bias, mean, variance, eps, scale, zero).relu()


def quantized__batch_norm3d(
    x: Tensor,
    weight: Optional[Tensor],
    bias: Optional[Tensor],
    mean: Tensor,
    variance: Tensor,
    eps: float,
    scale: float,
    zero: int,
) -> Tensor:
    return quantized__batch_norm(x, weight, bias, mean, variance, eps, scale, zero)


def quantized__batch_norm3d_relu(
    x: Tensor,
    weight: Optional[Tensor],
    bias: Optional[Tensor],
    mean: Tensor,
    variance: Tensor,
    eps: float,
    scale: float,
    zero: int,
) -> Tensor:
    return quantized__batch_norm(x, weight, bias, mean, variance, eps, scale, zero).relu()


def quantized__layer_norm(
    x: Tensor,
    sizes: List[int],
    weight: Optional[Tensor],
    bias: Optional[Tensor],
    eps: float,
    scale: float,
    zero: int,
) -> Tensor:
    return in_kind(x, torch.layer_norm(real_values(x), sizes, weight, bias, eps), scale, zero)


def quantized__group_norm(
    x: Tensor,
    groups: int,
    weight: Optional[Tensor],
    bias: Optional[Tensor],
    eps: float,
    scale: float,
    zero: int,
) -> Tensor:
    result = torch.group_norm(real_values(x), groups, weight, bias, eps)
    return in_kind(x, result if x.dim() == 4 else nd.dense(result), scale, zero)


def quantized__instance_norm(
    x: Tensor, weight: Optional[Tensor], bias: Optional[Tensor], eps: float, scale: float, zero: int
) -> Tensor:
    return quantized__group_norm(x, x.size(1), weight, bias, eps, scale, zero)
