"""Eigenvalues and eigenvectors of any square matrix, by LAPACK's steps and with its normalisation.

A matrix is balanced, and reduced to Hessenberg and then to Schur form. Below it lies an identity
matrix if vectors are wanted, which gathers all operations on columns.
"""

import math
from typing import Tuple

import torch
from torch import Tensor

from ..complex.complex_tensors import conj_physical
from ..complex.parts import from_parts, over_real_tensor, squared_modulus
from ..core import nd
from ..core.dtype_limits import machine_epsilon
from ..core.promotion import complex_dtype, converted, is_complex_dtype, part_dtype
from ..core.sizes import element_count
from ..shape.diagonals import diagonal_numbers
from ..shape.views import mT, window
from .matrices import (
    check_square,
    column_major,
    conjugate_transpose,
    identity_matrices,
    main_diagonal,
    matrix_product,
    matrix_rows,
    submatrix,
    trailing_matrix,
    unit_lower_triangle,
    unstacked,
)
from .schur_forms import complex_at, iterate_hessenberg, set_complex, size_at
from .spectra import annihilate_column


def exchange_lines(h: Tensor, i: int, j: int) -> None:
    for a in [h, h.transpose(0, 1)]:
        for k in range(nd.opaque(a.size(1))):
            element = complex_at(a, i, k)
            set_complex(a, i, k, complex_at(a, j, k))
            set_complex(a, j, k, element)


def is_isolated(h: Tensor, i: int, first: int, last: int) -> bool:
    """Whether row i has only zeros beside the diagonal, between these columns."""
    j = first
    while j <= last and (j == i or size_at(h, i, j) == 0):
        j += 1
    return j > last


def isolate_eigenvalues(h: Tensor) -> Tuple[int, int]:
    """Permutes the matrix so that it is triangular outside the rows that this gives."""
    first, last = 0, nd.opaque(h.size(1)) - 1
    i, columns = last, h.transpose(0, 1)
    while i >= 0:
        if is_isolated(h, i, 0, last):
            exchange_lines(h, i, last)
            i, last = last, last - 1
        i -= 1
    j = 0
    while j <= last:
        if is_isolated(columns, j, first, last):
            exchange_lines(h, j, first)
            j, first = first, first + 1
        j += 1
    return first, last


def row_length(h: Tensor, i: int, first: int, last: int) -> float:
    total = 0.0
    for j in range(first, last + 1):
        real, imaginary = nd.parts(complex_at(h, i, j))
        total += real * real + imaginary * imaginary
    return math.sqrt(total)


def scale_row(h: Tensor, i: int, factor: float) -> None:
    for j in range(nd.opaque(h.size(1))):
        set_complex(h, i, j, complex_at(h, i, j) * factor)


def balance_matrix(h: Tensor) -> None:
    """Scales by powers of 2 until each row is about as long as its column."""
    first, last = isolate_eigenvalues(h)
    columns, has_changed = h.transpose(0, 1), True
    while has_changed:
        has_changed = False
        for i in range(first, last + 1):
            row, column = row_length(h, i, first, last), row_length(columns, i, first, last)
            factor = 1.0
            while column > 0 and 2 * column * factor < row / factor:
                factor *= 2
            while row > 0 and column * factor >= 2 * row / factor:
                factor /= 2
            if column * factor + row / factor < 0.95 * (column + row):
                scale_row(h, i, 1 / factor)
                scale_row(columns, i, factor)
                has_changed = True


def reduce_to_hessenberg(a: Tensor) -> None:
    count, _, n = a.size()
    taus = nd.empty([count, 1], a.dtype)
    for j in range(nd.opaque(n - 2)):
        lower = submatrix(a, j + 1, n - j - 1, j, n - j)
        annihilate_column(lower, taus, 0)
        column, right = window(lower, 2, 0, 1), trailing_matrix(a, 0, j + 1)
        v = unit_lower_triangle(column)
        nd.copy(
            right, right - taus.unsqueeze(2) * matrix_product(right, v) * conjugate_transpose(v)
        )
        nd.copy(column, torch.where(diagonal_numbers(column) < 0, 0, column))


def schur_stack(x: Tensor, wants_vectors: bool) -> Tuple[Tensor, Tensor]:
    """The Schur forms above their transformations, and the units that the forms are in."""
    check_square(x, "eig")
    assert bool(x.isfinite().all()), "eig needs finite numbers"
    batch, n = x.size()[:-2], x.size(-1)
    count, dtype = element_count(batch), torch.complex128 if x.is_complex() else torch.float64
    a = nd.empty([count, 2 * n if wants_vectors else n, n], dtype)
    square = matrix_rows(a, 0, n)
    nd.copy(unstacked(square, batch), converted(x, dtype))
    units = nd.reduce("max", square.abs(), 2).clamp(1e-300, 1e300).log2().floor().exp2()
    nd.copy(square, over_real_tensor(square, units.view([count, 1, 1])))
    if wants_vectors:
        nd.copy(matrix_rows(a, n, n), identity_matrices([count], n, n, dtype))
    parts = torch.view_as_real(a) if a.is_complex() else a.unsqueeze(3)
    for i in range(nd.opaque(count)):
        balance_matrix(parts[i])
    reduce_to_hessenberg(a)
    for i in range(nd.opaque(count)):
        iterate_hessenberg(parts[i], machine_epsilon(part_dtype(x.dtype)))
    return a, units.unsqueeze(1)


def beside_diagonal(t: Tensor, offset: int, start: int) -> Tensor:
    """A neighbouring diagonal, with a zero before it if `start` is 1, and otherwise behind it."""
    return nd.pad(t.diagonal(offset, 1, 2), t.size()[:2], [0, min(start, t.size(1))], 0)


def schur_values(t: Tensor) -> Tensor:
    """Of a conjugate pair, the one with the positive imaginary part comes first."""
    if t.is_complex():
        return main_diagonal(t)
    first, second = [
        (beside_diagonal(t, -1, start) * beside_diagonal(t, 1, start)).abs().sqrt()
        for start in range(2)
    ]
    return from_parts(main_diagonal(t), first - second)


def block_vectors(t: Tensor, values: Tensor) -> Tensor:
    """The eigenvectors of the blocks on the diagonal. Those of a pair's second value are left."""
    if t.is_complex():
        return identity_matrices(t.size()[:1], t.size(1), t.size(1), t.dtype)
    above, below = [beside_diagonal(t, offset, 0).unsqueeze(1) for offset in [1, -1]]
    height, is_wide = values.imag.unsqueeze(1), above.abs() >= below.abs()
    top = torch.where(is_wide, 1, -height / below)
    bottom = torch.where(below == 0, 0, torch.where(is_wide, height / above, 1))
    numbers = diagonal_numbers(t)
    return from_parts(torch.where(numbers == 0, top, 0), torch.where(numbers == -1, bottom, 0))


def substitute_eigenvectors(t: Tensor, x: Tensor, values: Tensor, epsilon: float) -> None:
    """Completes the vectors of a Schur form upwards, a block of rows at a time.

    A divisor that an equal eigenvalue makes nearly 0 is replaced, and the vector scaled down.
    """
    n = nd.opaque(t.size(0))
    end = n
    while end > 0:
        is_pair = not t.is_complex() and end > 1 and float(nd.load(t, [end - 1, end - 2])) != 0
        size = 2 if is_pair else 1
        top, width = end - size, n - end
        later, shifts = submatrix(x, end, width, end, width), window(values, 0, end, width)
        sums = -matrix_product(converted(submatrix(t, top, size, end, width), x.dtype), later)
        least = (shifts.abs() * epsilon).clamp(min=1e-140)
        divisor = t[top, top] - shifts
        if is_pair:  # By Cramer's rule. The diagonal is equal.
            above, below = t[top, top + 1], t[top + 1, top]
            crossed = torch.stack([above * sums[1], below * sums[0]])
            sums, divisor = sums * divisor - crossed, divisor * divisor - above * below
            least = least * torch.maximum(above.abs(), below.abs())
        rows = sums / torch.where(divisor.abs() < least, least, divisor)
        nd.copy(submatrix(x, top, size, end, width), rows)
        columns = trailing_matrix(x, top, end)
        nd.copy(
            columns, over_real_tensor(columns, nd.reduce("max", mT(rows).abs(), 1).clamp(min=1))
        )
        end = top


def normalised_eigenvectors(v: Tensor, values: Tensor, dtype: int) -> Tensor:
    """Each has length 1 and a real largest element. For a real matrix, that has MKL's sign."""
    n = v.size(1)
    sizes = v.abs()
    places = nd.pad(sizes, [v.size(0), n + 1, n], [0, 0, 0], 0).argmax(1, True)
    largest = v.gather(1, places)
    turned = v / largest
    turned = torch.where(nd.iota(n).unsqueeze(1) == places, 1, turned)
    unit = over_real_tensor(turned, squared_modulus(turned).sum([1], True).sqrt())
    if is_complex_dtype(dtype):
        return unit
    is_negative = largest.real < (0 if dtype == torch.float32 else -1) * largest.imag.abs()
    unit = torch.where(is_negative, -unit, unit)
    return torch.where(values.imag.unsqueeze(1) < 0, conj_physical(unit.roll([1], [2])), unit)


def linalg_eigvals(self: Tensor) -> Tensor:
    t, units = schur_stack(self, False)
    values = converted(schur_values(t) * units, complex_dtype(self.dtype))
    return nd.dense(unstacked(values, self.size()[:-2]))


def _linalg_eigvals(self: Tensor) -> Tensor:
    return linalg_eigvals(self)


def linalg_eig(self: Tensor) -> Tuple[Tensor, Tensor]:
    a, units = schur_stack(self, True)
    batch, n, dtype = self.size()[:-2], self.size(-1), complex_dtype(self.dtype)
    t = matrix_rows(a, 0, n)
    values = nd.dense(schur_values(t))
    x = nd.dense(block_vectors(t, values))
    for i in range(nd.opaque(a.size(0))):
        substitute_eigenvectors(t[i], x[i], values[i], machine_epsilon(part_dtype(dtype)))
    vectors = matrix_product(converted(matrix_rows(a, n, n), x.dtype), x)
    vectors = converted(normalised_eigenvectors(vectors, values, self.dtype), dtype)
    scaled = nd.dense(unstacked(converted(values * units, dtype), batch))
    return scaled, column_major(unstacked(vectors, batch))
