"""The real and imaginary parts of a complex tensor, as tensors of their own."""

from typing import Tuple

from torch import Tensor

from ..core import nd
from ..core.promotion import complex_dtype, part_dtype


def split_parts(z: Tensor) -> Tuple[Tensor, Tensor]:
    """New tensors, and no views, so that they fuse with whatever makes or uses them."""
    return nd.map("real", [z], part_dtype(z.dtype)), nd.map("imag", [z], part_dtype(z.dtype))


def from_parts(x: Tensor, y: Tensor) -> Tensor:
    return nd.map("complex", [x, y], complex_dtype(x.dtype))


def real_part(z: Tensor) -> Tensor:
    return split_parts(z)[0] if z.is_complex() else z


def over_real_tensor(z: Tensor, divisor: Tensor) -> Tensor:
    if not z.is_complex():
        return z / divisor
    x, y = split_parts(z)
    return from_parts(x / divisor, y / divisor)


def squared_modulus(z: Tensor) -> Tensor:
    if not z.is_complex():
        return z * z
    x, y = split_parts(z)
    return x * x + y * y
