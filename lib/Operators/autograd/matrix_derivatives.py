"""The derivatives of solutions, determinants and spectra, in closed form."""

from typing import List, Optional, Tuple

import torch
from torch import Tensor

from ..complex.parts import split_parts
from ..core import nd
from ..core.promotion import converted
from ..core.roles import gradient_rule, variant_of
from ..linalg.cholesky import cholesky_solve, linalg_cholesky_ex
from ..linalg.eigensystems import linalg_eig, linalg_eigvals
from ..linalg.least_squares import linalg_pinv__tensors
from ..linalg.linear_systems import linalg_det, linalg_inv_ex, linalg_slogdet
from ..linalg.lu import lu_factors, pivot_order, reordered_rows
from ..linalg.matrices import (
    batch_of_matrices,
    conjugate_transpose,
    main_diagonal,
    matrix_product,
    submatrix,
)
from ..linalg.spectra import _linalg_eigh, _linalg_svd
from ..shape.diagonals import diagonal_numbers


@variant_of(linalg_cholesky_ex, "autograd")
def differentiable_linalg_cholesky_ex(
    self: Tensor, upper: bool, check_errors: bool
) -> Tuple[Tensor, Tensor]:
    factor, info = linalg_cholesky_ex(self, upper, check_errors)
    lower = nd.declared("cholesky", [conjugate_transpose(factor) if upper else factor], [self])[0]
    return conjugate_transpose(lower) if upper else lower, info


def solved(a: Tensor, b: Tensor, upper: bool, left: bool, unit: bool = False) -> Tensor:
    return torch.linalg_solve_triangular(a, b, upper=upper, left=left, unitriangular=unit)


@gradient_rule("cholesky")
def cholesky_gradients(
    given: List[Tensor], results: List[Tensor], inputs: List[Tensor]
) -> List[Tensor]:
    lower = results[0]
    inner = matrix_product(conjugate_transpose(lower), given[0]).tril()
    middle = (inner + conjugate_transpose(inner.tril(-1))) / 2
    return [solved(lower, solved(conjugate_transpose(lower), middle, True, True), False, False)]


@variant_of(cholesky_solve, "autograd")
def differentiable_cholesky_solve(self: Tensor, input2: Tensor, upper: bool) -> Tensor:
    """LibTorch takes the factor to be a full matrix here."""
    x = cholesky_solve(self, input2, upper)
    given = [
        batch_of_matrices(a, x.size()[:-2])
        for a in [self, conjugate_transpose(input2) if upper else input2]
    ]
    return nd.declared("cholesky_solve", [x], given)[0]


@gradient_rule("cholesky_solve")
def cholesky_solve_gradients(
    given: List[Tensor], results: List[Tensor], inputs: List[Tensor]
) -> List[Tensor]:
    sides = torch.cholesky_solve(given[0], inputs[1])
    outer = matrix_product(sides, conjugate_transpose(results[0]))
    return [sides, -matrix_product(outer + conjugate_transpose(outer), inputs[1])]


@variant_of(linalg_inv_ex, "autograd")
def differentiable_linalg_inv_ex(A: Tensor, check_errors: bool) -> Tuple[Tensor, Tensor]:
    inverse, info = linalg_inv_ex(A, check_errors)
    return nd.declared("inverse", [inverse], [A])[0], info


@gradient_rule("inverse")
def inverse_gradients(
    given: List[Tensor], results: List[Tensor], inputs: List[Tensor]
) -> List[Tensor]:
    return [
        -matrix_product(
            matrix_product(conjugate_transpose(results[0]), given[0]),
            conjugate_transpose(results[0]),
        )
    ]


@variant_of(linalg_pinv__tensors, "autograd")
def differentiable_linalg_pinv__tensors(
    self: Tensor, atol: Optional[Tensor], rtol: Optional[Tensor], hermitian: bool
) -> Tensor:
    p = linalg_pinv__tensors(self, atol, rtol, hermitian)
    return nd.declared("pseudoinverse", [p], [batch_of_matrices(self, p.size()[:-2])])[0]


def triple_product(x: Tensor, y: Tensor, z: Tensor) -> Tensor:
    """The outer two have one shape. The square on the way is that of their shorter side."""
    return x @ (y @ z) if x.size(-2) >= x.size(-1) else (x @ y) @ z


@gradient_rule("pseudoinverse")
def pseudoinverse_gradients(
    given: List[Tensor], results: List[Tensor], inputs: List[Tensor]
) -> List[Tensor]:
    a, p, g = inputs[0], results[0], given[0]
    ph, gh = conjugate_transpose(p), conjugate_transpose(g)
    left, right = triple_product(gh, p, ph), triple_product(ph, p, gh)
    inside = triple_product(a, p, left) + triple_product(right, p, a) + triple_product(ph, g, ph)
    return [left + right - inside]


@variant_of(linalg_det, "autograd")
def differentiable_linalg_det(A: Tensor) -> Tensor:
    return nd.declared("determinant", [linalg_det(A)], [A])[0]


@gradient_rule("determinant")
def determinant_gradients(
    given: List[Tensor], results: List[Tensor], inputs: List[Tensor]
) -> List[Tensor]:
    """As in LibTorch, that of a singular matrix is zero."""
    value = results[0][..., None, None].conj_physical()
    cofactors = torch.where(
        value == 0, 0, value * conjugate_transpose(linalg_inv_ex(inputs[0], False)[0])
    )
    is_number = nd.fill([], inputs[0].size(-1) == 1, torch.bool)
    return [given[0][..., None, None] * torch.where(is_number, 1, cofactors)]


@variant_of(linalg_slogdet, "autograd")
def differentiable_linalg_slogdet(A: Tensor) -> Tuple[Tensor, Tensor]:
    sign, logarithm = linalg_slogdet(A)
    sign, logarithm = nd.declared("log_determinant", [sign, logarithm], [A])
    return sign if A.is_complex() else sign.detach(), logarithm


@gradient_rule("log_determinant")
def log_determinant_gradients(
    given: List[Tensor], results: List[Tensor], inputs: List[Tensor]
) -> List[Tensor]:
    g = given[1]
    if given[0].is_complex():
        g = torch.complex(g, split_parts(given[0] * results[0].conj_physical())[1])
    return [g[..., None, None] * conjugate_transpose(linalg_inv_ex(inputs[0], False)[0])]


@variant_of(lu_factors, "autograd")
def differentiable_lu_factors(matrices: Tensor) -> Tuple[Tensor, Tensor]:
    lu, pivots = lu_factors(matrices)
    swapped = reordered_rows(matrices, pivot_order(pivots, matrices.size(-2), False))
    return nd.declared("unpivoted_lu", [lu], [swapped])[0], pivots


@gradient_rule("unpivoted_lu")
def unpivoted_lu_gradients(
    given: List[Tensor], results: List[Tensor], inputs: List[Tensor]
) -> List[Tensor]:
    """What lies below or beside the leading square is the solution of a system with its factors."""
    lu, g = results[0], given[0]
    m, n = lu.size()[-2:]
    k = nd.as_size(min(m, n))
    square = submatrix(lu, 0, k, 0, k)
    numbers = diagonal_numbers(square)
    lower = conjugate_transpose(torch.where(numbers == 0, 1, square.tril()))
    upper = conjugate_transpose(square.triu())
    below = solved(upper, g[..., k:, :k], False, False)
    beside = solved(lower, g[..., :k, k:], True, True, True)
    own = submatrix(g, 0, k, 0, k)
    of_lower = (own - matrix_product(beside, conjugate_transpose(lu[..., :k, k:]))).tril(-1)
    of_upper = (own - matrix_product(conjugate_transpose(lu[..., k:, :k]), below)).triu()
    middle = torch.where(
        numbers < 0, matrix_product(lower, of_lower), matrix_product(of_upper, upper)
    )
    whole = torch.zeros_like(g)
    whole[..., :k, :k] = solved(upper, solved(lower, middle, True, True, True), False, False)
    whole[..., k:, :k] = below
    whole[..., :k, k:] = beside
    return [whole]


@variant_of(_linalg_eigh, "autograd")
def differentiable__linalg_eigh(A: Tensor, UPLO: str, compute_v: bool) -> Tuple[Tensor, Tensor]:
    values, vectors = _linalg_eigh(A, UPLO, True)
    values, vectors = nd.declared("eigh", [values, vectors], [A])
    return values, vectors if compute_v else nd.empty([0], A.dtype)


def check_phases_do_not_matter(turns: Tensor) -> None:
    if turns.is_complex():
        matters = bool((split_parts(main_diagonal(turns))[1].abs() > 1e-2).any())
        assert not matters, "an output depends on the phase of a complex vector, which is arbitrary"


def over_gaps(a: Tensor, values: Tensor) -> Tensor:
    """Divides by the differences of the values. Where nothing is to divide, these may be 0."""
    if a.is_complex():
        a = torch.where(diagonal_numbers(a) == 0, 0, a)
    gaps = values.unsqueeze(-2) - values.unsqueeze(-1)
    return a / torch.where((gaps == 0) & (a == 0), 1, gaps)


@gradient_rule("eigh")
def eigh_gradients(
    given: List[Tensor], results: List[Tensor], inputs: List[Tensor]
) -> List[Tensor]:
    values, vectors = results
    turns = matrix_product(conjugate_transpose(vectors), given[1])
    check_phases_do_not_matter(turns)
    middle = over_gaps((turns - conjugate_transpose(turns)) / 2, values) + given[0].diag_embed()
    return [matrix_product(matrix_product(vectors, middle), conjugate_transpose(vectors))]


@variant_of(_linalg_svd, "autograd")
def differentiable__linalg_svd(
    A: Tensor, full_matrices: bool, compute_uv: bool, driver: Optional[str]
) -> Tuple[Tensor, Tensor, Tensor]:
    u, values, vh = _linalg_svd(A, full_matrices and compute_uv, True, driver)
    u, values, vh = nd.declared("svd", [u, values, vh], [A])
    if not compute_uv:
        return nd.empty([0], A.dtype), values, nd.empty([0], A.dtype)
    return u, values, vh


@gradient_rule("svd")
def svd_gradients(given: List[Tensor], results: List[Tensor], inputs: List[Tensor]) -> List[Tensor]:
    values = results[1]
    m, n, k = inputs[0].size(-2), inputs[0].size(-1), values.size(-1)
    u, gu = [submatrix(x, 0, m, 0, k) for x in [results[0], given[0]]]
    v, gv = [submatrix(conjugate_transpose(x), 0, n, 0, k) for x in [results[2], given[2]]]
    left, right = (
        matrix_product(conjugate_transpose(u), gu),
        matrix_product(conjugate_transpose(v), gv),
    )
    turns = (left - conjugate_transpose(left)) * values.unsqueeze(-2) + values.unsqueeze(-1) * (
        right - conjugate_transpose(right)
    )
    middle = over_gaps(turns, values * values) + given[1].diag_embed()
    # The parts of the vectors' gradients that lie outside the space which the vectors span.
    divisors = torch.where(values == 0, 1, values).unsqueeze(-2)
    if u.is_complex():
        check_phases_do_not_matter(left + right)
        phases = (left - conjugate_transpose(left)) / (divisors * 2)
        middle = middle + torch.where(diagonal_numbers(left) == 0, phases, 0)
    outside_u = (gu - matrix_product(u, left)) / divisors
    outside_v = (gv - matrix_product(v, right)) / divisors
    inner = matrix_product(matrix_product(u, middle) + outside_u, conjugate_transpose(v))
    return [inner + matrix_product(u, conjugate_transpose(outside_v))]


@variant_of(linalg_eig, "autograd")
def differentiable_linalg_eig(self: Tensor) -> Tuple[Tensor, Tensor]:
    values, vectors = linalg_eig(self)
    values, vectors = nd.declared("eig", [values, vectors], [self])
    return values, vectors


@variant_of(linalg_eigvals, "autograd")
def differentiable_linalg_eigvals(self: Tensor) -> Tensor:
    return linalg_eig(self)[0]


@gradient_rule("eig")
def eig_gradients(given: List[Tensor], results: List[Tensor], inputs: List[Tensor]) -> List[Tensor]:
    """A vector has a length of 1, so the part of its gradient along itself does not count."""
    values, vectors = results
    rows = conjugate_transpose(vectors)
    turns = matrix_product(rows, given[1])
    check_phases_do_not_matter(turns)
    along = vectors * split_parts(main_diagonal(turns))[0].unsqueeze(-2)
    middle = over_gaps(turns - matrix_product(rows, along), values.conj_physical())
    whole = torch.linalg_solve(rows, matrix_product(middle + given[0].diag_embed(), rows))
    return [converted(whole, inputs[0].dtype)]
