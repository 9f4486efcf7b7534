"""The norms of vectors, and operators that scale by them."""

import math
from typing import List, Optional, Tuple

import torch
from torch import Tensor

from ..complex.parts import squared_modulus
from ..core import nd
from ..core.nd import number
from ..core.promotion import (
    category,
    converted,
    dtype_or,
    is_float,
    is_inexact,
    part_dtype,
    promote_types,
    widened,
)
from ..core.sizes import wrap_dim
from ..core.tags import no_kernel_for, saves
from ..shape.views import other_dims
from .reductions import reduced, reduced_count


def magnitude(x: Tensor, order: float, dims: Optional[List[int]], keepdim: bool) -> Tensor:
    """A 16-bit result is left in float32, for the caller to round."""
    assert is_inexact(x.dtype), "a norm needs a floating-point or complex tensor"
    wide = widened(x)
    if order == math.inf:
        return reduced("max", wide.abs(), dims, keepdim).clamp_min(0)  # For an empty tensor.
    if order == -math.inf:
        return reduced("min", wide.abs(), dims, keepdim)
    if order == 0:
        return converted(wide != 0, part_dtype(wide.dtype)).sum(dims, keepdim)
    if order == 1:
        return wide.abs().sum(dims, keepdim)
    if order == 2:
        return squared_modulus(wide).sum(dims, keepdim).sqrt()
    return (wide.abs() ** order).sum(dims, keepdim) ** (1 / order)


@saves(self=("self", "result"))
def linalg_vector_norm(
    self: Tensor, ord: number, dim: Optional[List[int]], keepdim: bool, dtype: Optional[int]
) -> Tensor:
    wanted = dtype_or(dtype, self.dtype)
    fits = category(wanted) == category(self.dtype) and promote_types(self.dtype, wanted) == wanted
    assert fits, "a norm's dtype must be of the tensor's kind, and no narrower"
    x, order = converted(self, wanted), float(ord)
    if order < 0 or order == math.inf:
        assert reduced_count(x, dim) > 0, "a norm of order {} needs an element".format(order)
    return converted(magnitude(x, order, dim, keepdim), part_dtype(x.dtype))


@saves(self=("self", "result"))
def norm__over(self: Tensor, p: Optional[number], dim: List[int], keepdim: bool) -> Tensor:
    order = 2.0 if p is None else float(p)
    return converted(magnitude(self, order, dim, keepdim), part_dtype(self.dtype))


def norm__over_in_dtype(
    self: Tensor, p: Optional[number], dim: List[int], keepdim: bool, dtype: int
) -> Tensor:
    keeps_parts = self.is_complex() and category(dtype) == 2
    return converted(
        norm__over(self if keeps_parts else converted(self, dtype), p, dim, keepdim),
        part_dtype(dtype),
    )


def norm__all(self: Tensor, p: number) -> Tensor:
    return norm__over(self, p, other_dims(self.dim(), []), False)


def norm__all_in_dtype(self: Tensor, p: Optional[number], dtype: int) -> Tensor:
    return norm__over_in_dtype(self, p, other_dims(self.dim(), []), False, dtype)


def frobenius_norm(self: Tensor, dim: List[int], keepdim: bool) -> Tensor:
    assert len(dim) <= 2, "the Frobenius norm takes at most 2 dimensions"
    return norm__over(self, 2, dim, keepdim)


def dist(self: Tensor, other: Tensor, p: number) -> Tensor:
    return linalg_vector_norm(self - other, p, None, False, None)


def slice_norms(x: Tensor, order: float, dim: int) -> Tensor:
    """One for each place along the dimension, at the tensor's rank."""
    # The added dimension keeps the list from being empty, which would mean all.
    dims = other_dims(x.dim() + 1, [wrap_dim(dim, x.dim())])
    return magnitude(x.unsqueeze(-1), order, dims, True).select(-1, 0)


def renorm(self: Tensor, p: number, dim: int, maxnorm: number) -> Tensor:
    assert p > 0, "renorm needs a positive order"
    assert maxnorm >= 0, "renorm's maxnorm cannot be negative"
    assert self.dim() > 1, "renorm needs at least 2 dimensions, got {}".format(self.dim())
    norms = slice_norms(self, float(p), dim)
    factors = torch.where(norms > maxnorm, (norms + 1e-7).reciprocal() * maxnorm, 1)
    return converted(self * factors, self.dtype).contiguous()


def norm_except_dim(v: Tensor, pow: int, dim: int) -> Tensor:
    """Here -1 stands for no dimension, and not for the last."""
    if dim == -1:
        return norm__all(v, pow)
    return converted(slice_norms(v, float(pow), dim), part_dtype(v.dtype))


@no_kernel_for("complex")
def _weight_norm(v: Tensor, g: Tensor, dim: int) -> Tensor:
    result = converted(v * (g / norm_except_dim(widened(v), 2, dim)), torch.result_type(v, g))
    return nd.dense(result) if dim == 0 or dim == v.dim() - 1 else result


def _weight_norm_interface(v: Tensor, g: Tensor, dim: int) -> Tuple[Tensor, Tensor]:
    return _weight_norm(v, g, dim), slice_norms(v, 2.0, dim).reshape(g.size())


def cosine_similarity(x1: Tensor, x2: Tensor, dim: int, eps: float) -> Tensor:
    dtype = torch.result_type(x1, x2)
    assert is_float(dtype), "cosine_similarity needs floating-point tensors"
    a, b = [
        x / x.norm(2, [dim], True).clamp_min(eps)
        for x in torch.broadcast_tensors([x1.to(dtype), x2.to(dtype)])
    ]
    return (a * b).sum([dim])
