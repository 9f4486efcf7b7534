"""Tensors of independent random numbers, with the sizes of a model tensor.

Each takes one key from the instance's generator. An element is a hash of the key and its position,
so it does not depend on threads or layouts. A seeded model gets LibTorch's stream instead.
"""

import math
from typing import List

import torch
from torch import Tensor

from ..complex.parts import from_parts
from ..core import nd
from ..core.dtype_limits import significant_bits
from ..core.promotion import converted, is_complex_dtype, is_float, is_inexact, part_dtype, working
from ..core.sizes import element_count
from ..shape.views import broadcast, window
from .seeded_draws import in_memory_order, in_row_order, stream_fractions, stream_normals


def top_bits(bits: Tensor, count: int) -> Tensor:
    return (bits >> (64 - count)) & ((1 << count) - 1)


def random_bits(sizes: List[int]) -> Tensor:
    """SplitMix64, whose constants are written here as signed numbers."""
    counters = in_row_order(nd.iota(nd.as_size(element_count(sizes))), sizes)
    bits = counters * -7046029254386353131 + nd.random_key()
    bits = (bits ^ top_bits(bits, 34)) * -4658895280553007687
    bits = (bits ^ top_bits(bits, 37)) * -7723592293110705685
    return bits ^ top_bits(bits, 33)


def random_words(model: Tensor, is_wide: bool) -> Tensor:
    """Of 64 bits, or of at least 32."""
    if nd.is_seeded():
        return in_memory_order(nd.stream_words(model.numel(), is_wide), model)
    return random_bits(model.size())


def bit_fractions(sizes: List[int], digits: int, offset: float, dtype: int) -> Tensor:
    # Vector units convert 32-bit integers to floats, and seldom 64-bit ones.
    whole = converted(
        top_bits(random_bits(sizes), digits), torch.int32 if digits < 32 else torch.int64
    )
    return (converted(whole, dtype) + offset) * 0.5**digits


def unit_draws(model: Tensor, dtype: int) -> Tensor:
    """From 0 to below 1, in the working dtype."""
    assert is_float(dtype), "these random numbers need a floating-point dtype"
    if nd.is_seeded():
        return in_memory_order(stream_fractions(model.numel(), working(dtype)), model)
    return bit_fractions(model.size(), significant_bits(dtype), 0.0, working(dtype))


def inner_draws(model: Tensor, dtype: int) -> Tensor:
    """Between 0 and 1, in the working dtype or a wider one. Only a seeded model may get 0."""
    assert is_float(dtype), "these random numbers need a floating-point dtype"
    if nd.is_seeded():
        return unit_draws(model, torch.float64)
    return bit_fractions(model.size(), significant_bits(working(dtype)) - 1, 0.5, working(dtype))


def complex_in_memory_order(parts: Tensor, model: Tensor) -> Tensor:
    real, imaginary = [
        in_memory_order(window(parts, 0, i, model.numel(), 2), model) for i in range(2)
    ]
    return from_parts(real, imaginary)


def spread_between(fractions: Tensor, low: float, high: float, dtype: int) -> Tensor:
    """A number that rounds to the upper end becomes the lower one."""
    start, end = [nd.fill(fractions.size(), x, fractions.dtype) for x in [low, high]]
    x = converted(nd.map("fma", [fractions, end - start, start], fractions.dtype), dtype)
    return torch.where(x >= nd.fill([], high, dtype), low, x)


def uniform_draws(model: Tensor, low: float, high: float) -> Tensor:
    dtype = part_dtype(model.dtype)
    if model.is_complex() and nd.is_seeded():
        parts = spread_between(stream_fractions(2 * model.numel(), dtype), low, high, dtype)
        return complex_in_memory_order(parts, model)
    x = spread_between(unit_draws(model, dtype), low, high, dtype)
    if model.is_complex():
        return from_parts(x, spread_between(unit_draws(model, dtype), low, high, dtype))
    return x


def exponential_draws(model: Tensor, dtype: int) -> Tensor:
    """Above 0, so that a logarithm of them or a quotient by them is finite."""
    x = inner_draws(model, dtype)
    return -((-x).log1p() if nd.is_seeded() else x.log())


def normal_draws(model: Tensor) -> Tensor:
    """Box and Muller's transform, in the working dtype. A complex number's variance is 1 in all."""
    dtype = part_dtype(model.dtype)
    assert is_float(dtype), "these random numbers need a floating-point dtype"
    if nd.is_seeded():
        count = model.numel() * (2 if model.is_complex() else 1)
        draws = stream_normals(count, dtype, model.is_contiguous())
        if model.is_complex():
            return complex_in_memory_order(draws * math.sqrt(0.5), model)
        return in_memory_order(draws, model)
    energy = exponential_draws(model, dtype)
    angle = (inner_draws(model, dtype) - 0.5) * (2 * math.pi)
    if model.is_complex():
        return from_parts(energy.sqrt() * angle.cos(), energy.sqrt() * angle.sin())
    return (2 * energy).sqrt() * angle.cos()


def unsigned_remainder(bits: Tensor, divisor: Tensor) -> Tensor:
    """Both count from 0 to below 2^64, and a divisor of 0 stands for that."""
    span = broadcast(divisor, bits.size())
    half = nd.map("rem", [top_bits(bits, 63), span.clamp_min(1)], torch.int64)
    rest = half + (bits & 1) - (span - half)
    # A span of 2^63 or more goes into the 64 bits only once.
    wide = torch.where((bits < 0) & (bits >= span), bits - span, bits)
    return torch.where(span > 0, torch.where(rest < 0, rest + span, rest), wide)


def integer_draws(model: Tensor, first: int, last: int) -> Tensor:
    """From `first` to `last`, both included."""
    dtype, complaint = model.dtype, "random integers from {} to {} do not fit the dtype"
    assert not is_complex_dtype(dtype), "random integers cannot be complex"
    if is_inexact(dtype):
        fits = dtype != torch.float16 or (first >= -65504 and last <= 65504)
        assert fits, complaint.format(first, last)
        first, last = rounded_inwards(first, 1, dtype), rounded_inwards(last + 1, -1, dtype) - 1
        assert first <= last, complaint.format(first, last)
    else:
        least = 0 if dtype in [torch.bool, torch.uint8] else -1
        digits = significant_bits(dtype)
        assert first >> digits >= least and last >> digits <= 0, complaint.format(first, last)
    span = last - first + 1
    bits = random_words(model, span <= 0 or span >= 1 << 28)
    return unsigned_remainder(bits, nd.fill([], span, torch.int64)) + first


def spacing_at(value: int, digits: int) -> int:
    """Between the floating-point numbers of so many digits there, but at least 1."""
    dropped = 0
    while math.fabs(float(value >> dropped)) > 2.0**digits or value >> dropped == 1 << digits:
        dropped += 1
    return 1 << dropped


def nearest_with_digits(value: int, digits: int) -> int:
    step = spacing_at(value, digits)
    return (value + (step - 1 + int(value & step != 0)) // 2) & -step if step > 1 else value


def rounded_inwards(end: int, inwards: int, dtype: int) -> int:
    """LibTorch moves an end of a range if the integer next to it would round to beyond it."""
    digits = significant_bits(dtype)
    inner = nearest_with_digits(end + inwards, significant_bits(working(dtype)))
    inner = nearest_with_digits(inner, digits)
    is_beyond = inner < end if inwards > 0 else inner >= end
    return inner + inwards * spacing_at(end + inwards, digits) if is_beyond else end
