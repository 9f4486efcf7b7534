"""ONNX's losses."""

from typing import Optional, Tuple

import torch
from torch import Tensor

from ...core import nd
from ...core.promotion import converted, widened
from ...core.sizes import check_same_sizes


def onnx__NegativeLogLikelihoodLoss(
    input: Tensor,
    target: Tensor,
    weight: Optional[Tensor] = None,
    ignore_index: Optional[int] = None,
    reduction: str = "mean",
) -> Tensor:
    assert reduction in ["none", "sum", "mean"], "there is no reduction {}".format(reduction)
    assert input.dim() > 1, "a loss needs a batch of scores for each class"
    check_same_sizes(target.size(), input.size()[:1] + input.size()[2:], "the targets")
    counts = (
        nd.fill(target.size(), True, torch.bool) if ignore_index is None else target != ignore_index
    )
    classes = torch.where(counts, converted(target, torch.int64), 0)
    losses = -widened(input.gather(1, classes.unsqueeze(1)).select(1, 0))
    shares = converted(counts, losses.dtype)
    if weight is not None:
        check_same_sizes(weight.size(), [input.size(1)], "the weights")
        shares = shares * widened(weight)[classes]
    losses = torch.where(counts, losses * shares, 0)
    if reduction != "none":
        losses = losses.sum() if reduction == "sum" else losses.sum() / shares.sum()
    return converted(losses, input.dtype)


def onnx__SoftmaxCrossEntropyLoss(
    scores: Tensor,
    labels: Tensor,
    weights: Optional[Tensor] = None,
    ignore_index: Optional[int] = None,
    reduction: str = "mean",
) -> Tuple[Tensor, Tensor]:
    logs = widened(scores).log_softmax(1)
    loss = onnx__NegativeLogLikelihoodLoss(logs, labels, weights, ignore_index, reduction)
    return converted(loss, scores.dtype), converted(logs, scores.dtype)
