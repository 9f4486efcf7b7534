"""Eigenvalues of Hermitian matrices, and singular values, with their vectors.

Reflections reduce each matrix to a real band, which is then diagonalised.
"""

from typing import Optional, Tuple

import torch
from torch import Tensor

from ..complex.complex_tensors import conj_physical
from ..complex.parts import real_part
from ..core import nd
from ..core.dtype_limits import machine_epsilon
from ..core.promotion import converted, part_dtype
from ..shape.diagonals import diagonal_numbers
from ..shape.views import mT, window
from .band_spectra import diagonalise_band
from .lu import reordered_rows
from .matrices import (
    check_matrices,
    check_square,
    column_major,
    conjugate_transpose,
    identity_matrices,
    matrix_product,
    matrix_rows,
    stacked_copy,
    submatrix,
    trailing_matrix,
    unit_lower_triangle,
    unstacked,
    working_copy,
)
from .reflections import apply_reflections, factor_by_reflections, make_reflection


def first_reflection(a: Tensor, taus: Tensor, j: int) -> Tuple[Tensor, Tensor]:
    """The `v` and the `tau` for a stack's first column, which is overwritten."""
    column = submatrix(a, 0, a.size(1), 0, 1)
    make_reflection(column, taus, j)
    return unit_lower_triangle(column), window(taus, 1, j, 1).unsqueeze(2)


def tridiagonalise(a: Tensor) -> Tensor:
    """Leaves the reflections below the band, and gives their factors."""
    taus = nd.empty([a.size(0), max(a.size(1) - 1, 0)], a.dtype)
    for j in range(nd.opaque(taus.size(1))):
        v, tau = first_reflection(trailing_matrix(a, j + 1, j), taus, j)
        rest = trailing_matrix(a, j + 1, j + 1)
        p = tau * matrix_product(rest, v)
        w = p - 0.5 * tau * matrix_product(conjugate_transpose(p), v) * v
        nd.copy(rest, rest - (v * conjugate_transpose(w) + w * conjugate_transpose(v)))
    return taus


def annihilate_column(a: Tensor, taus: Tensor, j: int) -> None:
    v, tau = first_reflection(a, taus, j)
    rest = trailing_matrix(a, 0, 1)
    multiples = conj_physical(tau) * matrix_product(mT(rest), conj_physical(v))
    nd.copy(rest, rest - v * mT(multiples))


def bidiagonalise(a: Tensor) -> Tuple[Tensor, Tensor]:
    """Makes a tall stack `Q B P^T`, with the reflections of `Q` below `B`, and of `P` above."""
    count, _, n = a.size()
    left, right = nd.empty([count, n], a.dtype), nd.empty([count, max(n - 1, 0)], a.dtype)
    for j in range(nd.opaque(n)):
        annihilate_column(trailing_matrix(a, j, j), left, j)
        if j < n - 1:
            annihilate_column(mT(trailing_matrix(a, j, j + 1)), right, j)
    return left, right


def diagonalised(
    a: Tensor, sides: int, is_turned: bool, wants_vectors: bool
) -> Tuple[Tensor, Tensor]:
    """The sorted values of a stack's upper bands, and their vectors as [matrix, side, row, :]."""
    count, _, n = a.size()
    bands = nd.fill([count, 2, n], 0, torch.float64)
    for offset in range(2):
        line = converted(real_part(a.diagonal(offset, 1, 2)), torch.float64)
        nd.copy(window(bands.select(1, offset), 1, 0, line.size(1)), line)
    dtype = part_dtype(a.dtype)
    vectors = nd.empty([count, sides, n, n if wants_vectors else 0], dtype)
    order = nd.empty([count, n], torch.int64)
    for i in range(nd.opaque(count)):
        diagonalise_band(bands[i], vectors[i], order[i], is_turned, machine_epsilon(dtype) / 2)
    return converted(bands.select(1, 0), dtype), reordered_rows(vectors, order.unsqueeze(1))


def unreduced_vectors(rows: Tensor, packed: Tensor, taus: Tensor, width: int, skip: int) -> Tensor:
    """Takes a band's vectors back through reflections that skip the first rows of `packed`."""
    count, m, n = packed.size()
    vectors = working_copy(identity_matrices([count], m, width, packed.dtype))
    nd.copy(submatrix(vectors, 0, n, 0, n), converted(mT(rows), packed.dtype))
    top = min(skip, m)
    apply_reflections(
        trailing_matrix(packed, top, 0), taus, trailing_matrix(vectors, top, 0), False
    )
    return vectors


def _linalg_eigh(A: Tensor, UPLO: str, compute_v: bool) -> Tuple[Tensor, Tensor]:
    check_square(A, "eigh")
    assert UPLO in ["L", "U", "l", "u"], "UPLO must be 'L' or 'U'"
    numbers = diagonal_numbers(A)
    given = numbers < 0 if UPLO in ["L", "l"] else numbers > 0
    mirrored = torch.where(numbers == 0, real_part(A), conjugate_transpose(A))
    whole, is_upper = torch.where(given, A, mirrored), UPLO in ["U", "u"]
    # LAPACK reduces an upper triangle from its last column on.
    a = stacked_copy(whole.flip([-2, -1]) if is_upper else whole)
    assert a.size(1) <= 2 or not bool(a.isnan().any()), "eigh cannot converge on a NaN"
    taus = tridiagonalise(a)
    values, sides = diagonalised(mT(a), 1, is_upper, compute_v)
    batch, rows = A.size()[:-2], sides.select(1, 0)
    if not compute_v:
        return nd.dense(unstacked(values, batch)), nd.empty([0], A.dtype)
    vectors = unreduced_vectors(rows.flip([2]) if is_upper else rows, a, taus, a.size(2), 1)
    vectors = unstacked(vectors.flip([1]) if is_upper else vectors, batch)
    return nd.dense(unstacked(values, batch)), column_major(vectors)


def linalg_eigh(self: Tensor, UPLO: str) -> Tuple[Tensor, Tensor]:
    return _linalg_eigh(self, UPLO, True)


def linalg_eigvalsh(self: Tensor, UPLO: str) -> Tensor:
    return _linalg_eigh(self, UPLO, False)[0]


def _linalg_svd(
    A: Tensor, full_matrices: bool, compute_uv: bool, driver: Optional[str]
) -> Tuple[Tensor, Tensor, Tensor]:
    check_matrices(A, "svd")
    assert driver is None, "svd has no choice of driver on the CPU"
    assert not bool(A.isnan().any()), "svd cannot converge on a NaN"
    batch, m, n = A.size()[:-2], A.size(-2), A.size(-1)
    long, short = max(m, n), min(m, n)
    tall = stacked_copy(submatrix(mT(A) if m < n else A, 0, long, 0, short))
    # From these proportions on, MKL decomposes the triangle of a QR factorisation instead.
    is_long = compute_uv and m != n and (n >= 20 * m if m < n else m >= 3 * n // 2)
    a, outer_taus = tall, nd.empty([tall.size(0), short], A.dtype)
    if is_long:
        factor_by_reflections(tall, outer_taus)
        triangle = matrix_rows(tall, 0, short).triu()
        a = stacked_copy(mT(triangle) if m < n else triangle)
    left_taus, right_taus = bidiagonalise(a)
    is_lower = compute_uv and m < n and not is_long
    values, sides = diagonalised(a, 2, is_lower, compute_uv)
    values = nd.dense(values)
    if not compute_uv:
        return nd.empty([0], A.dtype), unstacked(values, batch), nd.empty([0], A.dtype)
    width = long if full_matrices else short
    left, right = sides.select(1, int(is_lower)), sides.select(1, int(not is_lower))
    q = unreduced_vectors(left, a, left_taus, short if is_long else width, 0)
    p = unreduced_vectors(right, mT(matrix_rows(a, 0, short)), right_taus, short, 1)
    if is_long:
        q, p = (p, q) if m < n else (q, p)
        q = unreduced_vectors(mT(submatrix(q, 0, short, 0, short)), tall, outer_taus, width, 0)
    u = submatrix(p if m < n else q, 0, m, 0, m if full_matrices else short)
    v = submatrix(q if m < n else p, 0, n, 0, n if full_matrices else short)
    vh = column_major(unstacked(mT(v), batch))
    return column_major(unstacked(u, batch)), unstacked(values, batch), vh


def linalg_svd(
    A: Tensor, full_matrices: bool, driver: Optional[str]
) -> Tuple[Tensor, Tensor, Tensor]:
    return _linalg_svd(A, full_matrices, True, driver)


def linalg_svdvals(A: Tensor, driver: Optional[str]) -> Tensor:
    return _linalg_svd(A, False, False, driver)[1]


def svd(self: Tensor, some: bool, compute_uv: bool) -> Tuple[Tensor, Tensor, Tensor]:
    if compute_uv:
        u, values, vh = linalg_svd(self, not some, None)
        return u, values, conjugate_transpose(vh)
    values = linalg_svdvals(self, None)
    u, v = [nd.fill(self.size()[:-2] + [size, size], 0, self.dtype) for size in self.size()[-2:]]
    return u, values, v
