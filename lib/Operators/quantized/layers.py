"""Quantised linear layers: static ones, and dynamic ones, which quantise their own input."""

from typing import Optional

import torch
from torch import Tensor

from ..core import nd
from ..core.nd import PackedLinear
from ..core.promotion import converted
from ..core.sizes import check_same_sizes
from ..shape.views import along
from .matmul import summed_rows
from .tensors import (
    from_steps,
    per_tensor,
    quantize_per_tensor_dynamic,
    quantized_parts,
    real_values,
    requantized,
)


def weight_scales(weight: Tensor, count: int) -> Tensor:
    """One for each output channel."""
    scale = quantized_parts(weight)[1]
    if isinstance(scale, Tensor):
        check_same_sizes(scale.size(), [count], "the weight's scales")
        return converted(scale, torch.float32)
    return nd.fill([count], scale, torch.float32)


def scaled_and_biased(sums: Tensor, dim: int, scales: Tensor, bias: Optional[Tensor]) -> Tensor:
    """The output channels run along `dim`."""
    result = sums * along(scales, dim, sums.size())
    if bias is None:
        return result
    check_same_sizes(bias.size(), [sums.size(dim)], "the bias")
    return result + along(converted(bias, torch.float32), dim, sums.size())


def check_matrix(x: Tensor, weight: Tensor) -> None:
    assert weight.dim() == 2 and x.dim() > 0, (
        "a linear layer needs a matrix and an input with a rank"
    )
    fits = x.size(-1) == weight.size(1)
    assert fits, "expected {} features, got sizes {}".format(weight.size(1), x.size())
    axis = quantized_parts(weight)[3]
    assert axis is None or axis == 0, "the weight must be quantised along its outputs"


def output_steps(
    sums: Tensor, dim: int, units: Tensor, bias: Optional[Tensor], scale: float
) -> Tensor:
    """As FBGEMM rounds them: the bias is added in the sums' units."""
    if bias is not None:
        check_same_sizes(bias.size(), units.size(), "the bias")
        sums = sums + along(converted(bias, torch.float32) / units, dim, sums.size())
    return sums * along(units / scale, dim, sums.size())


def static_linear(x: Tensor, packed: PackedLinear, scale: float, zero: int, relu: bool) -> Tensor:
    weight, bias = packed
    check_matrix(x, weight)
    units = weight_scales(weight, weight.size(0)) * per_tensor(x)[1]
    steps = output_steps(summed_rows(x, weight), x.dim() - 1, units, bias, scale)
    return from_steps(steps, scale, zero, per_tensor(x)[0].dtype, relu)


def real_linear(x: Tensor, weight: Tensor, bias: Optional[Tensor]) -> Tensor:
    check_matrix(x, weight)
    units = weight_scales(weight, weight.size(0)) * per_tensor(x)[1]
    return scaled_and_biased(summed_rows(x, weight), x.dim() - 1, units, bias)


def dynamic_linear(x: Tensor, weight: Tensor, bias: Optional[Tensor], reduce_range: bool) -> Tensor:
    input = quantize_per_tensor_dynamic(x, torch.quint8, reduce_range)
    return real_linear(input, weight, bias)


def quantized__linear(x: Tensor, packed: PackedLinear, scale: float, zero: int) -> Tensor:
    return static_linear(x, packed, scale, zero, False)


def quantized__linear_relu(x: Tensor, packed: PackedLinear, scale: float, zero: int) -> Tensor:
    return static_linear(x, packed, scale, zero, True)


def quantized__linear_leaky_relu(
    x: Tensor, packed: PackedLinear, scale: float, zero: int, slope: float
) -> Tensor:
    result = torch.nn.functional.leaky_relu(real_linear(x, packed[0], packed[1]), slope)
    return requantized(result, scale, zero, per_tensor(x)[0].dtype)


def quantized__linear_tanh(x: Tensor, packed: PackedLinear, scale: float, zero: int) -> Tensor:
    result = real_linear(x, packed[0], packed[1]).tanh()
    return requantized(result, scale, zero, per_tensor(x)[0].dtype)


def quantized__linear_dynamic(x: Tensor, packed: PackedLinear, reduce_range: bool) -> Tensor:
    assert x.dim() >= 2, "a dynamic linear layer needs an input of rank 2 or more"
    return dynamic_linear(x, packed[0], packed[1], reduce_range)


def quantized__linear_relu_dynamic(x: Tensor, packed: PackedLinear, reduce_range: bool) -> Tensor:
    return quantized__linear_dynamic(x, packed, reduce_range).relu()


def quantized__linear_dynamic_fp16(x: Tensor, packed: PackedLinear) -> Tensor:
    assert x.dim() >= 2, "a dynamic linear layer needs an input of rank 2 or more"
    return torch.linear(x, packed[0], packed[1])


def quantized__linear_relu_dynamic_fp16(x: Tensor, packed: PackedLinear) -> Tensor:
    return quantized__linear_dynamic_fp16(x, packed).relu()


def quantized__linear_prepack(weight: Tensor, bias: Optional[Tensor]) -> PackedLinear:
    assert weight.dtype == torch.qint8, "the weight must be qint8"
    return weight, bias


def quantized__linear_prepack_fp16(weight: Tensor, bias: Optional[Tensor]) -> PackedLinear:
    halves = converted(weight.clamp(-65504, 65504), torch.float16)
    return converted(halves, torch.float32), bias


def quantized__linear_unpack(packed: PackedLinear) -> PackedLinear:
    return packed


def quantized__linear_unpack_fp16(packed: PackedLinear) -> PackedLinear:
    return packed


def quantized__matmul(a: Tensor, b: Tensor, scale: float, zero: int) -> Tensor:
    return requantized(real_values(a).matmul(real_values(b)), scale, zero, per_tensor(a)[0].dtype)
