"""The attention of com.microsoft, and of ai.onnx.preview."""

from typing import List, Optional, Tuple

import torch
from torch import Tensor

from ...core import nd
from ...core.checks import assert_all
from ...core.promotion import converted, widened
from ...core.sizes import check_same_sizes, check_sizes, replaced
from ...shape.views import origin
from ..indexing import onnx__TensorScatter
from ..nn.attention import (
    after_past,
    attended,
    by_head,
    future_keys,
    hiding,
    onnx__Attention,
    onnx__RotaryEmbedding,
    side_by_side,
)
from ..numbers import sole_int
from .fused_layers import plus


def ai_onnx_preview__FlexAttention(
    Q: Tensor, K: Tensor, V: Tensor, scale: Optional[float] = None, softmax_precision: int = 0
) -> Tensor:
    return attended(by_head(Q, 0), by_head(K, 0), by_head(V, 0), None, False, scale)


def padding_keys(mask: Tensor, batch: int, keys: int) -> Tensor:
    """A vector has each sequence's end, and may go on with their starts. Any other has flags."""
    if mask.dim() == 2 or mask.dim() == 3:
        return (mask.unsqueeze(1) if mask.dim() == 2 else mask).unsqueeze(1) <= 0
    if mask.dim() != 1:
        nd.refuse("a mask of rank {} is not supported".format(mask.dim()))
    assert mask.size(0) in [batch, 2 * batch], "the mask does not fit a batch of {}".format(batch)
    bounds = nd.pad(mask, [2 * batch], [0], 0).view([2, batch, 1, 1, 1])
    return (nd.iota(keys) >= bounds[0]) | (nd.iota(keys) < bounds[1])


def attended_with_padding(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    masks: Tuple[Optional[Tensor], Optional[Tensor]],
    past: Optional[int],
    filter: float,
    scale: float,
) -> Tensor:
    """With a number of past steps it is causal. Padding only lowers a score, by the filter."""
    padding, bias = masks
    dtype = widened(q).dtype
    if bias is not None:
        bias = converted(bias, dtype)
    if padding is not None:
        lowered = converted(padding_keys(padding, q.size(0), k.size(2)), dtype) * filter
        bias = lowered if bias is None else bias + lowered
    if past is not None:  # A lone query sees all keys.
        seen = past if q.size(2) > 1 else k.size(2)
        bias = hiding(bias, future_keys(q.size(2), k.size(2), seen), dtype)
    return side_by_side(attended(q, k, v, bias, False, None if scale == 0 else scale))


def com_microsoft__Attention(
    input: Tensor,
    weights: Tensor,
    bias: Optional[Tensor] = None,
    mask_index: Optional[Tensor] = None,
    past: Optional[Tensor] = None,
    attention_bias: Optional[Tensor] = None,
    do_rotary: int = 0,
    mask_filter_value: float = -10000.0,
    num_heads: int = 0,
    past_present_share_buffer: int = 0,
    qkv_hidden_sizes: Optional[List[int]] = None,
    scale: float = 0.0,
    unidirectional: int = 0,
    outputs: int = 1,
) -> List[Tensor]:
    if do_rotary != 0 or past_present_share_buffer != 0:
        nd.refuse("neither rotation nor a shared buffer is supported")
    widths = [weights.size(1) // 3] * 3 if qkv_hidden_sizes is None else qkv_hidden_sizes
    parts = torch.linear(input, weights.t(), bias).split_with_sizes(widths, 2)
    q, k, v = [by_head(part, num_heads) for part in parts]
    if past is not None:
        k, v = after_past(past[0], k), after_past(past[1], v)
    earlier = None if unidirectional == 0 else k.size(2) - q.size(2)
    y = attended_with_padding(
        q, k, v, (mask_index, attention_bias), earlier, mask_filter_value, scale
    )
    return [y] if outputs == 1 else [y, torch.stack([k, v])]


def com_microsoft__MultiHeadAttention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    bias: Optional[Tensor] = None,
    key_padding_mask: Optional[Tensor] = None,
    attention_bias: Optional[Tensor] = None,
    past_key: Optional[Tensor] = None,
    past_value: Optional[Tensor] = None,
    mask_filter_value: float = -10000.0,
    num_heads: int = 0,
    scale: float = 0.0,
    unidirectional: int = 0,
) -> Tuple[Tensor, Tensor, Tensor]:
    """Keys and values that already lie by head have had their bias."""
    assert query.dim() == 3, "the queries need a batch, steps and features"
    if bias is not None:
        width = query.size(2)
        query = plus(query, bias[:width])
        if key.dim() == 3:
            key, value = plus(key, bias[width : 2 * width]), plus(value, bias[2 * width :])
    q, masks = by_head(query, num_heads), (key_padding_mask, attention_bias)
    k = after_past(past_key, by_head(key, num_heads))
    v = after_past(past_value, by_head(value, num_heads))
    earlier = None if unidirectional == 0 else 0 if past_key is None else past_key.size(2)
    return attended_with_padding(q, k, v, masks, earlier, mask_filter_value, scale), k, v


def com_microsoft__RotaryEmbedding(
    input: Tensor,
    position_ids: Tensor,
    cos_cache: Tensor,
    sin_cache: Tensor,
    interleaved: int = 0,
    is_packed_batching: int = 0,
    num_heads: int = 0,
    rotary_embedding_dim: int = 0,
    scale: float = 1.0,
) -> Tensor:
    """A lone position is that of the first step."""
    if is_packed_batching != 0 or scale != 1:
        nd.refuse("neither packed batches nor a scale are supported")
    heads = num_heads if num_heads > 0 else input.size(-1) // (2 * cos_cache.size(1))
    if position_ids.dim() < 2:
        position_ids = position_ids.reshape([1, 1]) + nd.iota(input.size(-2))
    return onnx__RotaryEmbedding(
        input, cos_cache, sin_cache, position_ids, interleaved, heads, rotary_embedding_dim
    )


def in_cache(past: Optional[Tensor], x: Tensor, starts: Tensor, total: int) -> Tensor:
    """The cache grows only if it must. Zeros follow the steps that are in use."""
    sizes = replaced(x.size(), 2, total if past is None else max(past.size(2), total))
    check_sizes(sizes)
    cache = nd.fill(sizes, 0, x.dtype)
    if past is not None:
        check_same_sizes(replaced(past.size(), 2, sizes[2]), sizes, "the cache")
        is_used = nd.iota(sizes[2]).unsqueeze(1) < starts.view([x.size(0), 1, 1, 1])
        cache = torch.where(is_used, nd.pad(past, sizes, origin(past), 0), 0)
    return onnx__TensorScatter(cache, x, starts)


def com_microsoft__GroupQueryAttention(
    query: Tensor,
    key: Optional[Tensor],
    value: Optional[Tensor],
    past_key: Optional[Tensor],
    past_value: Optional[Tensor],
    seqlens_k: Tensor,
    total_sequence_length: Tensor,
    cos_cache: Optional[Tensor] = None,
    sin_cache: Optional[Tensor] = None,
    do_rotary: int = 0,
    kv_num_heads: int = 0,
    local_window_size: int = -1,
    num_heads: int = 0,
    rotary_interleaved: int = 0,
    scale: float = 0.0,
    softcap: float = 0.0,
) -> Tuple[Tensor, Tensor, Tensor]:
    """`seqlens_k` has each sequence's last position. Only a first prompt may end in padding."""
    if key is None or value is None:
        heads = [num_heads, kv_num_heads, kv_num_heads]
        q, k, v = by_head(query, sum(heads)).split_with_sizes(heads, 1)
    else:
        q, k, v = (
            by_head(query, num_heads),
            by_head(key, kv_num_heads),
            by_head(value, kv_num_heads),
        )
    batch, steps, total = q.size(0), q.size(2), sole_int(total_sequence_length)
    lasts = converted(seqlens_k.reshape([batch]), torch.int64)
    assert_all((lasts >= 0) & (lasts < total), "a sequence's length is out of range")
    starts = (lasts + 1 - steps) * int(steps != total)
    positions = starts.unsqueeze(1) + nd.iota(steps)
    if do_rotary != 0:
        assert cos_cache is not None and sin_cache is not None, "a rotation needs its angles"
        width = 2 * cos_cache.size(1)
        q = onnx__RotaryEmbedding(q, cos_cache, sin_cache, positions, rotary_interleaved, 0, width)
        k = onnx__RotaryEmbedding(k, cos_cache, sin_cache, positions, rotary_interleaved, 0, width)
    k, v = in_cache(past_key, k, starts, total), in_cache(past_value, v, starts, total)
    ages = positions.view([batch, 1, steps, 1]) - nd.iota(total)
    seen = (ages >= 0) & (nd.iota(total) <= lasts.view([batch, 1, 1, 1]))
    if local_window_size >= 0:
        seen = seen & (ages < local_window_size)
    keys, values, factor = (
        k.narrow(2, 0, total),
        v.narrow(2, 0, total),
        None if scale == 0 else scale,
    )
    y = onnx__Attention(q, keys, values, seen, scale=factor, softcap=softcap)[0]
    return side_by_side(y), k, v
