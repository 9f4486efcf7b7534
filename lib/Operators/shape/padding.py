"""Operators that extend a tensor's last dimensions, or with negative amounts crop them."""

from typing import List, Optional, Tuple

import torch
from torch import Tensor

from ..core import nd
from ..core.dtype_limits import check_fits
from ..core.memory_formats import in_format_of
from ..core.nd import number
from ..core.sizes import check_sizes, check_spatial, surely
from ..core.tags import quantized_kernel, takes_quantized
from .views import window


def pad_amounts(x: Tensor, pad: List[int]) -> Tuple[List[int], List[int]]:
    """The amounts before and after each dimension. PyTorch's pairs start from the last one."""
    fits = len(pad) % 2 == 0 and len(pad) <= 2 * x.dim()
    assert fits, "the padding {} does not fit a tensor of rank {}".format(pad, x.dim())
    for amount in pad:
        assert amount >= -(1 << 48) and amount <= 1 << 48, "the padding {} overflows".format(pad)
    pairs = pad + [0 for _ in range(2 * x.dim() - len(pad))]
    places = [2 * (x.dim() - 1 - d) for d in range(x.dim())]
    return [pairs[p] for p in places], [pairs[p + 1] for p in places]


def padded_sizes(x: Tensor, before: List[int], after: List[int]) -> List[int]:
    sizes = [before[d] + x.size(d) + after[d] for d in range(x.dim())]
    check_sizes(sizes)
    return sizes


def cropped(x: Tensor, before: List[int], after: List[int]) -> Tensor:
    for d in range(x.dim()):
        if not (surely(before[d] >= 0) and surely(after[d] >= 0)):
            length = x.size(d) + min(before[d], 0) + min(after[d], 0)
            assert length >= 0, "the padding removes more than all of dimension {}".format(d)
            x = window(x, d, max(-before[d], 0), length)
    return x


@takes_quantized("real")
def constant_pad_nd(self: Tensor, pad: List[int], value: number) -> Tensor:
    before, after = pad_amounts(self, pad)
    if surely(max(pad + [0]) == 0):
        return cropped(self, before, after).clone()
    check_fits(value, self.dtype)
    starts = [max(amount, 0) for amount in before]
    result = nd.pad(cropped(self, before, after), padded_sizes(self, before, after), starts, value)
    return in_format_of(self, result)


def with_edges(x: Tensor, dim: int, left: int, right: int, reflect: bool) -> Tensor:
    last = x.size(dim) - 1
    if reflect:
        return nd.concat(
            [window(x, dim, left, left, -1), x, window(x, dim, last - 1, right, -1)], dim
        )
    return nd.concat([window(x, dim, 0, left, 0), x, window(x, dim, last, right, 0)], dim)


def edge_padded(x: Tensor, padding: List[int], count: int, reflect: bool) -> Tensor:
    assert len(padding) == 2 * count, "the padding needs {} values".format(2 * count)
    assert x.dtype != torch.bool, "bools can only be padded with a constant or circularly"
    check_spatial(x, count, "padding")
    before, after = pad_amounts(x, padding)
    sizes = padded_sizes(x, before, after)
    remains = False
    for d in range(x.dim() - count, x.dim()):
        remains = remains or sizes[d] > 0
        fits = not reflect or max(before[d], after[d]) < x.size(d)
        assert fits, "the padding {} is too large to reflect sizes {}".format(padding, x.size())
    assert remains, "the padding {} leaves nothing of sizes {}".format(padding, x.size())
    result = x
    for d in range(x.dim() - 1, x.dim() - count - 1, -1):
        result = with_edges(result, d, max(before[d], 0), max(after[d], 0), reflect)
    return in_format_of(x, cropped(result, before, after))


@takes_quantized("move")
def reflection_pad1d(self: Tensor, padding: List[int]) -> Tensor:
    return edge_padded(self, padding, 1, True)


@takes_quantized("move")
@quantized_kernel("contiguous")
def reflection_pad2d(self: Tensor, padding: List[int]) -> Tensor:
    return edge_padded(self, padding, 2, True)


def reflection_pad3d(self: Tensor, padding: List[int]) -> Tensor:
    return edge_padded(self, padding, 3, True)


def replication_pad1d(self: Tensor, padding: List[int]) -> Tensor:
    return edge_padded(self, padding, 1, False)


def replication_pad2d(self: Tensor, padding: List[int]) -> Tensor:
    return edge_padded(self, padding, 2, False)


def replication_pad3d(self: Tensor, padding: List[int]) -> Tensor:
    return edge_padded(self, padding, 3, False)


def _pad_circular(self: Tensor, pad: List[int]) -> Tensor:
    before, after = pad_amounts(self, pad)
    leading = self.dim() - len(pad) // 2
    assert leading in [1, 2], "circular padding must leave out 1 or 2 leading dimensions"
    x = cropped(self, before, after)
    for d in range(leading, x.dim()):
        size, left, right = x.size(d), max(before[d], 0), max(after[d], 0)
        assert left <= size and right <= size, "the padding {} wraps more than once".format(pad)
        x = nd.concat([window(x, d, size - left, left), x, window(x, d, 0, right)], d)
    return nd.dense(x)


@takes_quantized("real")
def pad(self: Tensor, pad: List[int], mode: str, value: Optional[float]) -> Tensor:
    if mode == "constant":
        return constant_pad_nd(self, pad, 0.0 if value is None else value)
    assert value is None or value == 0, "the padding mode {} takes no value".format(mode)
    assert len(pad) in [2, 4, 6], "the padding mode {} takes 2, 4 or 6 amounts".format(mode)
    if mode == "circular":
        return _pad_circular(self, pad)
    assert mode == "reflect" or mode == "replicate", "there is no padding mode {}".format(mode)
    return edge_padded(self, pad, len(pad) // 2, mode == "reflect")
