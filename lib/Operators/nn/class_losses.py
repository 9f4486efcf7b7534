"""Losses over scores for classes, which lie along the dimension after the batch's."""

from typing import Optional, Tuple

import torch
from torch import Tensor

from ..core import nd
from ..core.nd import number
from ..core.promotion import converted, is_float, widened, working
from ..core.sizes import check_same_sizes
from ..core.tags import no_kernel_for
from ..indexing.indexing import checked_index
from ..shape.reshaping import atleast_1d
from ..shape.views import along
from .activations import activation_input
from .losses import total_loss


def class_weights(weight: Optional[Tensor], scores: Tensor) -> Tensor:
    """One for each score of a batch."""
    if weight is None:
        return nd.fill(scores.size(), 1, scores.dtype)
    check_same_sizes(weight.size(), [scores.size(1)], "the weights of the classes")
    assert working(weight.dtype) == working(scores.dtype), "the weights have another dtype"
    return along(converted(weight, scores.dtype), 1, scores.size())


def of_target(scores: Tensor, classes: Tensor) -> Tensor:
    return scores.gather(1, classes.unsqueeze(1)).select(1, 0)


def likelihood_loss(
    log_p: Tensor,
    target: Tensor,
    weight: Optional[Tensor],
    reduction: int,
    ignored: int,
    smoothing: float,
) -> Tuple[Tensor, Tensor]:
    """Also gives the total weight of the targets that count."""
    assert log_p.dim() > 0 and is_float(log_p.dtype), "the scores must be floats by class"
    assert target.dtype in [torch.int64, torch.uint8], "the target's classes must be int64"
    x = log_p.unsqueeze(0) if log_p.dim() == 1 else log_p
    given = converted(atleast_1d(target) if log_p.dim() == 1 else target, torch.int64)
    check_same_sizes(given.size(), [x.size(0)] + x.size()[2:], "the target")
    counts, weights = given != ignored, class_weights(weight, x)
    classes = torch.where(counts, given, 0)
    shares = converted(counts, x.dtype)
    if weight is not None:
        shares = torch.where(counts, of_target(weights, classes), 0)
    losses = -of_target(x, classes) * shares
    if smoothing > 0:
        losses = losses * (1 - smoothing) - (x * weights).sum([1]) * smoothing / x.size(1)
    losses, total = torch.where(counts, losses, 0), shares.sum()
    if reduction == 1:
        return losses.sum() / total, total
    return losses.sum() if reduction == 2 or log_p.dim() == 1 else nd.dense(losses), total


def nll_loss_nd(
    self: Tensor, target: Tensor, weight: Optional[Tensor], reduction: int, ignore_index: int
) -> Tensor:
    return likelihood_loss(self, target, weight, reduction, ignore_index, 0.0)[0]


def nll_loss_forward(
    self: Tensor, target: Tensor, weight: Optional[Tensor], reduction: int, ignore_index: int
) -> Tuple[Tensor, Tensor]:
    assert self.dim() <= 2, "nll_loss needs a vector or a matrix"
    loss, total = likelihood_loss(self, target, weight, reduction, ignore_index, 0.0)
    return loss, total * int(loss.dim() == 0)


def nll_loss(
    self: Tensor, target: Tensor, weight: Optional[Tensor], reduction: int, ignore_index: int
) -> Tensor:
    return nll_loss_forward(self, target, weight, reduction, ignore_index)[0]


def nll_loss2d(
    self: Tensor, target: Tensor, weight: Optional[Tensor], reduction: int, ignore_index: int
) -> Tensor:
    assert self.dim() == 4, "nll_loss2d needs a tensor of rank 4"
    return nll_loss_nd(self, target, weight, reduction, ignore_index)


def nll_loss2d_forward(
    self: Tensor, target: Tensor, weight: Optional[Tensor], reduction: int, ignore_index: int
) -> Tuple[Tensor, Tensor]:
    assert self.dim() == 4, "nll_loss2d needs a tensor of rank 4"
    loss, total = likelihood_loss(self, target, weight, reduction, ignore_index, 0.0)
    return loss, total * int(loss.dim() == 0)


def cross_entropy_loss(
    self: Tensor,
    target: Tensor,
    weight: Optional[Tensor],
    reduction: int,
    ignore_index: int,
    label_smoothing: float,
) -> Tensor:
    assert label_smoothing <= 1, "label_smoothing must be between 0 and 1"
    log_p = activation_input(self).log_softmax(0 if self.dim() == 1 else 1)
    if not is_float(target.dtype):
        loss, _ = likelihood_loss(log_p, target, weight, reduction, ignore_index, label_smoothing)
        return converted(loss, self.dtype)
    check_same_sizes(target.size(), self.size(), "the target's probabilities")
    assert ignore_index < 0, "a target of probabilities takes no ignore_index"
    x, p = log_p.unsqueeze(0) if self.dim() == 1 else log_p, widened(target)
    if label_smoothing > 0:
        p = p * (1 - label_smoothing) + label_smoothing / max(x.size(1), 1)
    losses = -(x * p * class_weights(weight, x)).sum([1])
    return total_loss(losses[0] if self.dim() == 1 else losses, reduction, [self, target])


def margin_rows(x: Tensor) -> Tensor:
    assert x.dim() <= 2, "a margin loss needs a vector or a matrix"
    rows = x if x.dim() == 2 else atleast_1d(x).unsqueeze(0)
    assert rows.size(1) > 0, "a margin loss needs at least one class"
    return rows


@no_kernel_for("half")
def multi_margin_loss(
    self: Tensor,
    target: Tensor,
    p: number,
    margin: number,
    weight: Optional[Tensor],
    reduction: int,
) -> Tensor:
    assert int(p) == 1 or int(p) == 2, "multi_margin_loss's p must be 1 or 2"
    assert target.dtype == torch.int64, "the target's classes must be int64"
    x, classes = margin_rows(activation_input(self)), atleast_1d(target)
    check_same_sizes(classes.size(), [x.size(0)], "the target")
    excess = x - of_target(x, classes).unsqueeze(1) + margin
    counts = (excess > 0) & (nd.iota(x.size(1)) != classes.unsqueeze(1))
    losses = torch.where(counts, excess if int(p) == 1 else excess * excess, 0).mean([1])
    if weight is not None:
        losses = losses * of_target(class_weights(weight, x), classes)
    return total_loss(losses[0] if target.dim() == 0 else losses, reduction, [self])


def multilabel_margin_loss_forward(
    self: Tensor, target: Tensor, reduction: int
) -> Tuple[Tensor, Tensor]:
    """A row of the target lists classes up to its first -1."""
    assert target.dtype == torch.int64, "the target's classes must be int64"
    x, lists = margin_rows(activation_input(self)), margin_rows(target)
    check_same_sizes(lists.size(), x.size(), "the target")
    count = x.size(1)
    listed = (lists < 0).cumsum(1) == 0
    slots = torch.where(listed, checked_index(lists + 1, count + 1, False), 0)
    is_target = nd.fill([x.size(0), count + 1], 0, x.dtype).scatter_(1, slots, 1)[:, 1:]
    longest = int(listed.any(0).sum())
    own = x.gather(1, (slots[:, :longest] - 1).clamp(min=0))
    excess = 1 - own.unsqueeze(2) + x.unsqueeze(1)
    counts = (excess > 0) & listed[:, :longest, None] & (is_target == 0).unsqueeze(1)
    losses = torch.where(counts, excess, 0).sum([1, 2]) / count
    loss = total_loss(losses if self.dim() == 2 else losses[0], reduction, [self])
    return loss, nd.dense(converted(is_target, self.dtype)).view(target.size())


@no_kernel_for("half")
def multilabel_margin_loss(self: Tensor, target: Tensor, reduction: int) -> Tensor:
    return multilabel_margin_loss_forward(self, target, reduction)[0]
