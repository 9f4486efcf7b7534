"""The implicit QR iteration on a symmetric band whose largest element is about 1."""

from torch import Tensor

from ..core import nd
from .rotations import band_at, givens_rotation, mirror_band, plane_length, rotate_neighbours


def splits_after(band: Tensor, i: int, epsilon: float) -> bool:
    """Whether the neighbour is negligible. It then becomes 0."""
    beside, neighbour = abs(band_at(band, 0, i) * band_at(band, 0, i + 1)), band_at(band, 1, i)
    is_negligible = neighbour * neighbour <= epsilon * epsilon * beside + 1e-300
    if is_negligible:
        nd.store(band, [1, i], 0.0)
    return is_negligible


def wilkinson_shift(a: float, b: float, c: float) -> float:
    """The eigenvalue of [[a, b], [b, c]] that is nearer to c."""
    slope = (a - c) / (2 * b)
    return c - b / (slope + plane_length(slope, 1.0) * (-1.0 if slope < 0 else 1.0))


def tridiagonal_sweep(band: Tensor, first: int, last: int, rows: Tensor, mirror: int) -> None:
    corner = band_at(band, 0, last - 1), band_at(band, 1, last - 1), band_at(band, 0, last)
    p, q = band_at(band, 0, first), band_at(band, 1, first)
    x, bulge = p - wilkinson_shift(corner[0], corner[1], corner[2]), q
    for i in range(first, last):
        c, s, r = givens_rotation(x, bulge, bulge < 0 if x == 0 else x < -abs(bulge))
        rotate_neighbours(rows, i, mirror, c, s)
        if i > first:
            nd.store(band, [1, i - 1], r)
        below, beyond = band_at(band, 0, i + 1), band_at(band, 1, i + 1)
        t = s * (below - p) + 2 * c * q
        nd.store(band, [0, i], p + s * t)
        x, bulge = c * t - q, s * beyond
        p, q = below - s * t, c * beyond
    nd.store(band, [1, last - 1], x)
    nd.store(band, [0, last], p)


def diagonalise_symmetric_pair(band: Tensor, i: int, rows: Tensor, mirror: int) -> None:
    """The eigenvalue of the larger magnitude comes first, in the order before any mirroring."""
    top, bottom = (i + 1, i) if mirror > 0 else (i, i + 1)
    a, b, d = band_at(band, 0, top), band_at(band, 1, i), band_at(band, 0, bottom)
    gap = plane_length(a - d, 2 * b)
    # This rotation turns by more than an eighth of a circle, and so swaps the order of the two.
    away = a - d + (gap if a >= d else -gap)
    x, y = (
        (2 * abs(b), away if b < 0 else -away) if abs(away) <= 2 * abs(b) else (-2 * b / away, 1.0)
    )
    c, s = x / plane_length(x, y), y / plane_length(x, y)
    if (a + d < 0) == (a < d):
        c, s = -s, c
    larger = (a + d + (-gap if a + d < 0 else gap)) / 2
    nd.store(band, [0, top], larger)
    nd.store(band, [0, bottom], a / larger * d - b / larger * b)
    rotate_neighbours(rows, i, mirror, c, -s if mirror > 0 else s)


def iterate_tridiagonal(band: Tensor, rows: Tensor, epsilon: float) -> None:
    """The band must not split. It converges at the end whose diagonal is the smaller."""
    n = nd.opaque(band.size(1))
    mirror = 0 if abs(band_at(band, 0, n - 1)) < abs(band_at(band, 0, 0)) else n - 1
    mirror_band(band, 0, mirror)
    last, sweeps = n - 1, 0
    while last > 0:
        first = last
        while first > 0 and not splits_after(band, first - 1, epsilon):
            first -= 1
        sweeps += 1
        assert sweeps <= 64 * n, "the QR iteration did not converge"
        if last - first > 1:
            tridiagonal_sweep(band, first, last, rows, mirror)
        else:
            if first < last:
                diagonalise_symmetric_pair(band, first, rows, mirror)
            last = first - 1
    mirror_band(band, 0, mirror)
