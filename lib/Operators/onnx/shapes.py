"""ONNX's operators that make, reshape, join and pad tensors."""

import math
from typing import Any, List, Optional, Tuple

import torch
from torch import Tensor

from ..core import nd
from ..core.promotion import converted, is_inexact
from ..core.sizes import broadcast_sizes, check_sizes, element_count, surely, wrap_dim
from ..indexing.indexing import coordinates
from ..shape.reshaping import atleast_1d
from ..shape.views import along, rearranged
from .numbers import holds_sizes, integers_in, numbers_in, size_tensor, with_numbers_of


def onnx__Constant(value: Tensor) -> Tensor:
    return value


def onnx__Identity(input: Any) -> Any:
    return input


def onnx__If(cond: Tensor) -> bool:
    """The reader makes the branch, and this is its condition."""
    assert cond.numel() == 1, "a condition has {} elements".format(cond.numel())
    return integers_in(cond)[0] != 0


def onnx__Loop(M: Optional[Tensor], cond: Optional[Tensor]) -> Tuple[int, bool]:
    """The reader makes the loop, and these are its limit and its first condition."""
    limit = 9223372036854775807 if M is None else integers_in(M)[0]
    return limit, True if cond is None else onnx__If(cond)


def onnx__Shape(data: Tensor, start: int = 0, end: Optional[int] = None) -> Tensor:
    sizes = data.size()[start:end]
    return size_tensor(sizes, [len(sizes)], torch.int64)


def onnx__Size(data: Tensor) -> Tensor:
    return size_tensor([data.numel()], [], torch.int64)


def onnx__ConstantOfShape(input: Tensor, value: Optional[Tensor] = None) -> Tensor:
    sizes = integers_in(input)
    check_sizes(sizes)
    if value is None:
        return nd.fill(sizes, 0, torch.float32)
    if holds_sizes(value) and len(sizes) == 1 and nd.is_known(sizes[0]) and sizes[0] <= 32:
        return size_tensor(integers_in(value) * sizes[0], sizes, value.dtype)
    return nd.fill(sizes, numbers_in(value)[0], value.dtype)


def onnx__Range(start: Tensor, limit: Tensor, delta: Tensor) -> Tensor:
    bounds = [nd.as_number(numbers_in(x)[0]) for x in [start, limit, delta]]
    assert float(bounds[2]) != 0, "a range cannot have the step 0"
    if is_inexact(start.dtype):
        first, last, step = [float(n) for n in bounds]
        count = max(math.ceil((last - first) / step), 0)
        check_sizes([count])
        return converted(converted(nd.iota(count), torch.float64) * step + first, start.dtype)
    begin, end, stride = [int(n) for n in bounds]
    count = max(-((begin - end) // stride), 0)
    check_sizes([count])
    return converted(nd.iota(count) * stride + begin, start.dtype)


def onnx__Reshape(data: Tensor, shape: Tensor, allowzero: int = 0) -> Tensor:
    """A 0 keeps the input's size. One that was computed from sizes is 0, as it was in PyTorch."""
    sizes = integers_in(shape)
    for d in range(min(len(sizes), data.dim()) if allowzero == 0 else 0):
        if nd.is_known(sizes[d]) or not holds_sizes(shape):
            sizes[d] = data.size(d) if sizes[d] == 0 else sizes[d]
    return with_numbers_of(data, data.reshape(sizes))


def onnx__Flatten(input: Tensor, axis: int = 1) -> Tensor:
    sizes = [element_count(input.size()[:axis]), element_count(input.size()[axis:])]
    return with_numbers_of(input, input.reshape(sizes))


def onnx__Unsqueeze(data: Tensor, axes: Tensor) -> Tensor:
    rank = data.dim() + axes.numel()
    added = [wrap_dim(axis, rank) for axis in integers_in(axes)]
    result = data
    for d in range(rank):
        if d in added:
            result = result.unsqueeze(d)
    return with_numbers_of(data, result)


def onnx__Squeeze(data: Tensor, axes: Optional[Tensor] = None) -> Tensor:
    if axes is None:
        return with_numbers_of(data, data.squeeze())
    dropped = [wrap_dim(axis, data.dim()) for axis in integers_in(axes)]
    kept: List[int] = []
    for d in range(data.dim()):
        if d in dropped:
            assert data.size(d) == 1, "axis {} of {} cannot be squeezed".format(d, data.size())
        else:
            kept.append(d)
    return with_numbers_of(data, rearranged(data, kept))


def onnx__Transpose(data: Tensor, perm: Optional[List[int]] = None) -> Tensor:
    order = [data.dim() - 1 - d for d in range(data.dim())] if perm is None else perm
    if holds_sizes(data) and order == [1, 0] and data.dim() == 2:
        values, rows, columns = integers_in(data), data.size(0), data.size(1)
        turned = [values[i % rows * columns + i // rows] for i in range(rows * columns)]
        return size_tensor(turned, [columns, rows], data.dtype)
    return data.permute(order)


def onnx__Expand(input: Tensor, shape: Tensor) -> Tensor:
    return input.expand(broadcast_sizes(input.size(), integers_in(shape)))


def onnx__Tile(input: Tensor, repeats: Tensor) -> Tensor:
    return input.repeat(integers_in(repeats))


def onnx__Concat(inputs: List[Tensor], axis: int) -> Tensor:
    """Takes rank 0 for rank 1, which print does not tell apart."""
    remembers, is_small = False, True
    for x in inputs:
        remembers = remembers or holds_sizes(x)
        is_short = x.dim() <= 1 and nd.is_known(x.numel()) and x.numel() <= 32
        is_small = is_small and is_short and x.dtype == torch.int64
    if not (remembers and is_small):
        return torch.cat([atleast_1d(x) for x in inputs], axis)
    values: List[int] = []
    for x in inputs:
        values += integers_in(x)
    return size_tensor(values, [len(values)], torch.int64)


def onnx__Split(
    input: Tensor,
    split: Optional[Tensor] = None,
    axis: int = 0,
    num_outputs: int = 0,
    outputs: int = 1,
) -> List[Tensor]:
    if split is not None:
        return input.split_with_sizes(integers_in(split), axis)
    width = (input.size(axis) + outputs - 1) // outputs
    return [torch.slice(input, axis, i * width, (i + 1) * width) for i in range(outputs)]


def onnx__Pad(
    data: Tensor,
    pads: Tensor,
    value: Optional[Tensor] = None,
    axes: Optional[Tensor] = None,
    mode: str = "constant",
) -> Tensor:
    amounts = integers_in(pads)
    dims = [d for d in range(data.dim())] if axes is None else integers_in(axes)
    assert len(amounts) == 2 * len(dims), "{} do not pad {} axes".format(amounts, len(dims))
    pairs = [0 for _ in range(2 * data.dim())]
    for i in range(len(dims)):
        place = 2 * (data.dim() - 1 - wrap_dim(dims[i], data.dim()))
        pairs[place], pairs[place + 1] = amounts[i], amounts[len(dims) + i]
    if mode == "constant":
        filling = nd.as_number(0) if value is None else nd.as_number(numbers_in(value)[0])
        return torch.constant_pad_nd(data, pairs, filling)
    sizes = [pairs[-2 * d - 2] + data.size(d) + pairs[-2 * d - 1] for d in range(data.dim())]
    check_sizes(sizes)
    places = coordinates(sizes)
    for d in range(data.dim()):
        before, after = pairs[-2 * d - 2], pairs[-2 * d - 1]
        if not (surely(before == 0) and surely(after == 0)):
            places[d] = along(folded_places(data.size(d), before, after, mode), d, sizes)
    return nd.gather(data, places)


def folded_places(size: int, before: int, after: int, mode: str) -> Tensor:
    """For each place of a padded axis, the one whose element it has."""
    assert size > 0, "an empty axis can only be padded with a constant"
    place, last = nd.iota(before + size + after) - before, size - 1
    if mode == "edge" or mode == "wrap":
        return place.clamp(0, last) if mode == "edge" else place % size
    assert mode == "reflect", "there is no padding mode {}".format(mode)
    assert before <= last and after <= last, "a size of {} is too small to reflect".format(size)
    return last - (last - place.abs()).abs()


def onnx__Trilu(input: Tensor, k: Optional[Tensor] = None, upper: int = 1) -> Tensor:
    diagonal = 0 if k is None else integers_in(k)[0]
    return input.triu(diagonal) if upper != 0 else input.tril(diagonal)


def onnx__DepthToSpace(input: Tensor, blocksize: int, mode: str = "DCR") -> Tensor:
    batch, depth, height, width = input.size()
    channels, n = depth // (blocksize * blocksize), blocksize
    if mode == "DCR":
        blocks = input.unflatten(1, [n, n, channels]).permute([0, 3, 4, 1, 5, 2])
    else:
        blocks = input.unflatten(1, [channels, n, n]).permute([0, 1, 4, 2, 5, 3])
    return blocks.reshape([batch, channels, height * n, width * n])


def onnx__SequenceConstruct(inputs: List[Tensor]) -> List[Tensor]:
    return inputs


def onnx__SequenceEmpty(dtype: int = 1) -> List[Tensor]:
    return []


def onnx__SequenceLength(sequence: List[Tensor]) -> Tensor:
    return size_tensor([len(sequence)], [], torch.int64)


def onnx__SequenceAt(sequence: List[Tensor], position: Tensor) -> Tensor:
    return sequence[integers_in(position)[0]]


def onnx__SequenceInsert(
    sequence: List[Tensor], tensor: Tensor, position: Optional[Tensor] = None
) -> List[Tensor]:
    place = len(sequence) if position is None else integers_in(position)[0]
    return sequence[:place] + [tensor] + sequence[place:]


def onnx__SplitToSequence(
    input: Tensor, split: Optional[Tensor] = None, axis: int = 0, keepdims: int = 1
) -> List[Tensor]:
    if split is None:
        return input.unbind(axis) if keepdims == 0 else input.split(1, axis)
    if split.dim() == 0:
        return input.split(integers_in(split)[0], axis)
    return input.split_with_sizes(integers_in(split), axis)


def onnx__ConcatFromSequence(sequence: List[Tensor], axis: int, new_axis: int = 0) -> Tensor:
    return torch.cat(sequence, axis) if new_axis == 0 else torch.stack(sequence, axis)
