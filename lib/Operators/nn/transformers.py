"""The fused forms of attention, and the fast paths of PyTorch's transformer modules.

With a padding mask, TransformerEncoder passes a nested tensor through its layers. Here that is the
padded tensor with one more feature, a *mark*: infinity at an element, and its negative in padding.
Only the encoder layer and to_padded_tensor expect it; other layers raise on its size.
"""

import math
from typing import List, Optional, Tuple

import torch
from torch import Tensor

from ..core import nd
from ..core.promotion import converted, is_float
from ..core.sizes import check_same_sizes, surely
from .attention import attention_operands, attention_scores, attention_weights


def _scaled_dot_product_attention_math(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Optional[Tensor],
    dropout_p: float,
    is_causal: bool,
    dropout_mask: Optional[Tensor],
    scale: Optional[float],
    enable_gqa: bool,
) -> Tuple[Tensor, Tensor]:
    """This form adds even a mask of bools to the scores."""
    assert attn_mask is None or not is_causal, "causal attention takes no mask"
    q, k, v = attention_operands(query, key, value, enable_gqa)
    bias = None if attn_mask is None else converted(attn_mask, q.dtype)
    weights = attention_weights(attention_scores(q, k, bias, is_causal, scale))
    if dropout_p > 0 and dropout_mask is not None:
        weights, v = weights.masked_fill(dropout_mask.logical_not(), 0), v / (1 - dropout_p)
    elif dropout_p > 0:
        weights = torch.dropout(nd.dense(weights), dropout_p, True)
    return converted(weights.matmul(v), query.dtype), converted(weights, query.dtype)


def _scaled_dot_product_flash_attention_for_cpu(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    dropout_p: float,
    is_causal: bool,
    attn_mask: Optional[Tensor],
    scale: Optional[float],
) -> Tuple[Tensor, Tensor]:
    assert query.dim() == 4 and key.dim() == 4 and value.dim() == 4, "flash attention needs rank 4"
    assert dropout_p == 0, "flash attention has no dropout on a CPU"
    assert attn_mask is None or is_float(attn_mask.dtype), "the mask must be of floats"
    shared = not surely(key.size(1) == query.size(1))
    result = torch.scaled_dot_product_attention(
        query, key, value, attn_mask, dropout_p, is_causal, scale=scale, enable_gqa=shared
    )
    q, k, _ = attention_operands(query, key, value, shared)
    totals = attention_scores(q, k, attn_mask, is_causal, scale).logsumexp([-1])
    return result, torch.where(totals == -math.inf, 0, totals)


def hidden_scores(mask: Tensor, mask_type: Optional[int], sizes: List[int]) -> Tensor:
    """A mask is by query and key (type 0), by batch and key (1), or has the sizes of the scores.

    Whatever is not zero hides a score, even in a mask of floats."""
    hidden = converted(mask, torch.bool)
    if mask.dim() != 2 or len(sizes) != 4:
        check_same_sizes(mask.size(), sizes, "the mask")
        return hidden
    assert mask_type is not None and mask_type in [0, 1], "a mask of rank 2 needs type 0 or 1"
    check_same_sizes(mask.size(), [sizes[0 if mask_type == 1 else 2], sizes[3]], "the mask")
    return hidden[:, None, None] if mask_type == 1 else hidden


def _masked_softmax(
    self: Tensor, mask: Tensor, dim: Optional[int], mask_type: Optional[int]
) -> Tensor:
    assert mask.dtype == torch.bool, "the mask must be of bools"
    scores = torch.where(hidden_scores(mask, mask_type, self.size()), -math.inf, self)
    return scores.softmax(-1 if dim is None else dim)


def check_projection(width: int, heads: int, weight: Tensor, bias: Tensor) -> None:
    assert heads > 0 and width % heads == 0, "{} heads do not divide {}".format(heads, width)
    check_same_sizes(weight.size() + bias.size(), [3 * width, width, 3 * width], "the projection")


def projected_heads(x: Tensor, part: int, heads: int, weight: Tensor, bias: Tensor) -> Tensor:
    """The queries, keys or values, by batch, head, place and feature."""
    width = x.size(2)
    check_projection(width, heads, weight, bias)
    y = torch.linear(x, weight.narrow(0, part * width, width), bias.narrow(0, part * width, width))
    return y.unflatten(2, [heads, width // heads]).transpose(1, 2)


def self_projections(x: Tensor, heads: int, weight: Tensor, bias: Tensor) -> List[Tensor]:
    """All three of one input. On a GPU they share a launch."""
    if not nd.on_gpu():
        return [projected_heads(x, i, heads, weight, bias) for i in range(3)]
    check_projection(x.size(2), heads, weight, bias)
    y = torch.linear(x, weight, bias).unflatten(2, [3, heads, x.size(2) // heads])
    return y.permute(2, 0, 3, 1, 4).unbind()


def attended(q: Tensor, k: Tensor, v: Tensor, hidden: Optional[Tensor]) -> Tensor:
    """Joins the heads again. On the fast paths, a query that sees no key gives NaN."""
    y = torch.scaled_dot_product_attention(q, k, v, None if hidden is None else ~hidden)
    if hidden is not None:
        y = torch.where(hidden.all(-1, True), math.nan, y)
    return y.transpose(1, 2).flatten(2)


def _native_multi_head_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    embed_dim: int,
    num_head: int,
    qkv_weight: Tensor,
    qkv_bias: Tensor,
    proj_weight: Tensor,
    proj_bias: Tensor,
    mask: Optional[Tensor],
    need_weights: bool,
    average_attn_weights: bool,
    mask_type: Optional[int],
) -> Tuple[Tensor, Tensor]:
    inputs = [query, key, value]
    for x in inputs:
        check_same_sizes(x.size(), [query.size(0), query.size(1), embed_dim], "attention's input")
    q, k, v = [projected_heads(inputs[i], i, num_head, qkv_weight, qkv_bias) for i in range(3)]
    sizes = q.size()[:3] + [q.size(2)]
    hidden = None if mask is None else hidden_scores(mask, mask_type, sizes)
    if not need_weights:
        result = torch.linear(attended(q, k, v, hidden), proj_weight, proj_bias)
        return result, nd.empty([0], query.dtype)  # LibTorch's weights are then undefined.
    weights = attention_scores(q, k, None if hidden is None else ~hidden, False, None).softmax(-1)
    result = torch.linear(weights.matmul(v).transpose(1, 2).flatten(2), proj_weight, proj_bias)
    return result, weights.mean([1]) if average_attn_weights else weights


def leading_elements(t: Tensor, mask: Tensor) -> Tensor:
    """A mask of as many places as this one has, but all at the start of each sequence."""
    assert t.dim() == 3 and mask.dtype == torch.bool, "nesting needs rank 3 and a mask of bools"
    check_same_sizes(mask.size(), t.size()[:2], "the padding mask")
    return nd.iota(t.size(1)) < mask.sum([1], True)


def _nested_tensor_from_mask_left_aligned(t: Tensor, mask: Tensor) -> bool:
    return bool((leading_elements(t, mask) == mask).all())


def _nested_tensor_from_mask(t: Tensor, mask: Tensor, mask_check: bool) -> Tensor:
    assert is_float(t.dtype), "only floats can be nested"
    assert not mask_check or _nested_tensor_from_mask_left_aligned(t, mask), "the mask has gaps"
    present = leading_elements(t, mask).unsqueeze(2)
    marks = converted(torch.where(present, math.inf, -math.inf), t.dtype)
    return nd.concat([torch.where(present, t, 0), marks], 2)


def marked_padding(marks: Tensor) -> Tensor:
    """By batch and place. A tensor that is not nested has no marks, and no padding."""
    fits = marks.dim() == 3 and marks.size(2) <= 1 and bool(marks.isinf().all())
    assert fits, "the input has too many features, or is not the nested tensor that is expected"
    return (marks < 0).any(2)


def to_padded_tensor(self: Tensor, padding: float, output_size: Optional[List[int]]) -> Tensor:
    absent = marked_padding(self[:, :, -1:])
    longest = int((~absent).any(0).sum())
    x = torch.where(absent.unsqueeze(2), padding, self[:, :, :-1])[:, :longest]
    if output_size is None:
        return nd.dense(x)
    assert len(output_size) == 3, "the padded tensor needs 3 sizes"
    extra = [output_size[d] - x.size(d) for d in range(3)]
    assert min(extra) >= 0, "sizes {} would cut the sequences short".format(output_size)
    return torch.constant_pad_nd(x, [0, extra[2], 0, extra[1], 0, extra[0]], padding)


def _transformer_encoder_layer_fwd(
    src: Tensor,
    embed_dim: int,
    num_heads: int,
    qkv_weight: Tensor,
    qkv_bias: Tensor,
    proj_weight: Tensor,
    proj_bias: Tensor,
    use_gelu: bool,
    norm_first: bool,
    eps: float,
    norm_weight_1: Tensor,
    norm_bias_1: Tensor,
    norm_weight_2: Tensor,
    norm_bias_2: Tensor,
    ffn_weight_1: Tensor,
    ffn_bias_1: Tensor,
    ffn_weight_2: Tensor,
    ffn_bias_2: Tensor,
    mask: Optional[Tensor],
    mask_type: Optional[int],
) -> Tensor:
    assert src.dim() == 3, "the encoder layer needs a tensor of rank 3"
    x, marks = src.narrow(2, 0, embed_dim), src[:, :, embed_dim:]
    hidden: Optional[Tensor] = None
    if mask is not None:
        assert marks.size(2) == 0, "expected {} features, got {}".format(embed_dim, src.size(2))
        hidden = hidden_scores(mask, mask_type, [x.size(0), num_heads, x.size(1), x.size(1)])
    elif not surely(marks.size(2) == 0):
        hidden = marked_padding(marks)[:, None, None]

    y = torch.layer_norm(x, [embed_dim], norm_weight_1, norm_bias_1, eps) if norm_first else x
    q, k, v = self_projections(y, num_heads, qkv_weight, qkv_bias)
    x = torch.linear(attended(q, k, v, hidden), proj_weight, proj_bias) + x
    if norm_first:
        y = torch.layer_norm(x, [embed_dim], norm_weight_2, norm_bias_2, eps)
    else:
        x = torch.layer_norm(x, [embed_dim], norm_weight_1, norm_bias_1, eps)
        y = x
    y = torch.linear(y, ffn_weight_1, ffn_bias_1)
    x = torch.linear(torch.gelu(y) if use_gelu else y.relu(), ffn_weight_2, ffn_bias_2) + x
    if not norm_first:
        x = torch.layer_norm(x, [embed_dim], norm_weight_2, norm_bias_2, eps)
    return x if surely(marks.size(2) == 0) else nd.concat([x, marks], 2)
