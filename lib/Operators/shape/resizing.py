"""Operators that give a tensor other sizes or another storage, for all who hold it."""

from typing import List, Optional

import torch
from torch import Tensor

from ..core import nd
from ..core.copies import assign_from
from ..core.memory_formats import check_format, in_format_of
from ..core.promotion import category
from ..core.roles import implicit
from ..core.sizes import check_sizes, surely
from .strides import memory_span, restrided
from .views import alias, other_dims


def dense_strides(sizes: List[int], order: List[int]) -> List[int]:
    """The order lists the dimensions from the outermost."""
    strides = [1 for _ in sizes]
    for i in range(len(sizes) - 2, -1, -1):
        strides[order[i]] = strides[order[i + 1]] * max(sizes[order[i + 1]], 1)
    return strides


def with_room(x: Tensor, sizes: List[int], strides: List[int], offset: int) -> Tensor:
    """As `restrided`, but a storage that is too small grows."""
    span, memory = memory_span(sizes, strides), nd.storage(x)
    needed = offset - nd.storage_offset(memory) + span
    if span > 0 and needed > memory.size(0):
        larger = nd.pad(memory, [nd.as_size(needed)], [0], 0)
        nd.grow_storage(x, larger)
        memory = larger
    return restrided(memory, sizes, strides, offset)


def resize_(self: Tensor, size: List[int], memory_format: Optional[int]) -> Tensor:
    assert not self.requires_grad, "a tensor that requires a gradient cannot be resized"
    check_sizes(size)
    order = other_dims(len(size), [])
    if memory_format is None:
        if self.size() == size:
            return self
    elif memory_format != torch.contiguous_format:
        assert memory_format != torch.preserve_format, "resize_ cannot preserve a memory format"
        check_format(nd.empty([1 for _ in size], self.dtype), memory_format)
        order = other_dims(len(size), [1]) + [1]
    view = with_room(self, size, dense_strides(size, order), nd.storage_offset(self))
    return nd.become(self, view)


def resize_as_(self: Tensor, the_template: Tensor, memory_format: Optional[int]) -> Tensor:
    if memory_format is not None and memory_format == torch.preserve_format:
        model = in_format_of(the_template, the_template)
        view = with_room(self, model.size(), model.stride(), nd.storage_offset(self))
        return nd.become(self, view)
    return resize_(self, the_template.size(), memory_format)


def resize(self: Tensor, size: List[int], memory_format: Optional[int]) -> Tensor:
    """As in LibTorch, the elements are taken in the order of a copy's memory."""
    return resize_(self.detach().clone(), size, memory_format)


def resize_as(self: Tensor, the_template: Tensor, memory_format: Optional[int]) -> Tensor:
    return resize_as_(self.detach().clone(), the_template, memory_format)


def set___nothing(self: Tensor) -> Tensor:
    return nd.become(self, nd.empty([0], self.dtype))


def set___tensor(self: Tensor, source: Tensor) -> Tensor:
    assert source.dtype == self.dtype, "set_ needs a source of the tensor's dtype"
    return nd.become(self, alias(source))


def set___strided(
    self: Tensor, source: Tensor, storage_offset: int, size: List[int], stride: List[int]
) -> Tensor:
    assert source.dtype == self.dtype, "set_ needs a source of the tensor's dtype"
    assert source.is_contiguous(), "set_ with an offset needs a contiguous source"
    strides = dense_strides(size, other_dims(len(size), [])) if len(stride) == 0 else stride
    offset = nd.storage_offset(source) + storage_offset
    return nd.become(self, with_room(source, size, strides, offset))


@implicit
def write_out(out: Tensor, inputs: List[Tensor], result: Tensor) -> Tensor:
    """The compiler makes an `out=` form from the functional one and this."""
    assert category(result.dtype) <= category(out.dtype), "the result cannot be cast to `out=`"
    if surely(out.size() != result.size()) and not nd.can_become(out):
        nd.refuse("this `out=` tensor cannot be resized")
    if out.size() != result.size() and nd.can_become(out):
        values = nd.map("cast", [result], out.dtype)
        if nd.is_new(out) and surely(out.numel() == 0):
            return nd.become(out, values)
        room = with_room(out, values.size(), values.stride(), nd.storage_offset(out))
        nd.copy(room, nd.apart(room, inputs, values))
        return nd.become(out, room)
    assign_from(out, inputs, result)
    return out
