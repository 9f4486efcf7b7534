"""ONNX's reductions, scans and searches."""

from typing import Optional, Tuple

import torch
from torch import Tensor

from ..core import nd
from ..core.promotion import converted
from ..core.sizes import element_count, surely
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
from .numbers import holds_sizes, integers_in, size_tensor


def as_total(total: Tensor, dtype: int) -> Tensor:
    """ONNX adds up no bools or bytes, so where the exporter asks for that, PyTorch's sum holds."""
    is_narrow = dtype in [torch.bool, torch.uint8, torch.int8, torch.int16]
    return total if is_narrow else converted(total, dtype)


def onnx_reduced(kind: str, x: Tensor, axes: Optional[Tensor], keepdims: int, noop: int) -> Tensor:
    """With no axes, it takes all, or with `noop` none."""
    dims, keep = integers_in(axes), keepdims != 0
    if len(dims) == 0 and noop != 0:
        return x
    if len(dims) == 0:
        dims = [d for d in range(x.dim())]
    if kind == "max" or kind == "min":
        return x.amax(dims, keep) if kind == "max" else x.amin(dims, keep)
    if kind == "mean" or kind == "logsumexp":
        return x.mean(dims, keep) if kind == "mean" else x.logsumexp(dims, keep)
    if kind == "sum":
        return as_total(x.sum(dims, keep), x.dtype)
    if holds_sizes(x) and x.dim() == 1:
        return size_tensor([element_count(integers_in(x))], [1][: int(keep)], x.dtype)
    for d in dims:
        x = converted(x.prod(d, True), x.dtype)
    return x if keep else x.squeeze(dims)


def onnx__ReduceSum(
    data: Tensor, axes: Optional[Tensor] = None, keepdims: int = 1, noop_with_empty_axes: int = 0
) -> Tensor:
    return onnx_reduced("sum", data, axes, keepdims, noop_with_empty_axes)


def onnx__ReduceMean(
    data: Tensor, axes: Optional[Tensor] = None, keepdims: int = 1, noop_with_empty_axes: int = 0
) -> Tensor:
    return onnx_reduced("mean", data, axes, keepdims, noop_with_empty_axes)


def onnx__ReduceMax(
    data: Tensor, axes: Optional[Tensor] = None, keepdims: int = 1, noop_with_empty_axes: int = 0
) -> Tensor:
    return onnx_reduced("max", data, axes, keepdims, noop_with_empty_axes)


def onnx__ReduceMin(
    data: Tensor, axes: Optional[Tensor] = None, keepdims: int = 1, noop_with_empty_axes: int = 0
) -> Tensor:
    return onnx_reduced("min", data, axes, keepdims, noop_with_empty_axes)


def onnx__ReduceProd(
    data: Tensor, axes: Optional[Tensor] = None, keepdims: int = 1, noop_with_empty_axes: int = 0
) -> Tensor:
    return onnx_reduced("product", data, axes, keepdims, noop_with_empty_axes)


def onnx__ReduceLogSumExp(
    data: Tensor, axes: Optional[Tensor] = None, keepdims: int = 1, noop_with_empty_axes: int = 0
) -> Tensor:
    return onnx_reduced("logsumexp", data, axes, keepdims, noop_with_empty_axes)


def onnx__ReduceL1(
    data: Tensor, axes: Optional[Tensor] = None, keepdims: int = 1, noop_with_empty_axes: int = 0
) -> Tensor:
    return onnx_reduced("sum", data.abs(), axes, keepdims, noop_with_empty_axes)


def onnx__ReduceSumSquare(
    data: Tensor, axes: Optional[Tensor] = None, keepdims: int = 1, noop_with_empty_axes: int = 0
) -> Tensor:
    return onnx_reduced("sum", data * data, axes, keepdims, noop_with_empty_axes)


def onnx__ReduceL2(
    data: Tensor, axes: Optional[Tensor] = None, keepdims: int = 1, noop_with_empty_axes: int = 0
) -> Tensor:
    return onnx_reduced("sum", data * data, axes, keepdims, noop_with_empty_axes).sqrt()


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


def onnx__CumSum(x: Tensor, axis: Tensor) -> Tensor:
    return as_total(x.cumsum(integers_in(axis)[0]), x.dtype)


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
    count, length = integers_in(k)[0], X.size(axis)
    assert count >= 0 and count <= length, "TopK cannot take {} of {}".format(count, length)
    places = stable_selection(dim_as_rows(X, axis), count, largest != 0)
    indices = nd.dense(rows_as_dim(places, X, axis))
    return elements_along(X, axis, indices), indices
