"""Householder reflections `I - tau v v^H` as LAPACK stores them, and the QR factorisation.

The first element of `v` is 1. The others replace the elements that the reflection annihilates.
"""

from typing import Tuple

import torch
from torch import Tensor

from ..complex.complex_tensors import conj_physical
from ..complex.parts import over_real_tensor, real_part, squared_modulus
from ..core import nd
from ..core.sizes import check_same_sizes
from ..shape.views import window
from .matrices import (
    check_matrices,
    column_major,
    conjugate_transpose,
    identity_matrices,
    matrix_product,
    matrix_rows,
    pending_update,
    submatrix,
    subtract_product,
    unit_lower_triangle,
    working_copy,
)
from .triangular import substitute


def make_reflection(column: Tensor, taus: Tensor, j: int) -> None:
    """Overwrites a column with its reflection's `v`, headed by its own image, which is real."""
    x = column.select(-1, 0)
    last = x.dim() - 1
    head, tail = window(x, last, 0, 1), window(x, last, 1, x.size(-1) - 1)
    tallest = nd.reduce("max", tail.abs(), 1).unsqueeze(-1)
    idle = (tallest <= 0) & (head == real_part(head))
    # In these units no square overflows, and a subnormal column still gives a unitary matrix.
    unit = torch.maximum(tallest, head.abs())
    scaled = over_real_tensor(x, unit)
    alpha = window(scaled, last, 0, 1)
    length = nd.reduce("sum", squared_modulus(scaled), 1).unsqueeze(-1).sqrt()
    beta = -length.copysign(real_part(alpha))
    nd.copy(window(taus, last, j, 1), torch.where(idle, 0, over_real_tensor(beta - alpha, beta)))
    packed = torch.where(nd.iota(x.size(-1)) == 0, beta * unit, scaled / (alpha - beta))
    nd.copy(x, torch.where(idle, x, packed))


def reflect_at_once(packed: Tensor, taus: Tensor, c: Tensor, adjoint: bool) -> None:
    """Overwrites `c` with the product of the reflections, or its adjoint, times `c`.

    Each reflection subtracts a multiple of its `v`. These multiples solve a triangular system.
    """
    v = unit_lower_triangle(packed)
    probes = conjugate_transpose(v) * (conj_physical(taus) if adjoint else taus).unsqueeze(-1)
    multiples = matrix_product(probes, c)
    substitute(matrix_product(probes, v), multiples, not adjoint, True)
    subtract_product(c, v, multiples)


def apply_reflections(packed: Tensor, taus: Tensor, c: Tensor, adjoint: bool) -> None:
    """The same in groups, so that the triangular systems stay small."""
    group, count = 64, taus.size(-1)
    groups = (count + group - 1) // group
    for step in range(nd.opaque(groups)):
        first = group * (step if adjoint else groups - 1 - step)
        height, width = c.size(-2) - first, min(group, count - first)
        block = submatrix(packed, first, height, first, width)
        factors = window(taus, taus.dim() - 1, first, width)
        reflect_at_once(block, factors, matrix_rows(c, first, height), adjoint)


def factor_by_reflections(a: Tensor, taus: Tensor) -> None:
    m, n = a.size()[-2:]
    for j in range(nd.opaque(taus.size(-1))):
        make_reflection(submatrix(a, j, m - j, j, 1), taus, j)
        depth, width = pending_update(j, taus.size(-1), n)
        if width > 0:
            first = j + 1 - depth
            block = submatrix(a, first, m - first, first, depth)
            factors = window(taus, taus.dim() - 1, first, depth)
            reflect_at_once(block, factors, submatrix(a, first, m - first, j + 1, width), True)


def geqrf(self: Tensor) -> Tuple[Tensor, Tensor]:
    check_matrices(self, "QR")
    a = working_copy(self)
    taus = nd.empty(a.size()[:-2] + [min(a.size(-2), a.size(-1))], a.dtype)
    factor_by_reflections(a, taus)
    return column_major(a), taus


def reflected_identity(packed: Tensor, taus: Tensor, width: int) -> Tensor:
    q = working_copy(identity_matrices(packed.size()[:-2], packed.size(-2), width, packed.dtype))
    apply_reflections(packed, taus, q, False)
    return column_major(q)


def check_reflections(packed: Tensor, taus: Tensor, name: str) -> None:
    check_matrices(packed, name)
    assert taus.dim() > 0 and taus.dtype == packed.dtype, "tau must be vectors of the input's dtype"
    check_same_sizes(taus.size()[:-1], packed.size()[:-2], "the batch of tau")
    fits = taus.size(-1) <= min(packed.size(-2), packed.size(-1))
    assert fits, "sizes {} cannot hold {} reflections".format(packed.size(), taus.size(-1))


def linalg_householder_product(input: Tensor, tau: Tensor) -> Tensor:
    check_reflections(input, tau, "householder_product")
    assert input.size(-2) >= input.size(-1), "householder_product cannot take a wide matrix"
    return reflected_identity(input, tau, input.size(-1))


def orgqr(self: Tensor, input2: Tensor) -> Tensor:
    return linalg_householder_product(self, input2)


def ormqr(self: Tensor, input2: Tensor, input3: Tensor, left: bool, transpose: bool) -> Tensor:
    check_reflections(self, input2, "ormqr")
    assert input3.dim() >= 2 and input3.dtype == self.dtype, "ormqr needs matrices of one dtype"
    fits = input2.size(-1) == min(self.size(-2), self.size(-1))
    assert fits, "ormqr needs a tau for each reflection of sizes {}".format(self.size())
    c = working_copy(input3 if left else conjugate_transpose(input3))
    check_same_sizes(c.size()[:-1], self.size()[:-1], "the other factor of ormqr")
    apply_reflections(self, input2, c, transpose == left)
    return column_major(c if left else conjugate_transpose(c))


def linalg_qr(A: Tensor, mode: str) -> Tuple[Tensor, Tensor]:
    assert mode in ["reduced", "complete", "r"], "the mode must be 'reduced', 'complete' or 'r'"
    packed, taus = geqrf(A)
    inner = A.size(-2) if mode == "complete" else taus.size(-1)
    q = nd.empty([0], A.dtype) if mode == "r" else reflected_identity(packed, taus, inner)
    return q, column_major(matrix_rows(packed, 0, inner).triu())


def qr(self: Tensor, some: bool) -> Tuple[Tensor, Tensor]:
    return linalg_qr(self, "reduced" if some else "complete")
