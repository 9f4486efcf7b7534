"""Solutions of triangular systems."""

from typing import Tuple

from torch import Tensor

from ..core import nd
from ..shape.views import mT
from .matrices import (
    batch_of_matrices,
    check_square,
    column_major,
    equation_batch,
    matrix_rows,
    pending_update,
    submatrix,
    subtract_product,
    working_copy,
)


def substitute(a: Tensor, x: Tensor, upper: bool, unit: bool) -> None:
    """Overwrites `x` with the inverse of one triangle of `a`, times `x`."""
    n = x.size(-2)
    for step in range(nd.opaque(n)):
        i = n - 1 - step if upper else step
        if not unit:
            row = matrix_rows(x, i, 1)
            nd.copy(row, row / submatrix(a, i, 1, i, 1))
        depth, count = pending_update(step, n, n)
        solved, top = (i, i - count) if upper else (i + 1 - depth, i + 1)
        if count > 0:
            block = submatrix(a, top, count, solved, depth)
            subtract_product(matrix_rows(x, top, count), block, matrix_rows(x, solved, depth))


def linalg_solve_triangular(
    self: Tensor, B: Tensor, upper: bool, left: bool, unitriangular: bool
) -> Tensor:
    check_square(self, "solve_triangular")
    a, b = (self, B) if left else (mT(self), mT(B))
    batch = equation_batch(a, b, "solve_triangular")
    x = working_copy(batch_of_matrices(b, batch))
    substitute(batch_of_matrices(a, batch), x, upper == left, unitriangular)
    return column_major(x if left else mT(x))


def triangular_solve(
    self: Tensor, A: Tensor, upper: bool, transpose: bool, unitriangular: bool
) -> Tuple[Tensor, Tensor]:
    a = mT(A) if transpose else A
    x = linalg_solve_triangular(a, self, upper != transpose, True, unitriangular)
    return x, column_major(batch_of_matrices(A, x.size()[:-2]))
