"""Dropout, scaled dot-product attention and the bilinear layer."""

import math
from typing import Optional, Tuple

import torch
from torch import Tensor

from . import nd
from .activations import activation_input
from .products import wide_product
from .promotion import converted, widened
from .reductions import reduced
from .sizes import check_same_sizes
from .views import broadcast, check_broadcast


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


def attention_operands(
    query: Tensor, key: Tensor, value: Tensor, enable_gqa: bool
) -> Tuple[Tensor, Tensor, Tensor]:
    assert key.dtype == query.dtype and value.dtype == query.dtype, "attention needs one dtype"
    assert query.dim() > 1 and key.dim() > 1 and value.dim() > 1, (
        "attention needs tensors of rank 2 or more"
    )
    q, k, v = [activation_input(x) for x in [query, key, value]]
    if enable_gqa:
        k, v = [shared_heads(x, q.size(-3)) for x in [k, v]]
    return q, k, v


def attention_scores(
    q: Tensor, k: Tensor, mask: Optional[Tensor], is_causal: bool, scale: Optional[float]
) -> Tensor:
    factor = 1 / math.sqrt(max(q.size(-1), 1)) if scale is None else scale
    scores = q.matmul(k.transpose(-2, -1)) * factor
    if is_causal:
        future = nd.iota(k.size(-2)) > nd.iota(q.size(-2)).unsqueeze(1)
        scores = torch.where(future, -math.inf, scores)
    if mask is not None:
        check_broadcast(mask, scores.size())
        bias = torch.where(mask, 0.0, -math.inf) if mask.dtype == torch.bool else mask
        scores = scores + converted(bias, scores.dtype)
    return scores


def attention_weights(scores: Tensor) -> Tensor:
    blind = reduced("max", scores, [-1], True) == -math.inf
    return torch.where(blind, 0, scores.softmax(-1))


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
    fits = attn_mask is None or attn_mask.dtype in [torch.bool, torch.float32, query.dtype]
    assert fits, "the mask has the wrong dtype"
    q, k, v = attention_operands(query, key, value, enable_gqa)
    weights = attention_weights(attention_scores(q, k, attn_mask, is_causal, scale))
    return converted(weights.matmul(v), query.dtype)


def shared_heads(x: Tensor, heads: int) -> Tensor:
    own = x.size(-3)
    assert own > 0 and heads % own == 0, "{} heads do not divide {}".format(own, heads)
    sizes = x.size()[:-2] + [heads // own] + x.size()[-2:]
    return broadcast(x.unsqueeze(-3), sizes).flatten(-4, -3)


def bilinear(input1: Tensor, input2: Tensor, weight: Tensor, bias: Optional[Tensor]) -> Tensor:
    assert weight.dim() == 3, "a bilinear layer's weight needs rank 3"
    assert input1.dtype == weight.dtype, "the input and the weight have different dtypes"
    check_same_sizes(input1.size(), input2.size()[:-1] + [weight.size(1)], "the first input")
    halves = wide_product(input2, weight.flatten(0, 1).t()).unflatten(-1, weight.size()[:2])
    result = nd.reduce("sum", halves * widened(input1).unsqueeze(-2), 1)
    if bias is not None:
        check_same_sizes(bias.size(), [weight.size(0)], "a bilinear layer's bias")
        result = result + widened(bias)
    return nd.dense(converted(result, input1.dtype))
