"""Powers and exponentials of matrices, and matrices of powers."""

import math
from typing import Optional

import torch
from torch import Tensor

from ..core import nd
from ..core.promotion import category, converted, is_narrow_float, part_dtype, promote_types
from ..core.sizes import check_sizes
from ..language.scalars import binary_digits
from ..shape.reshaping import atleast_1d
from .linear_systems import linalg_inv
from .matmul import matmul
from .matrices import check_square, identity_matrices, matrix_product


def linalg_matrix_power(self: Tensor, n: int) -> Tensor:
    assert self.dim() >= 2 and self.size(-2) == self.size(-1), "matrix_power needs square matrices"
    if n == 0:
        size = self.size(-1)
        ones = identity_matrices(self.size()[:-2], size, size, self.dtype)
        # It has a gradient, of zeros.
        return nd.dense(torch.where(nd.fill([], True, torch.bool), ones, self))
    base, exponent = (linalg_inv(self), -n) if n < 0 else (self, n)
    assert exponent > 0, "the exponent {} overflows".format(n)
    digits = binary_digits(exponent) - 1
    result = base.clone()
    for digit in range(nd.opaque(digits)):
        result = matmul(result, result)
        if (exponent >> (digits - 1 - digit)) & 1 == 1:
            result = matmul(result, base)
    return result


def matrix_power(self: Tensor, n: int) -> Tensor:
    return linalg_matrix_power(self, n)


def exponential_series(a: Tensor) -> Tensor:
    """For a norm of at most 1: Horner's rule in the cube, with three terms at each step."""
    steps = 3 if part_dtype(a.dtype) == torch.float32 else 6
    one = identity_matrices([], a.size(-1), a.size(-1), a.dtype)
    square = matrix_product(a, a)
    cube = matrix_product(square, a)
    k = 3 * steps
    total = one + a * (1 / (k + 1)) + square * (1 / ((k + 1) * (k + 2)))
    for _ in range(nd.opaque(steps)):
        k -= 3
        rest = matrix_product(cube, total) * (1 / (k + 3))
        total = one + a * (1 / (k + 1)) + (square + rest) * (1 / ((k + 1) * (k + 2)))
    return total


def linalg_matrix_exp(self: Tensor) -> Tensor:
    """Halves each matrix until it is small, and squares the exponential as often."""
    if is_narrow_float(self.dtype):
        nd.refuse("matrix_exp of 16-bit floats is not supported")
    check_square(self, "matrix_exp")
    if self.size(-1) <= 1:
        return nd.dense(self.exp())
    norm = self.abs().sum([-2], True).amax([-1], True)
    halvings = torch.where(norm.isfinite(), norm.log2().ceil().clamp(min=0), 0)
    scale = torch.where(norm.isfinite(), (-halvings).exp2(), math.nan)
    result = exponential_series(self * scale)
    most = nd.reduce("max", halvings, halvings.dim()).clamp(min=0)
    for step in range(int(most)):
        result = torch.where(halvings > step, matrix_product(result, result), result)
    return nd.dense(result)


def matrix_exp(self: Tensor) -> Tensor:
    return linalg_matrix_exp(self)


def increasing_powers(x: Tensor, count: int) -> Tensor:
    check_sizes([x.numel(), count])
    base = converted(x, promote_types(x.dtype, torch.int64))
    return torch.where(nd.iota(count) == 0, 1, base.unsqueeze(-1)).cumprod(-1)


def linalg_vander(x: Tensor, N: Optional[int]) -> Tensor:
    fits = category(x.dtype) > 0 and not is_narrow_float(x.dtype)
    assert fits, "linalg.vander is not defined on bools or 16-bit floats"
    points = atleast_1d(x)
    count = points.size(-1) if N is None else N
    assert count > 1, "linalg.vander needs more than 1 column"
    return increasing_powers(points, count)


def vander(x: Tensor, N: Optional[int], increasing: bool) -> Tensor:
    assert x.dim() == 1, "vander needs a vector"
    powers = increasing_powers(x, x.size(0) if N is None else N)
    return powers if increasing else powers.flip([1])
