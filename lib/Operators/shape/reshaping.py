"""Operators that give the same elements, or the same bytes, other sizes."""

from typing import List

from torch import Tensor

from ..core import nd
from ..core.sizes import check_sizes, dtype_bytes, element_count, wrap_dim
from ..core.tags import seals_views, takes_mkldnn, takes_quantized
from .views import origin, other_dims


def inferred_sizes(x: Tensor, wanted: List[int]) -> List[int]:
    """Replaces a size of -1 by the one that keeps the number of elements."""
    complaint = "sizes {} do not fit a tensor of sizes {}"
    open_count = 0
    for size in wanted:
        open_count += 1 if size == -1 else 0
    assert open_count <= 1, "only one size can be inferred"
    given = [1 if size == -1 else size for size in wanted]
    check_sizes(given)
    known = nd.as_size(element_count(given))
    rest = 1
    if open_count == 1:
        assert known > 0 and x.numel() % known == 0, complaint.format(wanted, x.size())
        rest = x.numel() // known
    else:
        assert known == x.numel(), complaint.format(wanted, x.size())
    return [rest if size == -1 else size for size in wanted]


@seals_views("under_no_grad")
@takes_quantized("move")
def view(self: Tensor, size: List[int]) -> Tensor:
    return nd.reshape(self, inferred_sizes(self, size), True)


@seals_views("under_no_grad")
@takes_quantized("move")
@takes_mkldnn
def reshape(self: Tensor, shape: List[int]) -> Tensor:
    return nd.reshape(self, inferred_sizes(self, shape), False)


@seals_views("under_no_grad")
@takes_quantized("move", "sizes_of_other")
def view_as(self: Tensor, other: Tensor) -> Tensor:
    return self.view(other.size())


@takes_quantized("move", "sizes_of_other")
def reshape_as(self: Tensor, other: Tensor) -> Tensor:
    return self.reshape(other.size())


@seals_views("under_no_grad")
@takes_quantized("move")
@takes_mkldnn
def flatten(self: Tensor, start_dim: int, end_dim: int) -> Tensor:
    first, last = wrap_dim(start_dim, self.dim()), wrap_dim(end_dim, self.dim())
    assert first <= last, "flatten's first dimension comes after its last"
    if first == last and self.dim() > 0:
        return self
    sizes = self.size()
    merged = sizes[:first] + [element_count(sizes[first : last + 1])] + sizes[last + 1 :]
    return nd.reshape(self, merged, False)


@takes_quantized("move")
def unflatten(self: Tensor, dim: int, sizes: List[int]) -> Tensor:
    assert len(sizes) > 0, "unflatten needs at least one size"
    d = wrap_dim(dim, self.dim())
    parts = inferred_sizes(nd.empty([self.size(d)], self.dtype), sizes)
    steps = [(d + i, d, element_count(parts[i + 1 :])) for i in range(len(parts))]
    walks = [(e if e < d else e + len(parts) - 1, e, 1) for e in other_dims(self.dim(), [d])]
    whole = self.size()[:d] + parts + self.size()[d + 1 :]
    return nd.view(self, whole, origin(self), walks + steps)


def ravel(self: Tensor) -> Tensor:
    return self.contiguous().view([-1])


def _unsafe_view(self: Tensor, size: List[int]) -> Tensor:
    return view(self, size)


def _reshape_from_tensor(self: Tensor, shape: Tensor) -> Tensor:
    assert shape.dim() == 1, "the sizes must be a vector"
    return reshape(self, [int(shape[d]) for d in range(shape.size(0))])


def view__dtype(self: Tensor, dtype: int) -> Tensor:
    old, new = dtype_bytes(self.dtype), dtype_bytes(dtype)
    if old == new:
        return nd.reinterpret(self, dtype)
    assert self.dim() > 0, "a tensor of rank 0 cannot be viewed as a dtype of another width"
    if new > old:
        return nd.reinterpret(unflatten(self, -1, [-1, new // old]), dtype)
    sizes = self.size()[:-1] + [self.size(-1) * (old // new)]
    return nd.reshape(nd.reinterpret(self, dtype), sizes, True)


def atleast_1d(self: Tensor) -> Tensor:
    return self.unsqueeze(0) if self.dim() < 1 else self


def atleast_2d(self: Tensor) -> Tensor:
    return atleast_1d(self).unsqueeze(0) if self.dim() < 2 else self


def atleast_3d(self: Tensor) -> Tensor:
    return atleast_2d(self).unsqueeze(2) if self.dim() < 3 else self


def atleast_1d__each(tensors: List[Tensor]) -> List[Tensor]:
    return [atleast_1d(x) for x in tensors]


def atleast_2d__each(tensors: List[Tensor]) -> List[Tensor]:
    return [atleast_2d(x) for x in tensors]


def atleast_3d__each(tensors: List[Tensor]) -> List[Tensor]:
    return [atleast_3d(x) for x in tensors]
