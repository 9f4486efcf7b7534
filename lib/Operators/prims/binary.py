"""The primitives that combine the same element of several operands."""

import torch
from torch import Tensor

from ..core.promotion import is_inexact


def prims__where(pred: Tensor, a: Tensor, b: Tensor) -> Tensor:
    return torch.where(pred, a, b)


def prims__fma(a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    return a * b + c


def prims__div(self: Tensor, other: Tensor) -> Tensor:
    return self.div(other, rounding_mode=None if is_inexact(self.dtype) else "trunc")


def prims__add(self: Tensor, other: Tensor) -> Tensor:
    return self.add(other)


def prims__atan2(self: Tensor, other: Tensor) -> Tensor:
    return self.atan2(other)


def prims__bitwise_and(self: Tensor, other: Tensor) -> Tensor:
    return self.bitwise_and(other)


def prims__bitwise_or(self: Tensor, other: Tensor) -> Tensor:
    return self.bitwise_or(other)


def prims__bitwise_xor(self: Tensor, other: Tensor) -> Tensor:
    return self.bitwise_xor(other)


def prims__eq(self: Tensor, other: Tensor) -> Tensor:
    return self.eq(other)


def prims__fmax(self: Tensor, other: Tensor) -> Tensor:
    return self.fmax(other)


def prims__fmin(self: Tensor, other: Tensor) -> Tensor:
    return self.fmin(other)


def prims__fmod(self: Tensor, other: Tensor) -> Tensor:
    return self.fmod(other)


def prims__gcd(self: Tensor, other: Tensor) -> Tensor:
    return self.gcd(other)


def prims__ge(self: Tensor, other: Tensor) -> Tensor:
    return self.ge(other)


def prims__gt(self: Tensor, other: Tensor) -> Tensor:
    return self.gt(other)


def prims__hypot(self: Tensor, other: Tensor) -> Tensor:
    return self.hypot(other)


def prims__igamma(self: Tensor, other: Tensor) -> Tensor:
    return self.igamma(other)


def prims__igammac(self: Tensor, other: Tensor) -> Tensor:
    return self.igammac(other)


def prims__le(self: Tensor, other: Tensor) -> Tensor:
    return self.le(other)


def prims__lt(self: Tensor, other: Tensor) -> Tensor:
    return self.lt(other)


def prims__maximum(self: Tensor, other: Tensor) -> Tensor:
    return self.maximum(other)


def prims__minimum(self: Tensor, other: Tensor) -> Tensor:
    return self.minimum(other)


def prims__mul(self: Tensor, other: Tensor) -> Tensor:
    return self.mul(other)


def prims__ne(self: Tensor, other: Tensor) -> Tensor:
    return self.ne(other)


def prims__nextafter(self: Tensor, other: Tensor) -> Tensor:
    return self.nextafter(other)


def prims__pow(self: Tensor, other: Tensor) -> Tensor:
    return self.pow(other)


def prims__remainder(self: Tensor, other: Tensor) -> Tensor:
    return self.remainder(other)


def prims__shift_left(self: Tensor, other: Tensor) -> Tensor:
    return self.bitwise_left_shift(other)


def prims__shift_right_arithmetic(self: Tensor, other: Tensor) -> Tensor:
    return self.bitwise_right_shift(other)


def prims__sub(self: Tensor, other: Tensor) -> Tensor:
    return self.sub(other)


def prims__zeta(self: Tensor, other: Tensor) -> Tensor:
    return torch.special_zeta(self, other)
