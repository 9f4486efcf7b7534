"""Sums, means and extremes over dimensions."""

from typing import List, Optional, Tuple

import torch
from torch import Tensor

from ..core import nd
from ..core.promotion import converted, dtype_or, is_inexact, widened, working
from ..core.sizes import element_count, wrap_dim
from ..core.tags import no_kernel_for, saves, takes_quantized
from ..shape.views import along, distinct_dims, other_dims, rearranged


def reduced_dims(x: Tensor, dims: Optional[List[int]]) -> List[int]:
    """No dimension at all means every one."""
    if dims is None or len(dims) == 0:
        return other_dims(x.dim(), [])
    return other_dims(x.dim(), other_dims(x.dim(), distinct_dims(dims, x.dim())))


def reduced_count(x: Tensor, dims: Optional[List[int]]) -> int:
    return element_count([x.size(d) for d in reduced_dims(x, dims)])


def reduced(reduction: str, x: Tensor, dims: Optional[List[int]], keepdim: bool) -> Tensor:
    gone = reduced_dims(x, dims)
    kept = other_dims(x.dim(), gone)
    result = converted(
        nd.reduce(reduction, rearranged(widened(x), kept + gone), len(gone)), x.dtype
    )
    if keepdim:
        for d in gone:
            result = result.unsqueeze(d)
    return result


def summand(x: Tensor, dtype: Optional[int]) -> Tensor:
    return converted(x, dtype_or(dtype, x.dtype if is_inexact(x.dtype) else torch.int64))


def sum__over(
    self: Tensor, dim: Optional[List[int]], keepdim: bool, dtype: Optional[int]
) -> Tensor:
    x = summand(self, dtype)
    return reduced("max" if x.dtype == torch.bool else "sum", x, dim, keepdim)


def sum__all(self: Tensor, dtype: Optional[int]) -> Tensor:
    return sum__over(self, None, False, dtype)


@no_kernel_for("complex")
def nansum(self: Tensor, dim: Optional[List[int]], keepdim: bool, dtype: Optional[int]) -> Tensor:
    return sum__over(torch.where(self.isnan(), torch.zeros_like(self), self), dim, keepdim, dtype)


@saves(self=("self", "result"))
def prod__over(self: Tensor, dim: int, keepdim: bool, dtype: Optional[int]) -> Tensor:
    return reduced("product", summand(self, dtype), [dim], keepdim)


def prod__all(self: Tensor, dtype: Optional[int]) -> Tensor:
    return reduced("product", summand(self, dtype), None, False)


@takes_quantized("average")
def mean__over(
    self: Tensor, dim: Optional[List[int]], keepdim: bool, dtype: Optional[int]
) -> Tensor:
    result = dtype_or(dtype, self.dtype)
    assert is_inexact(result), "mean needs a floating-point or complex dtype"
    total = reduced("sum", converted(self, working(result)), dim, keepdim)
    return converted(total / reduced_count(self, dim), result)


def mean__all(self: Tensor, dtype: Optional[int]) -> Tensor:
    return mean__over(self, None, False, dtype)


@no_kernel_for("complex")
def nanmean(self: Tensor, dim: Optional[List[int]], keepdim: bool, dtype: Optional[int]) -> Tensor:
    result = dtype_or(dtype, self.dtype)
    fits = is_inexact(self.dtype) and is_inexact(result)
    assert fits, "nanmean needs a floating-point or complex dtype"
    total = nansum(widened(converted(self, result)), dim, keepdim, None)
    return converted(total / (self == self).sum(dim, keepdim), result)


def truth(reduction: str, x: Tensor, dims: Optional[List[int]], keepdim: bool) -> Tensor:
    """Here an empty list of dimensions means none."""
    result = x != 0
    if dims is None or len(dims) > 0:
        result = reduced(reduction, result, dims, keepdim)
    return converted(result, torch.uint8) if x.dtype == torch.uint8 else result


def any__all(self: Tensor) -> Tensor:
    return truth("max", self, None, False)


def any__over(self: Tensor, dim: int, keepdim: bool) -> Tensor:
    return truth("max", self, [dim], keepdim)


def any__several(self: Tensor, dim: Optional[List[int]], keepdim: bool) -> Tensor:
    return truth("max", self, dim, keepdim)


def all__all(self: Tensor) -> Tensor:
    return truth("min", self, None, False)


def all__over(self: Tensor, dim: int, keepdim: bool) -> Tensor:
    return truth("min", self, [dim], keepdim)


def all__several(self: Tensor, dim: Optional[List[int]], keepdim: bool) -> Tensor:
    return truth("min", self, dim, keepdim)


def _is_all_true(self: Tensor) -> Tensor:
    return self.all()


def _is_any_true(self: Tensor) -> Tensor:
    return self.any()


def count_nonzero__several(self: Tensor, dim: List[int]) -> Tensor:
    return sum__over(self != 0, dim, False, None)


def count_nonzero__over(self: Tensor, dim: Optional[int]) -> Tensor:
    return (self != 0).sum() if dim is None else (self != 0).sum([dim])


def extreme(reduction: str, x: Tensor, dims: Optional[List[int]], keepdim: bool) -> Tensor:
    for d in reduced_dims(x, dims):
        if x.size(d) == 0:
            raise IndexError("there is no {} over the empty dimension {}".format(reduction, d))
    return reduced(reduction, x, dims, keepdim)


def extreme_with_index(reduction: str, x: Tensor, dim: int, keepdim: bool) -> Tuple[Tensor, Tensor]:
    """The index is that of the first NaN, or else of the first extreme."""
    d = wrap_dim(dim, x.dim())
    if x.dim() == 0:
        return x.clone(), nd.fill([], 0, torch.int64)
    best = extreme(reduction, x, [d], True)
    places = torch.where((x == best) | x.isnan(), along(nd.iota(x.size(d)), d, x.size()), x.size(d))
    return best if keepdim else best.select(d, 0), reduced("min", places, [d], keepdim)


def extreme_index(reduction: str, x: Tensor, dim: Optional[int], keepdim: bool) -> Tensor:
    assert x.dtype != torch.bool, "arg{} is not defined on bools".format(reduction)
    if dim is not None:
        return extreme_with_index(reduction, x, dim, keepdim)[1]
    index = extreme_with_index(reduction, x.flatten(), 0, False)[1]
    return rearranged(index, [-1 for _ in range(x.dim())]) if keepdim else index


@saves(self=("self", "result"))
def amax(self: Tensor, dim: List[int], keepdim: bool) -> Tensor:
    return extreme("max", self, dim, keepdim)


@saves(self=("self", "result"))
def amin(self: Tensor, dim: List[int], keepdim: bool) -> Tensor:
    return extreme("min", self, dim, keepdim)


def aminmax(self: Tensor, dim: Optional[int], keepdim: bool) -> Tuple[Tensor, Tensor]:
    dims = other_dims(self.dim(), []) if dim is None else [dim]
    return amin(self, dims, keepdim), amax(self, dims, keepdim)


def _aminmax__all(self: Tensor) -> Tuple[Tensor, Tensor]:
    return aminmax(self, None, False)


def _aminmax__over(self: Tensor, dim: int, keepdim: bool) -> Tuple[Tensor, Tensor]:
    return aminmax(self, dim, keepdim)


def max__all(self: Tensor) -> Tensor:
    return extreme("max", self, None, False)


def min__all(self: Tensor) -> Tensor:
    return extreme("min", self, None, False)


def max__over(self: Tensor, dim: int, keepdim: bool) -> Tuple[Tensor, Tensor]:
    return extreme_with_index("max", self, dim, keepdim)


def min__over(self: Tensor, dim: int, keepdim: bool) -> Tuple[Tensor, Tensor]:
    return extreme_with_index("min", self, dim, keepdim)


def argmax(self: Tensor, dim: Optional[int], keepdim: bool) -> Tensor:
    return extreme_index("max", self, dim, keepdim)


def argmin(self: Tensor, dim: Optional[int], keepdim: bool) -> Tensor:
    return extreme_index("min", self, dim, keepdim)
