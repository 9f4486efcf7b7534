"""Ranks, pseudoinverses and least squares, which all drop the smallest singular values."""

from typing import Optional, Tuple

import torch
from torch import Tensor

from ..autograd.derivatives import differentiated_as
from ..complex.parts import squared_modulus
from ..core import nd
from ..core.dtype_limits import machine_epsilon
from ..core.promotion import part_dtype
from ..core.roles import variant_of
from .linear_systems import right_hand_sides
from .matmul import matmul
from .matrices import (
    batch_of_matrices,
    check_matrices,
    column_major,
    conjugate_transpose,
    equation_batch,
)
from .pivoted_qr import solved_by_qr
from .spectra import linalg_eigh, linalg_eigvalsh, linalg_svd, linalg_svdvals


def as_tolerance(value: Optional[float]) -> Optional[Tensor]:
    return None if value is None else nd.fill([], value, torch.float64)


def significant_values(
    a: Tensor, values: Tensor, atol: Optional[Tensor], rtol: Optional[Tensor]
) -> Tensor:
    absolute = nd.fill([], 0, torch.float64) if atol is None else atol
    rounding = nd.fill([], machine_epsilon(a.dtype) * max(a.size(-2), a.size(-1)), torch.float64)
    relative = torch.where(absolute > 0, 0, rounding) if rtol is None else rtol
    assert not (absolute.is_complex() or relative.is_complex()), "a tolerance must be real"
    largest = nd.reduce("max", values.abs(), 1).unsqueeze(-1)
    return values.abs() > torch.maximum(absolute.unsqueeze(-1), relative.unsqueeze(-1) * largest)


def linalg_matrix_rank__tensors(
    input: Tensor, atol: Optional[Tensor], rtol: Optional[Tensor], hermitian: bool
) -> Tensor:
    values = linalg_eigvalsh(input, "L") if hermitian else linalg_svdvals(input, None)
    return significant_values(input, values, atol, rtol).sum([-1])


def linalg_matrix_rank__floats(
    self: Tensor, atol: Optional[float], rtol: Optional[float], hermitian: bool
) -> Tensor:
    return linalg_matrix_rank__tensors(self, as_tolerance(atol), as_tolerance(rtol), hermitian)


def linalg_matrix_rank__tensor(input: Tensor, tol: Tensor, hermitian: bool) -> Tensor:
    return linalg_matrix_rank__tensors(input, tol, as_tolerance(0.0), hermitian)


def linalg_matrix_rank__float(self: Tensor, tol: float, hermitian: bool) -> Tensor:
    return linalg_matrix_rank__floats(self, tol, 0.0, hermitian)


def over_kept_values(vh: Tensor, values: Tensor, kept: Tensor) -> Tensor:
    return conjugate_transpose(vh) * torch.where(kept, values.reciprocal(), 0).unsqueeze(-2)


def linalg_pinv__tensors(
    self: Tensor, atol: Optional[Tensor], rtol: Optional[Tensor], hermitian: bool
) -> Tensor:
    if hermitian:
        values, u = linalg_eigh(self, "L")
        vh = conjugate_transpose(u)
    else:
        u, values, vh = linalg_svd(self, False, None)
    kept = significant_values(self, values, atol, rtol)
    return matmul(over_kept_values(vh, values, kept), conjugate_transpose(u))


def linalg_pinv__floats(
    self: Tensor, atol: Optional[float], rtol: Optional[float], hermitian: bool
) -> Tensor:
    return linalg_pinv__tensors(self, as_tolerance(atol), as_tolerance(rtol), hermitian)


def linalg_pinv__tensor(self: Tensor, rcond: Tensor, hermitian: bool) -> Tensor:
    return linalg_pinv__tensors(self, None, rcond, hermitian)


def linalg_pinv__float(self: Tensor, rcond: float, hermitian: bool) -> Tensor:
    return linalg_pinv__floats(self, None, rcond, hermitian)


def pinverse(self: Tensor, rcond: float) -> Tensor:
    return linalg_pinv__float(self, rcond, False)


def solved_by_svd(a: Tensor, b: Tensor, rcond: float) -> Tuple[Tensor, Tensor, Tensor]:
    """The solutions, the ranks and the singular values."""
    u, values, vh = linalg_svd(a, False, None)
    kept = significant_values(a, values, None, as_tolerance(rcond))
    x = matmul(over_kept_values(vh, values, kept), matmul(conjugate_transpose(u), b))
    return x, kept.sum([-1]), values


def linalg_lstsq(
    self: Tensor, b: Tensor, rcond: Optional[float], driver: Optional[str]
) -> Tuple[Tensor, Tensor, Tensor, Tensor]:
    """The driver also decides which results are left empty."""
    check_matrices(self, "lstsq")
    assert self.dim() - b.dim() in [0, 1], "lstsq needs a b of the input's rank, or of one less"
    method = "gelsy" if driver is None else driver.lower()
    assert method in ["gels", "gelsy", "gelsd", "gelss"], "lstsq has no driver {}".format(method)
    sides, are_vectors = right_hand_sides(self, b)
    sides = batch_of_matrices(sides, equation_batch(self, sides, "lstsq"))
    (m, n), epsilon = self.size()[-2:], machine_epsilon(self.dtype)
    least = epsilon * max(m, n) if rcond is None else rcond
    residuals, values = [nd.empty([0], part_dtype(self.dtype)) for _ in range(2)]
    if method == "gels" or method == "gelsy":
        x, ranks = solved_by_qr(self, sides, least, method == "gelsy")
    else:
        x, ranks, values = solved_by_svd(self, sides, epsilon / 2 if least < 0 else least)
    if method != "gelsy" and m > n and (method == "gels" or bool((ranks == n).all())):
        residuals = squared_modulus(matmul(self, x) - sides).sum([-2])
        if method == "gels":  # For a matrix of zeros, LAPACK clears all of b.
            residuals = torch.where(ranks.unsqueeze(-1) > 0, residuals, 0)
    return (
        x.select(-1, 0) if are_vectors else column_major(x),
        residuals,
        nd.empty([0], torch.int64) if method == "gels" else ranks,
        values,
    )


@variant_of(solved_by_qr, "autograd")
def differentiable_solved_by_qr(
    A: Tensor, b: Tensor, rcond: float, reveals_rank: bool
) -> Tuple[Tensor, Tensor]:
    x, ranks = solved_by_qr(A, b, rcond, reveals_rank)
    return differentiated_as(x, matmul(linalg_pinv__tensors(A, None, None, False), b)), ranks
