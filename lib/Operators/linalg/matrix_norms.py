"""Norms and condition numbers of matrices."""

import math
from typing import List, Optional

import torch
from torch import Tensor

from ..core import nd
from ..core.nd import number
from ..core.promotion import category, converted, dtype_or, is_inexact, part_dtype, promote_types
from ..reductions.vector_norms import linalg_vector_norm
from ..shape.views import distinct_dims, mT, other_dims, rearranged
from .linear_systems import linalg_inv_ex
from .matrices import check_matrices, check_square
from .spectra import linalg_svdvals


def normed_matrices(x: Tensor, dim: List[int], dtype: Optional[int]) -> Tensor:
    """With the two dimensions last."""
    assert x.dim() >= 2 and len(dim) == 2, "a matrix norm needs 2 dimensions"
    assert is_inexact(x.dtype), "a norm needs a floating-point or complex tensor"
    wanted = dtype_or(dtype, x.dtype)
    fits = category(wanted) == category(x.dtype) and promote_types(x.dtype, wanted) == wanted
    assert fits, "a norm's dtype must be of the input's kind, and no narrower"
    pair = distinct_dims(dim, x.dim())
    return converted(rearranged(x, other_dims(x.dim(), pair) + pair), wanted)


def with_matrix_dims(norms: Tensor, dim: List[int]) -> Tensor:
    first, second = distinct_dims(dim, norms.dim() + 2)
    return norms.unsqueeze(min(first, second)).unsqueeze(max(first, second))


def linalg_matrix_norm__order(
    self: Tensor, ord: number, dim: List[int], keepdim: bool, dtype: Optional[int]
) -> Tensor:
    a, order = normed_matrices(self, dim, dtype), float(ord)
    assert abs(order) in [1.0, 2.0, math.inf], "there is no matrix norm of order {}".format(ord)
    if abs(order) == 2:
        sizes = linalg_svdvals(a, None)
    else:
        sizes = linalg_vector_norm(mT(a) if abs(order) == 1 else a, 1, [-1], False, None)
    if order > 0 and sizes.size(-1) == 0:
        norms = nd.fill(sizes.size()[:-1], 0, sizes.dtype)
    else:
        norms = sizes.amax([-1]) if order > 0 else sizes.amin([-1])
    return with_matrix_dims(norms, dim) if keepdim else norms


def linalg_matrix_norm__named(
    self: Tensor, ord: str, dim: List[int], keepdim: bool, dtype: Optional[int]
) -> Tensor:
    a = normed_matrices(self, dim, dtype)
    if ord == "fro":
        norms = linalg_vector_norm(a, 2, [-2, -1], False, None)
    else:
        assert ord == "nuc", "there is no matrix norm of order {}".format(ord)
        norms = linalg_svdvals(a, None).sum([-1])
    return with_matrix_dims(norms, dim) if keepdim else norms


def nuclear_norm__over(self: Tensor, dim: List[int], keepdim: bool) -> Tensor:
    return linalg_matrix_norm__named(self, "nuc", dim, keepdim, None)


def nuclear_norm__last(self: Tensor, keepdim: bool) -> Tensor:
    return nuclear_norm__over(self, [-2, -1], keepdim)


def norm_dims(x: Tensor, dim: Optional[List[int]]) -> List[int]:
    dims = other_dims(x.dim(), []) if dim is None else dim
    assert len(dims) in [1, 2], "linalg.norm needs 1 or 2 dimensions, got {}".format(len(dims))
    return dims


def linalg_norm__order(
    self: Tensor,
    ord: Optional[number],
    dim: Optional[List[int]],
    keepdim: bool,
    dtype: Optional[int],
) -> Tensor:
    if ord is None:
        return linalg_vector_norm(
            self, 2, None if dim is None else norm_dims(self, dim), keepdim, dtype
        )
    dims = norm_dims(self, dim)
    if len(dims) == 2:
        return linalg_matrix_norm__order(self, ord, dims, keepdim, dtype)
    return linalg_vector_norm(self, ord, dims, keepdim, dtype)


def linalg_norm__named(
    self: Tensor, ord: str, dim: Optional[List[int]], keepdim: bool, dtype: Optional[int]
) -> Tensor:
    return linalg_matrix_norm__named(self, ord, norm_dims(self, dim), keepdim, dtype)


def infinite_if_singular(condition: Tensor) -> Tensor:
    return torch.where(condition.isnan(), math.inf, condition)


def linalg_cond__order(self: Tensor, p: Optional[number]) -> Tensor:
    check_matrices(self, "cond")
    order = 2.0 if p is None else float(p)
    assert abs(order) in [1.0, 2.0, math.inf], "there is no matrix norm of order {}".format(order)
    if self.numel() == 0:
        return nd.fill(self.size()[:-2], 0, part_dtype(self.dtype))
    if abs(order) == 2:
        values = linalg_svdvals(self, None)
        largest, smallest = values.select(-1, 0), values.select(-1, -1)
        return largest / smallest if order > 0 else smallest / largest
    a, b = [
        linalg_matrix_norm__order(x, order, [-2, -1], False, None)
        for x in [self, linalg_inv_ex(self, False)[0]]
    ]
    return infinite_if_singular(a * b)


def linalg_cond__named(self: Tensor, p: str) -> Tensor:
    check_square(self, "cond")
    if p == "nuc":
        values = linalg_svdvals(self, None)
        return values.sum([-1]) * values.reciprocal().sum([-1])
    a, b = [
        linalg_matrix_norm__named(x, p, [-2, -1], False, None)
        for x in [self, linalg_inv_ex(self, False)[0]]
    ]
    return infinite_if_singular(a * b)
