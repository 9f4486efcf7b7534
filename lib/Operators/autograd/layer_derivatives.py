"""What derivatives.py does, for layers, losses and indexed writes."""

import math
from typing import List, Optional

import torch
from torch import Tensor

from ..core import nd
from ..core.nd import number
from ..core.promotion import converted, is_inexact
from ..core.roles import variant_of
from ..core.sizes import replaced
from ..indexing.slice_writes import index_fill_
from ..indexing.writes import repeated_number, starting_values
from ..nn.attention import attended_in_pieces, attention_scores, mixed_values
from ..nn.ctc import ctc_loss
from ..nn.embeddings import embedding
from ..nn.losses import cross_entropies, total_loss
from ..nn.normalisation import move_towards
from ..nn.winograd import suits_winograd
from ..quantized.fake_quantization import fake_quantized, unclamped
from ..reductions.segments import reduced_segments
from ..shape.views import broadcast
from .derivatives import differentiated_as


@variant_of(starting_values, "autograd")
def differentiable_starting_values(reduction: str, src: Tensor) -> Tensor:
    """A value that is written twice would count as a tie with itself."""
    if reduction not in ["amax", "amin"] or not is_inexact(src.dtype):
        return starting_values(reduction, src)
    return repeated_number(-math.inf if reduction == "amax" else math.inf, src.size(), src.dtype)


@variant_of(index_fill_, "autograd")
def differentiable_index_fill_(self: Tensor, dim: int, index: Tensor, value: Tensor) -> Tensor:
    """An index that is given twice counts once."""
    if not is_inexact(self.dtype):
        return index_fill_(self, dim, index, value)
    filled = index_fill_(self.detach().clone(), dim, index, value.detach())
    chosen = index_fill_(torch.zeros_like(self), dim, index, nd.fill([], 1, self.dtype)) != 0
    twin = torch.where(chosen, converted(value, self.dtype), self)
    return self.copy_(differentiated_as(filled, twin))


@variant_of(embedding, "autograd")
def differentiable_embedding(
    weight: Tensor, indices: Tensor, padding_idx: int, scale_grad_by_freq: bool, sparse: bool
) -> Tensor:
    y = embedding(weight, indices, padding_idx, scale_grad_by_freq, sparse)
    if padding_idx < 0 and not scale_grad_by_freq:
        return y
    share = converted(indices != padding_idx, y.dtype)
    if scale_grad_by_freq:
        share = share / torch.bincount(indices.flatten())[indices]
    return differentiated_as(y, y * share.unsqueeze(-1))


@variant_of(fake_quantized, "autograd")
def differentiable_fake_quantized(
    x: Tensor, scale: Tensor, zero: Tensor, low: int, high: int
) -> Tensor:
    """The gradient passes straight through the rounding, where nothing is clamped."""
    y = fake_quantized(x, scale, zero, low, high)
    return differentiated_as(y, torch.where(unclamped(x, scale, zero, low, high), x, 0))


@variant_of(move_towards, "autograd")
def differentiable_move_towards(running: Tensor, latest: Tensor, momentum: float) -> None:
    move_towards(running.detach(), latest.detach(), momentum)


@variant_of(suits_winograd, "autograd")
def differentiable_suits_winograd(
    sizes: List[int], weight: Tensor, stride: List[int], dilation: List[int], groups: int
) -> bool:
    return False


@variant_of(attended_in_pieces, "autograd")
def differentiable_attended_in_pieces(
    q: Tensor, k: Tensor, v: Tensor, mask: Optional[Tensor], is_causal: bool, scale: Optional[float]
) -> Tensor:
    """The gradient would keep the scores of all pieces anyway."""
    return mixed_values(attention_scores(q, k, mask, is_causal, scale), v)


@variant_of(cross_entropies, "autograd")
def differentiable_cross_entropies(p: Tensor, y: Tensor) -> Tensor:
    """A prediction that is certain and wrong has a huge gradient, though its loss is capped."""
    is_certain = p * (-p + 1) < 1e-12
    losses = cross_entropies(torch.where(is_certain, p.detach(), p), y)
    steep = torch.where(is_certain, (p - y).detach() * 1e12 * p, 0)
    return differentiated_as(losses, losses + steep)


@variant_of(ctc_loss, "autograd")
def differentiable_ctc_loss(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Tensor,
    target_lengths: Tensor,
    blank: int,
    reduction: int,
    zero_infinity: bool,
) -> Tensor:
    """LibTorch adds the probabilities, which the gradient of a log_softmax before it cancels."""
    losses = ctc_loss(log_probs, targets, input_lengths, target_lengths, blank, 0, False)
    x = log_probs if log_probs.dim() == 3 else log_probs.unsqueeze(1)
    is_read = nd.iota(x.size(0)).unsqueeze(1) < input_lengths.flatten()
    mass = torch.where(is_read, x.exp().sum([2]), 0).sum([0]).reshape(losses.size())
    losses = differentiated_as(losses, losses + mass)
    if zero_infinity:
        losses = torch.where(losses == math.inf, 0, losses)
    if reduction == 1:
        losses = losses / target_lengths.reshape(losses.size()).clamp(min=1)
    return total_loss(losses, reduction, [log_probs])


@variant_of(reduced_segments, "autograd")
def differentiable_reduced_segments(
    lines: Tensor, offsets: Tensor, reduce: str, initial: Optional[number]
) -> Tensor:
    """What lies before the first segment, or after the last, goes to one more at that end."""
    y = reduced_segments(lines, offsets, reduce, initial)
    padded = nd.pad(y.detach(), replaced(y.size(), 1, y.size(1) + 2), [0, 1, 0], 0)
    places = broadcast(nd.iota(lines.size(1)), lines.size()[:2])
    owners = torch.searchsorted(converted(offsets, torch.int64), places, right=True)
    owners, zeros = broadcast(owners.unsqueeze(2), lines.size()), torch.zeros_like(padded)
    if reduce == "prod":
        start = zeros + (1.0 if initial is None else float(initial))
        return differentiated_as(y, start.scatter_reduce(1, owners, lines, "prod")[:, 1:-1])
    counts = torch.ones_like(lines, dtype=torch.bool)
    if reduce == "max" or reduce == "min":
        counts = (lines == padded.gather(1, owners)) | lines.isnan()
    twin = zeros.scatter_add(1, owners, torch.where(counts, lines, 0))
    if reduce != "sum":
        twin = twin / zeros.scatter_add(1, owners, converted(counts, y.dtype)).clamp(min=1)
    return differentiated_as(y, twin[:, 1:-1])
