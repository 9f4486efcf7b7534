"""Sorting and selecting a range of items by comparisons.

PyTorch leaves the order of equal elements open, but models come to depend on it. So these are the
algorithms that LibTorch runs on Linux, with the same pivots and thresholds: Musser's introsort and
introselect as the GNU C++ library has them, and Sedgewick's quickselect.
"""

from typing import Tuple

import torch
from torch import Tensor

from ..core import nd
from ..language.scalars import binary_digits
from .sort_items import item_key, load_item, store_item, swap_items


def insertion_sort(items: Tensor, first: int, end: int) -> None:
    for i in range(first + 1, end):
        item, hole = load_item(items, i), i
        while hole > first and item[0] < item_key(items, hole - 1):
            store_item(items, hole, load_item(items, hole - 1))
            hole -= 1
        store_item(items, hole, item)


def sink_in_heap(items: Tensor, first: int, size: int, top: int) -> None:
    """Floyd's way: the hole goes down to a leaf, and the item climbs back from there."""
    item, hole = load_item(items, first + top), top
    while 2 * hole + 1 < size:
        left, right = 2 * hole + 1, min(2 * hole + 2, size - 1)
        child = left if item_key(items, first + right) < item_key(items, first + left) else right
        store_item(items, first + hole, load_item(items, first + child))
        hole = child
    while hole > top and item_key(items, first + ((hole - 1) >> 1)) < item[0]:
        store_item(items, first + hole, load_item(items, first + ((hole - 1) >> 1)))
        hole = (hole - 1) >> 1
    store_item(items, first + hole, item)


def heap_of_least(items: Tensor, first: int, end: int, size: int) -> None:
    """Gathers the `size` least items at the front, with the greatest of them first."""
    for i in range(size >> 1):
        sink_in_heap(items, first, size, (size >> 1) - 1 - i)
    for i in range(first + size, end):
        if item_key(items, i) < item_key(items, first):
            swap_items(items, first, i)
            sink_in_heap(items, first, size, 0)


def heapsort(items: Tensor, first: int, end: int, count: int) -> None:
    """Sorts only the `count` least items."""
    heap_of_least(items, first, end, count)
    for i in range(1, count):
        swap_items(items, first, first + count - i)
        sink_in_heap(items, first, count - i, 0)


def scans_inwards(items: Tensor, low: int, high: int, pivot: int) -> Tuple[int, int]:
    """One step of Hoare's partition: the next two items that may be on the wrong side.

    The scans test no bounds, since a median of three leaves a key that stops them on either side.
    """
    low, high = low + 1, high - 1
    while item_key(items, low) < pivot:
        low += 1
    while item_key(items, high) > pivot:
        high -= 1
    if low < high:
        swap_items(items, low, high)
    return low, high


def split_at_median_of_three(items: Tensor, first: int, end: int) -> int:
    i, j, k = first + 1, (first + end) >> 1, end - 1
    a, b, c = item_key(items, i), item_key(items, j), item_key(items, k)
    if a < b:
        median = j if b < c else k if a < c else i
    else:
        median = i if a < c else k if b < c else j
    swap_items(items, first, median)
    low, high, pivot = first, end, item_key(items, first)
    while low < high:
        low, high = scans_inwards(items, low, high, pivot)
    return low


def splits_allowed(count: int) -> int:
    """Past this depth the pivots are taken to be bad, and a heap keeps the time at n log n."""
    return 2 * binary_digits(count >> 1)


def new_range_stack() -> Tensor:
    return nd.empty([128, 2], torch.int64)


def introsort(items: Tensor, count: int, stack: Tensor) -> None:
    introsort_range(items, 0, (count, splits_allowed(count)), stack)


def introsort_range(items: Tensor, first: int, rest: Tuple[int, int], stack: Tensor) -> None:
    """The stack holds the end of each range that waits, and how often it may still be split."""
    store_item(stack, 0, rest)
    waiting = nd.opaque(1)
    while waiting > 0:
        end, splits = load_item(stack, waiting - 1)
        if end - first > 16 and splits > 0:
            store_item(stack, waiting - 1, (end, splits - 1))
            store_item(stack, waiting, (split_at_median_of_three(items, first, end), splits - 1))
            waiting += 1
        else:
            if end - first > 16:
                heapsort(items, first, end, end - first)
            else:
                insertion_sort(items, first, end)
            first, waiting = end, waiting - 1


def introsort_on_threads(items: Tensor, count: int) -> None:
    """Makes the same splits, the first few level by level, so that threads can share the ranges."""
    levels = 7
    bounds = nd.empty([(1 << levels) + 1], torch.int64)
    nd.store(bounds, [0], 0)
    nd.store(bounds, [1 << levels], count)
    for level in range(nd.opaque(levels)):
        step = 1 << (levels - level)
        for part in nd.parallel(1 << level):
            first, end = [int(nd.load(bounds, [(part + i) * step])) for i in range(2)]
            cut = split_at_median_of_three(items, first, end) if end - first > 16 else end
            nd.store(bounds, [part * step + (step >> 1)], cut)
    for part in nd.parallel(nd.opaque(1 << levels)):
        first, end = [int(nd.load(bounds, [part + i])) for i in range(2)]
        introsort_range(items, first, (end, splits_allowed(count) - levels), new_range_stack())


def introselect(items: Tensor, count: int, rank: int) -> None:
    """Brings the item of this rank to its place, with none greater before it or less after it."""
    first, end, splits = 0, count, splits_allowed(count)
    while end - first > 3 and splits > 0:
        cut = split_at_median_of_three(items, first, end)
        first, end = (cut, end) if cut <= rank else (first, cut)
        splits -= 1
    if end - first > 3:
        heap_of_least(items, first, end, rank + 1 - first)
        swap_items(items, first, rank)
    else:
        insertion_sort(items, first, end)


def order_pair(items: Tensor, i: int, j: int) -> None:
    if item_key(items, j) < item_key(items, i):
        swap_items(items, i, j)


def quickselect(items: Tensor, count: int, rank: int) -> None:
    """Like introselect, but for the order in which it leaves equal items."""
    first, last, splits = 0, count - 1, 2 * splits_allowed(count)
    while last - first > 1 and splits > 0:
        swap_items(items, first + 1, (first + last) >> 1)
        order_pair(items, first + 1, last)
        order_pair(items, first, last)
        order_pair(items, first + 1, first)
        low, high, pivot = first + 1, last, item_key(items, first)
        while low <= high:
            low, high = scans_inwards(items, low, high, pivot)
        swap_items(items, first, high)
        if high <= rank and rank < low:
            return
        first, last = (low, last) if low <= rank else (first, high - 1)
        splits -= 1
    if last - first > 1:
        heap_of_least(items, first, last + 1, rank + 1 - first)
        swap_items(items, first, rank)
    elif last - first == 1:
        order_pair(items, first, last)
