"""ONNX's searches: for extremes, for elements that are not 0, and for distinct ones."""

from typing import Optional, Tuple

import torch
from torch import Tensor

from ..core import nd
from ..core.sizes import surely
from ..indexing.indexing import elements_along
from ..sorting.comparison_sorts import insertion_sort
from ..sorting.gpu_order import first_places
from ..sorting.sort_items import (
    dim_as_rows,
    fill_items,
    item_key,
    load_item,
    new_items,
    rows_as_dim,
    store_item,
)
from ..sorting.sorting import copy_places, stable_order
from .numbers import sole_int


def onnx__ArgMax(
    data: Tensor, axis: int = 0, keepdims: int = 1, select_last_index: int = 0
) -> Tensor:
    if select_last_index != 0:
        return data.size(axis) - 1 - data.flip([axis]).argmax(axis, keepdims != 0)
    return data.argmax(axis, keepdims != 0)


def onnx__ArgMin(
    data: Tensor, axis: int = 0, keepdims: int = 1, select_last_index: int = 0
) -> Tensor:
    if select_last_index != 0:
        return data.size(axis) - 1 - data.flip([axis]).argmin(axis, keepdims != 0)
    return data.argmin(axis, keepdims != 0)


def onnx__NonZero(X: Tensor) -> Tensor:
    return X.nonzero().t()


def stable_selection(rows: Tensor, k: int, largest: bool) -> Tensor:
    """The first k places of each row's stable order."""
    if nd.on_gpu():
        return first_places(rows, k, largest)
    if not surely(k <= 32):
        return stable_order(rows, largest).narrow(1, 0, k)
    places = nd.empty([rows.size(0), k], torch.int64)
    size, count = nd.opaque(rows.size(1)), nd.opaque(k)
    items = new_items(size)
    for row in range(nd.opaque(rows.size(0) if count > 0 else 0)):
        fill_items(items, rows, row, largest)
        for i in range(size):
            if i < count or item_key(items, i) < item_key(items, count - 1):
                store_item(items, min(i, count - 1), load_item(items, i))
                insertion_sort(items, 0, min(i + 1, count))
        copy_places(items, 0, places, row)
    return places


def onnx__TopK(
    X: Tensor, k: Tensor, axis: int = -1, largest: int = 1, sorted: int = 1
) -> Tuple[Tensor, Tensor]:
    """Of equal elements the earlier comes first, which PyTorch's `topk` does not promise."""
    count, length = sole_int(k), X.size(axis)
    assert count >= 0 and count <= length, "TopK cannot take {} of {}".format(count, length)
    places = stable_selection(dim_as_rows(X, axis), count, largest != 0)
    indices = nd.dense(rows_as_dim(places, X, axis))
    return elements_along(X, axis, indices), indices


def onnx__Unique(
    X: Tensor, axis: Optional[int] = None, sorted: int = 1
) -> Tuple[Tensor, Tensor, Tensor, Tensor]:
    if axis is None:
        values, inverse, counts = torch._unique2(X.flatten(), True, True, True)
    else:
        values, inverse, counts = torch.unique_dim(X, axis, True, True, True)
    total = inverse.size(0)
    firsts = nd.fill(counts.size(), total, torch.int64)
    nd.scatter(firsts, [inverse], nd.iota(total), "amin")
    if sorted != 0:
        return values, firsts, inverse, counts
    order = firsts.argsort()
    values = values.index_select(0 if axis is None else axis, order)
    return values, firsts[order], order.argsort()[inverse], counts[order]
