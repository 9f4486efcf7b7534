"""Joins two diagonalised halves of a band, as in Cuppen's and in Gu and Eisenstat's methods.

What is left between the halves is a vector z. The new values solve the *secular equation*
1 + sum(z[i]^2 / (pole[i] - x)) = 0, whose poles are the halves' eigenvalues or squared singular
values. A *deflated* value stays as it is, because its part of z is negligible.
"""

import math
from typing import Tuple

import torch
from torch import Tensor

from ..core import nd
from ..core.promotion import converted
from ..indexing.indexing import coordinates
from ..shape.views import broadcast, window
from .rotations import band_at, plane_length, rotate_rows, side_of


def secular_sums(distances: Tensor, weights: Tensor, offsets: Tensor) -> Tensor:
    return nd.reduce("sum", weights / (distances - offsets.unsqueeze(1)), 1) + 1


def secular_roots(gaps: Tensor, weights: Tensor) -> Tuple[Tensor, Tensor]:
    """For each root its nearest pole, and its offset from there with all its digits.

    `gaps[j, i]` is pole i less pole j, and the poles ascend. The bisection is geometric.
    """
    places = nd.iota(weights.size(0))
    above = (places + 1).clamp(max=weights.size(0) - 1)
    halves = nd.gather(gaps, [places, above]) / 2
    is_last = places == above
    is_higher = (secular_sums(gaps, weights, halves) < 0) & ~is_last
    nearest = torch.where(is_higher, above, places)
    distances = nd.dense(picked_rows(gaps, nearest))
    offsets = torch.where(is_last, weights.sum(), torch.where(is_higher, -halves, halves))
    span = -256.0  # Of the natural logarithm.
    for _ in range(nd.opaque(61)):
        span /= 2
        trials = offsets * math.exp(span)
        is_beyond = secular_sums(distances, weights, trials) * trials > 0
        offsets = torch.where(is_beyond, trials, offsets)
    return nearest, offsets


def picked_rows(matrix: Tensor, rows: Tensor) -> Tensor:
    sizes = [rows.size(0), matrix.size(1)]
    return nd.gather(matrix, [broadcast(rows.unsqueeze(1), sizes), coordinates(sizes)[1]])


def secular_vectors(gaps: Tensor, z: Tensor, nearest: Tensor, offsets: Tensor) -> Tensor:
    """As rows of any length. They are orthogonal, as z becomes the one whose roots these are."""
    distances = picked_rows(gaps, nearest) - offsets.unsqueeze(1)
    ratios = distances / torch.where(gaps == 0, 1, gaps)
    return nd.reduce("product", ratios.t(), 1).abs().sqrt().copysign(z) / distances


def mix_rows(rows: Tensor, kept: Tensor, mixes: Tensor) -> None:
    """Replaces the kept rows by these mixtures of them, at unit length."""
    lengths = nd.reduce("sum", mixes * mixes, 1).sqrt().unsqueeze(1)
    mixed = nd.contract(converted(mixes / lengths, rows.dtype), picked_rows(rows, kept), 0)
    places = [broadcast(kept.unsqueeze(1), mixed.size()), coordinates(mixed.size())[1]]
    nd.scatter(rows, places, mixed, "replace")


def ascending_places(band: Tensor, count: int) -> Tensor:
    places = nd.empty([count], torch.int64)
    for i in range(nd.opaque(count)):
        hole, value = i, band_at(band, 0, i)
        while hole > 0 and value < band_at(band, 0, int(nd.load(places, [hole - 1]))):
            nd.store(places, [hole], nd.load(places, [hole - 1]))
            hole -= 1
        nd.store(places, [hole], i)
    return places


def undeflated_places(
    band: Tensor, count: int, vectors: Tensor, z: Tensor, least: float, tolerance: float
) -> Tensor:
    """A part of z up to `least` is negligible. Of two close poles, the first is deflated."""
    places, kept, is_symmetric = ascending_places(band, count), 0, vectors.size(0) == 1
    for rank in range(nd.opaque(count)):
        j = int(nd.load(places, [rank]))
        part = float(nd.load(z, [j]))
        if abs(part) > least:
            i = int(nd.load(places, [max(kept - 1, 0)]))
            low, high, earlier = band_at(band, 0, i), band_at(band, 0, j), float(nd.load(z, [i]))
            length = plane_length(earlier, part)
            c, s = part / length, -earlier / length
            error = abs((high - low) * (c * s if is_symmetric else 1.0))
            if kept > 0 and low >= (-math.inf if is_symmetric else 0.0) and error <= tolerance:
                for side in range(nd.opaque(vectors.size(0))):
                    rotate_rows(side_of(vectors, side), i, j, c, s)
                nd.store(z, [j], length)
                if is_symmetric:
                    nd.store(band, [0, i], low * c * c + high * s * s)
                    nd.store(band, [0, j], low * s * s + high * c * c)
                kept -= 1
            nd.store(places, [kept], j)
            kept += 1
    return window(places, 0, 0, nd.as_size(kept))


def lone_sign(z: Tensor) -> float:
    """Where nothing is mixed, LAPACK leaves the right vector as it is."""
    return -1.0 if z.size(0) == 1 and float(nd.load(z, [0])) > 0 else 1.0


def merge_symmetric(band: Tensor, vectors: Tensor, epsilon: float) -> None:
    """The neighbour between the halves must have been taken off the two elements beside it."""
    n, rows, values = band.size(1), side_of(vectors, 0), band[0]
    link = band_at(band, 1, n // 2 - 1)
    ends = converted(window(rows, 1, n // 2 - 1, 2), torch.float64)
    z = nd.dense((ends[:, 0] + ends[:, 1] * math.copysign(1.0, link)) * math.sqrt(0.5))
    tolerance = 8 * epsilon * float(nd.reduce("max", torch.maximum(values.abs(), z.abs()), 1))
    kept = undeflated_places(band, n, vectors, z, tolerance / (2 * abs(link)), tolerance)
    if kept.size(0) > 0:
        poles, parts = nd.gather(values, [kept]), nd.gather(z, [kept])
        gaps = poles - poles.unsqueeze(1)
        nearest, offsets = secular_roots(gaps, parts * parts * (2 * abs(link)))
        mix_rows(rows, kept, secular_vectors(gaps, parts, nearest, offsets) * lone_sign(parts))
        nd.scatter(values, [kept], nd.gather(poles, [nearest]) + offsets, "replace")


def merge_bidiagonal(band: Tensor, n: int, vectors: Tensor, epsilon: float) -> None:
    """The middle one of the n rows belongs to neither half. There may be one more column."""
    middle, right, values = n // 2, side_of(vectors, 1), band[0]
    ends = converted(window(right, 1, middle, 2), torch.float64)
    z = nd.dense(ends[:, 0] * band_at(band, 0, middle) + ends[:, 1] * band_at(band, 1, middle))
    largest = float(nd.reduce("max", window(values, 0, 0, n).abs(), 1))
    tolerance = 8 * epsilon * max(largest, abs(band_at(band, 1, middle)))
    # The middle row's pole is 0. It is never deflated, and takes in the spare column's part of z.
    part = float(nd.load(z, [middle]))
    if band.size(1) > n:
        spare = float(nd.load(z, [n]))
        length = plane_length(part, spare)
        if length > tolerance:
            rotate_rows(right, middle, n, part / length, spare / length)
        part = length
    nd.store(z, [middle], part if abs(part) > tolerance else tolerance * (1 + epsilon * 4))
    nd.store(band, [0, middle], -1.0)
    kept = undeflated_places(band, n, vectors, z, tolerance, tolerance)
    is_middle, parts = kept == middle, nd.gather(z, [kept])
    poles = torch.where(is_middle, 0, nd.gather(values, [kept]).clamp(min=tolerance / 2))
    gaps = (poles - poles.unsqueeze(1)) * (poles + poles.unsqueeze(1))
    nearest, offsets = secular_roots(gaps, parts * parts)
    mixes = secular_vectors(gaps, parts, nearest, offsets)
    for side in range(nd.opaque(2)):
        sided = torch.where(is_middle, -1, poles * mixes) if side == 0 else mixes
        mix_rows(side_of(vectors, side), kept, sided * lone_sign(parts))
    nd.scatter(values, [kept], (nd.gather(poles, [nearest]) ** 2 + offsets).sqrt(), "replace")
