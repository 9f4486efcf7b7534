"""Strides, and the formats that put a tensor's channels first or last in memory."""

from typing import List, Optional

import torch
from torch import Tensor

from ..shape.views import other_dims, rearranged
from . import nd
from .roles import implicit
from .sizes import wrap_dim
from .tags import takes_quantized


@takes_quantized("query")
def stride__all(self: Tensor) -> List[int]:
    return nd.strides(self)


def stride__one(self: Tensor, dim: int) -> int:
    return nd.strides(self)[wrap_dim(dim, self.dim())]


@implicit
@takes_quantized("query")
def is_contiguous(self: Tensor) -> bool:
    result = True
    expected = 1
    for d in range(self.dim() - 1, -1, -1):
        result = result and (self.size(d) == 1 or self.stride(d) == expected)
        expected *= self.size(d)
    return result or self.numel() == 0


def is_contiguous__format(self: Tensor, memory_format: int) -> bool:
    if memory_format == torch.contiguous_format or memory_format == torch.preserve_format:
        return self.is_contiguous()
    if self.dim() != (4 if memory_format == torch.channels_last else 5):
        return False
    return channels_last(self, memory_format).is_contiguous()


def sym_stride(self: Tensor, dim: int) -> int:
    return self.stride(dim)


def sym_is_contiguous(self: Tensor, memory_format: int) -> bool:
    return is_contiguous__format(self, memory_format)


def check_format(x: Tensor, memory_format: int) -> None:
    rank = 4 if memory_format == torch.channels_last else 5
    assert x.dim() == rank, "this memory format needs a tensor of rank {}".format(rank)


def channels_last(x: Tensor, memory_format: int) -> Tensor:
    """The view that is row-major when the tensor has this format."""
    check_format(x, memory_format)
    return rearranged(x, other_dims(x.dim(), [1]) + [1])


def channels_first(x: Tensor) -> Tensor:
    last = x.dim() - 1
    return rearranged(x, [0, last] + other_dims(x.dim(), [0, last]))


@takes_quantized("move")
def contiguous(self: Tensor, memory_format: int) -> Tensor:
    if memory_format == torch.contiguous_format or memory_format == torch.preserve_format:
        return nd.contiguous(self)
    return channels_first(nd.contiguous(channels_last(self, memory_format)))


def formatted(x: Tensor, memory_format: Optional[int]) -> Tensor:
    """Takes a new tensor that has its source's layout."""
    if memory_format is None or memory_format == torch.preserve_format:
        return x
    if memory_format == torch.contiguous_format:
        return nd.dense(x)
    return channels_first(nd.dense(channels_last(x, memory_format)))


def has_formats(x: Tensor) -> bool:
    return x.dim() == 4 or x.dim() == 5


def in_format_of(model: Tensor, values: Tensor) -> Tensor:
    """A copy that is channels last if the model's strides suggest that, and otherwise row-major."""
    if not has_formats(values):
        return nd.dense(values)
    return nd.laid_out("any_channels_last", [model], values)


def in_channels_last(values: Tensor) -> Tensor:
    sample = channels_first(nd.empty([2 for _ in range(values.dim())], torch.uint8))
    return nd.laid_out("any_channels_last", [sample], values)
