"""The attributes that place the windows of ONNX's convolutions and pooling."""

from typing import List, Optional, Tuple

import torch
from torch import Tensor

from ...core.nd import number
from ...core.sizes import check_sizes
from ..joining import as_pairs


def or_repeated(values: Optional[List[int]], value: int, count: int) -> List[int]:
    if values is None or len(values) == 0:
        return [value for _ in range(count)]
    assert len(values) == count, "an attribute needs {} values, not {}".format(count, values)
    return values


def steps_or_ones(values: Optional[List[int]], count: int) -> List[int]:
    steps = or_repeated(values, 1, count)
    for step in steps:
        assert step > 0 and step < 1 << 31, "{} are not positive 32-bit integers".format(steps)
    return steps


def given_padding(pads: Optional[List[int]], count: int) -> Tuple[List[int], List[int]]:
    """The amounts before and after each spatial dimension."""
    amounts = or_repeated(pads, 0, 2 * count)
    for amount in amounts:
        check_sizes([amount])
    return amounts[:count], amounts[count:]


def is_same_padding(auto_pad: str) -> bool:
    known = auto_pad in ["NOTSET", "", "VALID", "SAME_UPPER", "SAME_LOWER"]
    assert known, "there is no padding {}".format(auto_pad)
    return auto_pad == "SAME_UPPER" or auto_pad == "SAME_LOWER"


def halves(totals: List[int], auto_pad: str) -> Tuple[List[int], List[int]]:
    smaller, larger = [n // 2 for n in totals], [n - n // 2 for n in totals]
    return (smaller, larger) if auto_pad == "SAME_UPPER" else (larger, smaller)


def window_padding(
    x: Tensor,
    kernel: List[int],
    strides: List[int],
    dilations: List[int],
    pads: Optional[List[int]],
    auto_pad: str,
) -> Tuple[List[int], List[int]]:
    count = len(kernel)
    fits = count > 0 and x.dim() == count + 2
    assert fits, "the kernel {} does not fit sizes {}".format(kernel, x.size())
    if not is_same_padding(auto_pad):
        return given_padding(None if auto_pad == "VALID" else pads, count)
    totals = [
        max((kernel[d] - 1) * dilations[d] - (x.size(d + 2) - 1) % strides[d], 0)
        for d in range(count)
    ]
    return halves(totals, auto_pad)


def window_counts(
    extents: List[int], kernel: List[int], strides: List[int], dilations: List[int]
) -> List[int]:
    """The extents include the padding."""
    counts: List[int] = []
    for d in range(len(kernel)):
        spare = extents[d] - (kernel[d] - 1) * dilations[d] - 1
        assert spare >= 0, "the kernel {} is larger than the input {}".format(kernel, extents)
        counts.append(spare // strides[d] + 1)
    return counts


def padded_around(x: Tensor, before: List[int], after: List[int], value: number) -> Tensor:
    return torch.constant_pad_nd(x, as_pairs(before, after), value)
