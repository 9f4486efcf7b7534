"""Connectionist temporal classification: the likelihood of all alignments of a transcript."""

import math
from typing import List, Tuple

import torch
from torch import Tensor

from ..core import nd
from ..core.promotion import category, converted
from ..core.sizes import check_same_sizes
from ..core.tags import no_kernel_for
from ..indexing.indexing import checked_index
from .activations import activation_input
from .losses import total_loss


def ctc_lengths(lengths: Tensor, batch: int, most: int) -> Tensor:
    assert category(lengths.dtype) == 1, "ctc_loss's lengths must be integers"
    counts = converted(lengths.flatten(), torch.int64)
    check_same_sizes(counts.size(), [batch], "ctc_loss's lengths")
    assert bool(((counts >= 0) & (counts <= most)).all()), "a length exceeds {}".format(most)
    return counts


def ctc_states(targets: Tensor, lengths: Tensor, blank: int) -> Tensor:
    """Each transcript with blanks between, around and after its labels."""
    batch = lengths.size(0)
    if targets.dim() == 1:
        assert int(lengths.sum()) == targets.size(0), "the lengths do not add up to the targets'"
        starts = lengths.cumsum(0) - lengths
    else:
        assert targets.dim() == 2 and targets.size(0) == batch, "each input needs one target"
        starts = nd.iota(batch) * targets.size(1)
    states = nd.iota(2 * nd.as_size(int(lengths.max())) + 1)
    is_label = ((states & 1) == 1) & (states < 2 * lengths.unsqueeze(1))
    labels = torch.constant_pad_nd(converted(targets.flatten(), torch.int64), [1, 0], blank)
    return labels[torch.where(is_label, starts.unsqueeze(1) + (states >> 1) + 1, 0)]


def log_of_sum(a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    peak = a.maximum(b).maximum(c)
    peak = torch.where(peak == -math.inf, 0, peak)
    return ((a - peak).exp() + (b - peak).exp() + (c - peak).exp()).log() + peak


def ctc_operands(
    log_probs: Tensor, targets: Tensor, input_lengths: Tensor, target_lengths: Tensor, blank: int
) -> Tuple[Tensor, Tensor, Tensor, Tensor]:
    """A batch of scores, each state's label, a column of the numbers of steps, and the lengths."""
    assert log_probs.dim() in [2, 3] and log_probs.numel() > 0, "ctc_loss needs rank 2 or 3"
    assert targets.dtype in [torch.int32, torch.int64], "the targets must be int32 or int64"
    x = activation_input(log_probs if log_probs.dim() == 3 else log_probs.unsqueeze(1))
    steps = ctc_lengths(input_lengths, x.size(1), x.size(0)).unsqueeze(1)
    lengths = ctc_lengths(target_lengths, x.size(1), targets.size(-1))
    labels = checked_index(ctc_states(targets, lengths, blank), x.size(2), False)
    return x, labels, steps, lengths


def first_states(labels: Tensor, dtype: int) -> Tensor:
    """The logarithm of each state's probability, after two states that are never reached."""
    alpha = nd.fill([labels.size(0), labels.size(1) + 2], -math.inf, dtype)
    alpha[:, 2].fill_(0)
    return alpha


def skippable(labels: Tensor, blank: int) -> Tensor:
    """Whether a state can be reached from the one before the last."""
    return labels != torch.constant_pad_nd(labels, [2, 0], blank)[:, :-2]


def reached_states(alpha: Tensor, may_skip: Tensor) -> Tensor:
    skipped = torch.where(may_skip, alpha[:, :-2], -math.inf)
    return log_of_sum(alpha[:, 2:], alpha[:, 1:-1], skipped)


@no_kernel_for("half")
def ctc_loss(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Tensor,
    target_lengths: Tensor,
    blank: int,
    reduction: int,
    zero_infinity: bool,
) -> Tensor:
    x, labels, steps, lengths = ctc_operands(
        log_probs, targets, input_lengths, target_lengths, blank
    )
    members = nd.iota(x.size(1)).unsqueeze(1).expand(labels.size())
    alpha, may_skip = first_states(labels, x.dtype), skippable(labels, blank)
    for t in range(nd.opaque(x.size(0))):
        advanced = reached_states(alpha, may_skip) + nd.gather(x[t], [members, labels])
        alpha[:, 2:].copy_(torch.where(steps > t, advanced, alpha[:, 2:]))
    losses = -alpha.gather(1, 2 * lengths.unsqueeze(1) + nd.iota(2) + 1).logsumexp([1])
    if zero_infinity:
        losses = torch.where(losses == math.inf, 0, losses)
    if reduction == 1:
        losses = losses / lengths.clamp(min=1)
    return total_loss(losses if log_probs.dim() == 3 else losses[0], reduction, [log_probs])


def ctc_loss__lists(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: List[int],
    target_lengths: List[int],
    blank: int,
    reduction: int,
    zero_infinity: bool,
) -> Tensor:
    steps, lengths = torch.tensor(input_lengths), torch.tensor(target_lengths)
    return ctc_loss(log_probs, targets, steps, lengths, blank, reduction, zero_infinity)
