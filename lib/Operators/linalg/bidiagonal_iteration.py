"""Demmel and Kahan's QR iteration (1990) on an upper band whose largest element is about 1."""

import math
from typing import Tuple

from torch import Tensor

from ..core import nd
from .rotations import (
    band_at,
    givens_rotation,
    mirror_band,
    plane_length,
    rotate_neighbours,
    rotate_rows,
    side_of,
)


def move_neighbour_across(band: Tensor, i: int) -> Tuple[float, float]:
    """Step i of the rotations that move the neighbours to the other side of the diagonal."""
    x, below = band_at(band, 0, i), band_at(band, 0, i + 1)
    c, s, r = givens_rotation(x, band_at(band, 1, i), x < 0)
    nd.store(band, [0, i], r)
    nd.store(band, [1, i], s * below)
    nd.store(band, [0, i + 1], c * below)
    return c, s


def shifted_sweep(
    band: Tensor, first: int, last: int, shift: float, left: Tensor, right: Tensor, mirror: int
) -> None:
    """The tridiagonal sweep of `B^T B`, made on `B` alone."""
    p, q = band_at(band, 0, first), band_at(band, 1, first)
    x, bulge = (abs(p) - shift) * (math.copysign(1.0, p) + shift / p), q
    for i in range(first, last):
        c, s, r = givens_rotation(x, bulge, x < 0)
        rotate_neighbours(right, i, mirror, c, s)
        if i > first:
            nd.store(band, [1, i - 1], r)
        below, beyond = band_at(band, 0, i + 1), band_at(band, 1, i + 1)
        p, q, bulge, below = c * p + s * q, c * q - s * p, s * below, c * below
        c, s, r = givens_rotation(p, bulge, p < 0)
        rotate_neighbours(left, i, mirror, c, s)
        nd.store(band, [0, i], r)
        x, bulge = c * q + s * below, s * beyond
        p, q = c * below - s * q, c * beyond
    nd.store(band, [1, last - 1], x)
    nd.store(band, [0, last], p)


def unshifted_sweep(
    band: Tensor, first: int, last: int, left: Tensor, right: Tensor, mirror: int
) -> None:
    """It subtracts nothing, so a tiny singular value keeps all its digits."""
    x, cosine, sine = band_at(band, 0, first), 1.0, 0.0
    for i in range(first, last):
        c, s, r = givens_rotation(x, band_at(band, 1, i), x < 0)
        rotate_neighbours(right, i, mirror, c, s)
        if i > first:
            nd.store(band, [1, i - 1], sine * r)
        below = band_at(band, 0, i + 1)
        cosine, sine, r = givens_rotation(cosine * r, below * s, cosine * r < 0)
        rotate_neighbours(left, i, mirror, cosine, sine)
        nd.store(band, [0, i], r)
        x = below * c
    nd.store(band, [1, last - 1], x * sine)
    nd.store(band, [0, last], x * cosine)


def diagonalise_upper_pair(band: Tensor, i: int, vectors: Tensor, epsilon: float) -> None:
    """The larger value comes first. The cosines are positive if its element was the larger, and
    else the sines are."""
    f, g, h = band_at(band, 0, i), band_at(band, 1, i), band_at(band, 0, i + 1)
    is_swapped = abs(h) > abs(f)
    f, h = (h, f) if is_swapped else (f, h)
    unit = math.copysign(max(abs(f), abs(g)), f)
    f, g, h = f / unit, g / unit, h / unit
    wide, narrow = plane_length(f + abs(h), g), plane_length(f - abs(h), g)
    larger = (wide + narrow) / 2
    # The right vector is (f g, larger^2 - f^2), whose difference is written so as not to cancel.
    excess = g / (wide + f + abs(h)) + g / (narrow + (f - abs(h)))
    y = excess * (larger + f) / 2
    right = f / plane_length(f, y), y / plane_length(f, y)
    left = (f * right[0] + g * right[1]) / larger, h * right[1] / larger
    if f < -epsilon * g:  # Where g dwarfs the diagonal, the right sine is positive instead.
        right, unit = (-right[0], -right[1]), -unit
    nd.store(band, [0, i], larger * unit)
    nd.store(band, [0, i + 1], f * h / larger * unit)
    nd.store(band, [1, i], 0.0)
    for side in range(nd.opaque(2)):
        c, s = left if side == int(is_swapped) else right
        rotate_rows(
            side_of(vectors, side), i, i + 1, s if is_swapped else c, c if is_swapped else s
        )


def least_value_bound(band: Tensor, first: int, last: int, tolerance: float) -> Tuple[float, int]:
    """About the least singular value, and the first neighbour that is negligible by it, or -1."""
    bound = abs(band_at(band, 0, first))
    least, negligible = bound, -1
    for i in range(first, last):
        neighbour = abs(band_at(band, 1, i))
        if negligible < 0 and neighbour <= tolerance * bound:
            negligible = i
        bound = abs(band_at(band, 0, i + 1)) * (bound / (bound + neighbour)) if bound > 0 else 0.0
        least = min(least, bound)
    return least, negligible


def bidiagonal_step(
    band: Tensor, first: int, last: int, vectors: Tensor, mirror: int, epsilon: float
) -> bool:
    """Drops a negligible neighbour, or else sweeps and gives True."""
    tolerance = relative_tolerance(epsilon)
    least, negligible = least_value_bound(band, first, last, tolerance)
    f, g, h = (
        abs(band_at(band, 0, last - 1)),
        band_at(band, 1, last - 1),
        abs(band_at(band, 0, last)),
    )
    if abs(g) <= tolerance * h:
        negligible = last - 1
    if negligible >= 0:
        nd.store(band, [1, negligible], 0.0)
        return False
    largest = h
    for i in range(first, last):
        largest = max(largest, max(abs(band_at(band, 0, i)), abs(band_at(band, 1, i))))
    shift = 2 * f * h / (plane_length(f + h, g) + plane_length(f - h, g))
    is_graded = band.size(1) * tolerance * least <= max(epsilon, tolerance / 100) * largest
    left, right = side_of(vectors, int(mirror > 0)), side_of(vectors, int(mirror == 0))
    if is_graded or shift <= math.sqrt(epsilon) * abs(band_at(band, 0, first)):
        unshifted_sweep(band, first, last, left, right, mirror)
    else:
        shifted_sweep(band, first, last, shift, left, right, mirror)
    return True


def relative_tolerance(epsilon: float) -> float:
    return max(10.0, epsilon**-0.125) * epsilon


def iterate_bidiagonal(band: Tensor, vectors: Tensor, epsilon: float) -> None:
    """Leaves values of either sign. Each new block is swept from its larger end."""
    n = nd.opaque(band.size(1))
    least = least_value_bound(band, 0, n - 1, 0.0)[0]
    threshold = max(relative_tolerance(epsilon) * least / math.sqrt(n), 1e-140)
    last, steps, swept_from, is_mirrored = n - 1, 0, n, False
    while last > 0:
        first = last
        while first > 0 and abs(band_at(band, 1, first - 1)) > threshold:
            first -= 1
        steps += 1
        assert steps <= 64 * n, "the QR iteration did not converge"
        if last - first > 1:
            if last < swept_from:
                is_mirrored = abs(band_at(band, 0, first)) < abs(band_at(band, 0, last))
            mirror_band(band, first, last if is_mirrored else first)
            if bidiagonal_step(
                band, first, last, vectors, (first + last) * int(is_mirrored), epsilon
            ):
                swept_from = first
            mirror_band(band, first, last if is_mirrored else first)
        else:
            if first < last:
                diagonalise_upper_pair(band, first, vectors, epsilon)
            last = first - 1
