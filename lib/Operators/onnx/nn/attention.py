"""ONNX's attention, by softmax or by a recurrence, and its rotary embedding."""

import math
from typing import List, Optional, Tuple

import torch
from torch import Tensor

from ...core import nd
from ...core.promotion import converted, widened
from ...core.sizes import check_same_sizes, surely
from ...nn.attention import attention_weights, score_factor, shared_heads
from ...shape.views import check_broadcast


def by_head(x: Tensor, heads: int) -> Tensor:
    """Gives [batch, head, step, feature]. At rank 3, the heads lie side by side."""
    assert x.dim() == 4 or (x.dim() == 3 and heads > 0), "sizes {} have no heads".format(x.size())
    return x if x.dim() == 4 else x.unflatten(2, [heads, x.size(2) // heads]).transpose(1, 2)


def side_by_side(x: Tensor) -> Tensor:
    return x.transpose(1, 2).flatten(2)


def after_past(past: Optional[Tensor], x: Tensor) -> Tensor:
    return x if past is None else torch.cat([past, x], 2)


def hiding(bias: Optional[Tensor], hidden: Tensor, dtype: int) -> Tensor:
    return torch.where(hidden, -math.inf, nd.fill([], 0, dtype) if bias is None else bias)


def future_keys(queries: int, keys: int, past: int) -> Tensor:
    return nd.iota(keys) > nd.iota(queries).unsqueeze(1) + past


def mask_bias(mask: Tensor, keys: int, dtype: int) -> Tensor:
    """A mask that is too short hides the last keys."""
    bias = hiding(None, ~mask, dtype) if mask.dtype == torch.bool else converted(mask, dtype)
    if bias.dim() == 0 or surely(bias.size(-1) == keys):
        return bias
    assert bias.size(-1) <= keys, "the mask is longer than the {} keys".format(keys)
    return torch.constant_pad_nd(bias, [0, keys - bias.size(-1)], -math.inf)


def attended(
    q: Tensor, k: Tensor, v: Tensor, bias: Optional[Tensor], is_causal: bool, scale: Optional[float]
) -> Tensor:
    is_grouped = not surely(q.size(1) == k.size(1))
    return torch.scaled_dot_product_attention(
        q, k, v, bias, 0.0, is_causal, scale=scale, enable_gqa=is_grouped
    )


def onnx__Attention(
    Q: Tensor,
    K: Tensor,
    V: Tensor,
    attn_mask: Optional[Tensor] = None,
    past_key: Optional[Tensor] = None,
    past_value: Optional[Tensor] = None,
    nonpad_kv_seqlen: Optional[Tensor] = None,
    is_causal: int = 0,
    kv_num_heads: int = 0,
    q_num_heads: int = 0,
    qk_matmul_output_mode: int = 0,
    scale: Optional[float] = None,
    softcap: float = 0.0,
    softmax_precision: int = 0,
    outputs: int = 1,
) -> List[Tensor]:
    q, dtype = by_head(Q, q_num_heads), widened(Q).dtype
    k = after_past(past_key, by_head(K, kv_num_heads))
    v = after_past(past_value, by_head(V, kv_num_heads))
    keys, is_fused = k.size(2), outputs < 4 and softcap <= 0
    bias = None if attn_mask is None else mask_bias(attn_mask, keys, dtype)
    if nonpad_kv_seqlen is not None:
        check_same_sizes(nonpad_kv_seqlen.size(), [q.size(0)], "the numbers of keys")
        bias = hiding(bias, nd.iota(keys) >= nonpad_kv_seqlen.view([q.size(0), 1, 1, 1]), dtype)
    skips_future = is_causal != 0 and is_fused and past_key is None
    if is_causal != 0 and not skips_future:
        past = 0 if past_key is None else past_key.size(2)
        bias = hiding(bias, future_keys(q.size(2), keys, past), dtype)

    if is_fused:
        y = converted(attended(q, k, converted(v, q.dtype), bias, skips_future, scale), Q.dtype)
        return [side_by_side(y) if Q.dim() == 3 else y, k, v]
    all_keys, all_values = [shared_heads(widened(x), q.size(1)) for x in [k, v]]
    scores = widened(q).matmul(all_keys.transpose(2, 3)) * score_factor(q, scale)
    capped = (scores / softcap).tanh() * softcap if softcap > 0 else scores
    if bias is not None:
        check_broadcast(bias, scores.size())
    masked = capped if bias is None else capped + bias
    weights = attention_weights(masked)
    y = converted(weights.matmul(converted(all_values, dtype)), Q.dtype)
    shown = [scores, capped, masked, weights][qk_matmul_output_mode]
    return [side_by_side(y) if Q.dim() == 3 else y, k, v, converted(shown, Q.dtype)]


def rotated(x: Tensor, cos: Tensor, sin: Tensor, interleaved: int) -> Tensor:
    """Turns as many pairs of the first features as there are angles."""
    half, wide = cos.size(-1), widened(x)
    assert 2 * half <= x.size(-1), "{} features are too few to rotate".format(x.size(-1))
    pairs = wide[..., : 2 * half].unflatten(-1, [half, 2] if interleaved != 0 else [2, half])
    dim = -1 if interleaved != 0 else -2
    a, b = pairs.select(dim, 0), pairs.select(dim, 1)
    for table in [cos, sin]:
        check_broadcast(table, a.size())
    turned = torch.stack([a * cos - b * sin, a * sin + b * cos], dim).flatten(-2)
    if not surely(2 * half == x.size(-1)):
        turned = torch.cat([turned, wide[..., 2 * half :]], -1)
    return converted(turned, x.dtype)


def onnx__RotaryEmbedding(
    X: Tensor,
    cos_cache: Tensor,
    sin_cache: Tensor,
    position_ids: Optional[Tensor] = None,
    interleaved: int = 0,
    num_heads: int = 0,
    rotary_embedding_dim: int = 0,
) -> Tensor:
    x = by_head(X, num_heads)
    half = (x.size(3) if rotary_embedding_dim == 0 else rotary_embedding_dim) // 2
    tables: List[Tensor] = []
    for cache in [cos_cache, sin_cache]:
        table = cache if position_ids is None else torch.embedding(cache, position_ids)
        assert table.dim() == 3, "the angles need a batch, steps and features"
        tables.append(widened(table.narrow(2, 0, half)).unsqueeze(1))
    y = rotated(x, tables[0], tables[1], interleaved)
    return side_by_side(y) if X.dim() == 3 else y


def onnx__LinearAttention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    past_state: Optional[Tensor] = None,
    decay: Optional[Tensor] = None,
    beta: Optional[Tensor] = None,
    chunk_size: int = 64,
    kv_num_heads: int = 0,
    q_num_heads: int = 0,
    scale: float = 0.0,
    update_rule: str = "gated_delta",
) -> Tuple[Tensor, Tensor]:
    rule = ["linear", "gated", "delta", "gated_delta"].index(update_rule)
    fits = (decay is not None) == (rule % 2 == 1) and (beta is not None) == (rule >= 2)
    assert fits, "the inputs do not suit the rule {}".format(update_rule)
    k, v = [by_head(widened(x), kv_num_heads) for x in [key, value]]
    q = by_head(widened(query), q_num_heads).unflatten(1, [kv_num_heads, -1])
    check_same_sizes(k.size(), q.size()[:2] + q.size()[3:], "the keys")
    check_same_sizes(v.size()[:3], k.size()[:3], "the values")
    sizes = [k.size(0), kv_num_heads, k.size(3), v.size(3)]
    state = nd.fill(sizes, 0, k.dtype) if past_state is None else converted(past_state, k.dtype)
    check_same_sizes(state.size(), sizes, "the state")
    result = nd.empty(q.size()[:4] + [v.size(3)], k.dtype)
    for t in range(nd.opaque(k.size(2))):
        column, row = k[:, :, t].unsqueeze(3), v[:, :, t].unsqueeze(2)
        if decay is not None:
            kept = by_head(widened(decay), kv_num_heads)[:, :, t].exp().unsqueeze(3)
            state = state * kept.expand(sizes)
        if beta is not None:
            rate = widened(beta)[:, t, :, None, None].expand(row.size())
            row = (row - (state * column).sum([2], True)) * rate
        state = state + column * row
        result[:, :, :, t].copy_(q[:, :, :, t].matmul(state))
    y = side_by_side(result.flatten(1, 2)) * score_factor(k, None if scale == 0 else scale)
    state_dtype = query.dtype if past_state is None else past_state.dtype
    return converted(y, query.dtype), converted(state, state_dtype)
