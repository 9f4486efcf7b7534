"""Scaled dot-product attention."""

import math
from typing import List, Optional, Tuple

import torch
from torch import Tensor

from ..core import nd
from ..core.promotion import converted
from ..core.sizes import broadcast_sizes, element_count, surely
from ..reductions.reductions import reduced
from ..shape.views import broadcast, check_broadcast, origin, window
from .activations import activation_input
from .gpu_attention import attended_on_gpu, has_attention_kernel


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


def score_factor(q: Tensor, scale: Optional[float]) -> float:
    return 1 / math.sqrt(max(q.size(-1), 1)) if scale is None else scale


def attention_scores(
    q: Tensor,
    k: Tensor,
    mask: Optional[Tensor],
    is_causal: bool,
    scale: Optional[float],
    first_row: int = 0,
) -> Tensor:
    scores = q.matmul(k.transpose(-2, -1)) * score_factor(q, scale)
    if is_causal:
        future = nd.iota(k.size(-2)) > nd.iota(q.size(-2)).unsqueeze(1) + first_row
        scores = torch.where(future, -math.inf, scores)
    if mask is not None:
        check_broadcast(mask, scores.size())
        bias = torch.where(mask, 0.0, -math.inf) if mask.dtype == torch.bool else mask
        scores = scores + converted(bias, scores.dtype)
    return scores


def attention_weights(scores: Tensor) -> Tensor:
    blind = reduced("max", scores, [-1], True) == -math.inf
    return torch.where(blind, 0, scores.softmax(-1))


def mixed_values(scores: Tensor, v: Tensor) -> Tensor:
    """Divides after the product, which is smaller. A query that sees nothing gives zeros."""
    peak = reduced("max", scores, [-1], True)
    weights = (scores - torch.where(peak == -math.inf, 0, peak)).exp()
    total = weights.sum([-1], True)
    return weights.matmul(v) / torch.where(total == 0, 1, total)


def piece_sizes(sizes: List[int], keys: int) -> List[int]:
    """How much of the batch and the queries to take at once.

    A GPU takes what fills it. A CPU keeps only a few rows of scores by itself, and so needs pieces
    just to leave out the keys that a causal mask hides.
    """
    if not nd.on_gpu():
        return sizes[:-1] + [max((sizes[-1] + 15) // 16, 192)]
    steps = [max(min(sizes[-1], 4096), 1)]
    room = (1 << 26) // max(keys, 1)
    for d in range(len(sizes) - 2, -1, -1):
        room = room // max(steps[0], 1)
        steps = [max(min(sizes[d], room), 1)] + steps
    return steps


def piece_of(x: Tensor, starts: List[int], lengths: List[int]) -> Tensor:
    for d in range(len(starts)):
        x = window(x, d, starts[d], lengths[d])
    return x


def keys_of(x: Tensor, starts: List[int], lengths: List[int], count: int) -> Tensor:
    """The first keys or values of a piece. A dimension that the queries share stays of size 1."""
    for d in range(len(starts) - 1):
        x = x if surely(x.size(d) == 1) else window(x, d, starts[d], lengths[d])
    return window(x, x.dim() - 2, 0, count)


def attended_in_pieces(
    q: Tensor, k: Tensor, v: Tensor, mask: Optional[Tensor], is_causal: bool, scale: Optional[float]
) -> Tensor:
    """Memory then grows with the length, and not with its square."""
    sizes = q.size()[:-1]
    steps = piece_sizes(sizes, k.size(-2))
    cut = 0 if nd.on_gpu() else len(sizes) - 1
    counts = [1 if d < cut else (sizes[d] + steps[d] - 1) // steps[d] for d in range(len(sizes))]
    if nd.for_exit() or surely(element_count(counts) == 1 or not (is_causal or nd.on_gpu())):
        return mixed_values(attention_scores(q, k, mask, is_causal, scale), v)
    result = nd.empty(sizes + [v.size(-1)], q.dtype)
    for piece in range(nd.opaque(element_count(counts))):
        starts: List[int] = []
        lengths: List[int] = []
        for d in range(len(sizes)):
            place = piece // max(element_count(counts[d + 1 :]), 1) % max(counts[d], 1)
            starts.append(0 if surely(counts[d] == 1) else place * steps[d])
            lengths.append(nd.as_size(min(steps[d], sizes[d] - starts[d])))
        seen = nd.as_size(min(starts[-1] + lengths[-1], k.size(-2))) if is_causal else k.size(-2)
        keys, values = [keys_of(x, starts, lengths, seen) for x in [k, v]]
        bias = (
            None if mask is None else window(piece_of(mask, starts, lengths), len(sizes), 0, seen)
        )
        scores = attention_scores(
            piece_of(q, starts, lengths), keys, bias, is_causal, scale, starts[-1]
        )
        nd.copy(piece_of(result, starts, lengths), mixed_values(scores, values))
    return nd.dense(result)


def for_each_query(x: Tensor, batch: List[int]) -> Tensor:
    """Keys or values that all heads share stay one head."""
    is_shared = x.dim() > 2 and surely(x.size(-3) == 1)
    return broadcast(x, (batch[:-1] + [1] if is_shared else batch) + x.size()[-2:])


def in_groups(x: Tensor, groups: List[int]) -> Tensor:
    """Splits the heads into so many groups of so many."""
    heads = x.dim() - 3
    walks = [(d if d <= heads else d + 1, d, 1) for d in range(x.dim())]
    walks = walks[:heads] + [(heads, heads, groups[1]), (heads + 1, heads, 1)] + walks[heads + 1 :]
    return nd.view(x, x.size()[:heads] + groups + x.size()[-2:], origin(x), walks)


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
    fits = attn_mask is None or attn_mask.dtype in [torch.bool, torch.float32, query.dtype]
    assert fits, "the mask has the wrong dtype"
    is_flash = query.dim() == 4 and key.dim() == 4 and value.dim() == 4
    is_flash = is_flash and (attn_mask is None or attn_mask.dim() in [2, 4])
    q, k, v = attention_operands(query, key, value, enable_gqa)
    assert q.size(-1) == k.size(-1), "queries and keys have different sizes"
    assert k.size(-2) == v.size(-2), "there must be a value for each key"
    if dropout_p > 0:
        weights = attention_weights(attention_scores(q, k, attn_mask, is_causal, scale))
        return converted(torch.dropout(nd.dense(weights), dropout_p, True).matmul(v), query.dtype)
    batch = broadcast_sizes(broadcast_sizes(q.size()[:-2], k.size()[:-2]), v.size()[:-2])
    q = broadcast(q, batch + q.size()[-2:])
    k, v = [for_each_query(x, batch) for x in [k, v]]
    if attn_mask is not None:
        check_broadcast(attn_mask, q.size()[:-1] + [k.size(-2)])
        attn_mask = broadcast(attn_mask, q.size()[:-1] + [k.size(-2)])
    if has_attention_kernel(query, key, value):
        own = 3 if enable_gqa else 2  # Grouped heads stay as few as they are.
        narrow = [broadcast(x, q.size()[:-own] + x.size()[-own:]) for x in [query, key, value]]
        factor = score_factor(q, scale)
        result = attended_on_gpu(narrow[0], narrow[1], narrow[2], attn_mask, is_causal, factor)
    elif enable_gqa and surely(key.size(-3) == value.size(-3)):
        # Each group's queries are more rows for its keys, which are then not copied.
        groups = [key.size(-3), nd.as_size(query.size(-3) // key.size(-3))]
        k, v = [broadcast(activation_input(x), batch[:-1] + x.size()[-3:]) for x in [key, value]]
        mask = None if attn_mask is None else in_groups(attn_mask, groups)
        mixed = attended_in_pieces(
            in_groups(q, groups), k.unsqueeze(-3), v.unsqueeze(-3), mask, is_causal, scale
        )
        result = nd.reshape(converted(mixed, query.dtype), q.size()[:-1] + [v.size(-1)], False)
    else:
        result = converted(attended_in_pieces(q, k, v, attn_mask, is_causal, scale), query.dtype)
    if not is_flash:
        return result
    # LibTorch's flash kernel keeps the query's layout. A step of 0 rules that out.
    step = int(query.size(0) == key.size(0)) * int(value.size(3) == query.size(3))
    step *= int(enable_gqa or query.size(1) == key.size(1))
    model = window(query, 3, 0, query.size(3), step)
    return nd.laid_out("order_if_rows_are_dense", [model, key, value], result)


def shared_heads(x: Tensor, heads: int) -> Tensor:
    own = x.size(-3)
    assert own > 0 and heads % own == 0, "{} heads do not divide {}".format(own, heads)
    sizes = x.size()[:-2] + [heads // own] + x.size()[-2:]
    return broadcast(x.unsqueeze(-3), sizes).flatten(-4, -3)
