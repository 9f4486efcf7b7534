"""Operators that take complex tensors apart and put them together."""

import torch
from torch import Tensor

from . import nd
from .complex_primitives import from_parts, split_parts
from .promotion import complex_dtype, part_dtype


def view_as_real(self: Tensor) -> Tensor:
    assert self.is_complex(), "view_as_real needs a complex tensor"
    return nd.reinterpret(self, part_dtype(self.dtype))


def view_as_complex(self: Tensor) -> Tensor:
    assert self.dtype in [torch.float32, torch.float64], "view_as_complex needs float32 or float64"
    assert self.dim() > 0 and self.size(-1) == 2, "view_as_complex needs a last size of 2"
    return nd.reinterpret(self, complex_dtype(self.dtype))


def real(self: Tensor) -> Tensor:
    return view_as_real(self).select(-1, 0) if self.is_complex() else self


def imag(self: Tensor) -> Tensor:
    assert self.is_complex(), "imag needs a complex tensor"
    return view_as_real(self).select(-1, 1)


def conj_physical(self: Tensor) -> Tensor:
    if not self.is_complex():
        return self
    x, y = split_parts(self)
    return from_parts(x, -y)


def conj(self: Tensor) -> Tensor:
    return nd.stand_in(self, conj_physical(self)) if self.is_complex() else self
