"""The LU factorisation with LAPACK's pivots: step i swaps row i with row `pivots[i] - 1`."""

from typing import Tuple

import torch
from torch import Tensor

from ..complex.complex_tensors import conj_physical, view_as_real
from ..core import nd
from ..core.promotion import converted
from ..core.sizes import check_same_sizes
from ..indexing.indexing import coordinates
from ..shape.views import broadcast, mT
from .matrices import (
    batch_of_matrices,
    check_matrices,
    check_no_failure,
    check_square,
    column_major,
    equation_batch,
    first_failures,
    main_diagonal,
    pending_update,
    stacked_copy,
    submatrix,
    subtract_product,
    unit_lower_triangle,
    unstacked,
    working_copy,
)
from .triangular import substitute


def swap_in_pivot(parts: Tensor, matrix: int, j: int) -> int:
    """Takes a stack with a dimension for each element's parts, and gives the pivot's row."""
    best, largest = j, 0.0
    for i in range(j, nd.opaque(parts.size(1))):
        size = 0.0
        for part in range(parts.size(3)):
            size += abs(float(nd.load(parts, [matrix, i, j, part])))
        if i == j or size > largest:
            best, largest = i, size
    for column in range(nd.opaque(parts.size(2))):
        for part in range(parts.size(3)):
            here, there = [matrix, j, column, part], [matrix, best, column, part]
            element = nd.load(parts, here)
            nd.store(parts, here, nd.load(parts, there))
            nd.store(parts, there, element)
    return best


def lu_factors(matrices: Tensor) -> Tuple[Tensor, Tensor]:
    a = stacked_copy(matrices)
    parts = view_as_real(a) if a.is_complex() else a.unsqueeze(3)
    count, m, n = a.size()
    pivots = nd.empty([count, min(m, n)], torch.int32)
    for j in range(nd.opaque(pivots.size(1))):
        for matrix in range(nd.opaque(count)):
            nd.store(pivots, [matrix, j], swap_in_pivot(parts, matrix, j) + 1)
        below = m - 1 - j
        column, pivot = submatrix(a, j + 1, below, j, 1), submatrix(a, j, 1, j, 1)
        nd.copy(column, column / torch.where(pivot == 0, 1, pivot))
        depth, width = pending_update(j, pivots.size(1), n)
        if width > 0:
            first = j + 1 - depth
            upper = submatrix(a, first, depth, j + 1, width)
            substitute(submatrix(a, first, depth, first, depth), upper, False, True)
            lower = submatrix(a, j + 1, below, first, depth)
            subtract_product(submatrix(a, j + 1, below, j + 1, width), lower, upper)
    batch = matrices.size()[:-2]
    return unstacked(a, batch), unstacked(pivots, batch)


def zero_pivots(lu: Tensor) -> Tensor:
    return first_failures(main_diagonal(lu) == 0)


def check_regular(info: Tensor, name: str) -> None:
    check_no_failure(info, name, "the matrix is singular, with a zero pivot in row")


def pivot_order(pivots: Tensor, rows: int, undo: bool) -> Tensor:
    """Where each row comes from, when the swaps are made or undone."""
    swaps = stacked_copy(pivots.unsqueeze(-2))
    count, _, steps = swaps.size()
    order = nd.empty([count, rows], torch.int64)
    for matrix in range(nd.opaque(count)):
        for row in range(nd.opaque(rows)):
            nd.store(order, [matrix, row], row)
        for step in range(nd.opaque(steps)):
            i = steps - 1 - step if undo else step
            j = int(nd.load(swaps, [matrix, 0, i])) - 1
            assert j >= 0 and j < rows, "pivots must lie between 1 and {}".format(rows)
            source = nd.load(order, [matrix, i])
            nd.store(order, [matrix, i], nd.load(order, [matrix, j]))
            nd.store(order, [matrix, j], source)
    return unstacked(order, pivots.size()[:-1])


def reordered_rows(a: Tensor, order: Tensor) -> Tensor:
    places = coordinates(a.size())
    places[-2] = broadcast(order.unsqueeze(-1), a.size())
    return nd.gather(a, places)


def check_pivots(lu: Tensor, pivots: Tensor) -> None:
    assert pivots.dtype == torch.int32, "pivots must be int32"
    check_same_sizes(pivots.size(), lu.size()[:-2] + [min(lu.size(-2), lu.size(-1))], "the pivots")


def linalg_lu_factor_ex(
    A: Tensor, pivot: bool, check_errors: bool
) -> Tuple[Tensor, Tensor, Tensor]:
    check_matrices(A, "lu_factor")
    assert pivot, "LU without pivoting is not defined on the CPU"
    lu, pivots = lu_factors(A)
    info = zero_pivots(lu)
    if check_errors:
        check_regular(info, "lu_factor")
    return column_major(lu), pivots, info


def linalg_lu_factor(A: Tensor, pivot: bool) -> Tuple[Tensor, Tensor]:
    lu, pivots, _ = linalg_lu_factor_ex(A, pivot, True)
    return lu, pivots


def _lu_with_info(self: Tensor, pivot: bool, check_errors: bool) -> Tuple[Tensor, Tensor, Tensor]:
    """LibTorch ignores `check_errors` here."""
    return linalg_lu_factor_ex(self, pivot, False)


def lu_unpack(
    LU_data: Tensor, LU_pivots: Tensor, unpack_data: bool, unpack_pivots: bool
) -> Tuple[Tensor, Tensor, Tensor]:
    assert LU_data.dim() >= 2, "lu_unpack needs a matrix or a batch of matrices"
    m, n = LU_data.size()[-2:]
    permutation, lower, upper = [nd.empty([0], LU_data.dtype) for _ in range(3)]
    if unpack_pivots:
        check_pivots(LU_data, LU_pivots)
        order = pivot_order(LU_pivots, m, True)
        permutation = nd.dense(converted(order.unsqueeze(-1) == nd.iota(m), LU_data.dtype))
    if unpack_data:
        lower = nd.dense(unit_lower_triangle(submatrix(LU_data, 0, m, 0, min(m, n))))
        upper = submatrix(LU_data, 0, min(m, n), 0, n).triu()
    return permutation, lower, upper


def linalg_lu(A: Tensor, pivot: bool) -> Tuple[Tensor, Tensor, Tensor]:
    lu, pivots, _ = linalg_lu_factor_ex(A, pivot, False)
    return lu_unpack(lu, pivots, True, True)


def linalg_lu_solve(LU: Tensor, pivots: Tensor, B: Tensor, left: bool, adjoint: bool) -> Tensor:
    check_square(LU, "lu_solve")
    check_pivots(LU, pivots)
    b = B if left else mT(B)
    batch = equation_batch(LU, b, "lu_solve")
    lu = batch_of_matrices(conj_physical(LU) if adjoint else LU, batch)
    transposed = left == adjoint
    order = pivot_order(pivots, LU.size(-1), transposed)
    b = batch_of_matrices(b, batch)
    x = working_copy(b if transposed else reordered_rows(b, order))
    substitute(mT(lu) if transposed else lu, x, False, not transposed)
    substitute(mT(lu) if transposed else lu, x, True, transposed)
    x = reordered_rows(x, order) if transposed else x
    return column_major(x) if left else nd.dense(mT(x))


def lu_solve(self: Tensor, LU_data: Tensor, LU_pivots: Tensor) -> Tensor:
    return linalg_lu_solve(LU_data, LU_pivots, self, True, False)
