"""The functional twins of views: a copy of the view, or of the whole with the view replaced."""

from typing import List, Optional

import torch
from torch import Tensor

from ..core import nd
from ..core.sizes import check_same_sizes
from .reshaping import view__dtype
from .views import slice__tensor


def alias_copy(self: Tensor) -> Tensor:
    return nd.dense(self)


def detach_copy(self: Tensor) -> Tensor:
    return nd.dense(self)


def lift_fresh_copy(self: Tensor) -> Tensor:
    return nd.dense(self)


def as_strided_copy(
    self: Tensor, size: List[int], stride: List[int], storage_offset: Optional[int]
) -> Tensor:
    return nd.dense(self.as_strided(size, stride, storage_offset))


def diagonal_copy(self: Tensor, offset: int, dim1: int, dim2: int) -> Tensor:
    return nd.dense(self.diagonal(offset, dim1, dim2))


def expand_copy(self: Tensor, size: List[int], implicit: bool) -> Tensor:
    return nd.dense(self.expand(size))


def narrow_copy(self: Tensor, dim: int, start: int, length: int) -> Tensor:
    return nd.dense(self.narrow(dim, start, length))


def permute_copy(self: Tensor, dims: List[int]) -> Tensor:
    return nd.dense(self.permute(dims))


def select_copy(self: Tensor, dim: int, index: int) -> Tensor:
    return nd.dense(self.select(dim, index))


def slice_copy(
    self: Tensor, dim: int, start: Optional[int], end: Optional[int], step: int
) -> Tensor:
    return nd.dense(slice__tensor(self, dim, start, end, step))


def squeeze_copy__all(self: Tensor) -> Tensor:
    return nd.dense(self.squeeze())


def squeeze_copy__one(self: Tensor, dim: int) -> Tensor:
    return nd.dense(self.squeeze(dim))


def squeeze_copy__several(self: Tensor, dim: List[int]) -> Tensor:
    return nd.dense(self.squeeze(dim))


def t_copy(self: Tensor) -> Tensor:
    return nd.dense(self.t())


def transpose_copy(self: Tensor, dim0: int, dim1: int) -> Tensor:
    return nd.dense(self.transpose(dim0, dim1))


def unfold_copy(self: Tensor, dimension: int, size: int, step: int) -> Tensor:
    return nd.dense(self.unfold(dimension, size, step))


def unsqueeze_copy(self: Tensor, dim: int) -> Tensor:
    return nd.dense(self.unsqueeze(dim))


def view_copy(self: Tensor, size: List[int]) -> Tensor:
    return nd.dense(self.reshape(size))


def view_copy__dtype(self: Tensor, dtype: int) -> Tensor:
    return nd.dense(view__dtype(self, dtype))


def _reshape_copy(self: Tensor, size: List[int]) -> Tensor:
    return view_copy(self, size)


def _conj_copy(self: Tensor) -> Tensor:
    return nd.dense(self.conj())


def _neg_view_copy(self: Tensor) -> Tensor:
    return nd.dense(-self)


def view_as_real_copy(self: Tensor) -> Tensor:
    return nd.dense(torch.view_as_real(self))


def view_as_complex_copy(self: Tensor) -> Tensor:
    return nd.dense(torch.view_as_complex(self))


def unbind_copy(self: Tensor, dim: int) -> List[Tensor]:
    return [nd.dense(part) for part in self.unbind(dim)]


def split_copy(self: Tensor, split_size: int, dim: int) -> List[Tensor]:
    return [nd.dense(part) for part in self.split(split_size, dim)]


def split_with_sizes_copy(self: Tensor, split_sizes: List[int], dim: int) -> List[Tensor]:
    return [nd.dense(part) for part in self.split_with_sizes(split_sizes, dim)]


def overwrite(part: Tensor, src: Tensor) -> None:
    check_same_sizes(src.size(), part.size(), "the source")
    part.copy_(src)


def select_scatter(self: Tensor, src: Tensor, dim: int, index: int) -> Tensor:
    result = self.clone()
    overwrite(result.select(dim, index), src)
    return result


def slice_scatter(
    self: Tensor, src: Tensor, dim: int, start: Optional[int], end: Optional[int], step: int
) -> Tensor:
    result = self.clone()
    overwrite(slice__tensor(result, dim, start, end, step), src)
    return result


def diagonal_scatter(self: Tensor, src: Tensor, offset: int, dim1: int, dim2: int) -> Tensor:
    result = self.clone()
    overwrite(result.diagonal(offset, dim1, dim2), src)
    return result
