"""Operators that cut a tensor into a list of views."""

from typing import List

import torch
from torch import Tensor

from ..core import nd
from ..core.sizes import wrap_dim
from ..core.tags import seals_views, takes_quantized
from ..language.items import vector_to_list
from .views import alias, slice__tensor, window


@seals_views("always")
@takes_quantized("move")
def unbind(self: Tensor, dim: int) -> List[Tensor]:
    return [self.select(dim, i) for i in range(self.size(dim))]


@seals_views("always")
@takes_quantized("move")
def split__evenly(self: Tensor, split_size: int, dim: int) -> List[Tensor]:
    size = self.size(dim)
    assert split_size > 0 or (split_size == 0 and size == 0), "split needs a positive size"
    count = max((size - 1) // max(split_size, 1) + 1, 1)
    starts = [i * split_size for i in range(count)]
    return [self.narrow(dim, start, min(split_size, size - start)) for start in starts]


@seals_views("always")
@takes_quantized("move")
def split_with_sizes(self: Tensor, split_sizes: List[int], dim: int) -> List[Tensor]:
    parts: List[Tensor] = []
    start = 0
    for length in split_sizes:
        parts.append(self.narrow(dim, start, length))
        start += length
    assert start == self.size(dim), "sizes {} do not add up to {}".format(
        split_sizes, self.size(dim)
    )
    return parts


def split__by_sizes(self: Tensor, split_sizes: List[int], dim: int) -> List[Tensor]:
    return split_with_sizes(self, split_sizes, dim)


def split__by_size_list(self: Tensor, split_size: List[int], dim: int) -> List[Tensor]:
    return split_with_sizes(self, split_size, dim)


@seals_views("always")
@takes_quantized("move")
def chunk(self: Tensor, chunks: int, dim: int) -> List[Tensor]:
    assert chunks > 0, "chunk needs a positive count, got {}".format(chunks)
    if self.size(dim) == 0:
        return [alias(self) for _ in range(chunks)]
    return split__evenly(self, (self.size(dim) - 1) // chunks + 1, dim)


def unsafe_chunk(self: Tensor, chunks: int, dim: int) -> List[Tensor]:
    return chunk(self, chunks, dim)


def unsafe_split(self: Tensor, split_size: int, dim: int) -> List[Tensor]:
    return split__evenly(self, split_size, dim)


def unsafe_split_with_sizes(self: Tensor, split_sizes: List[int], dim: int) -> List[Tensor]:
    return split_with_sizes(self, split_sizes, dim)


def tensor_split__evenly(self: Tensor, sections: int, dim: int) -> List[Tensor]:
    """The first sections take one each of the elements that are left over."""
    assert sections > 0, "a split needs a positive number of sections, got {}".format(sections)
    least, left = self.size(dim) // sections, self.size(dim) % sections
    d = wrap_dim(dim, self.dim())
    return [
        window(self, d, i * least + min(i, left), least + int(i < left)) for i in range(sections)
    ]


def tensor_split__at(self: Tensor, indices: List[int], dim: int) -> List[Tensor]:
    bounds = [0] + indices + [self.size(dim)]
    return [slice__tensor(self, dim, bounds[i], bounds[i + 1], 1) for i in range(len(indices) + 1)]


def tensor_split__by_tensor(
    self: Tensor, tensor_indices_or_sections: Tensor, dim: int
) -> List[Tensor]:
    given = tensor_indices_or_sections
    fits = given.dtype == torch.int64 and given.dim() <= 1
    assert fits, "tensor_split needs an int64 tensor of rank 0 or 1"
    if given.dim() == 0:
        return tensor_split__evenly(self, int(given), dim)
    return tensor_split__at(self, [int(nd.as_number(i)) for i in vector_to_list(given)], dim)


def equal_sections(x: Tensor, sections: int, dim: int) -> List[Tensor]:
    fits = sections > 0 and x.size(dim) % sections == 0
    assert fits, "size {} does not split into {} equal sections".format(x.size(dim), sections)
    return tensor_split__evenly(x, sections, dim)


def horizontal_dim(x: Tensor) -> int:
    return 0 if x.dim() == 1 else 1


def vertical_dim(x: Tensor) -> int:
    assert x.dim() >= 2, "vsplit needs at least 2 dimensions, got {}".format(x.dim())
    return 0


def hsplit__evenly(self: Tensor, sections: int) -> List[Tensor]:
    return equal_sections(self, sections, horizontal_dim(self))


def hsplit__at(self: Tensor, indices: List[int]) -> List[Tensor]:
    return tensor_split__at(self, indices, horizontal_dim(self))


def vsplit__evenly(self: Tensor, sections: int) -> List[Tensor]:
    return equal_sections(self, sections, vertical_dim(self))


def vsplit__at(self: Tensor, indices: List[int]) -> List[Tensor]:
    return tensor_split__at(self, indices, vertical_dim(self))


def dsplit__evenly(self: Tensor, sections: int) -> List[Tensor]:
    return equal_sections(self, sections, 2)


def dsplit__at(self: Tensor, indices: List[int]) -> List[Tensor]:
    return tensor_split__at(self, indices, 2)
