"""Inner, outer, Kronecker and cross products, and products of several matrices."""

from typing import List, Optional

import torch
from torch import Tensor

from ..complex.complex_tensors import conj_physical
from ..core import nd
from ..core.nd import number
from ..core.promotion import common_dtype, converted, is_inexact, is_narrow_float, widened
from ..core.sizes import broadcast_sizes, element_count, surely, wrap_dim
from ..shape.views import broadcast, distinct_dims, other_dims, rearranged
from .matmul import added_product, contracted, dot, matmul, mm, outer, unless_skipped


def linalg_matmul(self: Tensor, other: Tensor) -> Tensor:
    return matmul(self, other)


def _int_mm(self: Tensor, mat2: Tensor) -> Tensor:
    assert self.element_size() == 1 and mat2.dtype == torch.int8, "_int_mm needs 8-bit integers"
    return mm(converted(self, torch.int32), converted(mat2, torch.int32))


def ger(self: Tensor, vec2: Tensor) -> Tensor:
    return outer(self, vec2)


def addr(self: Tensor, vec1: Tensor, vec2: Tensor, beta: number, alpha: number) -> Tensor:
    dtype = common_dtype([self, vec1, vec2])
    has_bool = isinstance(beta, bool) or isinstance(alpha, bool)
    has_float = isinstance(beta, float) or isinstance(alpha, float)
    assert dtype == torch.bool or not has_bool, "alpha and beta can be bools only for bools"
    assert is_inexact(dtype) or not has_float, "alpha and beta must be integers here"
    product = outer(widened(converted(vec1, dtype)), widened(converted(vec2, dtype)))
    result = added_product(converted(self, dtype), product, beta, alpha)
    return nd.map("like", [broadcast(self, result.size()), result], dtype)


def addbmm(self: Tensor, batch1: Tensor, batch2: Tensor, beta: number, alpha: number) -> Tensor:
    assert batch1.dim() == 3 and batch2.dim() == 3, "addbmm needs two tensors of rank 3"
    fits = batch1.size(0) == batch2.size(0) and batch1.size(2) == batch2.size(1)
    assert fits, "sizes {} and {} cannot be multiplied".format(batch1.size(), batch2.size())
    assert self.dtype == batch1.dtype, "a product and what is added to it have different dtypes"
    if is_narrow_float(self.dtype):  # LibTorch rounds the sum after each matrix.
        first = contracted(batch1[:1].transpose(0, 1), batch2[:1], 0)
        total = nd.dense(added_product(self, first, beta, alpha))
        for i in range(1, nd.opaque(batch1.size(0))):
            nd.copy(total, added_product(total, contracted(batch1[i], batch2[i], 0), 1, alpha))
        return total
    product = contracted(batch1.transpose(0, 1), batch2, 0)
    return added_product(self, unless_skipped(product, alpha, True), beta, alpha)


def vdot(self: Tensor, other: Tensor) -> Tensor:
    return dot(conj_physical(self), other)


def linalg_vecdot(x: Tensor, y: Tensor, dim: int) -> Tensor:
    fits = is_inexact(x.dtype) and x.dtype == y.dtype
    assert fits, "vecdot needs floating-point or complex tensors of one dtype"
    if x.dim() == 1 and y.dim() == 1:
        return vdot(x, y)
    return converted((conj_physical(widened(x)) * widened(y)).sum([dim]), x.dtype)


def tensordot(self: Tensor, other: Tensor, dims_self: List[int], dims_other: List[int]) -> Tensor:
    assert len(dims_self) == len(dims_other), "tensordot needs as many dimensions of each tensor"
    left, right = distinct_dims(dims_self, self.dim()), distinct_dims(dims_other, other.dim())
    depth = broadcast_sizes([self.size(d) for d in left], [other.size(d) for d in right])
    rows, columns = other_dims(self.dim(), left), other_dims(other.dim(), right)
    height, width = [self.size(d) for d in rows], [other.size(d) for d in columns]
    x = broadcast(rearranged(self, rows + left), height + depth)
    y = broadcast(rearranged(other, right + columns), depth + width)
    product = contracted(x, nd.reshape(y, depth + [element_count(width)], False), 0)
    return nd.reshape(converted(product, self.dtype), height + width, False)


def inner(self: Tensor, other: Tensor) -> Tensor:
    if self.dim() == 0 or other.dim() == 0:
        return self * other
    fits = self.size(-1) == other.size(-1)
    assert fits, "inner needs equal last sizes, got {} and {}".format(self.size(), other.size())
    return tensordot(self, other, [-1], [-1])


def kron(self: Tensor, other: Tensor) -> Tensor:
    rank = max(self.dim(), other.dim())
    left: List[int] = []
    right: List[int] = []
    for d in range(-rank, 0):
        left += [self.dim() + d, -1]
        right += [-1, other.dim() + d]
    pairs = rearranged(self, left) * rearranged(other, right)
    sizes = [pairs.size(2 * d) * pairs.size(2 * d + 1) for d in range(rank)]
    return nd.reshape(pairs, sizes, False)


def linalg_cross(self: Tensor, other: Tensor, dim: int) -> Tensor:
    assert self.dim() == other.dim(), "cross needs tensors of one rank"
    assert self.dtype == other.dtype, "cross needs tensors of one dtype"
    assert self.size(dim) == 3 and other.size(dim) == 3, "cross needs vectors of 3 elements"
    d = wrap_dim(dim, self.dim())
    a = [widened(self.select(d, i)) for i in range(3)]
    b = [widened(other.select(d, i)) for i in range(3)]
    components = [a[i - 2] * b[i - 1] - a[i - 1] * b[i - 2] for i in range(3)]
    return nd.dense(torch.stack([converted(c, self.dtype) for c in components], d))


def cross(self: Tensor, other: Tensor, dim: Optional[int]) -> Tensor:
    if dim is not None:
        return linalg_cross(self, other, dim)
    sizes, result = self.size(), self
    assert 3 in sizes, "cross needs a dimension of size 3"
    for d in range(self.dim()):
        if sizes[d] == 3 and 3 not in sizes[:d]:
            result = linalg_cross(self, other, d)
    return nd.dense(result)


def chained_product(matrices: List[Tensor]) -> Tensor:
    """Multiplies outwards from the smallest size, which costs at most twice the best order."""
    count = len(matrices)
    if surely(count == 2):
        return mm(matrices[0], matrices[1])
    cut, smallest = count, matrices[-1].size(1)
    for i in range(count):
        if matrices[i].size(0) < smallest:
            cut, smallest = i, matrices[i].size(0)
    left, right = matrices[max(cut - 1, 0)], matrices[min(cut, count - 1)]
    for i in range(cut - 2, -1, -1):
        left = mm(matrices[i], left)
    for i in range(cut + 1, count):
        right = mm(right, matrices[i])
    return right if cut == 0 else left if cut == count else mm(left, right)


def chain_matmul(matrices: List[Tensor]) -> Tensor:
    assert len(matrices) > 0, "chain_matmul needs a matrix"
    for matrix in matrices:
        assert matrix.dim() == 2, "chain_matmul needs matrices"
    return matrices[0].clone() if len(matrices) == 1 else chained_product(matrices)


def linalg_multi_dot(tensors: List[Tensor]) -> Tensor:
    assert len(tensors) >= 2, "multi_dot needs at least 2 tensors"
    first, last = tensors[0], tensors[-1]
    row = first.unsqueeze(0) if first.dim() == 1 else first
    column = last.unsqueeze(1) if last.dim() == 1 else last
    result = chain_matmul([row] + tensors[1:-1] + [column])
    result = result.select(1, 0) if last.dim() == 1 else result
    return result.select(0, 0) if first.dim() == 1 else result
