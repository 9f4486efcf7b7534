"""The gradients of the distances between rows."""

import math

import torch
from torch import Tensor

from ..core import nd
from ..core.sizes import check_same_sizes


def gap_gradients(grad: Tensor, gaps: Tensor, p: float, lengths: Tensor) -> Tensor:
    """Of each gap, whose last dimension a norm has reduced to these lengths."""
    assert p >= 0, "a distance's p cannot be negative"
    check_same_sizes(
        grad.size() + lengths.size(),
        gaps.size()[:-1] + gaps.size()[:-1],
        "the gradient and the distances",
    )
    g, length = grad.unsqueeze(-1), lengths.unsqueeze(-1)
    if p == 0:
        return torch.zeros_like(gaps)
    if p == 1:
        return g * gaps.sign()
    if p == math.inf:
        return g * gaps.sign() * (gaps.abs() == length)
    return torch.where(
        (length == 0) | (gaps == 0), 0, g * gaps.sign() * (gaps.abs() / length) ** (p - 1)
    )


def _cdist_backward(grad: Tensor, x1: Tensor, x2: Tensor, p: float, cdist: Tensor) -> Tensor:
    """That of `x1`, not yet summed over the batch that it is broadcast to."""
    assert x1.size(-1) == x2.size(-1), "cdist needs rows of one length"
    return nd.dense(gap_gradients(grad, x1.unsqueeze(-2) - x2.unsqueeze(-3), p, cdist).sum([-2]))


def _pdist_backward(grad: Tensor, self: Tensor, p: float, pdist: Tensor) -> Tensor:
    assert self.dim() == 2, "pdist needs a matrix"
    first, second = torch.triu_indices(self.size(0), self.size(0), 1).unbind()
    shares = gap_gradients(grad, self[first] - self[second], p, pdist)
    return self.new_zeros(self.size()).index_add_(0, first, shares).index_add_(0, second, -shares)
