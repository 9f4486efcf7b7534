"""What would otherwise be a loop over elements, as ONNX's TopK, CumSum and NonZero."""

import math
from typing import List

import torch
from torch import Tensor

from ..core import nd
from ..core.promotion import converted, is_float, widened
from ..core.roles import variant_of
from ..core.sizes import wrap_dim
from ..indexing.indexing import nonzero_offsets
from ..reductions.scans import scanned
from ..sorting.sorting import introsort_order, selected_places, stable_order
from .whole import one


def order_keys(rows: Tensor) -> Tensor:
    """TopK has no place for NaN, which is the largest."""
    if not is_float(rows.dtype):
        return converted(rows, torch.int64 if rows.dtype == torch.int64 else torch.int32)
    if nd.allows_fast_methods():
        return widened(rows)
    wide = converted(rows, torch.float64).clamp(max=1.7976931348623157e308)
    return torch.where(rows.isnan(), math.inf, wide)


def first_places(rows: Tensor, count: int, largest: bool) -> Tensor:
    """Equal elements keep their order."""
    keys = order_keys(rows)
    sizes: List[int] = [rows.size(0), count]
    models = [nd.empty(sizes, keys.dtype), nd.empty(sizes, torch.int64)]
    if rows.size(0) == 0:  # ONNX Runtime would divide by it.
        return models[1]
    if largest:
        return nd.whole("TopK", (keys, [count]), (), models)[1]
    return nd.whole("TopK", (keys, [count]), (("largest", 0),), models)[1]


@variant_of(stable_order, "onnx")
def onnx_stable_order(rows: Tensor, descending: bool) -> Tensor:
    return first_places(rows, rows.size(1), descending)


@variant_of(introsort_order, "onnx")
def onnx_order(rows: Tensor, descending: bool) -> Tensor:
    return first_places(rows, rows.size(1), descending)


@variant_of(selected_places, "onnx")
def onnx_selected_places(rows: Tensor, k: int, largest: bool, sorted: bool) -> Tensor:
    return first_places(rows, k, largest)


@variant_of(scanned, "onnx")
def onnx_scanned(x: Tensor, dim: int, operation: str) -> Tensor:
    if operation != "sum" or x.dim() == 0 or x.is_complex() or x.dtype == torch.bool:
        return scanned(x, dim, operation)
    wide = converted(x, torch.float64 if is_float(x.dtype) else torch.int64)
    terms = widened(x) if is_float(x.dtype) and nd.allows_fast_methods() else wide
    return converted(one("CumSum", (terms, wrap_dim(dim, x.dim())), (), terms), x.dtype)


@variant_of(nonzero_offsets, "onnx")
def onnx_nonzero_offsets(x: Tensor) -> Tensor:
    chosen = converted(x, torch.bool).flatten()
    model = nd.empty([1, nd.as_size(int(chosen.sum()))], torch.int64)
    return one("NonZero", (chosen,), (), model).select(0, 0)
