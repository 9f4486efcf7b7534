"""ONNX's operators that join, split and pad tensors."""

from typing import Any, List, Optional

import torch
from torch import Tensor

from ..core import nd
from ..core.sizes import check_sizes, surely
from ..indexing.indexing import coordinates
from ..shape.padding import cropped, padded_sizes
from ..shape.reshaping import atleast_1d
from ..shape.views import along
from .axes import axes_or_first, for_each_dim, wrapped_axis
from .indexing import onnx_sliced
from .numbers import (
    has_numbers,
    holds_scales,
    holds_sizes,
    integers_in,
    is_short,
    numbers_in,
    remembering,
    sole_number,
)


def joins_numbers(inputs: List[Tensor]) -> bool:
    """Whether the result is worth remembering, though some of its elements must be loaded."""
    remembers, is_small, count = False, True, 0
    dtype = inputs[0].dtype
    for x in inputs:
        remembers = remembers or holds_sizes(x) or holds_scales(x)
        is_small = is_small and x.dim() <= 1 and is_short(x.numel()) and x.dtype == dtype
        count += x.numel()
    return remembers and is_small and (dtype != torch.float32 or count <= 5)


def onnx__Concat(inputs: List[Tensor], axis: int = 1) -> Tensor:
    """Takes rank 0 for rank 1, which print does not tell apart."""
    if not (joins_numbers(inputs) and axis in [0, -1]):
        return torch.cat([atleast_1d(x) for x in inputs], axis)
    values: List[Any] = []
    for x in inputs:
        values += numbers_in(x)
    return remembering(values, [len(values)], inputs[0].dtype)


def onnx__Split(
    input: Tensor,
    split: Optional[Tensor] = None,
    axis: int = 0,
    num_outputs: int = 0,
    outputs: int = 1,
) -> List[Tensor]:
    dim = wrapped_axis(axis, input.dim())
    if split is None or surely(split.numel() == 0):
        assert num_outputs in [0, outputs], "Split has {} results, not {}".format(
            outputs, num_outputs
        )
        width = (input.size(dim) + outputs - 1) // outputs
        return [onnx_sliced(input, dim, i * width, (i + 1) * width, 1) for i in range(outputs)]
    given = integers_in(split)
    assert len(given) == outputs, "{} are not the sizes of {} results".format(given, outputs)
    widths = [given[i] for i in range(outputs)]
    parts = input.split_with_sizes(widths, dim)
    if not has_numbers(input):
        return parts
    return [
        onnx_sliced(input, dim, sum(widths[:i]), sum(widths[: i + 1]), 1) for i in range(outputs)
    ]


def as_pairs(before: List[int], after: List[int]) -> List[int]:
    """The amounts for the last dimensions, as PyTorch's padding takes them."""
    pairs: List[int] = []
    for d in range(len(before)):
        pairs = [before[d], after[d]] + pairs
    return pairs


def folded_places(size: int, before: int, count: int, mode: str) -> Tensor:
    """For each place of a padded axis, the one whose element it has."""
    assert size > 0 or count == 0, "an empty axis can only be padded with a constant"
    place, last = nd.iota(count) - before, size - 1
    if mode == "edge" or mode == "wrap":
        return place.clamp(0, last) if mode == "edge" else place % max(size, 1)
    assert mode == "reflect", "there is no padding mode {}".format(mode)
    if surely(before <= last) and surely(count - before - size <= last):
        return last - (last - place.abs()).abs()
    return last - (last - nd.table(place % max(2 * last, 1))).abs()


def onnx__Pad(
    data: Tensor,
    pads: Optional[Tensor] = None,
    value: Optional[Tensor] = None,
    axes: Optional[Tensor] = None,
    mode: str = "constant",
    paddings: Optional[Tensor] = None,
    opset: int = 0,
) -> Tensor:
    amounts = integers_in(paddings if pads is None else pads)
    dims, none = axes_or_first(axes, data.dim(), data.dim()), [0 for _ in data.size()]
    assert len(amounts) == 2 * len(dims), "{} do not pad {} axes".format(amounts, len(dims))
    before = for_each_dim(dims, [amounts[i] for i in range(len(dims))], none)
    after = for_each_dim(dims, [amounts[len(dims) + i] for i in range(len(dims))], none)
    if mode == "constant":
        filling = (
            nd.as_number(0) if value is None or surely(value.numel() == 0) else sole_number(value)
        )
        return torch.constant_pad_nd(data, as_pairs(before, after), filling)
    sizes = padded_sizes(data, before, after)
    if opset > 0:  # What a negative amount cuts off is not repeated, as it is in PyTorch.
        data, before = cropped(data, before, after), [max(amount, 0) for amount in before]
    places = coordinates(sizes)
    for d in range(data.dim()):
        if not (surely(before[d] == 0) and surely(after[d] == 0)):
            places[d] = along(folded_places(data.size(d), before[d], sizes[d], mode), d, sizes)
    return nd.gather(data, places)


def onnx__CenterCropPad(input_data: Tensor, shape: Tensor, axes: Optional[Tensor] = None) -> Tensor:
    sizes = input_data.size()
    wanted = for_each_dim(axes_or_first(axes, len(sizes), len(sizes)), integers_in(shape), sizes)
    check_sizes(wanted)
    growth = [wanted[d] - sizes[d] for d in range(len(sizes))]
    before = [max(amount, 0) // 2 - max(-amount, 0) // 2 for amount in growth]
    after = [growth[d] - before[d] for d in range(len(sizes))]
    return torch.constant_pad_nd(input_data, as_pairs(before, after), 0)
