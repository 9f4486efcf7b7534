"""ONNX's operators that ask for a tensor's sizes, or arrange its elements in others."""

from typing import List, Optional

import torch
from torch import Tensor

from ..core import nd
from ..core.sizes import broadcast_sizes, check_sizes, element_count, surely, wrap_dim
from ..shape.views import other_dims, rearranged
from .axes import are_known, distinct_axes, for_each_dim, is_among, position_without, sizes_without
from .numbers import (
    holds_sizes,
    integers_in,
    is_short,
    size_tensor,
    sole_int,
    stretched_sizes,
    with_numbers_of,
)


def onnx__Shape(data: Tensor, start: int = 0, end: Optional[int] = None) -> Tensor:
    sizes = data.size()[start:end]
    return size_tensor(sizes, [len(sizes)], torch.int64)


def onnx__Size(data: Tensor) -> Tensor:
    return size_tensor([data.numel()], [], torch.int64)


def onnx__Reshape(data: Tensor, shape: Tensor, allowzero: int = 0, opset: int = 0) -> Tensor:
    """A 0 keeps the input's size. One that is computed from sizes stays the symbol that it is.

    In a printed graph it is then 0, as it was in PyTorch, and in a file it must mean the same.
    """
    sizes = integers_in(shape)
    if not nd.is_known(sizes):
        nd.refuse("the number of sizes must be known when compiling")
    for d in range(len(sizes) if allowzero == 0 else 0):
        # Nothing bounds a number that was loaded from a tensor.
        is_computed = holds_sizes(shape) and (opset == 0 or surely(sizes[d] > -(1 << 62)))
        if d >= data.dim():
            assert opset == 0 or sizes[d] != 0, "Reshape has no size {} to keep".format(d)
        elif nd.is_known(sizes[d]) or not is_computed:
            sizes[d] = data.size(d) if sizes[d] == 0 else sizes[d]
        elif opset > 0 and not surely(sizes[d] == data.size(d)):
            assert sizes[d] != 0 or data.size(d) == 0, "a computed size for Reshape is 0"
    return with_numbers_of(data, data.reshape(sizes))


def onnx__Flatten(input: Tensor, axis: int = 1) -> Tensor:
    assert abs(axis) <= input.dim(), "rank {} cannot be flattened at {}".format(input.dim(), axis)
    sizes = [element_count(input.size()[:axis]), element_count(input.size()[axis:])]
    return with_numbers_of(input, input.reshape(sizes))


def onnx__Unsqueeze(data: Tensor, axes: Tensor) -> Tensor:
    if not nd.is_known(axes.numel()):
        nd.refuse("the number of axes must be known when compiling")
    rank = data.dim() + axes.numel()
    added = distinct_axes(integers_in(axes), rank)
    sources = [position_without(d, added) for d in range(rank)]
    if are_known(added):
        return with_numbers_of(data, rearranged(data, sources))
    dims = other_dims(data.dim(), [])
    sizes = [sum([int(d == source) * (data.size(d) - 1) for d in dims]) + 1 for source in sources]
    return data.reshape(sizes)


def onnx__Squeeze(data: Tensor, axes: Optional[Tensor] = None) -> Tensor:
    if axes is None:
        return with_numbers_of(data, data.squeeze())
    dropped = [wrap_dim(axis, data.dim()) for axis in integers_in(axes)]
    for d, size in enumerate(data.size()):
        fits = size == 1 or not is_among(d, dropped)
        assert fits, "axis {} of {} cannot be squeezed".format(d, data.size())
    if are_known(dropped):
        return with_numbers_of(data, rearranged(data, other_dims(data.dim(), dropped)))
    return data.reshape(sizes_without(data.size(), distinct_axes(dropped, data.dim())))


def onnx__Transpose(data: Tensor, perm: Optional[List[int]] = None) -> Tensor:
    order = [data.dim() - 1 - d for d in range(data.dim())] if perm is None else perm
    if holds_sizes(data) and order == [1, 0] and data.dim() == 2:
        values, rows, columns = integers_in(data), data.size(0), data.size(1)
        turned = [values[i % rows * columns + i // rows] for i in range(rows * columns)]
        return size_tensor(turned, [columns, rows], data.dtype)
    return data.permute(order)


def onnx__Expand(input: Tensor, shape: Tensor) -> Tensor:
    wanted = integers_in(shape)
    check_sizes(wanted)
    sizes = broadcast_sizes(input.size(), wanted)
    result = input.expand(sizes)
    if holds_sizes(input) and len(sizes) <= 1 and is_short(element_count(sizes)):
        return nd.with_numbers(result, nd.as_list(stretched_sizes(input, sizes)))
    return result


def onnx__Tile(
    input: Tensor, repeats: Tensor, axis: Optional[Tensor] = None, opset: int = 0
) -> Tensor:
    """Before opset 6, it repeats along one axis."""
    counts = integers_in(repeats)
    if axis is not None:
        dims = distinct_axes([sole_int(axis)], input.dim())
        counts = for_each_dim(dims, counts, [1 for _ in input.size()])
    assert opset == 0 or len(counts) == input.dim(), "Tile needs a count for each axis"
    if holds_sizes(input) and input.dim() == 1 and len(counts) == 1:
        if surely(counts[0] >= 0) and is_short(counts[0] * input.size(0)):
            values = integers_in(input) * counts[0]
            return size_tensor(values, [len(values)], input.dtype)
    return input.repeat(counts)


def onnx__DepthToSpace(input: Tensor, blocksize: int, mode: str = "DCR") -> Tensor:
    assert input.dim() == 4 and blocksize > 0, "DepthToSpace needs images, and blocks of some size"
    assert mode == "DCR" or mode == "CRD", "there is no mode {}".format(mode)
    batch, depth, height, width = input.size()
    channels, n = depth // (blocksize * blocksize), blocksize
    if mode == "DCR":
        blocks = input.unflatten(1, [n, n, channels]).permute([0, 3, 4, 1, 5, 2])
    else:
        blocks = input.unflatten(1, [channels, n, n]).permute([0, 1, 4, 2, 5, 3])
    return blocks.reshape([batch, channels, height * n, width * n])


def onnx__SpaceToDepth(input: Tensor, blocksize: int) -> Tensor:
    assert input.dim() == 4 and blocksize > 0, "SpaceToDepth needs images, and blocks of some size"
    batch, channels, height, width = input.size()
    n = blocksize
    blocks = input.unflatten(3, [width // n, n]).unflatten(2, [height // n, n])
    return blocks.permute([0, 3, 5, 1, 2, 4]).reshape(
        [batch, n * n * channels, height // n, width // n]
    )
