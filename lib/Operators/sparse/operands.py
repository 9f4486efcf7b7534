"""How the operators on plain tensors serve sparse ones.

An operator that has no sparse variant gets the `sparse_operand` of each sparse argument, and
`sparse_result` has the last word.
"""

from typing import Any, List, Optional

import torch
from torch import Tensor

from ..core import nd
from ..core.nd import number
from ..core.roles import implicit, variant_of
from ..core.sizes import check_same_sizes, wrap_dim
from ..core.tags import reads_metadata, takes_sparse
from ..elementwise.arithmetic import add, div__true, mul, sub
from ..elementwise.powers import pow__number
from ..reductions.reductions import sum__all, sum__over, summand
from ..shape.views import broadcast, check_broadcast, numpy_T, other_dims, t, transpose
from .tensors import (
    coalesce,
    coalesced,
    coo,
    coo_parts,
    has_sparse_layout,
    is_compressed,
    row_major_offsets,
    sparse_dim,
    sparse_entries,
    sparse_sizes,
    summed_by_index,
)


def with_values(x: Tensor, values: Tensor, shares_indices: bool = False) -> Tensor:
    indices, starts, _, _, is_coalesced = nd.sparse_parts(x)
    if not shares_indices:
        indices, starts = indices.clone(), None if starts is None else starts.clone()
    return nd.encoded(nd.encoding(x), (indices, starts, values, sparse_sizes(x), is_coalesced))


@implicit
def sparse_operand(name: str, x: Tensor) -> Tensor:
    """An operator that is linear gets the values, and one that only keeps zeros their sums."""
    if nd.has_tag(name, reads_metadata):
        return nd.fill(sparse_sizes(x), 0, nd.sparse_parts(x)[2].dtype)
    if nd.has_tag(name, takes_sparse) and not sums_entries(name):
        return nd.sparse_parts(x)[2]
    if not sums_entries(name):
        nd.refuse("this operator is not supported on sparse tensors; call to_dense() first")
    return nd.sparse_parts(summed_entries(x))[2]


def sums_entries(name: str) -> bool:
    return "keeps_zeros" in nd.tag_words(name, takes_sparse)


def summed_entries(x: Tensor) -> Tensor:
    return x if is_compressed(x) else coalesce(x)


@implicit
def sparse_result(name: str, first: Any, operand: Any, result: Any) -> Any:
    words = nd.tag_words(name, takes_sparse)
    if nd.has_tag(name, reads_metadata) or "query" in words or not has_sparse_layout(first):
        return result
    x, values = nd.as_tensor(first), nd.as_tensor(result)
    if sums_entries(name):
        return with_values(summed_entries(x), values)
    return with_values(x, values, "alias" in words or result is operand)


def dense_operand(x: Tensor) -> Tensor:
    if nd.encoding(x) != "":
        nd.refuse("this operand must be a dense tensor; call to_dense() first")
    return x


@variant_of(transpose, "sparse")
def sparse_transpose(self: Tensor, dim0: int, dim1: int) -> Tensor:
    a, b = wrap_dim(dim0, self.dim()), wrap_dim(dim1, self.dim())
    if a == b:
        return self
    order = [b if d == a else a if d == b else d for d in range(self.dim())]
    indices, starts, values, _, is_coalesced = nd.sparse_parts(self)
    sizes = [self.size(d) for d in order]
    if is_compressed(self):
        other = "sparse_csc" if nd.encoding(self) == "sparse_csr" else "sparse_csr"
        return nd.encoded(other, (indices, starts, values, sizes, True))
    assert max(a, b) < sparse_dim(self), "only sparse dimensions can be transposed"
    swapped = torch.stack([indices[d] for d in order[: sparse_dim(self)]])
    return coo(swapped, values.clone(), sizes, is_coalesced and values.size(0) == 0)


@variant_of(t, "sparse")
def sparse_t(self: Tensor) -> Tensor:
    assert self.dim() <= 2 and sparse_dim(self) == self.dim(), "t() needs a sparse matrix"
    return self.transpose(0, -1)


@variant_of(numpy_T, "sparse")
def sparse_numpy_T(self: Tensor) -> Tensor:
    indices, values, is_coalesced = coo_parts(self)
    assert values.dim() == 1, "only sparse dimensions can be transposed"
    return coo(indices.flip([0]), values, self.size()[::-1], is_coalesced and self.dim() == 1)


@variant_of(mul, "sparse")
def sparse_mul(self: Tensor, other: Tensor) -> Tensor:
    x, factor = (self, other) if has_sparse_layout(self) else (other, self)
    if dense_operand(factor).dim() == 0:
        return with_values(x, nd.sparse_parts(x)[2] * factor)
    if is_compressed(x):
        assert nd.encoding(x) == "sparse_csr", "a CSC matrix can be multiplied only by a number"
        check_same_sizes(factor.size(), x.size(), "the factor of a CSR matrix")
    check_broadcast(factor, x.size())
    places, values = sparse_entries(x)
    return with_values(x, values * torch.index(broadcast(factor, x.size()), places))


@variant_of(div__true, "sparse")
def sparse_div__true(self: Tensor, other: Tensor) -> Tensor:
    assert dense_operand(other).dim() == 0, "a sparse tensor can be divided only by a number"
    return with_values(self, coo_parts(self)[1] / other)


@variant_of(pow__number, "sparse")
def sparse_pow__number(self: Tensor, exponent: number) -> Tensor:
    assert float(exponent) != 0, "a sparse tensor to the power of 0 would be dense"
    x = coalesce(self)
    return with_values(x, coo_parts(x)[1].pow(exponent))


def merged_places(a: Tensor, b: Tensor) -> Tensor:
    """Where each of the offsets goes if the two are merged as if sorted, and equal ones meet."""
    m, n, beyond = a.size(0), b.size(0), 1 << 62
    places = nd.empty([m + n], torch.int64)
    i, j, count = 0, 0, 0
    while i < m or j < n:
        x = int(nd.load(a, [i])) if i < m else beyond
        y = int(nd.load(b, [j])) if j < n else beyond
        if x <= y:
            nd.store(places, [i], count)
        if y <= x:
            nd.store(places, [m + j], count)
        i, j, count = i + int(x <= y), j + int(y <= x), count + 1
    return places


def sum_of_coo_tensors(a: Tensor, b: Tensor, alpha: number) -> Tensor:
    (first, x, is_x_sorted), (second, y, is_y_sorted) = coo_parts(a), coo_parts(b)
    assert x.dim() == y.dim(), "sparse operands need the same number of sparse dimensions"
    offsets = [row_major_offsets(sparse_entries(z)[0], a.size(), z._nnz()) for z in [a, b]]
    places = merged_places(offsets[0], offsets[1])
    count = nd.as_size(int(torch.constant_pad_nd(places + 1, [0, 1]).max()))
    indices = nd.empty([first.size(0), count], torch.int64)
    indices.index_copy_(1, places, torch.cat([first, second], 1))
    values = torch.cat([x, torch.add(torch.zeros_like(y), y, alpha=alpha)])
    is_sorted = (is_x_sorted or x.size(0) == 0) and (is_y_sorted or y.size(0) == 0)
    return coo(indices, summed_by_index(values, places, count), a.size(), is_sorted)


@variant_of(add, "sparse")
def sparse_add(self: Tensor, other: Tensor, alpha: number) -> Tensor:
    check_same_sizes(other.size(), self.size(), "a sum with a sparse tensor")
    if nd.encoding(self) == "sparse_coo":
        return sum_of_coo_tensors(self, other, alpha)
    if is_compressed(self):
        return nd.dense(torch.add(dense_operand(other), self.to_dense(), alpha=alpha))
    return nd.dense(torch.add(self, other.to_dense(), alpha=alpha))


@variant_of(sub, "sparse")
def sparse_sub(self: Tensor, other: Tensor, alpha: number) -> Tensor:
    assert nd.encoding(other) == "sparse_coo", "only a COO tensor can be subtracted"
    return torch.add(self, -other, alpha=alpha)


@variant_of(sum__all, "sparse")
def sparse_sum__all(self: Tensor, dtype: Optional[int]) -> Tensor:
    return nd.sparse_parts(self)[2].sum(dtype=dtype)


@variant_of(sum__over, "sparse")
def sparse_sum__over(
    self: Tensor, dim: Optional[List[int]], keepdim: bool, dtype: Optional[int]
) -> Tensor:
    if keepdim or dim is None or len(dim) == 0 or is_compressed(self):
        nd.refuse("only named dimensions of a COO tensor can be summed, without keepdim")
    assert dim is not None
    return _sparse_sum__over(with_values(self, summand(coo_parts(self)[1], dtype)), dim)


def _sparse_sum__all(self: Any) -> Tensor:
    return coo_parts(self)[1].sum()


def _sparse_sum__all_as(self: Any, dtype: int) -> Tensor:
    return coo_parts(self)[1].sum(dtype=dtype)


def _sparse_sum__over(self: Any, dim: List[int]) -> Tensor:
    values, rank, sizes = coo_parts(self)[1], sparse_dim(self), sparse_sizes(self)
    dims = [wrap_dim(d, len(sizes)) for d in dim]
    if len(dims) == 0 or max(dims) >= rank:
        nd.refuse("only sparse dimensions can be summed")
    places, kept = sparse_entries(self)[0], other_dims(rank, dims)
    assert len(kept) + len(dims) == rank, "a dimension is named twice"
    if len(kept) == 0:
        return values.sum([0])
    return coalesced([places[d] for d in kept], values, [sizes[d] for d in kept] + sizes[rank:])


def _sparse_sum__over_as(self: Any, dim: List[int], dtype: int) -> Tensor:
    return _sparse_sum__over(nd.as_tensor(self).to(dtype), dim)
