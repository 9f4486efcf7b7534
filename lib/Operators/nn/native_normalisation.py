"""The forms of the normalisations that also give the mean and the reciprocal of the deviation."""

from typing import List, Optional, Tuple

import torch
from torch import Tensor

from ..core import nd
from ..core.promotion import converted, widened
from ..core.sizes import check_same_sizes, element_count
from ..shape.views import other_dims
from .normalisation import (
    batch_norm,
    group_norm,
    layer_norm,
    mean_and_variance,
    reciprocal_rms,
    rms_norm,
    trailing_dims,
)


def saved_statistics(
    x: Tensor, dims: List[int], eps: float, parameters: List[Optional[Tensor]]
) -> Tuple[Tensor, Tensor]:
    """They have the dtype of the parameters, which may be wider than the input's."""
    dtype = x.dtype
    for parameter in parameters:
        if parameter is not None:
            dtype = parameter.dtype
    mean, variance = mean_and_variance(widened(x), dims)
    mean = torch.where(nd.fill([], x.numel() > 0, torch.bool), mean, 0)
    return converted(mean, dtype), converted((variance + eps).rsqrt(), dtype)


def native_layer_norm(
    input: Tensor,
    normalized_shape: List[int],
    weight: Optional[Tensor],
    bias: Optional[Tensor],
    eps: float,
) -> Tuple[Tensor, Tensor, Tensor]:
    result = layer_norm(input, normalized_shape, weight, bias, eps, False)
    mean, scale = saved_statistics(
        input, trailing_dims(input, normalized_shape), eps, [weight, bias]
    )
    return result, mean, scale


def native_group_norm(
    input: Tensor,
    weight: Optional[Tensor],
    bias: Optional[Tensor],
    N: int,
    C: int,
    HxW: int,
    group: int,
    eps: float,
) -> Tuple[Tensor, Tensor, Tensor]:
    given = input.size()[:2] + [element_count(input.size()[2:])]
    check_same_sizes(given, [N, C, HxW], "native_group_norm's batch, channels and area")
    result = group_norm(input, group, weight, bias, eps, False)
    groups = input.reshape([N, group, C // group * HxW])
    mean, scale = saved_statistics(groups, [2], eps, [weight, bias])
    return result, mean.flatten(1), scale.flatten(1)


def native_batch_norm(
    input: Tensor,
    weight: Optional[Tensor],
    bias: Optional[Tensor],
    running_mean: Optional[Tensor],
    running_var: Optional[Tensor],
    training: bool,
    momentum: float,
    eps: float,
) -> Tuple[Tensor, Tensor, Tensor]:
    assert not training or input.numel() > 0, "an empty batch has no statistics"
    result = batch_norm(
        input, weight, bias, running_mean, running_var, training, momentum, eps, False
    )
    parameters = [weight, bias, running_mean, running_var]
    mean, scale = saved_statistics(input, other_dims(input.dim(), [1]), eps, parameters)
    if training:
        return result, mean.flatten(), scale.flatten()
    return result, nd.empty([0], mean.dtype), nd.empty([0], mean.dtype)


def _native_batch_norm_legit(
    input: Tensor,
    weight: Optional[Tensor],
    bias: Optional[Tensor],
    running_mean: Tensor,
    running_var: Tensor,
    training: bool,
    momentum: float,
    eps: float,
) -> Tuple[Tensor, Tensor, Tensor]:
    return native_batch_norm(
        input, weight, bias, running_mean, running_var, training, momentum, eps
    )


def _native_batch_norm_legit__untracked(
    input: Tensor,
    weight: Optional[Tensor],
    bias: Optional[Tensor],
    training: bool,
    momentum: float,
    eps: float,
) -> Tuple[Tensor, Tensor, Tensor]:
    return native_batch_norm(input, weight, bias, None, None, training, momentum, eps)


def _native_batch_norm_legit_no_training(
    input: Tensor,
    weight: Optional[Tensor],
    bias: Optional[Tensor],
    running_mean: Tensor,
    running_var: Tensor,
    momentum: float,
    eps: float,
) -> Tuple[Tensor, Tensor, Tensor]:
    return native_batch_norm(input, weight, bias, running_mean, running_var, False, momentum, eps)


def _batch_norm_with_update(
    input: Tensor,
    weight: Optional[Tensor],
    bias: Optional[Tensor],
    running_mean: Tensor,
    running_var: Tensor,
    momentum: float,
    eps: float,
) -> Tuple[Tensor, Tensor, Tensor, Tensor]:
    result, mean, scale = native_batch_norm(
        input, weight, bias, running_mean, running_var, True, momentum, eps
    )
    return result, mean, scale, nd.empty([0], torch.uint8)


def _batch_norm_no_update(
    input: Tensor,
    weight: Optional[Tensor],
    bias: Optional[Tensor],
    running_mean: Optional[Tensor],
    running_var: Optional[Tensor],
    momentum: float,
    eps: float,
) -> Tuple[Tensor, Tensor, Tensor, Tensor]:
    result, mean, scale = native_batch_norm(
        input, weight, bias, running_mean, running_var, False, momentum, eps
    )
    return result, mean, scale, nd.empty([0], torch.uint8)


def _native_batch_norm_legit_functional(
    input: Tensor,
    weight: Optional[Tensor],
    bias: Optional[Tensor],
    running_mean: Tensor,
    running_var: Tensor,
    training: bool,
    momentum: float,
    eps: float,
) -> Tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
    new_mean, new_var = running_mean.clone(), running_var.clone()
    result, mean, scale = native_batch_norm(
        input, weight, bias, new_mean, new_var, training, momentum, eps
    )
    return result, mean, scale, new_mean, new_var


def _batch_norm_with_update_functional(
    input: Tensor,
    weight: Optional[Tensor],
    bias: Optional[Tensor],
    running_mean: Tensor,
    running_var: Tensor,
    momentum: float,
    eps: float,
) -> Tuple[Tensor, Tensor, Tensor, Tensor, Tensor, Tensor]:
    result, mean, scale, new_mean, new_var = _native_batch_norm_legit_functional(
        input, weight, bias, running_mean, running_var, True, momentum, eps
    )
    return result, mean, scale, nd.empty([0], torch.uint8), new_mean, new_var


def _fused_rms_norm(
    input: Tensor, normalized_shape: List[int], weight: Optional[Tensor], eps: Optional[float]
) -> Tuple[Tensor, Tensor]:
    result = rms_norm(input, normalized_shape, weight, eps)
    return result, nd.dense(reciprocal_rms(widened(input), normalized_shape, eps))
