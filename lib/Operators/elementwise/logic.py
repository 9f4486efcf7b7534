"""Elementwise comparisons, and operators on bits and truth values."""

import math

import torch
from torch import Tensor

from ..complex.parts import split_parts
from ..core import nd
from ..core.copies import assign
from ..core.promotion import category, common_dtype, converted, floating, is_float
from ..core.tags import pointwise, takes_quantized, takes_sparse
from .arithmetic import aligned, binary, elementwise


def compared(function: str, a: Tensor, b: Tensor) -> Tensor:
    dtype = common_dtype([a, b])
    return nd.map(function, aligned([a, b], dtype), torch.bool)


@pointwise
@takes_quantized("test")
def eq(self: Tensor, other: Tensor) -> Tensor:
    return compared("eq", self, other)


@pointwise
@takes_quantized("test")
def ne(self: Tensor, other: Tensor) -> Tensor:
    return compared("ne", self, other)


@pointwise
@takes_quantized("test")
def lt(self: Tensor, other: Tensor) -> Tensor:
    return compared("lt", self, other)


@pointwise
@takes_quantized("test")
def le(self: Tensor, other: Tensor) -> Tensor:
    return compared("le", self, other)


@pointwise
@takes_quantized("test")
def gt(self: Tensor, other: Tensor) -> Tensor:
    return compared("gt", self, other)


@pointwise
@takes_quantized("test")
def ge(self: Tensor, other: Tensor) -> Tensor:
    return compared("ge", self, other)


def bitwise(function: str, a: Tensor, b: Tensor) -> Tensor:
    assert category(common_dtype([a, b])) < 2, "bitwise operators need integers or bools"
    shifts = function == "shl" or function == "shr"
    assert not shifts or common_dtype([a, b]) != torch.bool, "bools cannot be shifted"
    return binary(function, a, b)


def bitwise_and(self: Tensor, other: Tensor) -> Tensor:
    return bitwise("and", self, other)


def bitwise_or(self: Tensor, other: Tensor) -> Tensor:
    return bitwise("or", self, other)


def bitwise_xor(self: Tensor, other: Tensor) -> Tensor:
    return bitwise("xor", self, other)


def __and__(self: Tensor, other: Tensor) -> Tensor:
    return bitwise("and", self, other)


def __or__(self: Tensor, other: Tensor) -> Tensor:
    return bitwise("or", self, other)


def __xor__(self: Tensor, other: Tensor) -> Tensor:
    return bitwise("xor", self, other)


def __lshift__(self: Tensor, other: Tensor) -> Tensor:
    return bitwise("shl", self, other)


def __rshift__(self: Tensor, other: Tensor) -> Tensor:
    return bitwise("shr", self, other)


def bitwise_left_shift(self: Tensor, other: Tensor) -> Tensor:
    return bitwise("shl", self, other)


def bitwise_right_shift(self: Tensor, other: Tensor) -> Tensor:
    return bitwise("shr", self, other)


def bitwise_in_place(function: str, a: Tensor, b: Tensor) -> Tensor:
    assign(a, bitwise(function, a, b))
    return a


def __iand__(self: Tensor, other: Tensor) -> Tensor:
    return bitwise_in_place("and", self, other)


def __ior__(self: Tensor, other: Tensor) -> Tensor:
    return bitwise_in_place("or", self, other)


def __ixor__(self: Tensor, other: Tensor) -> Tensor:
    return bitwise_in_place("xor", self, other)


def __ilshift__(self: Tensor, other: Tensor) -> Tensor:
    return bitwise_in_place("shl", self, other)


def __irshift__(self: Tensor, other: Tensor) -> Tensor:
    return bitwise_in_place("shr", self, other)


def logical(function: str, a: Tensor, b: Tensor) -> Tensor:
    """An operand of rank 0 may be narrowed to zero by the other's dtype."""
    dtype = common_dtype([a, b])
    operands = [converted(x, dtype if x.dim() == 0 else x.dtype) for x in [a, b]]
    return elementwise(function, operands, torch.bool)


@pointwise
def logical_and(self: Tensor, other: Tensor) -> Tensor:
    return logical("and", self, other)


@pointwise
def logical_or(self: Tensor, other: Tensor) -> Tensor:
    return logical("or", self, other)


@pointwise
def logical_xor(self: Tensor, other: Tensor) -> Tensor:
    return logical("xor", self, other)


def bitwise_not(self: Tensor) -> Tensor:
    return bitwise("xor", self, nd.fill([], -1, self.dtype))


def logical_not(self: Tensor) -> Tensor:
    return self == 0


@takes_sparse("keeps_zeros")
def isnan(self: Tensor) -> Tensor:
    return self != self


def isinf(self: Tensor) -> Tensor:
    if self.is_complex():
        x, y = split_parts(self)
        return x.isinf() | y.isinf()
    return self.abs() == math.inf if is_float(self.dtype) else self != self


def isfinite(self: Tensor) -> Tensor:
    if self.is_complex():
        x, y = split_parts(self)
        return x.isfinite() & y.isfinite()
    return self.abs() < math.inf if is_float(self.dtype) else self == self


def isposinf(self: Tensor) -> Tensor:
    assert not self.is_complex(), "isposinf needs a real tensor"
    return self == math.inf


def isneginf(self: Tensor) -> Tensor:
    assert not self.is_complex(), "isneginf needs a real tensor"
    return self == -math.inf


@pointwise
def isclose(self: Tensor, other: Tensor, rtol: float, atol: float, equal_nan: bool) -> Tensor:
    assert self.dtype == other.dtype, "isclose needs tensors of one dtype"
    assert rtol >= 0 and atol >= 0, "a tolerance cannot be negative"
    x, y = self.to(floating(self.dtype)), other.to(floating(self.dtype))
    error = (x - y).abs()
    close = (self == other) | (error.isfinite() & (error <= (y * rtol).abs() + atol))
    return close | (self.isnan() & other.isnan()) if equal_nan else close


def allclose(self: Tensor, other: Tensor, rtol: float, atol: float, equal_nan: bool) -> bool:
    return bool(isclose(self, other, rtol, atol, equal_nan).all())


def equal__tensors(self: Tensor, other: Tensor) -> bool:
    return self.is_same_size(other) and bool((self == other).all())
