"""Operators that write the whole slices which a vector of indices names."""

import torch
from torch import Tensor

from ..core import nd
from ..core.dtype_limits import check_fits
from ..core.nd import number
from ..core.promotion import converted, is_narrow_float, widened
from ..core.sizes import check_same_sizes, element_count, replaced, wrap_dim
from ..elementwise.arithmetic import surely_equals
from ..shape.reshaping import atleast_1d
from .indexing import index_vector, spread
from .writes import averaged, repeated_number, starting_values, write_slices


def write_source(target: Tensor, dim: int, index: Tensor, source: Tensor, reduction: str) -> Tensor:
    x, d = atleast_1d(target), wrap_dim(dim, target.dim())
    check_same_sizes(atleast_1d(source).size(), replaced(x.size(), d, index.numel()), "the source")
    write_slices(x, d, index_vector(index, x.size(d), False), source, reduction)
    return target


def index_copy_(self: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    assert index.dtype == torch.int64, "index_copy needs int64 indices"
    return write_source(self, dim, index, source, "replace")


def index_copy(self: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    return index_copy_(nd.dense(self), dim, index, source)


def rounds_once(target: Tensor, dim: int, index: Tensor, alpha: number) -> bool:
    """Whether LibTorch adds 16-bit slices by `scatter_add`, in f32, and not one by one."""
    if not is_narrow_float(target.dtype) or target.dim() < 2 or index.dtype != torch.int64:
        return False
    return wrap_dim(dim, target.dim()) in [0, target.dim() - 1] and alpha == 1


def index_add_(self: Tensor, dim: int, index: Tensor, source: Tensor, alpha: number) -> Tensor:
    if source.dtype == self.dtype and rounds_once(self, dim, index, alpha):
        total = write_source(widened(self), dim, index, widened(source), "sum")
        nd.copy(self, converted(total, self.dtype))
        return self
    if not surely_equals(alpha, 1.0):
        source = source * repeated_number(alpha, source.size(), source.dtype)
    return write_source(self, dim, index, source, "sum")


def index_add(self: Tensor, dim: int, index: Tensor, source: Tensor, alpha: number) -> Tensor:
    return index_add_(nd.dense(self), dim, index, source, alpha)


def index_reduce(
    self: Tensor, dim: int, index: Tensor, source: Tensor, reduce: str, include_self: bool
) -> Tensor:
    known = reduce in ["prod", "mean", "amax", "amin"]
    assert known, "index_reduce has no reduction {}".format(reduce)
    if self.dtype == torch.bool or self.is_complex():
        has_kernel = self.dim() > 1 and int(include_self) == 1
        assert has_kernel, "index_reduce of this dtype needs whole slices, and include_self"
    result = nd.dense(self)
    if int(include_self) == 0:
        write_source(result, dim, index, starting_values(reduce, source), "replace")
    if reduce != "mean":
        return write_source(result, dim, index, source, reduce)
    x, d = atleast_1d(write_source(result, dim, index, source, "sum")), wrap_dim(dim, self.dim())
    if is_narrow_float(x.dtype):  # LibTorch counts in this dtype, so the counts round too.
        ones = repeated_number(1, atleast_1d(source).size(), x.dtype)
        rounded = nd.fill(x.size(), int(include_self), x.dtype).index_add_(d, index, ones)
        return averaged(x, rounded).reshape(self.size())
    counts = nd.fill([x.size(d)], int(include_self), torch.int64)
    write_source(counts, 0, index, repeated_number(1, [index.numel()], torch.int64), "sum")
    return averaged(x, spread(counts, d, x.size())).reshape(self.size())


def index_fill_(self: Tensor, dim: int, index: Tensor, value: Tensor) -> Tensor:
    assert index.dtype == torch.int64, "index_fill needs int64 indices"
    assert value.dim() == 0, "index_fill needs a value of rank 0"
    check_fits(value.item(), self.dtype)
    x, d = atleast_1d(self), wrap_dim(dim, self.dim())
    if element_count(replaced(x.size(), d, 1)) > 0:
        chosen = index_vector(index, x.size(d), True)
        write_slices(x, d, chosen, converted(value, self.dtype), "replace")
    return self


def index_fill(self: Tensor, dim: int, index: Tensor, value: Tensor) -> Tensor:
    return index_fill_(self.clone(), dim, index, value)
