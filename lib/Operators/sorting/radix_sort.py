"""A stable sort of items in linear time."""

import torch
from torch import Tensor

from ..core import nd
from ..language.scalars import binary_digits
from .comparison_sorts import insertion_sort
from .sort_items import item_key, load_item, store_item


def new_digit_counts() -> Tensor:
    return nd.empty([1 << 11], torch.int64)


def distribute_by_digit(
    items: Tensor, source: int, count: int, counts: Tensor, least: int, shift: int, width: int
) -> None:
    """From one half of the buffer into the other."""
    mask = (1 << width) - 1
    for digit in range(mask + 1):
        nd.store(counts, [digit], 0)
    for i in range(source, source + count):
        digit = ((item_key(items, i) - least) >> shift) & mask
        nd.store(counts, [digit], nd.load(counts, [digit]) + 1)
    end = count - source
    for digit in range(mask + 1):
        start, end = end, end + int(nd.load(counts, [digit]))
        nd.store(counts, [digit], start)
    for i in range(source, source + count):
        item = load_item(items, i)
        digit = ((item[0] - least) >> shift) & mask
        target = int(nd.load(counts, [digit]))
        store_item(items, target, item)
        nd.store(counts, [digit], target + 1)


def radix_sort(items: Tensor, count: int, counts: Tensor) -> int:
    """Needs room for twice the items, and says where the sorted ones start.

    Only the bits in which the keys' distances from the least one differ are looked at.
    """
    if count <= 48:
        insertion_sort(items, 0, count)
        return 0
    least, varying = item_key(items, 0), 0
    for i in range(count):
        least = min(least, item_key(items, i))
    for i in range(count):
        varying |= item_key(items, i) - least
    shift, end = binary_digits((varying & -varying) - 1), binary_digits(varying)
    start, widest = 0, min(binary_digits(count), 11)
    while shift < end:
        width = min(widest, end - shift)
        distribute_by_digit(items, start, count, counts, least, shift, width)
        start, shift = count - start, shift + width
    return start
