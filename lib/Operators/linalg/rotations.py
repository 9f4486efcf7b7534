"""Tridiagonal and bidiagonal matrices, and the plane rotations that diagonalise them.

Such a matrix is a *band*: a float64 tensor with the diagonal in row 0 and its neighbour in row 1.
Rotations are gathered in the rows of its *vectors*: one matrix for a symmetric band, and else the
left and the right one. They have no columns if they are unwanted.

The sign of a vector follows from each rotation that it has gone through. So the algorithms on bands
take LAPACK's shifts, directions, thresholds and signs, as MKL has them.
"""

import math
from typing import Tuple

import torch
from torch import Tensor

from ..core import nd
from ..shape.views import window


def band_at(band: Tensor, row: int, i: int) -> float:
    return float(nd.load(band, [row, i]))


def plane_length(x: float, y: float) -> float:
    return math.sqrt(x * x + y * y)


def givens_rotation(x: float, y: float, is_negative: bool) -> Tuple[float, float, float]:
    """The cosine and the sine that turn (x, y) into (r, 0), and r."""
    boost = 2.0**600 if abs(x) + abs(y) < 1e-140 else 1.0
    r = plane_length(x * boost, y * boost) * (-1.0 if is_negative else 1.0)
    return (x * boost / r, y * boost / r, r / boost) if y != 0 else (1.0, 0.0, x)


def rotate_rows(rows: Tensor, i: int, j: int, c: float, s: float) -> None:
    if rows.size(1) > 0:
        first, second, sine = min(i, j), max(i, j), s if i < j else -s
        pair = window(rows, 0, first, 2, second - first)
        is_first = nd.iota(2).unsqueeze(1) == 0
        a, b, d = [nd.fill([], factor, rows.dtype) for factor in [c, sine, -sine]]
        x, y = window(rows, 0, first, 1), window(rows, 0, second, 1)
        nd.copy(pair, torch.where(is_first, a * x + b * y, d * x + a * y))


def side_of(vectors: Tensor, side: int) -> Tensor:
    return nd.view(vectors, vectors.size()[1:], [side, 0, 0], [(0, 1, 1), (1, 2, 1)])


def mirror_band(band: Tensor, first: int, last: int) -> None:
    """Reverses a block, so that one sweep serves for both directions."""
    for row in range(2):
        for i in range((last - row - first + 1) >> 1):
            element = band_at(band, row, first + i)
            nd.store(band, [row, first + i], band_at(band, row, last - row - i))
            nd.store(band, [row, last - row - i], element)


def rotate_neighbours(rows: Tensor, i: int, mirror: int, c: float, s: float) -> None:
    """Rows i and i + 1. Unless `mirror` is 0, the band's place i stands for row `mirror - i`."""
    row = mirror - i if mirror > 0 else i
    rotate_rows(rows, row, row - 1 if mirror > 0 else row + 1, c, s)


def band_block(band: Tensor, vectors: Tensor, first: int, size: int) -> Tuple[Tensor, Tensor]:
    width = min(size, vectors.size(2))
    square = window(window(vectors, 1, first, size), 2, min(first, vectors.size(2)), width)
    return window(band, 1, first, size), square


def band_unit(band: Tensor) -> float:
    """The largest magnitude, or NaN if an element is not finite."""
    largest, poison = 1e-300, 0.0
    for i in range(nd.opaque(band.size(1))):
        x, y = abs(band_at(band, 0, i)), abs(band_at(band, 1, i))
        largest, poison = max(largest, max(x, y)), poison + 0 * x + 0 * y
    return largest + poison


def scale_band(band: Tensor, factor: float, divisor: float) -> None:
    for i in range(nd.opaque(band.size(1))):
        for row in range(2):
            nd.store(band, [row, i], band_at(band, row, i) * factor / divisor)
