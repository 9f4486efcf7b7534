"""Solutions, inverses and determinants of square matrices, from their LU factors."""

import math
from typing import List, Optional, Tuple

import torch
from torch import Tensor

from ..core import nd
from ..core.promotion import converted, promote_types
from ..core.sizes import element_count
from ..shape.views import distinct_dims, mT, other_dims, rearranged
from .lu import check_regular, linalg_lu_solve, lu_factors, zero_pivots
from .matrices import check_square, identity_matrices, main_diagonal


def right_hand_sides(a: Tensor, b: Tensor) -> Tuple[Tensor, bool]:
    """As matrices, and whether they were vectors."""
    if b.dim() == 1:
        return b.unsqueeze(1), True
    if b.dim() != a.dim() - 1:
        return b, False
    are_vectors = b.size() == a.size()[:-1]
    return b.unsqueeze(-1) if are_vectors else b.unsqueeze(0), are_vectors


def _linalg_solve_ex(
    A: Tensor, B: Tensor, left: bool, check_errors: bool
) -> Tuple[Tensor, Tensor, Tensor, Tensor]:
    check_square(A, "solve")
    b, are_vectors = right_hand_sides(A, B)
    assert left or not are_vectors, "solve needs matrices when left is False"
    lu, pivots = lu_factors(A)
    info = zero_pivots(lu)
    if check_errors:
        check_regular(info, "solve")
    x = linalg_lu_solve(lu, pivots, b, left, False)
    return x.select(-1, 0) if are_vectors else x, lu, pivots, info


def linalg_solve_ex(A: Tensor, B: Tensor, left: bool, check_errors: bool) -> Tuple[Tensor, Tensor]:
    x, _, _, info = _linalg_solve_ex(A, B, left, check_errors)
    return x, info


def linalg_solve(A: Tensor, B: Tensor, left: bool) -> Tensor:
    return linalg_solve_ex(A, B, left, True)[0]


def linalg_inv_ex(A: Tensor, check_errors: bool) -> Tuple[Tensor, Tensor]:
    check_square(A, "inv")
    lu, pivots = lu_factors(A)
    info = zero_pivots(lu)
    if check_errors:
        check_regular(info, "inv")
    n = A.size(-1)
    return linalg_lu_solve(lu, pivots, identity_matrices([], n, n, A.dtype), True, False), info


def linalg_inv(A: Tensor) -> Tensor:
    return linalg_inv_ex(A, True)[0]


def inverse(self: Tensor) -> Tensor:
    return linalg_inv(self)


def linalg_tensorinv(self: Tensor, ind: int) -> Tensor:
    assert ind > 0, "tensorinv needs a positive ind, got {}".format(ind)
    nd.prefer_constant(ind)
    rows, columns = self.size()[:ind], self.size()[ind:]
    matrix = nd.reshape(self, [element_count(rows), element_count(columns)], False)
    return nd.reshape(linalg_inv(matrix), columns + rows, False)


def linalg_tensorsolve(self: Tensor, other: Tensor, dims: Optional[List[int]]) -> Tensor:
    a = self
    if dims is not None:
        moved = distinct_dims(dims, self.dim())
        a = rearranged(self, other_dims(self.dim(), moved) + moved)
    sizes, n = a.size()[other.dim() :], other.numel()
    fits = element_count(sizes) == n
    assert fits, "tensorsolve: sizes {} and {} form no equation".format(self.size(), other.size())
    return nd.reshape(linalg_solve(a.reshape([n, n]), other.flatten(), True), sizes, False)


def determinant_factors(a: Tensor, name: str) -> Tensor:
    """The diagonal of U, negated at each step that swaps two rows."""
    check_square(a, name)
    lu, pivots = lu_factors(a)
    stays = pivots == nd.iota(pivots.size(-1)) + 1
    return torch.where(stays, main_diagonal(lu), -main_diagonal(lu))


def linalg_det(A: Tensor) -> Tensor:
    factors = determinant_factors(A, "det")
    wide = converted(
        factors, promote_types(A.dtype, torch.float64)
    )  # A partial product may be huge.
    return nd.dense(converted(wide.prod(-1), A.dtype))


def det(self: Tensor) -> Tensor:
    return linalg_det(self)


def linalg_slogdet(A: Tensor) -> Tuple[Tensor, Tensor]:
    factors = determinant_factors(A, "slogdet")
    return nd.dense(factors.sgn().prod(-1)), nd.dense(factors.abs().log().sum([-1]))


def slogdet(self: Tensor) -> Tuple[Tensor, Tensor]:
    return linalg_slogdet(self)


def logdet(self: Tensor) -> Tensor:
    sign, logarithm = linalg_slogdet(self)
    if self.is_complex():
        return sign.log() + logarithm
    return torch.where(sign < 0, math.nan, logarithm)


def saved_factors(a: Tensor) -> Tuple[Tensor, Tensor]:
    """A determinant's backward pass expects those of a real, row-major matrix's transpose."""
    return torch.linalg_lu_factor_ex(mT(a) if not a.is_complex() and a.is_contiguous() else a)[:2]


def _linalg_det(A: Tensor) -> Tuple[Tensor, Tensor, Tensor]:
    result = linalg_det(A)
    lu, pivots = saved_factors(A)
    return result, lu, pivots


def _linalg_slogdet(A: Tensor) -> Tuple[Tensor, Tensor, Tensor, Tensor]:
    sign, logarithm = linalg_slogdet(A)
    lu, pivots = saved_factors(A)
    return sign, logarithm, lu, pivots


def _linalg_check_errors(info: Tensor, api_name: str, is_matrix: bool) -> None:
    assert bool((info == 0).all()), "{} could not factorise a matrix".format(api_name)
