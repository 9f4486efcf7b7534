"""The gradients of attention. The weights are computed anew from each query's logsumexp."""

from typing import Optional, Tuple

from torch import Tensor

from ..core import nd
from ..core.promotion import converted, widened
from ..core.sizes import check_same_sizes, surely
from ..nn.attention import attention_operands, attention_scores, attention_weights, score_factor
from ..shape.views import mT
from .gradients import incoming


def to_heads(g: Tensor, x: Tensor) -> Tensor:
    """Sums over the queries' heads that share one of these."""
    if not surely(g.size(1) == x.size(1)):
        g = g.unflatten(1, [x.size(1), g.size(1) // x.size(1)]).sum([2])
    # LibTorch's gradients lie in memory by batch, place, head and feature.
    return nd.dense(converted(g, x.dtype).transpose(1, 2)).transpose(1, 2)


def _scaled_dot_product_flash_attention_for_cpu_backward(
    grad_out: Tensor,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    out: Tensor,
    logsumexp: Tensor,
    dropout_p: float,
    is_causal: bool,
    attn_mask: Optional[Tensor],
    scale: Optional[float],
) -> Tuple[Tensor, Tensor, Tensor]:
    assert query.dim() == 4 and key.dim() == 4 and value.dim() == 4, "flash attention needs rank 4"
    assert dropout_p == 0, "flash attention has no dropout on a CPU"
    check_same_sizes(key.size()[:3], [query.size(0)] + value.size()[1:3], "the keys")
    q, k, v = attention_operands(query, key, value, not surely(key.size(1) == query.size(1)))
    g = incoming(grad_out, out.size())
    scores = attention_scores(q, k, attn_mask, is_causal, scale)
    if logsumexp.dim() == 4:  # PyTorch's decomposition of the forward pass gives weights instead.
        weights = attention_weights(scores)
    else:
        check_same_sizes(logsumexp.size(), query.size()[:3], "the logsumexp")
        weights = (scores - logsumexp.unsqueeze(-1)).exp()
    expected = (g * widened(out)).sum([-1], True)
    of_scores = weights * (g.matmul(mT(v)) - expected) * score_factor(q, scale)
    return (
        to_heads(of_scores.matmul(k), query),
        to_heads(mT(of_scores).matmul(q), key),
        to_heads(mT(weights).matmul(g), value),
    )
