"""Operators whose result shares its argument's memory."""

from typing import List, Optional, Tuple

from torch import Tensor

from ..core import nd
from ..core.promotion import category
from ..core.sizes import broadcast_sizes, check_sizes, replaced, surely, wrap_dim
from ..core.tags import seals_views, takes_mkldnn, takes_quantized, takes_sparse


def origin(x: Tensor) -> List[int]:
    return [0 for _ in range(x.dim())]


def rearranged(x: Tensor, dims: List[int]) -> Tensor:
    """Lists the source's dimension for each of the result's, or -1 for a new one of size 1."""
    walks: List[Tuple[int, int, int]] = []
    for d in range(len(dims)):
        if dims[d] >= 0:
            walks.append((d, dims[d], 1))
    return nd.view(x, [1 if d < 0 else x.size(d) for d in dims], origin(x), walks)


def other_dims(rank: int, dims: List[int]) -> List[int]:
    others: List[int] = []
    for d in range(rank):
        if d not in dims:
            others.append(d)
    return others


def window(x: Tensor, dim: int, start: int, length: int, step: int = 1) -> Tensor:
    walks = [(d, d, step if d == dim else 1) for d in range(x.dim())]
    return nd.view(x, replaced(x.size(), dim, length), replaced(origin(x), dim, start), walks)


def box(x: Tensor, starts: List[int], sizes: List[int]) -> Tensor:
    return nd.view(x, sizes, starts, [(d, d, 1) for d in range(x.dim())])


def broadcast(x: Tensor, sizes: List[int]) -> Tensor:
    """Each size of the tensor must be 1, or the one that is asked for."""
    if nd.has_sizes(x, sizes):
        return x
    added = len(sizes) - x.dim()
    walks: List[Tuple[int, int, int]] = []
    same = added == 0
    for d in range(x.dim()):
        kept = x.size(d) == sizes[d + added]
        same = same and surely(kept)
        if not surely(x.size(d) == 1):
            walks.append((d + added, d, 1 if kept else 0))
    return x if same else nd.view(x, sizes, origin(x), walks)


def check_broadcast(x: Tensor, sizes: List[int]) -> None:
    complaint = "sizes {} do not broadcast to {}"
    assert x.dim() <= len(sizes), complaint.format(x.size(), sizes)
    for d in range(-x.dim(), 0):
        assert x.size(d) == sizes[d] or x.size(d) == 1, complaint.format(x.size(), sizes)


def along(x: Tensor, dim: int, sizes: List[int]) -> Tensor:
    """Broadcasts a vector so that it runs along one dimension."""
    return nd.view(x, sizes, [0], [(dim, 0, 1)])


@takes_quantized("move")
@takes_sparse("alias")
def data(a: Tensor) -> Tensor:
    return nd.detached(alias(a))


@takes_quantized("move")
@takes_sparse("alias")
@takes_mkldnn
def detach(self: Tensor) -> Tensor:
    return nd.detached(alias(self))


def detach_(self: Tensor) -> Tensor:
    return self


def lift_fresh(self: Tensor) -> Tensor:
    return self


def lift(self: Tensor) -> Tensor:
    return self


@takes_quantized("move")
def alias(self: Tensor) -> Tensor:
    return rearranged(self, other_dims(self.dim(), []))


@seals_views("under_no_grad")
@takes_quantized("move")
def permute(self: Tensor, dims: List[int]) -> Tensor:
    order = [wrap_dim(d, self.dim()) for d in dims]
    fits = len(order) == self.dim() and len(other_dims(self.dim(), order)) == 0
    assert fits, "{} is no permutation of {} dimensions".format(dims, self.dim())
    return rearranged(self, order)


@seals_views("under_no_grad")
@takes_quantized("move")
@takes_mkldnn
def transpose(self: Tensor, dim0: int, dim1: int) -> Tensor:
    a, b = wrap_dim(dim0, self.dim()), wrap_dim(dim1, self.dim())
    return rearranged(self, [b if d == a else a if d == b else d for d in range(self.dim())])


@seals_views("under_no_grad")
@takes_quantized("move")
def t(self: Tensor) -> Tensor:
    assert self.dim() <= 2, "t() needs at most 2 dimensions, got {}".format(self.dim())
    return self.transpose(0, -1)


@takes_quantized("move")
def swapaxes(self: Tensor, axis0: int, axis1: int) -> Tensor:
    return self.transpose(axis0, axis1)


def swapdims(self: Tensor, dim0: int, dim1: int) -> Tensor:
    return self.transpose(dim0, dim1)


@takes_quantized("move")
def numpy_T(self: Tensor) -> Tensor:
    return rearranged(self, [self.dim() - 1 - d for d in range(self.dim())])


@takes_quantized("move")
def mT(self: Tensor) -> Tensor:
    assert self.dim() != 1, "mT needs a matrix or a batch of matrices"
    return alias(self) if self.dim() == 0 else self.transpose(-2, -1)


def mH(self: Tensor) -> Tensor:
    return mT(self).conj()


def adjoint(self: Tensor) -> Tensor:
    return mH(self)


def matrix_H(self: Tensor) -> Tensor:
    assert self.dim() in [0, 2], "H needs a matrix, got sizes {}".format(self.size())
    return mH(self)


def distinct_dims(dims: List[int], rank: int) -> List[int]:
    chosen = [wrap_dim(d, rank) for d in dims]
    distinct = len(other_dims(max(rank, 1), chosen)) + len(chosen) == max(rank, 1)
    assert distinct, "a dimension appears twice in {}".format(dims)
    return chosen


@seals_views("under_no_grad")
@takes_quantized("move")
def movedim__several(self: Tensor, source: List[int], destination: List[int]) -> Tensor:
    assert len(source) == len(destination), "movedim needs a destination for each source"
    moved, places = distinct_dims(source, self.dim()), distinct_dims(destination, self.dim())
    moved += other_dims(self.dim(), moved)
    places += other_dims(self.dim(), places)
    dims = origin(self)
    for i in range(self.dim()):
        dims[places[i]] = moved[i]
    return rearranged(self, dims)


def movedim__one(self: Tensor, source: int, destination: int) -> Tensor:
    return movedim__several(self, [source], [destination])


def moveaxis__several(self: Tensor, source: List[int], destination: List[int]) -> Tensor:
    return movedim__several(self, source, destination)


def moveaxis__one(self: Tensor, source: int, destination: int) -> Tensor:
    return movedim__one(self, source, destination)


@seals_views("under_no_grad")
@takes_quantized("move")
def unsqueeze(self: Tensor, dim: int) -> Tensor:
    dims = other_dims(self.dim(), [])
    dims.insert(wrap_dim(dim, self.dim() + 1), -1)
    return rearranged(self, dims)


@seals_views("under_no_grad")
@takes_quantized("move")
def squeeze__one(self: Tensor, dim: int) -> Tensor:
    d = wrap_dim(dim, self.dim())
    if self.dim() > 0:
        nd.prefer_clones(self.size(d))
        if self.size(d) == 1:
            return rearranged(self, other_dims(self.dim(), [d]))
    return alias(self)


def squeeze__several(self: Tensor, dim: List[int]) -> Tensor:
    dims = distinct_dims(dim, self.dim())
    result = alias(self)
    for d in range(self.dim() - 1, -1, -1):
        if d in dims:
            result = result.squeeze(d)
    return result


def squeeze__all(self: Tensor) -> Tensor:
    return squeeze__several(self, other_dims(self.dim(), []))


@seals_views("under_no_grad")
@takes_quantized("move")
def select(self: Tensor, dim: int, index: int) -> Tensor:
    if self.dim() == 0:
        raise IndexError("a tensor of rank 0 cannot be indexed")
    d = wrap_dim(dim, self.dim())
    size = self.size(d)
    if index < -size or index >= size:
        raise IndexError(
            "index {} is out of range for dimension {} of size {}".format(index, d, size)
        )
    kept = other_dims(self.dim(), [d])
    starts = replaced(origin(self), d, index + size if index < 0 else index)
    walks = [(i, kept[i], 1) for i in range(len(kept))]
    return nd.view(self, [self.size(e) for e in kept], starts, walks)


def slice_bound(index: int, size: int) -> int:
    return max(index + size, 0) if index < 0 else min(index, size)


@seals_views("under_no_grad")
@takes_quantized("move")
def slice__tensor(
    self: Tensor, dim: int, start: Optional[int], end: Optional[int], step: int
) -> Tensor:
    if self.dim() == 0:
        raise IndexError("a tensor of rank 0 cannot be sliced")
    assert step > 0, "the step of a tensor's slice must be positive"
    d = wrap_dim(dim, self.dim())
    first = 0 if start is None else slice_bound(start, self.size(d))
    last = self.size(d) if end is None else slice_bound(end, self.size(d))
    stride = min(step, 1 << 48)
    return window(self, d, first, (max(last - first, 0) + stride - 1) // stride, stride)


@seals_views("under_no_grad")
@takes_quantized("move")
def narrow(self: Tensor, dim: int, start: int, length: int) -> Tensor:
    size = self.size(dim)
    if start < -size or start > size:
        raise IndexError("start {} is out of range for a dimension of size {}".format(start, size))
    first = start + size if start < 0 else start
    fits = length >= 0 and length <= size - first
    assert fits, "{} elements from {} on do not fit in size {}".format(length, start, size)
    return window(self, wrap_dim(dim, self.dim()), first, length)


def narrow__from_tensor(self: Tensor, dim: int, start: Tensor, length: int) -> Tensor:
    is_index = start.dim() == 0 and category(start.dtype) == 1
    assert is_index, "narrow's start must be an integer tensor of rank 0"
    return narrow(self, dim, int(start), length)


@seals_views("under_no_grad")
@takes_quantized("move")
def unfold(self: Tensor, dimension: int, size: int, step: int) -> Tensor:
    d = wrap_dim(dimension, self.dim())
    length = 1 if self.dim() == 0 else self.size(d)
    assert size >= 0 and size <= length, "a window of {} does not fit in {}".format(size, length)
    assert step > 0, "unfold needs a positive step"
    if self.dim() == 0:
        return broadcast(self, [size])
    stride = min(step, 1 << 48)
    sizes = replaced(self.size(), d, (length - size) // stride + 1) + [size]
    walks = [(e, e, stride if e == d else 1) for e in range(self.dim())]
    return nd.view(self, sizes, origin(self), walks + [(self.dim(), d, 1)])


@seals_views("under_no_grad")
def diagonal(self: Tensor, offset: int, dim1: int, dim2: int) -> Tensor:
    a, b = distinct_dims([dim1, dim2], self.dim())
    shift = max(min(offset, self.size(b)), -self.size(a))
    starts = replaced(replaced(origin(self), a, max(-shift, 0)), b, max(shift, 0))
    length = min(self.size(a) - starts[a], self.size(b) - starts[b])
    kept = other_dims(self.dim(), [a, b])
    walks = [(i, kept[i], 1) for i in range(len(kept))] + [(len(kept), a, 1), (len(kept), b, 1)]
    return nd.view(self, [self.size(d) for d in kept] + [length], starts, walks)


def linalg_diagonal(A: Tensor, offset: int, dim1: int, dim2: int) -> Tensor:
    return diagonal(A, offset, dim1, dim2)


@seals_views("under_no_grad")
@takes_quantized("move")
def expand(self: Tensor, size: List[int], implicit: bool) -> Tensor:
    if implicit:  # Old traces mark a broadcast so, and LibTorch leaves it to the next operator.
        return self
    added = len(size) - self.dim()
    assert added >= 0, "sizes {} do not broadcast to {}".format(self.size(), size)
    sizes = [
        self.size(d - added) if d >= added and size[d] == -1 else size[d] for d in range(len(size))
    ]
    check_sizes(sizes)
    check_broadcast(self, sizes)
    return alias(broadcast(self, sizes))


@seals_views("under_no_grad")
@takes_quantized("move", "sizes_of_other")
def expand_as(self: Tensor, other: Tensor) -> Tensor:
    return self.expand(other.size())


def broadcast_to(self: Tensor, size: List[int]) -> Tensor:
    return self.expand(size)


def broadcast_tensors(tensors: List[Tensor]) -> List[Tensor]:
    sizes: List[int] = []
    for x in tensors:
        sizes = broadcast_sizes(sizes, x.size())
    return [broadcast(x, sizes) for x in tensors]
