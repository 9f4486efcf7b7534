"""ONNX's reductions and scans."""

from typing import List, Optional

import torch
from torch import Tensor

from ..core import nd
from ..core.promotion import converted, is_inexact, widened
from ..core.sizes import element_count, replaced, wrap_dim
from ..reductions.reductions import reduced
from ..shape.views import origin, other_dims
from .axes import are_known, distinct_axes, is_among, sizes_without
from .numbers import holds_sizes, integers_in, size_tensor, sole_int


def as_total(total: Tensor, dtype: int) -> Tensor:
    """ONNX adds up no bools or bytes, so where the exporter asks for that, PyTorch's sum holds."""
    is_narrow = dtype in [torch.bool, torch.uint8, torch.int8, torch.int16]
    return total if is_narrow else converted(total, dtype)


def folded(reduction: str, x: Tensor, dims: List[int], keep: bool) -> Tensor:
    """With no dimensions, nothing is reduced."""
    if are_known(dims):
        return x if len(dims) == 0 else reduced(reduction, x, dims, keep)
    result = x
    for d in range(x.dim()):
        if is_among(d, dims):
            result = reduced(reduction, result, [d], True)
    return result if keep else result.reshape(sizes_without(x.size(), distinct_axes(dims, x.dim())))


def folded_sizes(kind: str, values: List[int]) -> int:
    if kind == "max" or kind == "min":
        return max(values) if kind == "max" else min(values)
    return sum(values) if kind == "sum" else element_count(values)


def total_of(kind: str, x: Tensor, dims: List[int], keep: bool) -> Tensor:
    """For the reductions that are a function of a sum."""
    if kind == "logsumexp":
        peak = folded("max", x, dims, True)
        shift = torch.where(peak.isinf(), 0, peak)
        total = folded("sum", (x - shift).exp(), dims, keep)
        return total.log() + shift.reshape(total.size())
    terms = x.abs() if kind == "l1" else x * x if kind == "l2" or kind == "squares" else x
    total = folded("sum", terms, dims, keep)
    if kind == "mean":
        count = element_count([x.size(d) if is_among(d, dims) else 1 for d in range(x.dim())])
        return total / count if is_inexact(x.dtype) else total.div(count, rounding_mode="trunc")
    return total.sqrt() if kind == "l2" else total.log() if kind == "logsum" else total


def onnx_reduced(kind: str, x: Tensor, axes: Optional[Tensor], keepdims: int, noop: int) -> Tensor:
    """With no axes, it takes all, or with `noop` none."""
    dims, keep = [wrap_dim(axis, x.dim()) for axis in integers_in(axes)], keepdims != 0
    if x.dim() == 0 or (len(dims) == 0 and noop == 0):
        dims = other_dims(x.dim(), [])
    is_plain = kind in ["sum", "product", "max", "min"]
    if is_plain and holds_sizes(x) and x.dtype != torch.bool and x.dim() == 1:
        if x.numel() > 0 and len(dims) > 0:
            return size_tensor([folded_sizes(kind, integers_in(x))], [1][: int(keep)], x.dtype)
    if kind == "max" or kind == "min":
        return folded(kind, x, dims, keep)
    is_real = kind in ["l2", "logsum", "logsumexp"]
    wide = (
        widened(x)
        if is_inexact(x.dtype)
        else converted(x, torch.float64 if is_real else torch.int64)
    )
    return as_total(
        folded(kind, wide, dims, keep) if is_plain else total_of(kind, wide, dims, keep), x.dtype
    )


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
    return onnx_reduced("l1", data, axes, keepdims, noop_with_empty_axes)


def onnx__ReduceSumSquare(
    data: Tensor, axes: Optional[Tensor] = None, keepdims: int = 1, noop_with_empty_axes: int = 0
) -> Tensor:
    return onnx_reduced("squares", data, axes, keepdims, noop_with_empty_axes)


def onnx__ReduceL2(
    data: Tensor, axes: Optional[Tensor] = None, keepdims: int = 1, noop_with_empty_axes: int = 0
) -> Tensor:
    return onnx_reduced("l2", data, axes, keepdims, noop_with_empty_axes)


def onnx__ReduceLogSum(
    data: Tensor, axes: Optional[Tensor] = None, keepdims: int = 1, noop_with_empty_axes: int = 0
) -> Tensor:
    return onnx_reduced("logsum", data, axes, keepdims, noop_with_empty_axes)


def scanned(is_sum: bool, x: Tensor, dim: int, exclusive: int, reverse: int) -> Tensor:
    terms = x.flip([dim]) if reverse != 0 else x
    if exclusive != 0:
        starts = replaced(origin(x), dim, min(x.size(dim), 1))
        terms = nd.pad(torch.slice(terms, dim, 0, -1), x.size(), starts, int(not is_sum))
    totals = as_total(terms.cumsum(dim) if is_sum else terms.cumprod(dim), x.dtype)
    return totals.flip([dim]) if reverse != 0 else totals


def onnx_scanned(is_sum: bool, x: Tensor, axis: Tensor, exclusive: int, reverse: int) -> Tensor:
    dim = wrap_dim(sole_int(axis), x.dim())
    result: Optional[Tensor] = None
    for d in range(x.dim()):
        if d == dim:
            result = scanned(is_sum, x, d, exclusive, reverse)
    assert result is not None, "a tensor of rank 0 has no axis"
    return result


def onnx__CumSum(x: Tensor, axis: Tensor, exclusive: int = 0, reverse: int = 0) -> Tensor:
    return onnx_scanned(True, x, axis, exclusive, reverse)


def onnx__CumProd(x: Tensor, axis: Tensor, exclusive: int = 0, reverse: int = 0) -> Tensor:
    return onnx_scanned(False, x, axis, exclusive, reverse)
