"""The CTC loss of each sample with its table of alignments, and its gradient."""

import math
from typing import List, Tuple

import torch
from torch import Tensor

from ..core import nd
from ..core.sizes import check_same_sizes
from ..core.tags import no_kernel_for
from ..nn.ctc import ctc_operands, first_states, reached_states, skippable


def alignments(scores: Tensor, labels: Tensor, blank: int) -> Tensor:
    """The log-probability of getting to each state. It and the scores are [time, sample, state]."""
    table, alpha = nd.empty(scores.size(), scores.dtype), first_states(labels, scores.dtype)
    may_skip = skippable(labels, blank)
    for t in range(nd.opaque(scores.size(0))):
        table[t].copy_(reached_states(alpha, may_skip) + scores[t])
        alpha[:, 2:].copy_(table[t])
    return table


def state_scores(x: Tensor, labels: Tensor) -> Tensor:
    return x.gather(2, labels.expand([x.size(0)] + labels.size()))


@no_kernel_for("half")
def _ctc_loss(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Tensor,
    target_lengths: Tensor,
    blank: int,
    zero_infinity: bool,
) -> Tuple[Tensor, Tensor]:
    """LibTorch leaves the table undefined past a sample's last step or state."""
    assert log_probs.dim() == 3, "_ctc_loss needs a tensor of rank 3"
    x, labels, _, _ = ctc_operands(log_probs, targets, input_lengths, target_lengths, blank)
    losses = torch.ctc_loss(x, targets, input_lengths, target_lengths, blank, 0, False)
    return losses, nd.dense(alignments(state_scores(x, labels), labels, blank).transpose(0, 1))


def _ctc_loss__lists(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: List[int],
    target_lengths: List[int],
    blank: int,
    zero_infinity: bool,
) -> Tuple[Tensor, Tensor]:
    steps, lengths = torch.tensor(input_lengths), torch.tensor(target_lengths)
    return _ctc_loss(log_probs, targets, steps, lengths, blank, zero_infinity)


@no_kernel_for("half")
def _ctc_loss_backward(
    grad: Tensor,
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Tensor,
    target_lengths: Tensor,
    neg_log_likelihood: Tensor,
    log_alpha: Tensor,
    blank: int,
    zero_infinity: bool,
) -> Tensor:
    """LibTorch adds the probabilities, which the gradient of a log_softmax before it cancels."""
    assert log_probs.dim() == 3, "_ctc_loss needs a tensor of rank 3"
    x, labels, steps, lengths = ctc_operands(
        log_probs, targets, input_lengths, target_lengths, blank
    )
    check_same_sizes(
        grad.size() + neg_log_likelihood.size(),
        [x.size(1), x.size(1)],
        "the gradient and the losses",
    )
    scores, losses = state_scores(x, labels), neg_log_likelihood.unsqueeze(1)
    # The ways from a state to the end are the ways to it, with time and the transcript reversed.
    times = steps - 1 - nd.iota(x.size(0)).reshape([-1, 1, 1])
    states = 2 * lengths.unsqueeze(1) - nd.iota(labels.size(1))
    mirror = [times.clamp(min=0), nd.iota(x.size(1)).unsqueeze(1), states.clamp(min=0)]
    mirror = torch.broadcast_tensors(mirror)
    reversed_labels = labels.gather(1, states.clamp(min=0))
    beta = nd.gather(alignments(nd.gather(scores, mirror), reversed_labels, blank), mirror)
    alpha = log_alpha.transpose(0, 1).narrow(2, 0, labels.size(1))
    check_same_sizes(alpha.size(), beta.size(), "the table of alignments")
    visits = torch.where((states >= 0) & (times >= 0), (alpha + beta + losses - scores).exp(), 0)
    slopes = x.exp() - torch.zeros_like(x).scatter_add_(2, labels.expand(visits.size()), visits)
    # An impossible transcript, or class, makes LibTorch's quotient undefined.
    is_impossible = losses == math.inf
    slopes = torch.where(is_impossible | (x == -math.inf), math.nan, slopes) * grad.unsqueeze(1)
    if zero_infinity:
        slopes = torch.where(is_impossible, 0, slopes)
    return nd.dense(torch.where(times < 0, 0, slopes))


def _ctc_loss_backward__lists(
    grad: Tensor,
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: List[int],
    target_lengths: List[int],
    neg_log_likelihood: Tensor,
    log_alpha: Tensor,
    blank: int,
    zero_infinity: bool,
) -> Tensor:
    steps, lengths = torch.tensor(input_lengths), torch.tensor(target_lengths)
    return _ctc_loss_backward(
        grad,
        log_probs,
        targets,
        steps,
        lengths,
        neg_log_likelihood,
        log_alpha,
        blank,
        zero_infinity,
    )
