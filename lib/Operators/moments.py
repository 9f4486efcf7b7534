"""Variances, norms and other reductions of a function of the elements."""

import math
from typing import List, Optional, Tuple

import torch
from torch import Tensor

from .activations import activation_input
from .functions import as_real
from .nd import number
from .promotion import converted, dtype_or, floating, is_float, promote_types
from .reductions import extreme, reduced, reduced_count


def variance(
    x: Tensor, dims: Optional[List[int]], correction: Optional[number], keepdim: bool
) -> Tensor:
    """A 16-bit result is left in float32, for the caller to round."""
    wide = activation_input(x)
    centred = wide - wide.mean(dims, True)
    freedom = reduced_count(x, dims) - (1.0 if correction is None else float(correction))
    return (centred * centred).sum(dims, keepdim) / max(freedom, 0.0)


def var__corrected(
    self: Tensor, dim: Optional[List[int]], correction: Optional[number], keepdim: bool
) -> Tensor:
    return converted(variance(self, dim, correction, keepdim), self.dtype)


def var__over(self: Tensor, dim: Optional[List[int]], unbiased: bool, keepdim: bool) -> Tensor:
    return var__corrected(self, dim, int(unbiased), keepdim)


def var__all(self: Tensor, unbiased: bool) -> Tensor:
    return var__corrected(self, None, int(unbiased), False)


def std__corrected(
    self: Tensor, dim: Optional[List[int]], correction: Optional[number], keepdim: bool
) -> Tensor:
    return converted(variance(self, dim, correction, keepdim).sqrt(), self.dtype)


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


def logsumexp(self: Tensor, dim: List[int], keepdim: bool) -> Tensor:
    x = as_real(self)
    peak = reduced("max", x, dim, True)
    shift = torch.where(peak.isinf(), 0, peak)
    total = (x - shift).exp().sum(dim, keepdim)
    return converted(total.log() + shift.reshape(total.size()), floating(self.dtype))


def magnitude(x: Tensor, order: float, dims: Optional[List[int]], keepdim: bool) -> Tensor:
    if order == math.inf:
        return extreme("max", x.abs(), dims, keepdim)
    if order == -math.inf:
        return extreme("min", x.abs(), dims, keepdim)
    if order == 0:
        return converted(x != 0, x.dtype).sum(dims, keepdim)
    if order == 1:
        return x.abs().sum(dims, keepdim)
    assert order > 0 or reduced_count(x, dims) > 0, "a norm of negative order needs an element"
    return (x.abs() ** order).sum(dims, keepdim) ** (1 / order)


def linalg_vector_norm(
    self: Tensor, ord: number, dim: Optional[List[int]], keepdim: bool, dtype: Optional[int]
) -> Tensor:
    result = dtype_or(dtype, self.dtype)
    assert is_float(self.dtype), "a norm needs a floating-point tensor"
    assert promote_types(self.dtype, result) == result, "a norm's dtype cannot be narrower"
    x = as_real(converted(self, result))
    return converted(magnitude(x, float(ord), dim, keepdim), result)


def norm__all(self: Tensor, p: number) -> Tensor:
    return linalg_vector_norm(self, p, None, False, None)


def norm__over(self: Tensor, p: Optional[number], dim: List[int], keepdim: bool) -> Tensor:
    return linalg_vector_norm(self, 2.0 if p is None else float(p), dim, keepdim, None)


def frobenius_norm(self: Tensor, dim: List[int], keepdim: bool) -> Tensor:
    assert len(dim) <= 2, "the Frobenius norm takes at most 2 dimensions"
    return linalg_vector_norm(self, 2, dim, keepdim, None)


def cosine_similarity(x1: Tensor, x2: Tensor, dim: int, eps: float) -> Tensor:
    dtype = torch.result_type(x1, x2)
    assert is_float(dtype), "cosine_similarity needs floating-point tensors"
    a, b = [
        x / x.norm(2, [dim], True).clamp_min(eps)
        for x in torch.broadcast_tensors([x1.to(dtype), x2.to(dtype)])
    ]
    return (a * b).sum([dim])
