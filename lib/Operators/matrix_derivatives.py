"""The derivatives of solutions, determinants and spectra, in closed form."""

from typing import List, Optional, Tuple

import torch
from torch import Tensor

from . import nd
from .cholesky import cholesky_solve, linalg_cholesky_ex
from .diagonals import diagonal_numbers
from .least_squares import linalg_pinv__tensors
from .linear_systems import linalg_det, linalg_inv_ex, linalg_slogdet
from .lu import lu_factors, pivot_order, reordered_rows
from .matrices import batch_of_matrices, matrix_product, submatrix
from .spectra import _linalg_eigh, _linalg_svd
from .views import mT


def implicit_differentiable_linalg_cholesky_ex(
    self: Tensor, upper: bool, check_errors: bool
) -> Tuple[Tensor, Tensor]:
    factor, info = linalg_cholesky_ex(self, upper, check_errors)
    lower = nd.declared("cholesky", [mT(factor) if upper else factor], [self])[0]
    return mT(lower) if upper else lower, info


def solved(a: Tensor, b: Tensor, upper: bool, left: bool, unit: bool = False) -> Tensor:
    return torch.linalg_solve_triangular(a, b, upper=upper, left=left, unitriangular=unit)


def implicit_cholesky_gradients(
    given: List[Tensor], results: List[Tensor], inputs: List[Tensor]
) -> List[Tensor]:
    lower = results[0]
    inner = matrix_product(mT(lower), given[0]).tril()
    middle = (inner + mT(inner.tril(-1))) / 2
    return [solved(lower, solved(mT(lower), middle, True, True), False, False)]


def implicit_differentiable_cholesky_solve(self: Tensor, input2: Tensor, upper: bool) -> Tensor:
    """LibTorch takes the factor to be a full matrix here."""
    x = cholesky_solve(self, input2, upper)
    given = [batch_of_matrices(a, x.size()[:-2]) for a in [self, mT(input2) if upper else input2]]
    return nd.declared("cholesky_solve", [x], given)[0]


def implicit_cholesky_solve_gradients(
    given: List[Tensor], results: List[Tensor], inputs: List[Tensor]
) -> List[Tensor]:
    sides = torch.cholesky_solve(given[0], inputs[1])
    outer = matrix_product(sides, mT(results[0]))
    return [sides, -matrix_product(outer + mT(outer), inputs[1])]


def implicit_differentiable_linalg_inv_ex(A: Tensor, check_errors: bool) -> Tuple[Tensor, Tensor]:
    inverse, info = linalg_inv_ex(A, check_errors)
    return nd.declared("inverse", [inverse], [A])[0], info


def implicit_inverse_gradients(
    given: List[Tensor], results: List[Tensor], inputs: List[Tensor]
) -> List[Tensor]:
    return [-matrix_product(matrix_product(mT(results[0]), given[0]), mT(results[0]))]


def implicit_differentiable_linalg_pinv__tensors(
    self: Tensor, atol: Optional[Tensor], rtol: Optional[Tensor], hermitian: bool
) -> Tensor:
    p = linalg_pinv__tensors(self, atol, rtol, hermitian)
    return nd.declared("pseudoinverse", [p], [batch_of_matrices(self, p.size()[:-2])])[0]


def implicit_pseudoinverse_gradients(
    given: List[Tensor], results: List[Tensor], inputs: List[Tensor]
) -> List[Tensor]:
    a, p, g = inputs[0], results[0], given[0]
    left, right = mT(g) @ p @ mT(p), mT(p) @ p @ mT(g)
    return [left - a @ (p @ left) + right - right @ p @ a - mT(p) @ g @ mT(p)]


def implicit_differentiable_linalg_det(A: Tensor) -> Tensor:
    return nd.declared("determinant", [linalg_det(A)], [A])[0]


def implicit_determinant_gradients(
    given: List[Tensor], results: List[Tensor], inputs: List[Tensor]
) -> List[Tensor]:
    """As in LibTorch, that of a singular matrix is zero."""
    value = results[0][..., None, None]
    cofactors = torch.where(value == 0, 0, value * mT(linalg_inv_ex(inputs[0], False)[0]))
    is_number = nd.fill([], inputs[0].size(-1) == 1, torch.bool)
    return [given[0][..., None, None] * torch.where(is_number, 1, cofactors)]


def implicit_differentiable_linalg_slogdet(A: Tensor) -> Tuple[Tensor, Tensor]:
    sign, logarithm = linalg_slogdet(A)
    return sign.detach(), nd.declared("log_determinant", [logarithm], [A])[0]


def implicit_log_determinant_gradients(
    given: List[Tensor], results: List[Tensor], inputs: List[Tensor]
) -> List[Tensor]:
    return [given[0][..., None, None] * mT(linalg_inv_ex(inputs[0], False)[0])]


def implicit_differentiable_lu_factors(matrices: Tensor) -> Tuple[Tensor, Tensor]:
    lu, pivots = lu_factors(matrices)
    swapped = reordered_rows(matrices, pivot_order(pivots, matrices.size(-2), False))
    return nd.declared("unpivoted_lu", [lu], [swapped])[0], pivots


def implicit_unpivoted_lu_gradients(
    given: List[Tensor], results: List[Tensor], inputs: List[Tensor]
) -> List[Tensor]:
    """A matrix that is not square is taken as part of one, whose factors go on as the identity."""
    m, n = results[0].size()[-2:]
    size = max(m, n)
    sizes, starts = results[0].size()[:-2] + [size, size], [0 for _ in results[0].size()]
    lu, g = nd.pad(results[0], sizes, starts, 0), nd.pad(given[0], sizes, starts, 0)
    numbers = diagonal_numbers(lu)
    lower = torch.where(numbers == 0, 1, lu.tril())
    upper = torch.where((numbers == 0) & (nd.iota(size) >= min(m, n)), 1, lu.triu())
    below, above = matrix_product(mT(lower), g.tril(-1)), matrix_product(g.triu(), mT(upper))
    middle = torch.where(numbers < 0, below, above)
    whole = solved(mT(upper), solved(mT(lower), middle, True, True, True), False, False)
    return [submatrix(whole, 0, m, 0, n)]


def implicit_differentiable__linalg_eigh(
    A: Tensor, UPLO: str, compute_v: bool
) -> Tuple[Tensor, Tensor]:
    values, vectors = _linalg_eigh(A, UPLO, True)
    values, vectors = nd.declared("eigh", [values, vectors], [A])
    return values, vectors if compute_v else nd.empty([0], A.dtype)


def over_gaps(a: Tensor, values: Tensor) -> Tensor:
    """Divides by the differences of the values. Where nothing is to divide, these may be 0."""
    gaps = values.unsqueeze(-2) - values.unsqueeze(-1)
    return a / torch.where((gaps == 0) & (a == 0), 1, gaps)


def implicit_eigh_gradients(
    given: List[Tensor], results: List[Tensor], inputs: List[Tensor]
) -> List[Tensor]:
    values, vectors = results
    turns = matrix_product(mT(vectors), given[1])
    middle = over_gaps((turns - mT(turns)) / 2, values) + given[0].diag_embed()
    return [matrix_product(matrix_product(vectors, middle), mT(vectors))]


def implicit_differentiable__linalg_svd(
    A: Tensor, full_matrices: bool, compute_uv: bool, driver: Optional[str]
) -> Tuple[Tensor, Tensor, Tensor]:
    u, values, vh = _linalg_svd(A, full_matrices and compute_uv, True, driver)
    u, values, vh = nd.declared("svd", [u, values, vh], [A])
    if not compute_uv:
        return nd.empty([0], A.dtype), values, nd.empty([0], A.dtype)
    return u, values, vh


def implicit_svd_gradients(
    given: List[Tensor], results: List[Tensor], inputs: List[Tensor]
) -> List[Tensor]:
    values = results[1]
    m, n, k = inputs[0].size(-2), inputs[0].size(-1), values.size(-1)
    u, gu = [submatrix(x, 0, m, 0, k) for x in [results[0], given[0]]]
    v, gv = [submatrix(mT(x), 0, n, 0, k) for x in [results[2], given[2]]]
    left, right = matrix_product(mT(u), gu), matrix_product(mT(v), gv)
    turns = (left - mT(left)) * values.unsqueeze(-2) + values.unsqueeze(-1) * (right - mT(right))
    middle = over_gaps(turns, values * values) + given[1].diag_embed()
    # The parts of the vectors' gradients that lie outside the space which the vectors span.
    divisors = torch.where(values == 0, 1, values).unsqueeze(-2)
    outside_u = (gu - matrix_product(u, left)) / divisors
    outside_v = (gv - matrix_product(v, right)) / divisors
    inner = matrix_product(matrix_product(u, middle) + outside_u, mT(v))
    return [inner + matrix_product(u, mT(outside_v))]
