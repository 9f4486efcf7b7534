"""Variances, covariances and correlations."""

from typing import List, Optional, Tuple

import torch
from torch import Tensor

from ..complex.parts import from_parts, split_parts, squared_modulus
from ..core import nd
from ..core.nd import number
from ..core.promotion import category, converted, floating, is_inexact, part_dtype, widened, working
from ..core.tags import saves
from .reductions import reduced_count


def variance(
    x: Tensor, dims: Optional[List[int]], correction: Optional[number], keepdim: bool
) -> Tensor:
    """A 16-bit result is left in float32, for the caller to round."""
    assert is_inexact(x.dtype), "a variance needs a floating-point or complex tensor"
    wide = widened(x)
    freedom = reduced_count(x, dims) - (1.0 if correction is None else float(correction))
    return squared_modulus(wide - wide.mean(dims, True)).sum(dims, keepdim) / max(freedom, 0.0)


@saves(self="self")
def var__corrected(
    self: Tensor, dim: Optional[List[int]], correction: Optional[number], keepdim: bool
) -> Tensor:
    return converted(variance(self, dim, correction, keepdim), part_dtype(self.dtype))


def var__over(self: Tensor, dim: Optional[List[int]], unbiased: bool, keepdim: bool) -> Tensor:
    return var__corrected(self, dim, int(unbiased), keepdim)


def var__all(self: Tensor, unbiased: bool) -> Tensor:
    return var__corrected(self, None, int(unbiased), False)


@saves(self=("self", "result"))
def std__corrected(
    self: Tensor, dim: Optional[List[int]], correction: Optional[number], keepdim: bool
) -> Tensor:
    return converted(variance(self, dim, correction, keepdim).sqrt(), part_dtype(self.dtype))


def std__over(self: Tensor, dim: Optional[List[int]], unbiased: bool, keepdim: bool) -> Tensor:
    return std__corrected(self, dim, int(unbiased), keepdim)


def std__all(self: Tensor, unbiased: bool) -> Tensor:
    return std__corrected(self, None, int(unbiased), False)


def var_mean__corrected(
    self: Tensor, dim: Optional[List[int]], correction: Optional[number], keepdim: bool
) -> Tuple[Tensor, Tensor]:
    return var__corrected(self, dim, correction, keepdim), self.mean(dim, keepdim)


def var_mean__over(
    self: Tensor, dim: Optional[List[int]], unbiased: bool, keepdim: bool
) -> Tuple[Tensor, Tensor]:
    return var_mean__corrected(self, dim, int(unbiased), keepdim)


def var_mean__all(self: Tensor, unbiased: bool) -> Tuple[Tensor, Tensor]:
    return var_mean__corrected(self, None, int(unbiased), False)


def std_mean__corrected(
    self: Tensor, dim: Optional[List[int]], correction: Optional[number], keepdim: bool
) -> Tuple[Tensor, Tensor]:
    return std__corrected(self, dim, correction, keepdim), self.mean(dim, keepdim)


def std_mean__over(
    self: Tensor, dim: Optional[List[int]], unbiased: bool, keepdim: bool
) -> Tuple[Tensor, Tensor]:
    return std_mean__corrected(self, dim, int(unbiased), keepdim)


def std_mean__all(self: Tensor, unbiased: bool) -> Tuple[Tensor, Tensor]:
    return std_mean__corrected(self, None, int(unbiased), False)


def observation_weights(weights: Tensor, count: int, whole: bool) -> Tensor:
    assert category(weights.dtype) == (1 if whole else 2), (
        "cov needs fweights that are integers, and aweights that are floats"
    )
    fits = weights.dim() <= 1 and weights.numel() == count
    assert fits, "cov needs a weight for each of {} observations".format(count)
    assert bool((weights >= 0).all()), "cov's weights cannot be negative"
    return weights


def covariances(
    x: Tensor, correction: int, fweights: Optional[Tensor], aweights: Optional[Tensor]
) -> Tensor:
    """A matrix, even for a single variable."""
    assert x.dim() <= 2, "a covariance needs at most 2 dimensions, got {}".format(x.dim())
    assert x.dtype != torch.bool, "a covariance is not defined on bools"
    rows = x if x.dim() == 2 else x.reshape([1, x.numel()])
    count = rows.size(1)
    weights = nd.fill([count], 1, torch.int64)
    if fweights is not None:
        weights = observation_weights(fweights, count, True)
    if aweights is not None:
        weights = weights * observation_weights(aweights, count, False)
    dtype = floating(torch.result_type(rows, weights))
    rows, weights = converted(rows, working(dtype)), widened(weights)
    total = weights.sum()
    if fweights is not None or aweights is not None:
        assert bool(total != 0), "cov's weights add up to zero"

    freedom = total - correction
    if aweights is not None:
        freedom = total - (weights * aweights).sum() * correction / total
    centred = rows - (rows * weights).sum([1], True) / total
    if count == 1 and (fweights is None) != (aweights is None):
        # Rounding errors must not turn 0 / 0 into a number.
        centred, freedom = rows - rows, freedom * int(aweights is None or correction != 1)
    products = centred @ (centred * weights).conj_physical().t()
    return converted(products / freedom.clamp_min(0), dtype)


def cov(
    self: Tensor, correction: int, fweights: Optional[Tensor], aweights: Optional[Tensor]
) -> Tensor:
    matrix = covariances(self, correction, fweights, aweights)
    return matrix[0, 0] if matrix.size(0) == 1 else matrix


def corrcoef(self: Tensor) -> Tensor:
    matrix = covariances(widened(self), 1, None, None)
    if matrix.size(0) == 1:
        return converted(matrix[0, 0] / matrix[0, 0], floating(self.dtype))
    deviations = torch.real(matrix.diagonal()).sqrt()
    ratios = matrix / deviations.unsqueeze(1) / deviations
    if self.is_complex():
        x, y = split_parts(ratios)
        return from_parts(x.clamp(-1, 1), y.clamp(-1, 1))
    return converted(ratios.clamp(-1, 1), floating(self.dtype))
