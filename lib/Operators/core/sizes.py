"""Questions about a tensor, and the checks and arithmetic on sizes that operators share."""

from typing import List

import torch
from torch import Tensor

from . import nd
from .promotion import category, is_complex_dtype, is_float
from .tags import reads_metadata


def surely(condition: bool) -> bool:
    """Whether the condition is known to hold. Asking never emits a branch."""
    return nd.is_known(condition) and condition


def wrap_dim(dim: int, rank: int) -> int:
    """A tensor of rank 0 is taken to have one dimension."""
    bound = max(rank, 1)
    if dim < -bound or dim >= bound:
        raise IndexError("dimension {} is out of range for a tensor of rank {}".format(dim, rank))
    nd.prefer_constant(dim)
    return dim + bound if dim < 0 else dim


def replaced(sizes: List[int], dim: int, size: int) -> List[int]:
    return [size if d == dim else sizes[d] for d in range(len(sizes))]


def element_count(sizes: List[int]) -> int:
    count = 1
    for size in sizes:
        count *= size
    return count


def check_sizes(sizes: List[int]) -> None:
    """For sizes that come from the user, and not from a tensor."""
    largest = 1 << 48
    count = 1.0
    for size in sizes:
        assert size >= 0, "a tensor cannot have the negative size {}".format(size)
        assert nd.for_exit() or size <= largest, "the sizes {} overflow".format(sizes)
        count *= float(size)
    if len(sizes) > 1 and not nd.for_exit():
        assert count <= float(largest), "the sizes {} overflow".format(sizes)


def broadcast_sizes(a: List[int], b: List[int]) -> List[int]:
    rank = max(len(a), len(b))
    result: List[int] = []
    for d in range(-rank, 0):
        x = a[d] if -d <= len(a) else 1
        y = b[d] if -d <= len(b) else 1
        assert x == y or x == 1 or y == 1, "sizes {} and {} do not broadcast".format(a, b)
        if surely(y == 1) or surely(x == y):
            result.append(x)
        else:
            result.append(y if surely(y != 1) or x == 1 else x)
    return result


def check_same_sizes(a: List[int], b: List[int], what: str) -> None:
    assert len(a) == len(b), "{}: expected sizes {}, got {}".format(what, b, a)
    for d in range(len(a)):
        assert a[d] == b[d], "{}: expected sizes {}, got {}".format(what, b, a)


def check_spatial(x: Tensor, count: int, what: str) -> None:
    """For operators on channels of `count` dimensions, with or without a batch."""
    fits = x.dim() == count + 1 or x.dim() == count + 2
    assert fits, "{} needs rank {} or {}, got sizes {}".format(what, count + 1, count + 2, x.size())
    for size in x.size()[-count - 1 :]:
        assert size > 0, "only the batch may be empty in {}, got sizes {}".format(what, x.size())


def per_dimension(values: List[int], count: int, what: str) -> List[int]:
    assert len(values) == 1 or len(values) == count, "{} needs {} values".format(what, count)
    return [values[d % len(values)] for d in range(count)]


@reads_metadata
def size__all(self: Tensor) -> List[int]:
    return nd.sizes(self)


def size__one(self: Tensor, dim: int) -> int:
    if self.dim() == 0:
        raise IndexError("a tensor of rank 0 has no dimension {}".format(dim))
    return nd.sizes(self)[wrap_dim(dim, self.dim())]


@reads_metadata
def dim(self: Tensor) -> int:
    return len(nd.sizes(self))


@reads_metadata
def numel(self: Tensor) -> int:
    return nd.as_size(element_count(self.size()))


@reads_metadata
def sym_size__all(self: Tensor) -> List[int]:
    return self.size()


def sym_size__one(self: Tensor, dim: int) -> int:
    return self.size(dim)


@reads_metadata
def sym_numel(self: Tensor) -> int:
    return self.numel()


@reads_metadata
def len__tensor(t: Tensor) -> int:
    assert t.dim() > 0, "len() of a tensor of rank 0"
    return t.size(0)


def is_same_size(self: Tensor, other: Tensor) -> bool:
    return self.size() == other.size()


@reads_metadata
def dtype(a: Tensor) -> int:
    return nd.dtype(a)


def dtype_bytes(dtype: int) -> int:
    if is_complex_dtype(dtype):
        return 16 if dtype == torch.complex128 else 8
    if is_float(dtype):
        return 8 if dtype == torch.float64 else 4 if dtype == torch.float32 else 2
    return 1 if dtype in [torch.bool, torch.uint8] else 1 << (dtype - 1)


@reads_metadata
def element_size(self: Tensor) -> int:
    return dtype_bytes(self.dtype)


def itemsize(a: Tensor) -> int:
    return dtype_bytes(a.dtype)


def nbytes(a: Tensor) -> int:
    return a.numel() * dtype_bytes(a.dtype)


def is_signed(self: Tensor) -> bool:
    return self.dtype != torch.bool and self.dtype != torch.uint8


@reads_metadata
def is_floating_point(self: Tensor) -> bool:
    return category(self.dtype) == 2


@reads_metadata
def is_complex(self: Tensor) -> bool:
    return is_complex_dtype(self.dtype)
