"""The primitives that view a tensor, or copy its elements."""

from typing import List, Optional

import torch
from torch import Tensor
from torch import device as Device

from ..core import nd
from ..shape.reshaping import view__dtype
from ..shape.strides import strided_zeros
from ..shape.views import alias, distinct_dims, other_dims, rearranged


def prims__view_of(a: Tensor) -> Tensor:
    return alias(a)


def prims__view_of_dtype(a: Tensor, dtype: int) -> Tensor:
    return view__dtype(a, dtype)


def prims__broadcast_in_dim(a: Tensor, shape: List[int], broadcast_dimensions: List[int]) -> Tensor:
    """The dimensions say where each of the tensor's own goes."""
    assert len(broadcast_dimensions) == a.dim(), "each dimension needs a place in the result"
    dims, last = [-1 for _ in shape], -1
    for d, place in enumerate(broadcast_dimensions):
        assert last < place and place < len(shape), "the dimensions must rise within the result"
        dims[place], last = d, place
    return rearranged(a, dims).expand(shape)


def prims__squeeze(a: Tensor, dimensions: List[int]) -> Tensor:
    """Unlike aten::squeeze, this has a rank that does not depend on the sizes."""
    dims = distinct_dims(dimensions, a.dim())
    for d in dims:
        assert a.dim() == 0 or a.size(d) == 1, "dimension {} of {} is not 1".format(d, a.size())
    return rearranged(a, other_dims(a.dim(), dims))


def prims__split_dim(a: Tensor, dim: int, outer_length: int) -> Tensor:
    size = a.size(dim)
    divides = outer_length > 0 and size % outer_length == 0
    assert divides, "{} does not divide the size {}".format(outer_length, size)
    return a.unflatten(dim, [outer_length, size // outer_length])


def prims__collapse(a: Tensor, start: int, end: int) -> Tensor:
    return nd.dense(a).flatten(start, end)


def prims__collapse_view(a: Tensor, start: int, end: int) -> Tensor:
    return a.view(nd.empty(a.size(), a.dtype).flatten(start, end).size())


def prims__reshape(a: Tensor, shape: List[int]) -> Tensor:
    return nd.dense(a).reshape(shape)


def prims__transpose(a: Tensor, permutation: List[int]) -> Tensor:
    return a.permute(permutation)


def prims__rev(a: Tensor, dims: List[int]) -> Tensor:
    return a.flip(dims)


def prims__cat(tensors: List[Tensor], dim: int) -> Tensor:
    return torch.cat(tensors, dim)


def prims__as_strided(a: Tensor, size: List[int], stride: List[int], storage_offset: int) -> Tensor:
    return a.as_strided(size, stride, storage_offset)


def prims__as_strided_scatter(
    self: Tensor, src: Tensor, size: List[int], stride: List[int], storage_offset: int
) -> Tensor:
    return torch.as_strided_scatter(self, src, size, stride, storage_offset)


def prims__real(self: Tensor) -> Tensor:
    return torch.real(self)


def prims__imag(self: Tensor) -> Tensor:
    return torch.imag(self)


def prims__conj(a: Tensor) -> Tensor:
    return a.conj()


def prims__clone(self: Tensor, memory_format: Optional[int] = None) -> Tensor:
    return self.clone(memory_format=memory_format)


def prims__convert_element_type(a: Tensor, dtype: int) -> Tensor:
    return a.to(dtype, copy=True)


def prims__device_put(a: Tensor, device: Device, non_blocking: bool = False) -> Tensor:
    return a


def prims__copy_strided(a: Tensor, stride: List[int]) -> Tensor:
    return strided_zeros(a.size(), stride, a.dtype, None).copy_(a)


def prims__copy_to(a: Tensor, b: Tensor) -> Tensor:
    return a.copy_(b)
