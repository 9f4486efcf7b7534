"""Distances between the rows of matrices."""

import math
from typing import Optional

import torch
from torch import Tensor

from ..core import nd
from ..core.promotion import converted, is_float, is_narrow_float, widened
from ..core.tags import no_kernel_for
from ..linalg.matmul import matmul
from ..shape.views import mT, window


def row_lengths(x: Tensor, p: float) -> Tensor:
    """Unlike a norm, this is 0 for an empty row, and keeps a NaN when `p` is 0."""
    if p == math.inf:
        return nd.reduce("max", x.abs(), 1).clamp(min=0)
    if p == 0:
        return nd.reduce("sum", x.abs().ceil().clamp(max=1), 1)
    if p == 1:
        return nd.reduce("sum", x.abs(), 1)
    return nd.reduce("sum", x.abs() ** p, 1) ** (1 / p)


def _euclidean_dist(x1: Tensor, x2: Tensor) -> Tensor:
    x, y = widened(x1), widened(x2)
    squares = (x * x).sum([-1], True) + mT((y * y).sum([-1], True))
    return converted((squares - 2 * matmul(x, mT(y))).clamp(min=0).sqrt(), x1.dtype)


def cdist(x1: Tensor, x2: Tensor, p: float, compute_mode: Optional[int]) -> Tensor:
    assert x1.dim() >= 2 and x2.dim() >= 2, "cdist needs matrices or batches of matrices"
    assert x1.size(-1) == x2.size(-1), "cdist needs rows of one length"
    assert is_float(x1.dtype) and x1.dtype == x2.dtype, "cdist needs floats of one dtype"
    assert p >= 0, "cdist's p cannot be negative"
    mode = 0 if compute_mode is None else compute_mode
    assert mode >= 0 and mode <= 2, "cdist's compute_mode must be 0, 1 or 2"
    if p == 2 and (mode == 1 or (mode == 0 and max(x1.size(-2), x2.size(-2)) > 25)):
        lengths = _euclidean_dist(x1, x2)
    else:
        has_kernel = not is_narrow_float(x1.dtype) or x1.numel() == 0 or x2.numel() == 0
        assert has_kernel, "cdist takes 16-bit floats only where it multiplies matrices"
        gaps = widened(x1.unsqueeze(-2)) - widened(x2.unsqueeze(-3))
        if p == math.inf:  # LibTorch's maximum skips a NaN here, but not in pdist.
            gaps = torch.where(gaps.isnan(), 0, gaps)
        lengths = converted(row_lengths(gaps, p), x1.dtype)
    return nd.dense(lengths)


def _cdist_forward(x1: Tensor, x2: Tensor, p: float, compute_mode: Optional[int]) -> Tensor:
    return cdist(x1, x2, p, compute_mode)


@no_kernel_for("half")
def pdist(self: Tensor, p: float) -> Tensor:
    assert self.dim() == 2 and is_float(self.dtype), "pdist needs a floating-point matrix"
    assert p >= 0, "pdist's p cannot be negative"
    count = self.size(0)
    assert count <= 1 << 24, "the pairs of {} rows overflow".format(count)
    result = nd.empty([count * (count - 1) // 2], self.dtype)
    for i in range(nd.opaque(count)):
        later = count - 1 - i
        gaps = widened(window(self, 0, i + 1, later)) - widened(window(self, 0, i, 1))
        pairs = window(result, 0, i * (count + later) // 2, later)
        nd.copy(pairs, converted(row_lengths(gaps, p), self.dtype))
    return result


@no_kernel_for("half")
def _pdist_forward(self: Tensor, p: float) -> Tensor:
    return pdist(self, p)


def pairwise_distance(x1: Tensor, x2: Tensor, p: float, eps: float, keepdim: bool) -> Tensor:
    return (x1 - x2 + eps).norm(p, [-1], keepdim)
