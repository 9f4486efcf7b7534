"""Embeddings, dropout, normalisation and attention."""

import math
from typing import List, Optional

import torch
from torch import Tensor

from . import nd
from .activations import activation_input
from .promotion import converted, widened
from .reductions import reduced
from .sizes import check_same_sizes
from .views import along, broadcast, check_broadcast, other_dims


def check_no_dropout(p: float, train: bool) -> None:
    assert p >= 0 and p <= 1, "the probability of dropout must be between 0 and 1"
    if train and p > 0:
        nd.refuse("the model was saved in training mode; call .eval() on it before saving")


def dropout(input: Tensor, p: float, train: bool) -> Tensor:
    check_no_dropout(p, train)
    return input


def dropout_(self: Tensor, p: float, train: bool) -> Tensor:
    return dropout(self, p, train)


def feature_dropout(input: Tensor, p: float, train: bool) -> Tensor:
    return dropout(input, p, train)


def alpha_dropout(input: Tensor, p: float, train: bool) -> Tensor:
    return dropout(input, p, train)


def feature_alpha_dropout(input: Tensor, p: float, train: bool) -> Tensor:
    return dropout(input, p, train)


def feature_dropout_(self: Tensor, p: float, train: bool) -> Tensor:
    return dropout(self, p, train)


def embedding(
    weight: Tensor, indices: Tensor, padding_idx: int, scale_grad_by_freq: bool, sparse: bool
) -> Tensor:
    assert weight.dim() == 2, "an embedding's weight must be a matrix"
    assert indices.dtype in [torch.int32, torch.int64], "indices must be int32 or int64"
    rows = converted(indices, torch.int64)
    if bool(((rows < 0) | (rows >= weight.size(0))).any()):
        raise IndexError("an index is out of range for {} embeddings".format(weight.size(0)))
    sizes = rows.size() + [weight.size(1)]
    columns = along(nd.iota(weight.size(1)), rows.dim(), sizes)
    return nd.gather(weight, [broadcast(rows.unsqueeze(-1), sizes), columns])


def standardised(x: Tensor, dims: List[int], eps: float) -> Tensor:
    centred = x - x.mean(dims, True)
    return centred * ((centred * centred).mean(dims, True) + eps).rsqrt()


def trailing_dims(x: Tensor, sizes: List[int]) -> List[int]:
    assert len(sizes) > 0, "a normalisation needs at least one dimension"
    check_same_sizes(x.size()[-len(sizes) :], sizes, "the normalised dimensions")
    return [-d - 1 for d in range(len(sizes))]


def layer_norm(
    input: Tensor,
    normalized_shape: List[int],
    weight: Optional[Tensor],
    bias: Optional[Tensor],
    eps: float,
    cudnn_enable: bool,
) -> Tensor:
    result = standardised(activation_input(input), trailing_dims(input, normalized_shape), eps)
    if weight is not None:
        check_same_sizes(weight.size(), normalized_shape, "layer_norm's weight")
        result = result * widened(weight)
    if bias is not None:
        check_same_sizes(bias.size(), normalized_shape, "layer_norm's bias")
        result = result + widened(bias)
    return nd.dense(converted(result, input.dtype))


def rms_norm(
    input: Tensor, normalized_shape: List[int], weight: Optional[Tensor], eps: Optional[float]
) -> Tensor:
    x = activation_input(input)
    precision = 2.0 ** (-52 if x.dtype == torch.float64 else -23)
    power = (x * x).mean(trailing_dims(x, normalized_shape), True)
    result = x * (power + (precision if eps is None else eps)).rsqrt()
    if weight is not None:
        check_same_sizes(weight.size(), normalized_shape, "rms_norm's weight")
        result = result * widened(weight)
    return converted(result, input.dtype)


def per_channel(values: Tensor, x: Tensor) -> Tensor:
    assert values.numel() == x.size(1), "expected {} channels, got {}".format(
        values.numel(), x.size(1)
    )
    return along(converted(values, x.dtype).flatten(), 1, x.size())


def channel_affine(x: Tensor, weight: Optional[Tensor], bias: Optional[Tensor]) -> Tensor:
    scaled = x if weight is None else x * per_channel(weight, x)
    return scaled if bias is None else scaled + per_channel(bias, x)


def batch_norm(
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
    assert input.dim() > 1, "batch_norm needs a batch of channels"
    x = activation_input(input)
    if training:
        if running_mean is not None or running_var is not None:
            nd.refuse("the model was saved in training mode; call .eval() on it before saving")
        result = standardised(x, other_dims(x.dim(), [1]), eps)
    else:
        assert running_mean is not None and running_var is not None, "batch_norm needs statistics"
        scale = (widened(running_var) + eps).rsqrt()
        result = (x - per_channel(running_mean, x)) * per_channel(scale, x)
    return converted(channel_affine(result, weight, bias), input.dtype)


def instance_norm(
    input: Tensor,
    weight: Optional[Tensor],
    bias: Optional[Tensor],
    running_mean: Optional[Tensor],
    running_var: Optional[Tensor],
    use_input_stats: bool,
    momentum: float,
    eps: float,
    cudnn_enabled: bool,
) -> Tensor:
    if use_input_stats and running_mean is None and running_var is None:
        return group_norm(input, max(input.size(1), 1), weight, bias, eps, False)
    return nd.dense(
        batch_norm(
            input, weight, bias, running_mean, running_var, use_input_stats, momentum, eps, False
        )
    )


def group_norm(
    input: Tensor,
    num_groups: int,
    weight: Optional[Tensor],
    bias: Optional[Tensor],
    eps: float,
    cudnn_enabled: bool,
) -> Tensor:
    divides = num_groups > 0 and input.size(1) % num_groups == 0
    assert divides, "{} groups do not divide {} channels".format(num_groups, input.size(1))
    x = activation_input(input).unflatten(1, [num_groups, input.size(1) // num_groups])
    result = standardised(x, other_dims(x.dim(), [0, 1]), eps).flatten(1, 2)
    return nd.dense(converted(channel_affine(result, weight, bias), input.dtype))


def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Optional[Tensor],
    dropout_p: float,
    is_causal: bool,
    scale: Optional[float],
    enable_gqa: bool,
) -> Tensor:
    check_no_dropout(dropout_p, True)
    assert key.dtype == query.dtype and value.dtype == query.dtype, "attention needs one dtype"
    assert query.dim() > 1 and key.dim() > 1 and value.dim() > 1, (
        "attention needs tensors of rank 2 or more"
    )
    q, k, v = [activation_input(x) for x in [query, key, value]]
    if enable_gqa:
        k, v = [shared_heads(x, q.size(-3)) for x in [k, v]]
    factor = 1 / math.sqrt(max(q.size(-1), 1)) if scale is None else scale
    scores = q.matmul(k.transpose(-2, -1)) * factor
    if is_causal:
        future = nd.iota(k.size(-2)) > nd.iota(q.size(-2)).unsqueeze(1)
        scores = torch.where(future, -math.inf, scores)
    if attn_mask is not None:
        assert attn_mask.dtype in [torch.bool, torch.float32, query.dtype], (
            "the mask has the wrong dtype"
        )
        check_broadcast(attn_mask, scores.size())
        bias = (
            torch.where(attn_mask, 0.0, -math.inf) if attn_mask.dtype == torch.bool else attn_mask
        )
        scores = scores + converted(bias, scores.dtype)
    blind = reduced("max", scores, [-1], True) == -math.inf
    return converted(torch.where(blind, 0, scores.softmax(-1)).matmul(v), query.dtype)


def shared_heads(x: Tensor, heads: int) -> Tensor:
    own = x.size(-3)
    assert own > 0 and heads % own == 0, "{} heads do not divide {}".format(own, heads)
    sizes = x.size()[:-2] + [heads // own] + x.size()[-2:]
    return broadcast(x.unsqueeze(-3), sizes).flatten(-4, -3)
