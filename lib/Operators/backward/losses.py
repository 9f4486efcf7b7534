"""The gradients of the losses, with respect to the prediction."""

from typing import List, Optional

import torch
from torch import Tensor

from ..core import nd
from ..core.nd import number
from ..core.promotion import converted, widened
from ..core.sizes import check_same_sizes
from ..indexing.indexing import checked_index
from ..nn.activations import activation_input
from ..nn.class_losses import class_weights, margin_rows, of_target
from ..nn.losses import loss_error, weighted_losses
from ..shape.reshaping import atleast_1d
from ..shape.views import along, check_broadcast


def to_prediction(grad: Tensor, x: Tensor, slopes: Tensor, reduction: int) -> Tensor:
    """The slopes are those of each element's own loss."""
    share = widened(grad) / max(x.numel(), 1) if reduction == 1 else widened(grad)
    return converted(slopes * share, x.dtype)


def mse_loss_backward(grad_output: Tensor, self: Tensor, target: Tensor, reduction: int) -> Tensor:
    return to_prediction(grad_output, self, loss_error(self, target) * 2, reduction)


def smooth_l1_loss_backward(
    grad_output: Tensor, self: Tensor, target: Tensor, reduction: int, beta: float
) -> Tensor:
    return to_prediction(
        grad_output, self, (loss_error(self, target) / beta).clamp(-1, 1), reduction
    )


def huber_loss_backward(
    grad_output: Tensor, self: Tensor, target: Tensor, reduction: int, delta: float
) -> Tensor:
    return to_prediction(
        grad_output, self, loss_error(self, target).clamp(-delta, delta), reduction
    )


def soft_margin_loss_backward(
    grad_output: Tensor, self: Tensor, target: Tensor, reduction: int
) -> Tensor:
    x, sign = activation_input(self), -widened(target)
    return to_prediction(grad_output, self, (x * sign).sigmoid() * sign, reduction)


def binary_cross_entropy_backward(
    grad_output: Tensor, self: Tensor, target: Tensor, weight: Optional[Tensor], reduction: int
) -> Tensor:
    check_same_sizes(target.size(), self.size(), "the target")
    p = activation_input(self)
    slopes = (p - widened(target)) / (p * (1 - p)).clamp(min=nd.single(1e-12))
    return to_prediction(grad_output, self, weighted_losses(slopes, weight), reduction)


def per_sample(grad: Tensor, sizes: List[int], reduction: int) -> Tensor:
    """The gradient of each sample's loss, which broadcasts along the classes."""
    if reduction == 0 and grad.dim() > 0:
        check_same_sizes(grad.size(), sizes, "the gradient")
        return widened(grad).unsqueeze(1)
    check_broadcast(grad, [1])
    return widened(grad).reshape([])


def is_class(x: Tensor, classes: Tensor) -> Tensor:
    return along(nd.iota(x.size(1)), 1, x.size()) == classes.unsqueeze(1)


def to_scores(
    grad: Tensor,
    scores: Tensor,
    target: Tensor,
    weight: Optional[Tensor],
    reduction: int,
    ignored: int,
    total_weight: Tensor,
) -> Tensor:
    assert target.dtype in [torch.int64, torch.uint8], "the target's classes must be int64"
    x = activation_input(scores.unsqueeze(0) if scores.dim() == 1 else scores)
    given = converted(atleast_1d(target), torch.int64)
    # For a vector, LibTorch also takes a target as long as that, and reads only its first class.
    if scores.dim() == 1 and given.size(0) == scores.size(0):
        given = given[:1]
    check_same_sizes(given.size(), [x.size(0)] + x.size()[2:], "the target")
    counts = given != ignored
    classes = checked_index(torch.where(counts, given, 0), x.size(1), False)
    g = per_sample(grad, given.size(), reduction)
    if reduction == 1:
        g = g / widened(total_weight).reshape([])
    slopes = torch.where(
        is_class(x, classes) & counts.unsqueeze(1), -class_weights(weight, x) * g, 0
    )
    return nd.reshape(nd.dense(converted(slopes, scores.dtype)), scores.size(), False)


def nll_loss_backward(
    grad_output: Tensor,
    self: Tensor,
    target: Tensor,
    weight: Optional[Tensor],
    reduction: int,
    ignore_index: int,
    total_weight: Tensor,
) -> Tensor:
    assert self.dim() in [1, 2], "nll_loss needs a vector or a matrix"
    return to_scores(grad_output, self, target, weight, reduction, ignore_index, total_weight)


def nll_loss2d_backward(
    grad_output: Tensor,
    self: Tensor,
    target: Tensor,
    weight: Optional[Tensor],
    reduction: int,
    ignore_index: int,
    total_weight: Tensor,
) -> Tensor:
    assert self.dim() == 4, "nll_loss2d needs a tensor of rank 4"
    return to_scores(grad_output, self, target, weight, reduction, ignore_index, total_weight)


def to_margins(grad: Tensor, scores: Tensor, slopes: Tensor, reduction: int) -> Tensor:
    """A sample's loss is a mean over its classes."""
    count = slopes.numel() if reduction == 1 else slopes.size(1)
    rows = slopes * per_sample(grad, [slopes.size(0)], reduction) / count
    return nd.reshape(nd.dense(converted(rows, scores.dtype)), scores.size(), False)


def multi_margin_loss_backward(
    grad_output: Tensor,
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
    excess, is_own = x - of_target(x, classes).unsqueeze(1) + margin, is_class(x, classes)
    rise = torch.ones_like(x) if int(p) == 1 else excess * 2
    slopes = torch.where((excess > 0) & ~is_own, rise, 0)
    slopes = torch.where(is_own, -slopes.sum([1], True), slopes)
    if weight is not None:
        slopes = slopes * of_target(class_weights(weight, x), classes).unsqueeze(1)
    return to_margins(grad_output, self, slopes, reduction)


def multilabel_margin_loss_backward(
    grad_output: Tensor, self: Tensor, target: Tensor, reduction: int, is_target: Tensor
) -> Tensor:
    assert target.dtype == torch.int64, "the target's classes must be int64"
    x, lists, marks = [margin_rows(y) for y in [activation_input(self), target, is_target]]
    check_same_sizes(lists.size() + marks.size(), x.size() + x.size(), "the target and its mask")
    listed = (lists < 0).cumsum(1) == 0
    classes = torch.where(listed, lists, 0)
    # By sample, listed class and other class.
    excess = 1 - x.gather(1, classes).unsqueeze(2) + x.unsqueeze(1)
    counts = converted((excess > 0) & listed.unsqueeze(2) & (marks == 0).unsqueeze(1), x.dtype)
    slopes = counts.sum([1]).scatter_add(1, classes, -counts.sum([2]))
    return to_margins(grad_output, self, slopes, reduction)
