"""Operators that take complex tensors apart and put them together."""

import math

import torch
from torch import Tensor

from ..core import nd
from ..core.promotion import complex_dtype, converted, floating, part_dtype
from ..core.tags import pointwise, pointwise_operands
from ..elementwise.arithmetic import aligned
from .parts import from_parts, split_parts


def view_as_real(self: Tensor) -> Tensor:
    assert self.is_complex(), "view_as_real needs a complex tensor"
    return nd.reinterpret(self, part_dtype(self.dtype))


def view_as_complex(self: Tensor) -> Tensor:
    assert self.dtype in [torch.float32, torch.float64], "view_as_complex needs float32 or float64"
    assert self.dim() > 0 and self.size(-1) == 2, "view_as_complex needs a last size of 2"
    return nd.reinterpret(self, complex_dtype(self.dtype))


def check_parts(a: Tensor, b: Tensor) -> None:
    if a.dtype == torch.float16:
        nd.refuse("complex32 is not supported")
    fits = a.dtype == b.dtype and a.dtype in [torch.float32, torch.float64]
    assert fits, "a complex tensor is made from two of float32, or two of float64"


def complex__tensor(real: Tensor, imag: Tensor) -> Tensor:
    check_parts(real, imag)
    x, y = aligned([real, imag], real.dtype)
    return from_parts(x, y)


@pointwise
@pointwise_operands("common_dtype")
def polar__tensor(abs: Tensor, angle: Tensor) -> Tensor:
    check_parts(abs, angle)
    return from_parts(abs * angle.cos(), abs * angle.sin())


def angle__tensor(self: Tensor) -> Tensor:
    if self.is_complex():
        x, y = split_parts(self)
        return nd.dense(y.atan2(x))
    x = converted(self, floating(self.dtype))
    return torch.where(x.isnan(), x, converted(x < 0, x.dtype) * math.pi)


def isreal(self: Tensor) -> Tensor:
    if self.is_complex():
        return split_parts(self)[1] == 0
    return torch.ones_like(self, dtype=torch.bool)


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
    return nd.copied_view(self, conj_physical(self)) if self.is_complex() else self


def _conj(self: Tensor) -> Tensor:
    return conj(self)


def _conj_physical(self: Tensor) -> Tensor:
    return conj_physical(self) if self.is_complex() else self.clone()


def _neg_view(self: Tensor) -> Tensor:
    return nd.copied_view(self, -self)


def resolve_conj(self: Tensor) -> Tensor:
    return self


def resolve_neg(self: Tensor) -> Tensor:
    return self


def is_conj(self: Tensor) -> bool:
    if self.is_complex():
        nd.refuse("conjugates are computed at once, so whether one is pending is not known")
    return False
