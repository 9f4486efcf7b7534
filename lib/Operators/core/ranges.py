"""Vectors of evenly spaced numbers."""

import math
from typing import Optional

import torch
from torch import Tensor
from torch import device as Device

from ..complex.parts import from_parts, split_parts
from ..language.complex_numbers import log__complex
from . import nd
from .creation import check_layout
from .dtype_limits import check_fits
from .nd import number
from .promotion import converted, dtype_of, dtype_or, is_complex_dtype, is_float, part_dtype
from .sizes import check_sizes


def arange__stepped(
    start: number,
    end: number,
    step: number,
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
) -> Tensor:
    check_layout(layout)
    whole = torch.float32 not in [dtype_of(start), dtype_of(end), dtype_of(step)]
    result = dtype_or(dtype, torch.int64 if whole else torch.float32)
    assert result != torch.bool, "arange cannot give bools"
    forward = (step > 0 and end >= start) or (step < 0 and end <= start)
    assert forward, "arange cannot get from {} to {} by steps of {}".format(start, end, step)
    finite = whole or math.fabs(float(end) - float(start)) < math.inf
    assert finite, "arange needs finite bounds"
    if whole or result == torch.int64:
        assert int(step) != 0, "a range of integers cannot have the step {}".format(step)
        count = -((int(start) - int(end)) // int(step))
    else:
        count = math.ceil((float(end) - float(start)) / step)
    check_sizes([count])
    if is_float(result):
        return (nd.iota(count).to(torch.float64) * float(step) + float(start)).to(result)
    return (nd.iota(count) * int(step) + int(start)).to(result)


def arange__between(
    start: number,
    end: number,
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
) -> Tensor:
    return arange__stepped(start, end, 1, dtype, layout, device, pin_memory)


def arange__below(
    end: number,
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
) -> Tensor:
    return arange__stepped(0, end, 1, dtype, layout, device, pin_memory)


def _dim_arange(like: Tensor, dim: int) -> Tensor:
    return nd.iota(like.size(dim))


def range__stepped(
    start: number,
    end: number,
    step: number,
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
) -> Tensor:
    """The old form of arange, which includes its end."""
    check_layout(layout)
    steps = (float(end) - float(start)) / float(step)
    fits = step != 0 and steps >= 0 and steps < 2.0**48
    assert fits, "range cannot get from {} to {} by steps of {}".format(start, end, step)
    result = dtype_or(dtype, torch.float32)
    if not is_float(result):
        nd.refuse("torch.range of integers is not supported; use arange")
    return (nd.iota(int(steps) + 1).to(torch.float64) * float(step) + float(start)).to(result)


def range__between(
    start: number,
    end: number,
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
) -> Tensor:
    return range__stepped(start, end, 1, dtype, layout, device, pin_memory)


def stored(x: float, dtype: int) -> float:
    return float(nd.fill([], x, part_dtype(dtype)))


def between(first: float, last: float, steps: int) -> Tensor:
    """Each half counts from its own end, so that both ends are exact."""
    i = nd.iota(steps).to(torch.float64)
    early = i < max(steps // 2, 1)
    step = nd.fill([steps], (last - first) / (steps - 1) if steps > 1 else 0.0, torch.float64)
    end = torch.where(early, nd.fill([], first, torch.float64), last)
    return nd.map("fma", [torch.where(early, i, i - (steps - 1)), step, end], torch.float64)


def spaced(start: number, end: number, steps: int, dtype: int) -> Tensor:
    """In double precision, between the ends as the dtype holds them."""
    check_sizes([steps])
    if steps > 1:
        assert dtype != torch.bool, "there are no steps between bools"
        check_fits(start, dtype)
        check_fits(end, dtype)
    a, b = nd.parts(start)
    c, d = nd.parts(end)
    x = between(stored(a, dtype), stored(c, dtype), steps)
    if is_complex_dtype(dtype):
        return from_parts(x, between(stored(b, dtype), stored(d, dtype), steps))
    return x


def spacing_dtype(start: number, end: number, dtype: Optional[int]) -> int:
    if torch.complex64 not in [dtype_of(start), dtype_of(end)]:
        return dtype_or(dtype, torch.float32)
    result = dtype_or(dtype, torch.complex64)
    assert is_complex_dtype(result), "complex ends need a complex dtype"
    return result


def end_point(x: Tensor) -> number:
    assert x.dim() == 0, "an end must have rank 0, got {}".format(x.dim())
    return x.item()


def linspace(
    start: Tensor,
    end: Tensor,
    steps: int,
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
) -> Tensor:
    check_layout(layout)
    first, last = end_point(start), end_point(end)
    result = spacing_dtype(first, last, dtype)
    return converted(spaced(first, last, steps, result), result)


def logspace(
    start: Tensor,
    end: Tensor,
    steps: int,
    base: float,
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
) -> Tensor:
    check_layout(layout)
    first, last = end_point(start), end_point(end)
    result = spacing_dtype(first, last, dtype)
    exponents = spaced(first, last, steps, result)
    if is_complex_dtype(result):
        x, y = split_parts(exponents * log__complex(nd.make_complex(base, 0.0)))
        return converted(from_parts(x.exp() * y.cos(), x.exp() * y.sin()), result)
    if steps == 1:  # LibTorch does not round this one to the dtype.
        exponents = nd.fill([steps], first, torch.float64)
    bases = nd.fill([steps], base, torch.float64)
    return converted(nd.map("pow", [bases, exponents], torch.float64), result)
