"""Least squares by a QR factorisation that reveals the rank, as in LAPACK's `gelsy` and `gels`."""

import math
from typing import Tuple

import torch
from torch import Tensor

from ..complex.complex_tensors import conj_physical
from ..complex.parts import over_real_tensor, squared_modulus
from ..core import nd
from ..core.promotion import converted, part_dtype
from ..shape.diagonals import diagonal_numbers
from ..shape.views import broadcast, mT, origin, window
from .lu import pivot_order, reordered_rows
from .matrices import (
    batch_of_matrices,
    conjugate_transpose,
    main_diagonal,
    matrix_rows,
    stacked_copy,
    submatrix,
    trailing_matrix,
    unstacked,
    working_copy,
)
from .reflections import apply_reflections, factor_by_reflections
from .spectra import annihilate_column
from .triangular import substitute


def swap_in_longest_column(a: Tensor, pivots: Tensor, j: int) -> None:
    lengths = nd.reduce("sum", squared_modulus(mT(trailing_matrix(a, j, j))), 1)
    for matrix in range(nd.opaque(a.size(0))):
        best = 0
        for i in range(nd.opaque(lengths.size(1))):
            best = i if nd.load(lengths, [matrix, i]) > nd.load(lengths, [matrix, best]) else best
        nd.store(pivots, [matrix, j], j + best + 1)
        for row in range(nd.opaque(a.size(1) if best > 0 else 0)):
            element = nd.load(a, [matrix, row, j])
            nd.store(a, [matrix, row, j], nd.load(a, [matrix, row, j + best]))
            nd.store(a, [matrix, row, j + best], element)


def estimated_ranks(r: Tensor, rcond: float) -> Tensor:
    """Bischof's incremental estimate (1990), for a stack's upper triangles.

    Two unit vectors follow the largest and the least singular value of the leading triangle.
    """
    count, steps = r.size(0), min(r.size(1), r.size(2))
    is_least = nd.iota(2) == 1
    probes = nd.fill([count, 2, steps], 1, r.dtype)
    values = nd.fill([count, 2], 0, part_dtype(r.dtype))
    ranks = nd.fill([count], 0, torch.int64)
    for j in range(nd.opaque(steps)):
        probe, corner = window(probes, 2, 0, j), submatrix(r, j, 1, j, 1).select(2, 0)
        overlap = nd.reduce("sum", conj_physical(probe) * mT(submatrix(r, 0, j, j, 1)), 1)
        a, g = overlap.abs(), corner.abs()
        larger = ((values + g).hypot(a) + (values - g).hypot(a)) / 2
        angle = (2 * a * g).atan2(values * values + a * a - g * g) / 2 + is_least * (math.pi / 2)
        phase = torch.where(a * g == 0, 1, overlap.sgn() * conj_physical(corner).sgn())
        nd.copy(probe, probe * (angle.cos() * phase).unsqueeze(2))
        nd.copy(probes.select(2, j), converted(angle.sin() if j > 0 else angle * 0 + 1, r.dtype))
        nd.copy(values, torch.where(is_least, values * g / larger, larger) if j > 0 else larger)
        is_regular = values[:, 0] * rcond <= values[:, 1] if j > 0 else values[:, 0] != 0
        nd.copy(ranks, ranks + ((ranks == j) & is_regular))
    return ranks


def shortest_solution(r: Tensor, ranks: Tensor, c: Tensor, checks_rank: bool) -> Tensor:
    """Of the first `ranks` equations of `r x = c`, where `r` is an upper trapezium."""
    batch, (k, n) = c.size()[:-2], r.size()[-2:]
    is_kept = (nd.iota(k) < ranks.unsqueeze(-1)).unsqueeze(-1)
    packed = working_copy(conjugate_transpose(torch.where(is_kept, r, 0)))
    taus = nd.empty(r.size()[:-2] + [k], r.dtype)
    factor_by_reflections(packed, taus)
    if checks_rank:
        is_lost = ((main_diagonal(packed) == 0) | ((main_diagonal(r) == 0) & (k == n))).unsqueeze(
            -1
        )
        assert not bool((is_lost & is_kept).any()), "the driver gels needs a matrix of full rank"
    lower = conjugate_transpose(matrix_rows(packed, 0, k))
    lower = torch.where(is_kept, lower, converted(diagonal_numbers(lower) == 0, r.dtype))
    x = working_copy(nd.pad(torch.where(is_kept, c, 0), batch + [n, c.size(-1)], origin(c), 0))
    substitute(batch_of_matrices(lower, batch), matrix_rows(x, 0, k), False, False)
    apply_reflections(batch_of_matrices(packed, batch), broadcast(taus, batch + [k]), x, False)
    return x


def solved_by_qr(A: Tensor, b: Tensor, rcond: float, reveals_rank: bool) -> Tuple[Tensor, Tensor]:
    """The solutions and the ranks. The batch of `b` must take in that of `A`."""
    own, batch, (m, n) = A.size()[:-2], b.size()[:-2], A.size()[-2:]
    k, largest = min(m, n), nd.reduce("max", A.abs(), 2)
    units = torch.where(largest > 0, largest, 1).unsqueeze(-1).unsqueeze(-1)
    a = stacked_copy(over_real_tensor(A, units))
    taus = nd.empty([a.size(0), k], a.dtype)
    pivots = nd.dense(converted(broadcast(nd.iota(k) + 1, taus.size()), torch.int32))
    for j in range(nd.opaque(k)):
        if reveals_rank:
            swap_in_longest_column(a, pivots, j)
        annihilate_column(trailing_matrix(a, j, j), taus, j)
    ranks = unstacked(estimated_ranks(a, rcond), own) if reveals_rank else (largest != 0) * k
    packed, c = unstacked(a, own), working_copy(over_real_tensor(b, units))
    factors = broadcast(unstacked(taus, own), batch + [k])
    apply_reflections(batch_of_matrices(packed, batch), factors, c, True)
    r = matrix_rows(packed, 0, k).triu()
    x = shortest_solution(r, ranks, matrix_rows(c, 0, k), not reveals_rank)
    return reordered_rows(x, pivot_order(unstacked(pivots, own), n, True)), ranks
