"""What the primitives do with complex tensors, in terms of the real and imaginary parts."""

from typing import Any, List, Tuple

import torch
from torch import Tensor

from . import nd
from .promotion import complex_dtype, converted, is_complex_dtype, part_dtype


def split_parts(z: Tensor) -> Tuple[Tensor, Tensor]:
    """New tensors, and no views, so that they fuse with whatever makes or uses them."""
    return nd.map("real", [z], part_dtype(z.dtype)), nd.map("imag", [z], part_dtype(z.dtype))


def from_parts(x: Tensor, y: Tensor) -> Tensor:
    return nd.map("complex", [x, y], complex_dtype(x.dtype))


def implicit_complex_fill(sizes: List[int], value: Any, dtype: int) -> Tensor:
    x, y = nd.parts(nd.as_number(value))
    part = part_dtype(dtype) if is_complex_dtype(dtype) else torch.float64
    return converted(from_parts(nd.fill(sizes, x, part), nd.fill(sizes, y, part)), dtype)


def implicit_complex_map(function: str, inputs: List[Tensor]) -> Tensor:
    a, b = split_parts(inputs[0])
    c, d = split_parts(inputs[-1])
    if function == "neg":
        return from_parts(-a, -b)
    if function == "add":
        return from_parts(a + c, b + d)
    if function == "sub":
        return from_parts(a - c, b - d)
    if function == "mul":
        return from_parts(a * c - b * d, a * d + b * c)
    if function == "eq":
        return (a == c) & (b == d)
    if function != "ne":
        nd.refuse("complex numbers are not supported")
    return (a != c) | (b != d)


def implicit_complex_reduce(reduction: str, z: Tensor, count: int) -> Tensor:
    if reduction != "sum":
        nd.refuse("complex numbers are not supported")
    x, y = split_parts(z)
    return from_parts(nd.reduce("sum", x, count), nd.reduce("sum", y, count))


def implicit_complex_contract(left: Tensor, right: Tensor, batch: int) -> Tensor:
    a, b = split_parts(left)
    c, d = split_parts(right)
    return from_parts(
        nd.contract(a, c, batch) - nd.contract(b, d, batch),
        nd.contract(a, d, batch) + nd.contract(b, c, batch),
    )


def implicit_complex_pad(z: Tensor, sizes: List[int], starts: List[int], value: Any) -> Tensor:
    x, y = nd.parts(nd.as_number(value))
    if not z.is_complex():
        return nd.pad(z, sizes, starts, x)
    a, b = split_parts(z)
    return from_parts(nd.pad(a, sizes, starts, x), nd.pad(b, sizes, starts, y))


def implicit_complex_load(z: Tensor, indices: List[int]) -> complex:
    parts = nd.reinterpret(z, part_dtype(z.dtype))
    x, y = [float(nd.load(parts, indices + [part])) for part in range(2)]
    return nd.make_complex(x, y)


def implicit_complex_store(z: Tensor, indices: List[int], value: Any) -> None:
    x, y = nd.parts(nd.as_number(value))
    if z.is_complex():
        parts = nd.reinterpret(z, part_dtype(z.dtype))
        nd.store(parts, indices + [0], x)
        nd.store(parts, indices + [1], y)
    elif z.dtype == torch.bool:
        nd.store(z, indices, x != 0 or y != 0)
    else:
        nd.store(z, indices, x)
