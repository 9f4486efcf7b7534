"""Elementwise operators on a float's sign, exponent and last place."""

from typing import Tuple

import torch
from torch import Tensor

from ..core import nd
from ..core.promotion import category, common_dtype, converted, is_float, is_narrow_float, widened
from ..core.tags import pointwise


def bits_of(x: Tensor) -> Tensor:
    if is_narrow_float(x.dtype):
        return nd.reinterpret(x, torch.int16)
    return nd.reinterpret(x, torch.int64 if x.dtype == torch.float64 else torch.int32)


def signbit(self: Tensor) -> Tensor:
    assert not self.is_complex(), "signbit needs a real tensor"
    return (torch.ones_like(self).copysign(self) if is_float(self.dtype) else self) < 0


@pointwise
def nextafter(self: Tensor, other: Tensor) -> Tensor:
    dtype = common_dtype([self, other])
    assert is_float(dtype), "nextafter needs floating-point tensors"
    x, y = converted(self, dtype), converted(other, dtype)
    start, goal = bits_of(x), bits_of(y)
    smallest = (goal & ((-1) << (8 * x.element_size() - 1))) | 1
    moved = torch.where(x == 0, smallest, torch.where((x < y) == (x > 0), start + 1, start - 1))
    bits = torch.where(x.isnan(), start, torch.where((x < y) | (x > y), moved, goal))
    return nd.reinterpret(bits, dtype)


def frexp__tensor(self: Tensor) -> Tuple[Tensor, Tensor]:
    assert is_float(self.dtype), "frexp needs a floating-point tensor"
    x = widened(self)
    width, bias = (52, 1022) if x.dtype == torch.float64 else (23, 126)
    is_small = x.abs() < 1  # A subnormal's bits do not hold its exponent.
    bits = bits_of(torch.where(is_small, x * 2.0**64, x).abs())
    exponent = converted(bits >> width, torch.int32) - bias
    fraction = nd.reinterpret((bits & ((1 << width) - 1)) | (bias << width), x.dtype)
    is_plain = (x != 0) & x.isfinite()
    return (
        converted(torch.where(is_plain, fraction.copysign(x), x), self.dtype),
        torch.where(is_plain, torch.where(is_small, exponent - 64, exponent), 0),
    )


def power_of_two(exponent: Tensor) -> Tensor:
    """In float64, for int64 exponents from -1022 to 1023."""
    return nd.reinterpret((exponent + 1023) << 52, torch.float64)


def ldexp__tensor(self: Tensor, other: Tensor) -> Tensor:
    if category(self.dtype) != 2 or category(other.dtype) > 1:
        is_plain = category(self.dtype) < 2 or self.dtype == torch.float32
        return self * (torch.pow(2.0, other) if is_plain else nd.fill([], 2, self.dtype) ** other)
    x, exponent = converted(self, torch.float64), converted(other, torch.int64)
    if self.dtype != torch.float64:
        return converted(x * power_of_two(exponent.clamp(-1000, 1000)), self.dtype)
    # The large steps come last, so that only one step rounds to a subnormal.
    beyond = exponent - exponent.clamp(-1000, 1000)
    last = torch.where(beyond == 0, 0, exponent.sign() * 1000)
    middle = torch.where(beyond == beyond.clamp(-1000, 1000), 0, last)
    first = (exponent - middle - last).clamp(-1000, 1000)
    return x * power_of_two(first) * power_of_two(middle) * power_of_two(last)
