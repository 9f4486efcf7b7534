"""Normalisations, as ONNX's operators."""

from typing import List, Optional

from torch import Tensor

from ..core import nd
from ..core.promotion import converted
from ..core.roles import variant_of
from ..core.sizes import element_count
from ..nn.normalisation import batch_norm, channel_affine, group_norm, layer_norm
from .whole import has_onnx_kernels, instead_of, one


def given_or(x: Optional[Tensor], value: int, sizes: List[int], dtype: int) -> Tensor:
    return nd.fill(sizes, value, dtype) if x is None else converted(x, dtype).reshape(sizes)


@variant_of(layer_norm, "onnx")
def onnx_layer_norm(
    input: Tensor,
    normalized_shape: List[int],
    weight: Optional[Tensor],
    bias: Optional[Tensor],
    eps: float,
    cudnn_enable: bool,
) -> Tensor:
    y = layer_norm(input, normalized_shape, weight, bias, eps, cudnn_enable)
    if not has_onnx_kernels(input) or not nd.is_known(eps):
        return y
    scale = given_or(weight, 1, normalized_shape, input.dtype)
    shift = None if bias is None else converted(bias, input.dtype)
    options = (("axis", -len(normalized_shape)), ("epsilon", eps))
    return one("LayerNormalization", (input, scale, shift), options, y)


@variant_of(batch_norm, "onnx")
def onnx_batch_norm(
    input: Tensor,
    weight: Optional[Tensor],
    bias: Optional[Tensor],
    running_mean: Optional[Tensor],
    running_var: Optional[Tensor],
    training: bool,
    momentum: float,
    eps: float,
    cudnn_enabled: bool,
) -> Tensor:
    y = batch_norm(
        input, weight, bias, running_mean, running_var, training, momentum, eps, cudnn_enabled
    )
    if input.dim() < 2 or not has_onnx_kernels(input) or not nd.is_known(eps) or training:
        return y
    channels, dtype = [input.size(1)], input.dtype
    inputs = (
        input,
        given_or(weight, 1, channels, dtype),
        given_or(bias, 0, channels, dtype),
        given_or(running_mean, 0, channels, dtype),
        given_or(running_var, 1, channels, dtype),
    )
    return instead_of(y, one("BatchNormalization", inputs, (("epsilon", eps),), y))


@variant_of(group_norm, "onnx")
def onnx_group_norm(
    input: Tensor,
    num_groups: int,
    weight: Optional[Tensor],
    bias: Optional[Tensor],
    eps: float,
    cudnn_enabled: bool,
) -> Tensor:
    """GroupNormalization changed its meaning in opset 21, so a group is an instance's channel."""
    y = group_norm(input, num_groups, weight, bias, eps, cudnn_enabled)
    if not has_onnx_kernels(input) or not nd.is_known(eps):
        return y
    groups, dtype, options = [num_groups], input.dtype, (("epsilon", eps),)
    if input.dim() > 2 and nd.has_sizes(input, [input.size(0)] + groups + input.size()[2:]):
        inputs = (input, given_or(weight, 1, groups, dtype), given_or(bias, 0, groups, dtype))
        return instead_of(y, one("InstanceNormalization", inputs, options, y))
    each = nd.as_size(input.size(1) // num_groups * element_count(input.size()[2:]))
    x = nd.reshape(input, [input.size(0), num_groups, each], False)
    inputs = (x, nd.fill(groups, 1, dtype), nd.fill(groups, 0, dtype))
    standard = nd.reshape(one("InstanceNormalization", inputs, options, x), input.size(), False)
    return instead_of(y, channel_affine(standard, weight, bias))
