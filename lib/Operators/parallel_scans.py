"""Scans and sorts for a GPU, as a few rounds of kernels over all elements."""

from typing import Tuple

import torch
from torch import Tensor

from . import nd
from .indexing import coordinates
from .promotion import converted, is_inexact


def earlier(x: Tensor, distance: int) -> Tuple[Tensor, Tensor]:
    """Each element's neighbour so far back in the middle dimension, and whether it has one."""
    outer, place, inner = coordinates(x.size())
    return nd.gather(x, [outer, (place - distance).clamp(min=0), inner]), place >= distance


def scanned_in_rounds(lines: Tensor, operation: str) -> Tensor:
    """After round r, each element covers the 2^r up to it. It works in 64 bits, as the CPU does."""
    wide = torch.complex128 if lines.is_complex() else torch.float64
    total = converted(lines, wide if is_inexact(lines.dtype) else torch.int64)
    distance = 1
    while distance < nd.opaque(lines.size(1)):
        before, exists = earlier(total, distance)
        if operation == "logsumexp":
            joined = torch.logaddexp(before, total)
        else:
            joined = before * total if operation == "product" else before + total
        total = torch.where(exists, joined, total)
        distance *= 2
    return nd.dense(converted(total, lines.dtype))


def extremes_in_rounds(lines: Tensor, largest: bool) -> Tuple[Tensor, Tensor]:
    values, places = nd.dense(lines), nd.dense(coordinates(lines.size())[1])
    distance = 1
    while distance < nd.opaque(lines.size(1)):
        old = earlier(values, distance)[0]
        wins = (values != values) | (values >= old if largest else values <= old)
        places = torch.where(wins, places, earlier(places, distance)[0])
        values = torch.where(wins, values, old)
        distance *= 2
    return values, places


def precedes(a: Tensor, b: Tensor, descending: bool) -> Tensor:
    first, second = (b, a) if descending else (a, b)
    return (first < second) | ((second != second) & (first == first))


def order_in_rounds(rows: Tensor, descending: bool) -> Tensor:
    """A stable order, by Batcher's bitonic network in the form whose comparisons all point one way.

    In that form, the places that a length lacks to a power of two can simply be left out.
    """
    keys = converted(rows, torch.uint8) if rows.dtype == torch.bool else rows
    row, place = coordinates(rows.size())
    order = nd.dense(place)
    span = 2
    while span < 2 * nd.opaque(rows.size(1)):
        mirror, distance = span - 1, span // 2
        while distance > 0:
            partner = torch.where((place ^ mirror) < rows.size(1), place ^ mirror, place)
            other = nd.gather(order, [row, partner])
            mine, theirs = nd.gather(keys, [row, order]), nd.gather(keys, [row, other])
            wins_tie = precedes(theirs, mine, descending).logical_not() & (order < other)
            is_first = precedes(mine, theirs, descending) | wins_tie
            order = torch.where(is_first == (place < partner), order, other)
            distance = distance // 2
            mirror = distance
        span *= 2
    return order
