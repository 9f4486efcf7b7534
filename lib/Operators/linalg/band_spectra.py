"""Diagonalises a band. For its vectors, a large one is halved until the pieces are small."""

from typing import Tuple

import torch
from torch import Tensor

from ..core import nd
from ..shape.views import window
from .band_merges import merge_bidiagonal, merge_symmetric
from .bidiagonal_iteration import iterate_bidiagonal, move_neighbour_across
from .rotations import band_at, band_block, band_unit, mirror_band, rotate_rows, scale_band, side_of
from .tridiagonal_iteration import iterate_tridiagonal, splits_after


def largest_piece() -> int:
    return 25


def piece_of_band(n: int, level: int, number: int, gap: int) -> Tuple[int, int]:
    """Its start and size, after so many halvings that each leave `gap` rows between the halves."""
    first, size = 0, n
    for step in range(level):
        half = size >> 1
        is_second = (number >> (level - 1 - step)) & 1 == 1
        first, size = (first + half + gap, size - half - gap) if is_second else (first, half)
    return first, nd.as_size(size)


def symmetric_block_end(band: Tensor, start: int, epsilon: float) -> int:
    end = start + 1
    while end < band.size(1) and not splits_after(band, end - 1, epsilon):
        end += 1
    return end


def iterate_symmetric_blocks(band: Tensor, vectors: Tensor, epsilon: float) -> None:
    start = 0
    while start < nd.opaque(band.size(1)):
        size = nd.as_size(symmetric_block_end(band, start, epsilon) - start)
        rows = window(side_of(vectors, 0), 0, start, size)
        iterate_tridiagonal(window(band, 1, start, size), rows, epsilon)
        start += size


def diagonalise_symmetric(band: Tensor, vectors: Tensor, divides: bool, epsilon: float) -> None:
    n, levels = band.size(1), 0
    if divides:
        while n > largest_piece() << levels:
            levels += 1
        for number in range(1, nd.opaque(1 << levels)):
            cut = piece_of_band(n, levels, number, 0)[0]
            for i in range(2):
                nd.store(
                    band, [0, cut - i], band_at(band, 0, cut - i) - abs(band_at(band, 1, cut - 1))
                )
    for step in range(levels + 1):
        for number in range(1 << (levels - step)):
            first, size = piece_of_band(n, levels - step, number, 0)
            piece, square = band_block(band, vectors, first, size)
            if divides and step > 0:
                merge_symmetric(piece, square, epsilon)
            else:
                iterate_symmetric_blocks(piece, square, epsilon)


def iterate_bidiagonal_piece(band: Tensor, n: int, vectors: Tensor, epsilon: float) -> None:
    """Leaves no value negative."""
    iterate_bidiagonal(window(band, 1, 0, n), vectors, epsilon)
    side = int(n > 1)
    for i in range(nd.opaque(n)):
        value = band_at(band, 0, i)
        nd.store(band, [0, i], abs(value))
        if value < 0:
            for j in range(nd.opaque(vectors.size(2))):
                nd.store(vectors, [side, i, j], -float(nd.load(vectors, [side, i, j])))


def clear_spare_column(band: Tensor, n: int, vectors: Tensor) -> None:
    """Rotations from the right leave a square lower band, and ones from the left an upper one."""
    beyond = band_at(band, 0, n)
    for step in range(nd.opaque(2 * n - 1)):
        i = step if step < n else step - n
        c, s = move_neighbour_across(band, i)
        rotate_rows(side_of(vectors, int(step < n)), i, i + 1, c, s)
    nd.store(band, [0, n], beyond)


def diagonalise_upper(band: Tensor, vectors: Tensor, divides: bool, epsilon: float) -> None:
    n, levels = band.size(1), 0
    if divides:
        while n >= (largest_piece() + 1) << levels:
            levels += 1
    for step in range(levels + 1):
        for number in range(1 << (levels - step)):
            first, size = piece_of_band(n, levels - step, number, 1)
            is_wide = divides and first + size < n
            piece, square = band_block(band, vectors, first, size + int(is_wide))
            if divides and step > 0:
                merge_bidiagonal(piece, size, square, epsilon)
            else:
                if is_wide:
                    clear_spare_column(piece, size, square)
                iterate_bidiagonal_piece(piece, size, square, epsilon)


def upper_block_end(band: Tensor, start: int, epsilon: float) -> int:
    """The diagonal moves away from 0, by no more than rounding has moved it."""
    end, goes_on = start, True
    while goes_on:
        x = band_at(band, 0, end)
        nd.store(band, [0, end], x if abs(x) >= epsilon else -epsilon if x < 0 else epsilon)
        goes_on = end + 1 < band.size(1) and abs(band_at(band, 1, end)) >= epsilon
        end += 1
    return end


def diagonalise_blocks(band: Tensor, vectors: Tensor, is_zero: bool, epsilon: float) -> None:
    """Each block between two negligible neighbours is a problem of its own."""
    divides, start = vectors.size(2) > largest_piece(), 0
    while start < nd.opaque(band.size(1)) and not is_zero:
        end = band.size(1)
        if divides and vectors.size(0) == 1:
            end = symmetric_block_end(band, start, epsilon)
        elif divides:
            end = upper_block_end(band, start, 0.9 * epsilon)
        block, square = band_block(band, vectors, start, nd.as_size(end - start))
        unit = band_unit(block)
        scale_band(block, 1.0, unit)
        if vectors.size(0) == 1:
            diagonalise_symmetric(block, square, divides, epsilon)
        else:
            diagonalise_upper(block, square, divides, epsilon)
        scale_band(block, unit, 1.0)
        start = end


def sort_band(band: Tensor, order: Tensor, from_back: bool, sign: float) -> None:
    """By selection: each place in turn gets the nearest of the least values, times the sign."""
    n = nd.opaque(band.size(1))
    for done in range(n):
        end = n - 1 - done if from_back else done
        least = end
        for step in range(1, n - done):
            i = end - step if from_back else end + step
            least = i if sign * band_at(band, 0, i) < sign * band_at(band, 0, least) else least
        value, place = band_at(band, 0, least), nd.load(order, [least])
        nd.store(band, [0, least], band_at(band, 0, end))
        nd.store(order, [least], nd.load(order, [end]))
        nd.store(band, [0, end], value)
        nd.store(order, [end], place)


def diagonalise_band(
    band: Tensor, vectors: Tensor, order: Tensor, is_turned: bool, epsilon: float
) -> None:
    """Sorts the values, and says in `order` which row of the vectors belongs to each.

    A symmetric band that `is_turned` is taken backwards, and another as a lower one. A band that
    is not finite makes every result NaN.
    """
    n, unit, is_symmetric = nd.opaque(band.size(1)), band_unit(band), vectors.size(0) == 1
    scale_band(band, 1.0, unit)
    for side in range(vectors.size(0)):
        for i in range(n):
            for j in range(nd.opaque(vectors.size(2))):
                nd.store(vectors, [side, i, j], float(i == j) + 0 * unit)
    is_lower = is_turned and not is_symmetric
    turns = nd.empty([max(n - 1, 0) if is_lower else 0, 2], torch.float64)
    for i in range(turns.size(0)):
        c, s = move_neighbour_across(band, i)
        nd.store(turns, [i, 0], c)
        nd.store(turns, [i, 1], s)
    if is_turned and is_symmetric:
        mirror_band(band, 0, n - 1)
    diagonalise_blocks(band, vectors, not band_unit(band) > 1e-300, epsilon)
    for step in range(turns.size(0) if vectors.size(2) > 0 else 0):
        i = n - 2 - step
        rotate_rows(side_of(vectors, 0).t(), i + 1, i, band_at(turns, i, 0), band_at(turns, i, 1))
    for i in range(n):
        nd.store(order, [i], i)
    # LAPACK sorts singular values three times, which decides the order of equal ones.
    for turn in range(nd.opaque(1 if is_symmetric or vectors.size(2) == 0 else 3)):
        sort_band(band, order, turn == 0 and not is_symmetric, -1.0 if turn == 2 else 1.0)
    scale_band(band, unit, 1.0)
