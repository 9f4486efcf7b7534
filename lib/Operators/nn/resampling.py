"""The arithmetic of interpolation: each axis in turn is a weighted sum of a few taps.

An axis's taps are two small tables of sizes [taps, outputs], of places and of weights. A *step* is
the distance between two outputs, in input elements.
"""

import math
from typing import List, Optional, Tuple

import torch
from torch import Tensor

from ..core import nd
from ..core.memory_formats import channels_first, in_format_of
from ..core.promotion import converted, is_float, widened
from ..core.sizes import replaced, surely
from ..indexing.indexing import coordinates, slice_places
from ..shape.views import along, origin, other_dims, rearranged


def in_memory(x: Tensor) -> Tensor:
    """Stores the tensor in row-major order, where fusion would compute it anew at each use."""
    return nd.reshape(x, x.size(), False)


def sampling_step(size: int, count: int, scale: Optional[float], align_corners: bool) -> float:
    if align_corners:
        return (size - 1) / (count - 1) if count > 1 else 0.0
    return 1 / scale if scale is not None and scale > 0 else size / count


def sample_positions(count: int, step: float, align_corners: bool, dtype: int) -> Tensor:
    shift = 0.0 if align_corners else 0.5
    return (converted(nd.iota(count), dtype) + shift) * step - shift


def tap_numbers(count: int, rank: int, dtype: int) -> Tensor:
    """0, 1, 2 and so on, along a new first dimension for a tensor of this rank."""
    return rearranged(converted(nd.iota(count), dtype), [0] + [-1 for _ in range(rank)])


def cubic_filter(distance: Tensor, slope: float) -> Tensor:
    """Keys's piecewise cubic, for distances up to 2."""
    d = distance.abs()
    near = (d * (slope + 2) - (slope + 3)) * d * d + 1
    return torch.where(d <= 1, near, ((d * slope - 5 * slope) * d + 8 * slope) * d - 4 * slope)


def tap_weights(fraction: Tensor, count: int) -> Tensor:
    """Of the 2 or 4 elements around a position that lies a fraction past the middle's first."""
    taps = tap_numbers(count, fraction.dim(), fraction.dtype)
    if count == 2:
        return torch.where(taps == 0, 1 - fraction, fraction)
    return cubic_filter(taps - 1 - fraction, -0.75)


def interpolation_taps(
    size: int, count: int, step: float, cubic: bool, align_corners: bool, dtype: int
) -> Tuple[Tensor, Tensor]:
    unchanged = count == size and not cubic
    position = sample_positions(count, 1.0 if unchanged else step, align_corners, dtype)
    if not cubic:
        position = position.clamp(min=0)
    below = position.floor().clamp(max=size - 1)
    taps = 4 if cubic else 2
    offsets = (tap_numbers(taps, 1, torch.int64) - int(cubic)) * int(not unchanged)
    places = (converted(below, torch.int64) + offsets).clamp(0, size - 1)
    return places, tap_weights((position - below).clamp(0, 1), taps)


def smoothing_filter(distance: Tensor, radius: int) -> Tensor:
    """The tent, the cubic or Lanczos's windowed sinc."""
    d = distance.abs().clamp(max=radius)
    if radius < 3:
        return 1 - d if radius == 1 else cubic_filter(d, -0.5)
    angle = d * math.pi
    return torch.where(d == 0, 1.0, angle.sin() * (angle / 3).sin() * 3 / (angle * angle))


def antialiasing_taps(
    size: int, count: int, step: float, radius: int, dtype: int, is_copy: bool
) -> Tuple[Tensor, Tensor]:
    """The filter is as much wider as the result is smaller, and is cut off at the edges."""
    stretch = 1.0 if is_copy else max(step, 1.0)
    reach = 0.5 if is_copy else min(radius * stretch, 2.0**48)
    centre = (converted(nd.iota(count), dtype) + 0.5) * (1.0 if is_copy else step)
    start = converted(centre - reach + 0.5, torch.int64).clamp(min=0)
    end = converted(centre + reach + 0.5, torch.int64).clamp(max=size)
    taps = nd.as_size(min(math.ceil(2 * reach) + 1, size))
    places = start + tap_numbers(taps, 1, torch.int64)
    weights = smoothing_filter((converted(places, dtype) - centre + 0.5) / stretch, radius)
    weights = torch.where(places < end, weights, 0)
    total = weights.sum([0])
    return places.minimum(end - 1).clamp(0, size - 1), weights / torch.where(total == 0, 1, total)


def tap_term(x: Tensor, dim: int, places: Tensor, weights: Tensor) -> Tensor:
    picked = widened(nd.gather(x, slice_places(x.size(), dim, places)))
    return picked * along(weights, dim, picked.size())


def tap_sum(x: Tensor, dim: int, places: Tensor, weights: Tensor) -> Tensor:
    places, weights, taps = in_memory(places), in_memory(weights), places.size(0)
    if surely(taps <= 8):
        total = tap_term(x, dim, places[0], weights[0])
        for tap in range(1, taps):
            total = total + tap_term(x, dim, places[tap], weights[tap])
    else:
        total = nd.fill(replaced(x.size(), dim, places.size(1)), 0, weights.dtype)
        for tap in range(nd.opaque(taps)):
            total.add_(tap_term(x, dim, places[tap], weights[tap]))
    return total


def merged_weights(places: Tensor, weights: Tensor) -> Tuple[Tensor, Tensor]:
    """At an edge, the last tap on a place takes all their weights. Also gives the running sums."""
    sums = [weights[0]]
    for tap in range(1, places.size(0)):
        sums.append(weights[tap] + torch.where(places[tap] == places[tap - 1], sums[-1], 0))
    is_last = places != torch.constant_pad_nd(places, [0, 0, -1, 1], -1)
    return torch.where(is_last, torch.stack(sums), 0), torch.stack(sums)


def byte_tap_sum(x: Tensor, dim: int, places: Tensor, weights: Tensor, merges: bool) -> Tensor:
    """In fixed point, with as many bits as let each weight fit into an int16."""
    final, passing = merged_weights(places, weights) if merges else (weights, weights)
    largest, bits = float(passing.max()), 0
    while bits < 22 and 0.5 + largest * (2 << bits) < 32768:
        bits += 1
    whole = converted(final * (1 << bits) + torch.where(final < 0, -0.5, 0.5), torch.int32)
    total = tap_sum(x, dim, places, whole) + ((1 << bits) >> 1)
    return converted((total >> bits).clamp(0, 255), torch.uint8)


def first_axis(x: Tensor) -> int:
    """Where resampling keeps the spatial axes. A tensor with many channels, and a fixed number of
    them, is taken to be a convolution's, whose channels lie last in memory."""
    return 1 if surely(x.size(1) >= 8) else 2


def to_resampling_order(x: Tensor) -> Tensor:
    return x if first_axis(x) == 2 else rearranged(x, other_dims(x.dim(), [1]) + [1])


def from_resampling_order(result: Tensor, x: Tensor) -> Tensor:
    y = converted(result, x.dtype)
    return in_format_of(x, y if first_axis(x) == 2 else channels_first(in_memory(y)))


def filtered(
    x: Tensor,
    counts: List[int],
    scales: List[Optional[float]],
    radius: int,
    align_corners: bool,
    antialias: bool,
) -> Tensor:
    """The radius is 1 for a linear filter, 2 for a cubic one and 3 for Lanczos's."""
    is_bytes = x.dtype == torch.uint8 and len(counts) == 2
    assert is_bytes or is_float(x.dtype), "interpolation needs floats, or an image of uint8"
    result, dtype = to_resampling_order(x), torch.float64 if is_bytes else widened(x).dtype
    # The last axis may need slow gathers, so its turn is when the tensor is smallest.
    grows = is_bytes or surely(counts[0] >= x.size(2))  # Bytes are rounded after each axis.
    for turn in range(len(counts)):
        d = len(counts) - 1 - turn if grows else turn
        size, count = x.size(2 + d), counts[d]
        step = sampling_step(size, count, scales[d], align_corners)
        if antialias:
            places, weights = antialiasing_taps(size, count, step, radius, dtype, count == size)
        else:
            places, weights = interpolation_taps(
                size, count, step, radius == 2, align_corners, dtype
            )
        if is_bytes:
            if count != size:
                result = byte_tap_sum(result, first_axis(x) + d, places, weights, not antialias)
        elif not surely(step == 1 and count == size):
            result = tap_sum(result, first_axis(x) + d, places, weights)
    return from_resampling_order(result, x)


def whole_factor(size: int, count: int, scale: Optional[float]) -> int:
    """How often nearest interpolation repeats each element, if that is known, and otherwise 0.

    For some larger factors, LibTorch's rounded step picks other elements."""
    for factor in range(1, 9):
        if surely(count == size * factor) and (scale is None or surely(scale == factor)):
            return factor
    return 0


def repeated_elements(x: Tensor, first: int, factors: List[int]) -> Tensor:
    """Repeats each element along the dimensions from `first` on."""
    spaced: List[int] = []
    walks: List[Tuple[int, int, int]] = []
    sizes = x.size()
    for d in range(x.dim()):
        walks.append((len(spaced), d, 1))
        spaced.append(x.size(d))
        if d >= first and d < first + len(factors):
            spaced.append(factors[d - first])
            sizes[d] *= factors[d - first]
    return nd.reshape(nd.dense(nd.view(x, spaced, origin(x), walks)), sizes, False)


def nearest_places(size: int, count: int, step: float, exact: bool, dtype: int) -> Tensor:
    position = (converted(nd.iota(count), dtype) + (0.5 if exact else 0.0)) * step
    return converted(converted(position, torch.float32), torch.int64).clamp(0, size - 1)


def kernels_may_differ(dtype: int, scales: List[Optional[float]], exact: bool) -> bool:
    """In f32, only a scale just above 1 or 2 can give the size of that factor, but other places."""
    differ = dtype == torch.float64
    for scale in scales:
        if scale is not None and not exact:
            differ = differ or (scale > 1 and scale < 1.5) or (scale > 2 and scale < 2.5)
    return differ


def nearest_neighbours(
    x: Tensor, counts: List[int], scales: List[Optional[float]], exact: bool
) -> Tensor:
    source, first = to_resampling_order(x), first_axis(x)
    factors = [whole_factor(x.size(2 + d), counts[d], scales[d]) for d in range(len(counts))]
    if first == 1 and 0 not in factors:
        return from_resampling_order(repeated_elements(source, first, factors), x)
    # LibTorch's kernel for small or channels-last images counts in f32, and knows two factors by
    # the sizes alone.
    small = len(counts) == 2 and sum(counts) <= 128
    if len(counts) > 1 and 0 in factors and kernels_may_differ(x.dtype, scales, exact):
        layout = torch.channels_last if len(counts) == 2 else torch.channels_last_3d
        small = small or (x.size(1) > 3 and x.is_contiguous(memory_format=layout))
    sizes = source.size()[:first] + counts + source.size()[first + len(counts) :]
    places = coordinates(sizes)
    for d in range(len(counts)):
        size, count = x.size(2 + d), counts[d]
        by_sizes = small and not exact and (count == size or count == 2 * size)
        step = size / count if by_sizes else sampling_step(size, count, scales[d], False)
        if x.dtype == torch.float64 and not small:
            nearest = nearest_places(size, count, step, exact, torch.float64)
        else:
            nearest = nearest_places(size, count, step, exact, torch.float32)
        places[first + d] = along(in_memory(nearest), first + d, sizes)
    return from_resampling_order(nd.gather(source, places), x)
