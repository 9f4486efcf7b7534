"""The Cholesky factorisation, and the solutions and inverses that it gives."""

from typing import Tuple

import torch
from torch import Tensor

from ..complex.parts import over_real_tensor, real_part
from ..core import nd
from ..shape.diagonals import diagonal_numbers
from ..shape.views import mT
from .matrices import (
    batch_of_matrices,
    check_no_failure,
    check_square,
    column_major,
    conjugate_transpose,
    equation_batch,
    first_failures,
    identity_matrices,
    main_diagonal,
    pending_update,
    submatrix,
    subtract_product,
    working_copy,
)
from .triangular import substitute


def factor_upper_triangle(a: Tensor) -> None:
    """Overwrites it with the factor, but for the diagonal, which is left squared."""
    n = a.size(-1)
    for i in range(nd.opaque(n)):
        rest = n - 1 - i
        row = submatrix(a, i, 1, i + 1, rest)
        nd.copy(row, over_real_tensor(row, real_part(submatrix(a, i, 1, i, 1)).sqrt()))
        depth, count = pending_update(i, n, n)
        if count > 0:
            done = submatrix(a, i + 1 - depth, depth, i + 1, rest)
            above = conjugate_transpose(submatrix(done, 0, depth, 0, count))
            subtract_product(submatrix(a, i + 1, count, i + 1, rest), above, done)


def linalg_cholesky_ex(self: Tensor, upper: bool, check_errors: bool) -> Tuple[Tensor, Tensor]:
    check_square(self, "cholesky")
    a = working_copy(self if upper else mT(self))
    factor_upper_triangle(a)
    squares = real_part(main_diagonal(a))
    info = first_failures(~(squares > 0))
    if check_errors:
        check_no_failure(info, "cholesky", "the matrix is not positive definite up to row")
    numbers = diagonal_numbers(a)
    factor = torch.where(numbers > 0, a, torch.where(numbers == 0, squares.sqrt().unsqueeze(-2), 0))
    if not check_errors:
        # LAPACK stops at the row that fails, and leaves the pivot that it found there.
        failed = torch.where(info > 0, info - 1, a.size(-1)).unsqueeze(-1).unsqueeze(-1)
        rows = nd.iota(a.size(-1)).unsqueeze(-1)
        rest = torch.where(numbers >= 0, self if upper else mT(self), 0)
        rest = torch.where((rows == failed) & (numbers == 0), squares.unsqueeze(-2), rest)
        factor = torch.where(rows < failed, factor, rest)
    return column_major(factor if upper else mT(factor)), info


def linalg_cholesky(self: Tensor, upper: bool) -> Tensor:
    return linalg_cholesky_ex(self, upper, True)[0]


def cholesky(self: Tensor, upper: bool) -> Tensor:
    return linalg_cholesky(self, upper)


def cholesky_solve(self: Tensor, input2: Tensor, upper: bool) -> Tensor:
    check_square(input2, "cholesky_solve")
    batch = equation_batch(input2, self, "cholesky_solve")
    adjoint = conjugate_transpose(input2)
    x = working_copy(batch_of_matrices(self, batch))
    substitute(batch_of_matrices(adjoint if upper else input2, batch), x, False, False)
    substitute(batch_of_matrices(input2 if upper else adjoint, batch), x, True, False)
    return column_major(x)


def cholesky_inverse(self: Tensor, upper: bool) -> Tensor:
    check_square(self, "cholesky_inverse")
    info = first_failures(main_diagonal(self) == 0)
    check_no_failure(info, "cholesky_inverse", "the factor's diagonal is zero in row")
    n = self.size(-1)
    return cholesky_solve(identity_matrices([], n, n, self.dtype), self, upper)
