"""Reductions over consecutive stretches of a dimension."""

import math
from typing import Optional

import torch
from torch import Tensor

from ..core import nd
from ..core.nd import number
from ..core.promotion import is_float, is_narrow_float
from ..core.sizes import check_same_sizes, replaced, wrap_dim
from ..indexing.writes import combined, repeated_number
from ..sorting.sort_items import dim_as_rows
from .scans import as_lines


def segment_offsets(lengths: Tensor, size: int, unsafe: bool) -> Tensor:
    ends = lengths.cumsum(-1)
    if not unsafe:
        assert bool((lengths >= 0).all()), "a segment's length cannot be negative"
        assert bool((lengths.sum([-1]) == size).all()), "the lengths must add up to {}".format(size)
    return nd.pad(ends, ends.size()[:-1] + [ends.size(-1) + 1], [0] * (ends.dim() - 1) + [1], 0)


def segment_numbers(starts: Tensor, count: int) -> Tensor:
    """For each of `count` elements, how many starts along the last dimension are not past it."""
    assert bool((starts.diff() >= 0).all()), "segments must start in ascending order"
    marks = nd.fill(starts.size()[:-1] + [count + 1], 0, torch.int64)
    marks.scatter_add_(-1, starts, repeated_number(1, starts.size(), torch.int64))
    return marks.cumsum(-1).narrow(-1, 0, count)


def reduced_segments(
    lines: Tensor, offsets: Tensor, reduce: str, initial: Optional[number]
) -> Tensor:
    step = "sum" if reduce == "mean" else "amax" if reduce == "max" else reduce
    neutral = (
        -math.inf if reduce == "max" else math.inf if reduce == "min" else float(reduce == "prod")
    )
    result = nd.empty(replaced(lines.size(), 1, offsets.size(1) - 1), lines.dtype)
    for outer in range(nd.opaque(result.size(0))):
        for segment in range(nd.opaque(result.size(1))):
            start, end = [int(nd.load(offsets, [outer, segment + i])) for i in range(2)]
            fits = start >= end or (start >= 0 and end <= lines.size(1))
            assert fits, "the segment from {} to {} is out of range".format(start, end)
            for inner in range(nd.opaque(result.size(2))):
                total = nd.as_number(neutral if initial is None else float(initial))
                for i in range(start, end):
                    total = combined(step, total, nd.load(lines, [outer, i, inner]))
                    if is_narrow_float(lines.dtype):  # LibTorch rounds at each step.
                        nd.store(result, [outer, segment, inner], total)
                        total = nd.load(result, [outer, segment, inner])
                mean = float(total) / (end - start) if end > start else float(total)
                if reduce == "mean":
                    total = nd.as_number(math.nan if end == start and initial is None else mean)
                nd.store(result, [outer, segment, inner], total)
    return result


def segment_reduce(
    data: Tensor,
    reduce: str,
    lengths: Optional[Tensor],
    indices: Optional[Tensor],
    offsets: Optional[Tensor],
    axis: int,
    unsafe: bool,
    initial: Optional[number],
) -> Tensor:
    assert is_float(data.dtype), "segment_reduce needs a floating-point tensor"
    known = reduce in ["sum", "prod", "mean", "max", "min"]
    assert known, "segment_reduce has no reduction {}".format(reduce)
    assert indices is None, "segment_reduce does not take indices"
    d = wrap_dim(axis, data.dim())
    given = lengths if offsets is None else offsets
    assert given is not None, "segment_reduce needs lengths or offsets"
    assert given.dtype in [torch.int32, torch.int64], "segments must be given in int32 or int64"
    assert given.dim() == d + 1, "the axis must be the last dimension of the lengths or offsets"
    check_same_sizes(given.size()[:d], data.size()[:d], "the segments' leading dimensions")
    bounds = segment_offsets(given, data.size(d), unsafe) if offsets is None else given
    assert bounds.size(d) > 0, "segments need at least one offset"
    result = reduced_segments(as_lines(data, d), dim_as_rows(bounds, d), reduce, initial)
    return nd.reshape(result, replaced(data.size(), d, bounds.size(d) - 1), False)
