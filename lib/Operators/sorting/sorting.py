"""Operators that put elements in order. NaN is the largest."""

from typing import Optional, Tuple

import torch
from torch import Tensor

from ..core import nd
from ..core.promotion import category
from ..core.sizes import wrap_dim
from ..core.tags import takes_quantized
from ..elementwise.arithmetic import laid_out_like
from ..indexing.indexing import elements_along
from ..shape.reshaping import atleast_1d
from .comparison_sorts import (
    heapsort,
    insertion_sort,
    introselect,
    introsort,
    introsort_on_threads,
    new_range_stack,
)
from .gpu_order import first_places
from .radix_sort import new_digit_counts, radix_sort
from .sort_items import dim_as_rows, fill_items, item_place, new_items, rows_as_dim


def copy_places(items: Tensor, start: int, places: Tensor, row: int) -> None:
    for i in range(nd.opaque(places.size(1))):
        nd.store(places, [row, i], item_place(items, start + i))


def stable_order(rows: Tensor, descending: bool) -> Tensor:
    if nd.on_gpu():
        return first_places(rows, None, descending)
    size = nd.opaque(rows.size(1))
    places = nd.empty(rows.size(), torch.int64)
    for row in nd.parallel(rows.size(0)):
        items, counts = new_items(2 * size), new_digit_counts()
        fill_items(items, rows, row, descending)
        copy_places(items, radix_sort(items, size, counts), places, row)
    return places


def introsort_order(rows: Tensor, descending: bool) -> Tensor:
    size = nd.opaque(rows.size(1))
    places = nd.empty(rows.size(), torch.int64)
    if rows.size(1) >= 1 << 16 and rows.size(0) < 4:
        shared = new_items(size)
        for row in range(nd.opaque(rows.size(0))):
            fill_items(shared, rows, row, descending)
            introsort_on_threads(shared, size)
            copy_places(shared, 0, places, row)
        return places
    for row in nd.parallel(rows.size(0)):
        items, stack = new_items(size), new_range_stack()
        fill_items(items, rows, row, descending)
        introsort(items, size, stack)
        copy_places(items, 0, places, row)
    return places


def sort__stable(
    self: Tensor, stable: Optional[bool], dim: int, descending: bool
) -> Tuple[Tensor, Tensor]:
    assert not self.is_complex(), "complex numbers have no order"
    rows = dim_as_rows(self, dim)
    # LibTorch sorts a long vector of integers by radix, whatever is asked for.
    by_radix = category(self.dtype) == 1 and self.dim() == 1 and not descending
    if nd.on_gpu() or (stable is not None and stable) or (by_radix and self.numel() >= 32768):
        order = stable_order(rows, descending)
    else:
        order = introsort_order(rows, descending)
    indices = rows_as_dim(order, self, dim)
    values = elements_along(self, dim, indices)
    return laid_out_like(self, values), laid_out_like(self, indices)


@takes_quantized("move")
def sort__tensor(self: Tensor, dim: int, descending: bool) -> Tuple[Tensor, Tensor]:
    return sort__stable(self, False, dim, descending)


def argsort(self: Tensor, dim: int, descending: bool) -> Tensor:
    return sort__stable(self, False, dim, descending)[1]


def argsort__stable(self: Tensor, stable: bool, dim: int, descending: bool) -> Tensor:
    return sort__stable(self, stable, dim, descending)[1]


def msort(self: Tensor) -> Tensor:
    return sort__stable(self, True, 0, False)[0]


def selected_places(rows: Tensor, k: int, largest: bool, sorted: bool) -> Tensor:
    length = rows.size(1)
    places = nd.empty([rows.size(0), k], torch.int64)
    size, count = nd.opaque(length), nd.opaque(k)
    for row in nd.parallel(rows.size(0) if count > 0 else 0):
        items, stack = new_items(size), new_range_stack()
        fill_items(items, rows, row, largest)
        if k * 64 <= length:
            heapsort(items, 0, size, count)
        else:
            introselect(items, size, count - 1)
            if sorted and k > 17:
                introsort(items, count - 1, stack)
            elif sorted:  # This is all that introsort would do, in far less code.
                insertion_sort(items, 0, count - 1)
        copy_places(items, 0, places, row)
    return places


@takes_quantized("move")
def topk(self: Tensor, k: int, dim: int, largest: bool, sorted: bool) -> Tuple[Tensor, Tensor]:
    length = atleast_1d(self).size(dim)
    assert k >= 0 and k <= length, "topk cannot take {} of {} elements".format(k, length)
    assert self.dtype != torch.bool and not self.is_complex(), "topk needs real numbers"
    rows = dim_as_rows(self, dim)
    count = 1 if self.dim() == 0 else k
    if nd.on_gpu():
        places = first_places(rows, count, largest)
    else:
        places = selected_places(rows, count, largest, sorted)
    indices = rows_as_dim(places, self, dim)
    # Along the last dimension the places are row-major already, and a copy would be a launch.
    if not nd.on_gpu() or self.dim() == 0 or wrap_dim(dim, self.dim()) < self.dim() - 1:
        indices = nd.dense(indices)
    return elements_along(self, dim, indices), indices
