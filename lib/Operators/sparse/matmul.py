"""Products with a sparse factor."""

from typing import Any, Optional

import torch
from torch import Tensor

from ..core import nd
from ..core.nd import number
from ..core.promotion import converted, is_inexact, is_narrow_float, widened
from ..core.roles import variant_of
from ..core.sizes import check_same_sizes, element_count
from ..elementwise.arithmetic import surely_equals
from ..linalg.matmul import added_product, addmm, addmv, bmm, linear, matmul, mm, mv
from .operands import dense_operand
from .tensors import (
    coalesced,
    compressed_parts,
    coo,
    has_sparse_layout,
    is_compressed,
    sparse_entries,
    sparse_values,
)


def reduced_rows(a: Tensor, b: Tensor, is_transposed: bool, reduction: str) -> Tensor:
    """Each entry of `a`, or of its transpose, scales a row of `b` for a row of the result."""
    assert a.dim() == 2 and a.dense_dim() == 0 and b.dim() == 2, "a sparse product needs matrices"
    assert a.dtype == dense_operand(b).dtype, "the factors of a product have different dtypes"
    assert b.dtype != torch.bool, "products are not defined on bools"
    row, column = int(is_transposed), int(not is_transposed)
    fits = a.size(column) == b.size(0)
    assert fits, "sizes {} and {} cannot be multiplied".format(a.size(), b.size())
    places, values = sparse_entries(a)
    terms = widened(b.index_select(0, places[column])) * widened(values).unsqueeze(1)
    result = nd.fill([a.size(row), b.size(1)], 0, terms.dtype)
    if reduction == "sum":
        return converted(result.index_add_(0, places[row], terms), b.dtype)
    return converted(
        result.index_reduce(0, places[row], terms, reduction, include_self=False), b.dtype
    )


def product_of_coo_matrices(a: Tensor, b: Tensor) -> Tensor:
    """Each entry of `a` meets each entry in one row of `b`."""
    fits = a.dim() == 2 and b.dim() == 2 and a.dense_dim() + b.dense_dim() == 0
    assert fits and a.size(1) == b.size(0), "sizes {} and {} do not fit".format(a.size(), b.size())
    fits = a.dtype == b.dtype and is_inexact(a.dtype) and not is_narrow_float(a.dtype)
    assert fits, "two sparse factors must both be float32, float64 or of one complex dtype"
    places, values = sparse_entries(a)
    rows = b.to_sparse_csr()
    starts, columns = compressed_parts(rows, "sparse_csr")
    counts = starts.diff()[places[1]]
    left = torch.repeat_interleave(counts)
    right = nd.iota(left.size(0)) + (starts[places[1]] + counts - counts.cumsum(0))[left]
    terms = values[left] * sparse_values(rows)[right]
    return coalesced([places[0][left], columns[right]], terms, [a.size(0), b.size(1)])


@variant_of(bmm, "sparse")
def sparse_bmm(self: Tensor, mat2: Tensor) -> Tensor:
    """As one matrix, with the batch along its diagonal."""
    fits = nd.encoding(self) == "sparse_coo" and self.dim() == 3 and self.dense_dim() == 0
    assert fits and dense_operand(mat2).dim() == 3, "bmm needs a COO and a dense tensor of rank 3"
    count, m, k = self.size()
    check_same_sizes(mat2.size()[:2], [count, k], "the second factor's first dimensions")
    places, values = sparse_entries(self)
    indices = torch.stack([places[0] * m + places[1], places[0] * k + places[2]])
    blocks = coo(indices, values, [count * m, count * k], False)
    return reduced_rows(blocks, mat2.flatten(0, 1), False, "sum").view([count, m, mat2.size(2)])


@variant_of(mm, "sparse")
def sparse_mm(self: Tensor, mat2: Tensor) -> Tensor:
    if nd.encoding(self) == "sparse_coo" and nd.encoding(mat2) == "sparse_coo":
        return product_of_coo_matrices(self, mat2)
    if is_compressed(self) or is_compressed(mat2):
        fits = is_inexact(self.dtype) and not is_narrow_float(self.dtype)
        assert fits, "a CSR or CSC factor needs float32, float64 or a complex dtype"
    if has_sparse_layout(self):
        return reduced_rows(self, mat2, False, "sum")
    result = reduced_rows(mat2, self.t(), True, "sum").t()
    return nd.dense(result) if is_compressed(mat2) else result


@variant_of(mv, "sparse")
def sparse_mv(self: Tensor, vec: Tensor) -> Tensor:
    assert dense_operand(vec).dim() == 1, "mv needs a matrix and a vector"
    return torch.mm(self, vec.unsqueeze(1)).select(1, 0)


@variant_of(matmul, "sparse")
def sparse_matmul(self: Tensor, other: Tensor) -> Tensor:
    if has_sparse_layout(self):
        return torch.mv(self, other) if other.dim() == 1 else torch.mm(self, other)
    rows = self.size()[:-1]
    product = torch.mm(self.reshape([element_count(rows), self.size(-1)]), other)
    return product.view(rows + [product.size(1)])


@variant_of(addmm, "sparse")
def sparse_addmm(self: Tensor, mat1: Tensor, mat2: Tensor, beta: number, alpha: number) -> Tensor:
    if surely_equals(beta, 1.0) and surely_equals(alpha, 1.0):  # As in `executed_addmm`.
        return dense_operand(self) + torch.mm(mat1, mat2)
    return _sparse_addmm(self, mat1, mat2, beta, alpha)


@variant_of(addmv, "sparse")
def sparse_addmv(self: Tensor, mat: Tensor, vec: Tensor, beta: number, alpha: number) -> Tensor:
    assert is_compressed(mat) and self.dtype == mat.dtype, "addmv needs a CSR or CSC matrix"
    return added_product(dense_operand(self), torch.mv(mat, vec), beta, alpha)


@variant_of(linear, "sparse")
def sparse_linear(input: Tensor, weight: Tensor, bias: Optional[Tensor]) -> Tensor:
    if bias is not None and input.dim() == 2:
        return _sparse_addmm(bias, input, weight.t(), 1, 1)
    product = input.matmul(weight.t())
    return product if bias is None else product + dense_operand(bias)


def _sparse_addmm(self: Any, mat1: Any, mat2: Any, beta: number, alpha: number) -> Tensor:
    x, a, b = dense_operand(nd.as_tensor(self)), nd.as_tensor(mat1), nd.as_tensor(mat2)
    assert nd.encoding(b) != "sparse_coo", "only the first factor of addmm can be a COO tensor"
    assert x.dtype == a.dtype, "a product and what is added to it have different dtypes"
    return nd.dense(added_product(x, widened(torch.mm(a, b)), beta, alpha))


def _sparse_mm(sparse: Any, dense: Any) -> Tensor:
    if has_sparse_layout(dense) and not has_sparse_layout(sparse):
        return torch.mm(nd.as_tensor(dense).t(), nd.as_tensor(sparse).t()).t()
    return torch.mm(nd.as_tensor(sparse), nd.as_tensor(dense))


def _sparse_mm__reduced(sparse: Any, dense: Any, reduce: str) -> Tensor:
    a, b = nd.as_tensor(sparse), nd.as_tensor(dense)
    assert nd.encoding(a) == "sparse_csr" and b.is_floating_point(), "reduce needs CSR and floats"
    assert reduce in ["sum", "mean", "amax", "amin", "max", "min"], "there is no such reduction"
    return reduced_rows(a, b, False, "a" + reduce if reduce in ["max", "min"] else reduce)
