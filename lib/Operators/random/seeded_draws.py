"""Vectors of LibTorch's own random numbers, for a model that calls `manual_seed`.

Each takes just as many words from the stream as LibTorch's CPU kernel does, in the same order.
"""

import math
from typing import List

import torch
from torch import Tensor

from ..core import nd
from ..core.dtype_limits import significant_bits
from ..core.promotion import converted, working
from ..core.roles import implicit
from ..core.sizes import element_count
from ..shape.views import window


def manual_seed(seed: int) -> None:
    nd.seed(seed)


@implicit
def check_drawn_out(out: Tensor) -> None:
    """LibTorch draws by the addresses of `out`, of which the functional form knows nothing."""
    assert out.is_contiguous(), "after manual_seed, a random operator needs a contiguous `out=`"


def in_row_order(draws: Tensor, sizes: List[int]) -> Tensor:
    return nd.view(
        draws, sizes, [0], [(d, 0, element_count(sizes[d + 1 :])) for d in range(len(sizes))]
    )


def in_memory_order(draws: Tensor, model: Tensor) -> Tensor:
    """Deals a vector out to a tensor of the model's sizes, by the addresses of its elements."""
    sizes = model.size()
    if len(sizes) <= 1:
        return in_row_order(draws, sizes)
    strides = nd.strides(nd.map("like", [model, nd.fill(sizes, 0, torch.uint8)], torch.uint8))
    return nd.view(draws, sizes, [0], [(d, 0, strides[d]) for d in range(len(sizes))])


def stream_fractions(count: int, dtype: int) -> Tensor:
    """From 0 to below 1, in float32 or float64."""
    digits, is_wide = significant_bits(dtype), dtype == torch.float64
    whole = nd.stream_words(nd.as_size(count), is_wide) & ((1 << digits) - 1)
    return converted(whole if is_wide else converted(whole, torch.int32), dtype) * 0.5**digits


def paired_normals(count: int) -> Tensor:
    """Box and Muller's pairs in float64. What is left of the last pair starts the next vector."""
    spare = nd.exchange_spare_normal(math.nan)
    kept = int(spare == spare)
    pairs = nd.as_size((count - kept + 1) // 2)
    fractions = stream_fractions(2 * pairs, torch.float64)
    angles = window(fractions, 0, 0, pairs, 2) * (2 * math.pi)
    radii = ((-window(fractions, 0, 1, pairs, 2)).log1p() * -2).sqrt()
    normals = nd.empty([2 * pairs + 1], torch.float64)
    nd.store(normals, [0], spare)
    nd.copy(window(normals, 0, 1, pairs, 2), radii * angles.cos())
    nd.copy(window(normals, 0, 2, pairs, 2), radii * angles.sin())
    if kept + 2 * pairs > count:
        nd.exchange_spare_normal(float(nd.load(normals, [2 * pairs])))
    return window(normals, 0, 1 - kept, count)


def blocked_normals(count: int, dtype: int) -> Tensor:
    """Pairs lie 8 apart in blocks of 16. A last block is drawn afresh, and overlaps the others."""
    is_ragged = count % 16 != 0
    before = count if dtype == working(dtype) else count - count % 16
    fractions = stream_fractions(before + 16 * int(is_ragged), working(dtype))
    places = nd.iota(count)
    last = count - 16 * int(is_ragged)
    lanes = torch.where(places < last, places, places - last) & 15
    firsts = torch.where(places < last, places - lanes, before) + (lanes & 7)
    radii = ((1 - nd.gather(fractions, [firsts])).log() * -2).sqrt()
    angles = nd.gather(fractions, [firsts + 8]) * (2 * math.pi)
    return radii * torch.where(lanes < 8, angles.cos(), angles.sin())


def stream_normals(count: int, dtype: int, is_contiguous: bool) -> Tensor:
    """Standard normal numbers for a real tensor of this dtype, in its working dtype."""
    if is_contiguous and count >= 16:
        return blocked_normals(count, dtype)
    return converted(paired_normals(count), working(dtype))


def stream_shuffle(order: Tensor) -> None:
    """Fisher and Yates's shuffle from the front, with a word of 32 bits for each step."""
    n = order.size(0)
    words = nd.stream_words(nd.as_size(max(n - 1, 0)), False)
    for i in range(nd.opaque(words.size(0))):
        place = i + int(nd.load(words, [i])) % (n - i)
        displaced = nd.load(order, [i])
        nd.store(order, [i], nd.load(order, [place]))
        nd.store(order, [place], displaced)


def stream_choices(weights: Tensor, count: int) -> Tensor:
    """With replacement, from each row. The sums round at each step, which moves their ends."""
    ends = nd.empty(weights.size(), weights.dtype)
    for row in range(nd.opaque(weights.size(0))):
        total = 0.0
        for i in range(nd.opaque(weights.size(1))):
            nd.store(ends, [row, i], total + float(nd.load(weights, [row, i])))
            total = float(nd.load(ends, [row, i]))
    shares = converted(ends / ends.narrow(1, -1, 1), torch.float64)
    sizes = [weights.size(0), count]
    marks = in_row_order(stream_fractions(element_count(sizes), torch.float64), sizes)
    return torch.searchsorted(shares.narrow(1, 0, shares.size(1) - 1), marks)
