"""Losses that compare a prediction with a target element by element, or vector by vector.

Where LibTorch composes a loss of other operators, 16-bit floats are rounded at each step here too:
terms of both signs would otherwise add up to a visibly different total.
"""

import math
from typing import List, Optional

import torch
from torch import Tensor

from ..core import nd
from ..core.checks import assert_all
from ..core.promotion import common_dtype, converted, is_float, is_narrow_float, widened
from ..core.sizes import check_same_sizes
from ..core.tags import pointwise, pointwise_operands
from ..shape.views import check_broadcast
from .activations import activation_input


def total_loss(losses: Tensor, reduction: int, operands: List[Tensor]) -> Tensor:
    """The reductions are none, the mean and the sum. 16-bit operands get their dtype back."""
    result = losses.mean() if reduction == 1 else losses.sum() if reduction == 2 else losses
    dtype = common_dtype(operands)
    return converted(result, dtype) if is_narrow_float(dtype) else result


def loss_error(prediction: Tensor, target: Tensor) -> Tensor:
    dtype = common_dtype([prediction, target])
    return widened(converted(prediction, dtype)) - widened(converted(target, dtype))


def weighted_losses(losses: Tensor, weight: Optional[Tensor]) -> Tensor:
    if weight is None:
        return losses
    check_broadcast(weight, losses.size())
    return losses * converted(weight, losses.dtype)


@pointwise
@pointwise_operands("common_dtype")
def l1_loss(self: Tensor, target: Tensor, reduction: int) -> Tensor:
    return total_loss(loss_error(self, target).abs(), reduction, [self, target])


@pointwise
def mse_loss(self: Tensor, target: Tensor, reduction: int) -> Tensor:
    error = activation_input(loss_error(self, target))
    return total_loss(error * error, reduction, [self, target])


@pointwise
def smooth_l1_loss(self: Tensor, target: Tensor, reduction: int, beta: float) -> Tensor:
    assert beta >= 0, "smooth_l1_loss's beta cannot be negative"
    error = activation_input(loss_error(self, target))
    losses = torch.where(error.abs() < beta, error * error * 0.5 / beta, error.abs() - 0.5 * beta)
    return total_loss(losses, reduction, [self, target])


def huber_loss(self: Tensor, target: Tensor, reduction: int, delta: float) -> Tensor:
    assert delta > 0, "huber_loss's delta must be positive"
    error = activation_input(loss_error(self, target))
    size = error.abs()
    losses = torch.where(size < delta, error * error * 0.5, (size - 0.5 * delta) * delta)
    return total_loss(losses, reduction, [self, target])


def soft_margin_loss(self: Tensor, target: Tensor, reduction: int) -> Tensor:
    losses = weighted_losses(-activation_input(self), target).exp().log1p()
    return total_loss(losses, reduction, [self])


def cross_entropies(p: Tensor, y: Tensor) -> Tensor:
    return (y - 1) * (-p).log1p().clamp(min=-100) - y * p.log().clamp(min=-100)


def binary_cross_entropy(
    self: Tensor, target: Tensor, weight: Optional[Tensor], reduction: int
) -> Tensor:
    assert target.dtype == self.dtype, "the probabilities and the target have different dtypes"
    check_same_sizes(target.size(), self.size(), "the target")
    p, y = activation_input(self), widened(target)
    valid = (p >= 0) & (p <= 1) & (y >= 0) & (y <= 1)
    assert_all(valid, "binary_cross_entropy needs probabilities between 0 and 1")
    losses = nd.laid_out("preserve", [self], weighted_losses(cross_entropies(p, y), weight))
    return total_loss(losses, reduction, [self])


def binary_cross_entropy_with_logits(
    self: Tensor,
    target: Tensor,
    weight: Optional[Tensor],
    pos_weight: Optional[Tensor],
    reduction: int,
) -> Tensor:
    assert is_float(target.dtype), "the target must be of floats"
    check_broadcast(self, target.size())
    positive = torch.log_sigmoid(self)
    if pos_weight is not None:
        positive = weighted_losses(positive, (pos_weight - 1) * target + 1)
    losses = converted((1 - target) * self - positive, target.dtype)
    return total_loss(weighted_losses(losses, weight), reduction, [target])


def kl_div(self: Tensor, target: Tensor, reduction: int, log_target: bool) -> Tensor:
    assert is_float(self.dtype) and is_float(target.dtype), "kl_div needs floats"
    if log_target:
        losses = target.exp() * (target - self)
    else:
        losses = torch.where(target == 0, 0, target * target.log()) - target * self
    return total_loss(losses, reduction, [self, target])


def poisson_nll_loss(
    input: Tensor, target: Tensor, log_input: bool, full: bool, eps: float, reduction: int
) -> Tensor:
    losses = input.exp() - target * input if log_input else input - target * (input + eps).log()
    if full:
        stirling = target * target.log() - target + (target * (2 * math.pi)).log() * 0.5
        losses = losses + torch.where(target <= 1, 0, stirling)
    return total_loss(losses, reduction, [input, target])


def margin_ranking_loss(
    input1: Tensor, input2: Tensor, target: Tensor, margin: float, reduction: int
) -> Tensor:
    fits = input1.dim() == target.dim() and input2.dim() == target.dim()
    assert fits, "margin_ranking_loss needs tensors of one rank"
    losses = (-target * (input1 - input2) + margin).clamp(min=0)
    return total_loss(losses, reduction, [input1, input2, target])


def hinge_embedding_loss(self: Tensor, target: Tensor, margin: float, reduction: int) -> Tensor:
    gaps = margin - self if self.is_floating_point() else torch.full_like(self, margin) - self
    apart = torch.where(target != 1, gaps.clamp(min=0), 0)
    return total_loss(apart + torch.where(target != -1, self, 0), reduction, [self])


def cosine_embedding_loss(
    input1: Tensor, input2: Tensor, target: Tensor, margin: float, reduction: int
) -> Tensor:
    fits = target.dim() <= 1 and input1.dim() == target.dim() + 1 and input2.dim() == input1.dim()
    assert fits, "cosine_embedding_loss needs a vector, or a pair of them, for each target"
    first, second = [(x * x).sum([-1]) + 1e-12 for x in [input1, input2]]
    cosine = (input1 * input2).sum([-1]) / (first * second).sqrt()
    apart = torch.where(target == -1, (cosine - margin).clamp(min=0), 0)
    return total_loss(torch.where(target == 1, 1 - cosine, apart), reduction, [input1, input2])


def triplet_margin_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    margin: float,
    p: float,
    eps: float,
    swap: bool,
    reduction: int,
) -> Tensor:
    fits = positive.dim() == anchor.dim() and negative.dim() == anchor.dim()
    assert fits, "triplet_margin_loss needs tensors of one rank"
    far = torch.pairwise_distance(anchor, negative, p, eps)
    if swap:
        far = far.minimum(torch.pairwise_distance(positive, negative, p, eps))
    losses = (torch.pairwise_distance(anchor, positive, p, eps) + margin - far).clamp(min=0)
    return total_loss(losses, reduction, [anchor, positive, negative])
