"""The checks, blocks and updates that linear algebra is written in.

A matrix is a tensor's last two dimensions. A *stack* has exactly one batch dimension before them.
"""

from typing import List, Tuple

import torch
from torch import Tensor

from ..complex.complex_tensors import conj_physical
from ..core import nd
from ..core.promotion import converted, is_inexact, is_narrow_float
from ..core.sizes import broadcast_sizes, element_count, surely
from ..shape.diagonals import diagonal_numbers
from ..shape.views import broadcast, mT, origin, window
from .matmul import contracted


def check_matrices(a: Tensor, name: str) -> None:
    assert a.dim() >= 2, "{} needs a matrix or a batch of matrices".format(name)
    fits = is_inexact(a.dtype) and not is_narrow_float(a.dtype)
    assert fits, "{} needs float32, float64 or a complex dtype".format(name)


def check_square(a: Tensor, name: str) -> None:
    check_matrices(a, name)
    assert a.size(-2) == a.size(-1), "{} needs square matrices, got sizes {}".format(name, a.size())


def equation_batch(a: Tensor, b: Tensor, name: str) -> List[int]:
    """Checks the two sides of `a @ x = b`, and gives the batch sizes of `x`."""
    check_matrices(b, name)
    assert a.dtype == b.dtype, "{} needs tensors of one dtype".format(name)
    fits = a.size(-2) == b.size(-2)
    assert fits, "{}: sizes {} and {} form no equation".format(name, a.size(), b.size())
    return broadcast_sizes(a.size()[:-2], b.size()[:-2])


def batch_of_matrices(a: Tensor, batch: List[int]) -> Tensor:
    return broadcast(a, batch + a.size()[-2:])


def unstacked(x: Tensor, batch: List[int]) -> Tensor:
    """Views the first dimension as the batch's."""
    walks = [(d, 0, element_count(batch[d + 1 :])) for d in range(len(batch))]
    walks += [(len(batch) + d - 1, d, 1) for d in range(1, x.dim())]
    return nd.view(x, batch + x.size()[1:], origin(x), walks)


def are_tiny(height: int, width: int) -> bool:
    """Whether a row is known to leave most of a vector idle. The batch then fills it instead."""
    return surely(height <= 6) and surely(width <= 6)


def workspace(batch: List[int], height: int, width: int, dtype: int) -> Tensor:
    if are_tiny(height, width):
        return nd.empty([height, width] + batch, dtype).movedim([0, 1], [-2, -1])
    return nd.empty(batch + [height, width], dtype)


def stacked_copy(a: Tensor) -> Tensor:
    batch = a.size()[:-2]
    stack = workspace([element_count(batch)], a.size(-2), a.size(-1), a.dtype)
    nd.copy(unstacked(stack, batch), a)
    return stack


def working_copy(a: Tensor) -> Tensor:
    work = workspace(a.size()[:-2], a.size(-2), a.size(-1), a.dtype)
    nd.copy(work, a)
    return work


def column_major(a: Tensor) -> Tensor:
    """The layout of LAPACK's results."""
    return mT(nd.dense(mT(a)))


def matrix_rows(a: Tensor, top: int, height: int) -> Tensor:
    return window(a, a.dim() - 2, top, height)


def submatrix(a: Tensor, top: int, height: int, left: int, width: int) -> Tensor:
    return window(matrix_rows(a, top, height), a.dim() - 1, left, width)


def trailing_matrix(a: Tensor, top: int, left: int) -> Tensor:
    return submatrix(a, top, a.size(-2) - top, left, a.size(-1) - left)


def main_diagonal(a: Tensor) -> Tensor:
    return a.diagonal(0, -2, -1)


def conjugate_transpose(a: Tensor) -> Tensor:
    """Unlike after `mH`, the source may still be written."""
    return mT(conj_physical(a))


def identity_matrices(batch: List[int], height: int, width: int, dtype: int) -> Tensor:
    return converted(diagonal_numbers(nd.empty(batch + [height, width], dtype)) == 0, dtype)


def unit_lower_triangle(a: Tensor) -> Tensor:
    numbers = diagonal_numbers(a)
    return torch.where(numbers < 0, a, converted(numbers == 0, a.dtype))


def matrix_product(a: Tensor, b: Tensor) -> Tensor:
    """For factors with one batch, whose sizes are known to fit."""
    if are_tiny(b.size(-2), b.size(-1)):
        return nd.reduce("sum", a.unsqueeze(-2) * mT(b).unsqueeze(-3), 1)
    return contracted(a, b, a.dim() - 2)


def subtract_product(target: Tensor, a: Tensor, b: Tensor) -> None:
    nd.copy(target, target - matrix_product(a, b))


def pending_update(step: int, steps: int, size: int) -> Tuple[int, int]:
    """After a step, how many of the latest rows or columns update how many of the next ones.

    This is recursive halving as a loop: each finished half updates the other at once, so nearly all
    the work lies in a few large products. What lies beyond the steps is updated last, by them all.
    """
    done = step + 1
    half = min(nd.as_size(done & -done), done)  # The bound tells the compiler that it is small.
    if done == steps:
        return steps, nd.as_size(size - steps)
    return half, nd.as_size(min(half, steps - done))


def first_failures(failed: Tensor) -> Tensor:
    """LAPACK's `info`: the first true place in each row, counted from 1, or else 0."""
    size = failed.size(-1)
    first = nd.reduce("min", torch.where(failed, nd.iota(size), size), 1)
    return converted(torch.where(first < size, first + 1, 0), torch.int32)


def check_no_failure(info: Tensor, name: str, complaint: str) -> None:
    place = int(nd.reduce("max", info.unsqueeze(0), info.dim() + 1))
    assert place <= 0, "{}: {} {}".format(name, complaint, place)
