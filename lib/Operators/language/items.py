"""Operators that turn a tensor's elements into Python's numbers and lists."""

from typing import Any, List

import torch
from torch import Tensor

from ..core import nd
from ..core.dtype_limits import check_fits
from ..core.nd import number
from ..core.promotion import category
from ..core.roles import without_schema
from ..core.sizes import surely
from ..core.tags import takes_quantized
from ..shape.views import origin
from .complex_numbers import Complex__number


@takes_quantized("test")
def item(self: Tensor) -> number:
    assert self.numel() == 1, "a tensor of {} elements is not a number".format(self.numel())
    return nd.load(self, origin(self))


def _local_scalar_dense(self: Tensor) -> number:
    return item(self)


def Int(a: Tensor) -> int:
    check_fits(a.item(), torch.int64)
    return int(torch.real(a).item())


def Float(a: Tensor) -> float:
    check_fits(a.item(), torch.float64)
    return float(torch.real(a).item())


def Bool(a: Tensor) -> bool:
    x, y = nd.parts(a.item())
    return x != 0 or y != 0


def is_nonzero(self: Tensor) -> bool:
    return Bool(self)


def ScalarImplicit(a: Tensor) -> number:
    assert a.dim() == 0, "a tensor of rank {} cannot stand for a number".format(a.dim())
    return a.item()


def IntImplicit(a: Tensor) -> int:
    assert category(a.dtype) == 1, "only an integer tensor can stand for an int"
    return int(ScalarImplicit(a))


def FloatImplicit(a: Tensor) -> float:
    ScalarImplicit(a)
    return Float(a)


def ComplexImplicit(a: Tensor) -> complex:
    return Complex__number(ScalarImplicit(a))


@without_schema("prim::tolist")
def tolist(x: Tensor, depth: int, kind: int) -> Any:
    """`kind` counts int, float, bool and complex. The ladder stands in for recursion."""
    assert depth == x.dim(), "tolist's annotation does not fit rank {}".format(x.dim())
    assert [1, 2, 0, 3][kind] == category(x.dtype), "tolist's annotation does not fit the dtype"
    if depth == 0:
        return x.item()
    if depth == 1:
        return vector_to_list(x)
    if depth == 2:
        return matrix_to_lists(x)
    if depth > 3:
        nd.refuse("tolist of more than 3 dimensions is not supported")
    matrices = [matrix_to_lists(x[i]) for i in range(nd.opaque(x.size(0)))]
    return matrices


def vector_to_list(x: Tensor) -> List[Any]:
    items: List[Any] = []
    for i in range(x.size(0) if surely(x.size(0) <= 16) else nd.opaque(x.size(0))):
        items.append(nd.load(x, [i]))
    return items


def matrix_to_lists(x: Tensor) -> List[List[Any]]:
    return [vector_to_list(x[i]) for i in range(nd.opaque(x.size(0)))]
