"""What the primitives do with complex tensors, in terms of the real and imaginary parts."""

import math
from typing import Any, List

import torch
from torch import Tensor

from ..core import nd
from ..core.promotion import converted, is_complex_dtype, part_dtype
from ..core.roles import implicit
from .complex_functions import (
    complex_acos,
    complex_asin,
    complex_atanh,
    complex_cosh,
    complex_exp,
    complex_expm1,
    complex_log,
    complex_log1p,
    complex_power,
    complex_quotient,
    complex_sinh,
    complex_sqrt,
    complex_tanh,
    mirrored,
    times_real,
)
from .parts import from_parts, split_parts


@implicit
def complex_fill(sizes: List[int], value: Any, dtype: int) -> Tensor:
    x, y = nd.parts(nd.as_number(value))
    part = part_dtype(dtype) if is_complex_dtype(dtype) else torch.float64
    return converted(from_parts(nd.fill(sizes, x, part), nd.fill(sizes, y, part)), dtype)


def map_complex_pair(function: str, z: Tensor, w: Tensor) -> Tensor:
    (a, b), (c, d) = split_parts(z), split_parts(w)
    if function == "add":
        return from_parts(a + c, b + d)
    if function == "sub":
        return from_parts(a - c, b - d)
    if function == "mul":
        return from_parts(a * c - b * d, a * d + b * c)
    if function == "div":
        return complex_quotient(z, w)
    if function == "pow":
        return complex_power(z, w)
    if function == "eq":
        return (a == c) & (b == d)
    if function != "ne":
        nd.refuse("complex numbers are not supported")
    return (a != c) | (b != d)


def map_complex_circular(function: str, z: Tensor) -> Tensor:
    x, y = split_parts(z)
    if function == "sin":
        return mirrored(complex_sinh(mirrored(z)))
    if function == "cos":
        return complex_cosh(from_parts(-y, x))
    if function == "tan":
        return mirrored(complex_tanh(mirrored(z)))
    if function == "asin":
        return complex_asin(z)
    if function == "acos":
        return complex_acos(z)
    if function != "atan":
        nd.refuse("complex numbers are not supported")
    return mirrored(complex_atanh(mirrored(z)))


@implicit
def complex_map(function: str, inputs: List[Tensor]) -> Tensor:
    z = inputs[0]
    if len(inputs) > 1:
        return map_complex_pair(function, z, inputs[-1])
    x, y = split_parts(z)
    if function == "neg":
        return from_parts(-x, -y)
    if function == "abs":
        return x.hypot(y)
    if function == "sqrt":
        return complex_sqrt(z)
    if function == "exp":
        return complex_exp(z)
    if function == "expm1":
        return complex_expm1(z)
    if function == "log":
        return complex_log(z)
    if function == "log1p":
        return complex_log1p(z)
    if function == "log2" or function == "log10":
        return times_real(complex_log(z), 1 / math.log(2.0 if function == "log2" else 10.0))
    if function == "sinh":
        return complex_sinh(z)
    if function == "cosh":
        return complex_cosh(z)
    if function == "tanh":
        return complex_tanh(z)
    return map_complex_circular(function, z)


@implicit
def complex_reduce(reduction: str, z: Tensor, count: int) -> Tensor:
    if reduction == "product":
        factors = z.unsqueeze(-1).flatten(z.dim() - count)
        with_one = torch.constant_pad_nd(factors, [1, 0], 1)  # There may be no factors.
        return with_one.cumprod(-1).select(-1, -1).clone()
    if reduction != "sum":
        nd.refuse("complex numbers are not supported")
    x, y = split_parts(z)
    return from_parts(nd.reduce("sum", x, count), nd.reduce("sum", y, count))


@implicit
def complex_contract(left: Tensor, right: Tensor, batch: int) -> Tensor:
    a, b = split_parts(left)
    c, d = split_parts(right)
    return from_parts(
        nd.contract(a, c, batch) - nd.contract(b, d, batch),
        nd.contract(a, d, batch) + nd.contract(b, c, batch),
    )


@implicit
def complex_pad(z: Tensor, sizes: List[int], starts: List[int], value: Any) -> Tensor:
    x, y = nd.parts(nd.as_number(value))
    if not z.is_complex():
        return nd.pad(z, sizes, starts, x)
    a, b = split_parts(z)
    return from_parts(nd.pad(a, sizes, starts, x), nd.pad(b, sizes, starts, y))


@implicit
def complex_load(z: Tensor, indices: List[int]) -> complex:
    parts = nd.reinterpret(z, part_dtype(z.dtype))
    x, y = [float(nd.load(parts, indices + [part])) for part in range(2)]
    return nd.make_complex(x, y)


@implicit
def complex_store(z: Tensor, indices: List[int], value: Any) -> None:
    x, y = nd.parts(nd.as_number(value))
    if z.is_complex():
        parts = nd.reinterpret(z, part_dtype(z.dtype))
        nd.store(parts, indices + [0], x)
        nd.store(parts, indices + [1], y)
    elif z.dtype == torch.bool:
        nd.store(z, indices, x != 0 or y != 0)
    else:
        nd.store(z, indices, x)
