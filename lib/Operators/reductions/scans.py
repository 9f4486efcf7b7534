"""Running sums, products and extremes along a dimension."""

import math
from typing import Any, List, Optional, Tuple

import torch
from torch import Tensor

from ..core import nd
from ..core.nd import number
from ..core.promotion import converted, is_complex_dtype, is_inexact, part_dtype
from ..core.sizes import element_count, wrap_dim
from ..core.tags import saves
from ..indexing.indexing import elements_along
from ..language.complex_numbers import (
    Complex__number,
    exp__complex,
    is_complex_number,
    log__complex,
)
from ..sorting.gpu_order import order_keys
from .reductions import summand


def as_lines(x: Tensor, dim: int) -> Tensor:
    """The tensor at rank 3, with this dimension in the middle."""
    d, sizes = wrap_dim(dim, x.dim()), x.size()
    parts = [sizes[:d], sizes[d : d + 1], sizes[d + 1 :]]
    return nd.reshape(x, [nd.as_size(element_count(part)) for part in parts], False)


def line_count(lines: Tensor) -> int:
    return lines.size(0) * lines.size(2) if lines.size(1) > 0 else 0


def line_indices(lines: Tensor, line: int) -> Tuple[int, int]:
    width = max(lines.size(2), 1)
    return line // width, line % width


def with_parts(lines: Tensor) -> Tensor:
    """Complex lines get a dimension for their parts here, as a parallel loop cannot make a view."""
    return nd.reinterpret(lines, part_dtype(lines.dtype)) if lines.is_complex() else lines


def load_number(lines: Tensor, indices: List[int]) -> number:
    if lines.dim() == len(indices):
        return nd.load(lines, indices)
    x, y = [float(nd.load(lines, indices + [part])) for part in range(2)]
    return nd.as_number(nd.make_complex(x, y))


def store_number(lines: Tensor, indices: List[int], value: Any) -> None:
    if lines.dim() == len(indices):
        nd.store(lines, indices, value)
    else:
        x, y = nd.parts(nd.as_number(value))
        nd.store(lines, indices + [0], x)
        nd.store(lines, indices + [1], y)


def log_of_exp_sum(a: float, b: float) -> float:
    gap = 0.0 if a == b else abs(a - b)  # Equal infinities have no difference.
    return max(a, b) + math.log1p(math.exp(-gap))


def complex_log_of_exp_sum(a: complex, b: complex) -> complex:
    """The imaginary part stays near that of the larger term, as in LibTorch."""
    x, y = nd.parts(a)[0], nd.parts(b)[0]
    low, high = (a, b) if x < y else (b, a)
    if min(x, y) == -math.inf:
        return high
    return high + log__complex(1.0 + exp__complex(low - high))


def scan_step(operation: str, total: Any, element: number) -> Any:
    if is_complex_number(element):
        a, b = Complex__number(nd.as_number(total)), Complex__number(element)
        if operation == "logsumexp":
            return complex_log_of_exp_sum(a, b)
        return a * b if operation == "product" else a + b
    if operation == "logsumexp":
        return log_of_exp_sum(float(nd.as_number(total)), float(element))
    return (
        nd.as_number(total) * element if operation == "product" else nd.as_number(total) + element
    )


def scanned_on_gpu(lines: Tensor, kernel: str, dtype: int) -> Tensor:
    kernels = ["quench_scan_" + kernel, "quench_clear"]
    numbers: List[Any] = []
    return nd.device_call("gpu_scan", kernels, [lines], numbers, lines.size(), dtype)


def scan_kernel_dtype(dtype: int) -> Tuple[int, str]:
    """The dtype that a GPU scans this one in, and its name."""
    if is_complex_dtype(dtype):
        return torch.complex128, "c128"
    if dtype == torch.float64:
        return dtype, "f64"
    return (torch.float32, "f32") if is_inexact(dtype) else (torch.int64, "i64")


def sum_in_pieces(lines: Tensor, result: Tensor) -> None:
    """Threads share a few long lines. Each piece starts from the totals of those before it."""
    pieces, length = 64, lines.size(1)
    each = nd.as_size(length // pieces)
    sizes = [lines.size(0), lines.size(2), pieces, each]
    parts = nd.view(lines, sizes, [0, 0, 0], [(0, 0, 1), (1, 2, 1), (2, 1, each), (3, 1, 1)])
    wide = torch.float64 if is_inexact(lines.dtype) else torch.int64
    totals = nd.contiguous(nd.reduce("sum", converted(parts, wide), 1))
    for job in nd.parallel(line_count(lines) * pieces):
        outer, inner = line_indices(lines, job >> 6)
        piece = job & (pieces - 1)
        total: Any = nd.load(lines, [outer, piece * each, inner])
        for earlier in range(piece):
            total = scan_step("sum", total, nd.load(totals, [outer, inner, earlier]))
        nd.store(result, [outer, piece * each, inner], total)
        for i in range(piece * each + 1, (piece + 1) * each if piece < pieces - 1 else length):
            total = scan_step("sum", total, nd.load(lines, [outer, i, inner]))
            nd.store(result, [outer, i, inner], total)


def scanned(x: Tensor, dim: int, operation: str) -> Tensor:
    """The running value has 64 bits, so that rounding errors do not pile up."""
    assert x.dtype != torch.bool, "a running sum or product cannot be of bools"
    if nd.on_gpu() and not (x.is_complex() and operation == "logsumexp"):
        dtype, name = scan_kernel_dtype(x.dtype)
        wide = scanned_on_gpu(as_lines(converted(x, dtype), dim), operation + "_" + name, dtype)
        return nd.reshape(converted(wide, x.dtype), x.size(), False)
    lines = as_lines(x, dim)
    result = nd.empty(lines.size(), x.dtype)
    count = line_count(lines)
    if operation == "sum" and not x.is_complex() and lines.size(1) >= 1 << 17 and count < 4:
        sum_in_pieces(lines, result)
        count = 0
    source, target = with_parts(lines), with_parts(result)
    for line in nd.parallel(count):
        outer, inner = line_indices(lines, line)
        total: Any = load_number(source, [outer, 0, inner])
        store_number(target, [outer, 0, inner], total)
        for i in range(1, nd.opaque(lines.size(1))):
            total = scan_step(operation, total, load_number(source, [outer, i, inner]))
            store_number(target, [outer, i, inner], total)
    return nd.reshape(result, x.size(), False)


def cumsum(self: Tensor, dim: int, dtype: Optional[int]) -> Tensor:
    return scanned(summand(self, dtype), dim, "sum")


@saves(self=("self", "result"))
def cumprod(self: Tensor, dim: int, dtype: Optional[int]) -> Tensor:
    return scanned(summand(self, dtype), dim, "product")


def logcumsumexp(self: Tensor, dim: int) -> Tensor:
    assert is_inexact(self.dtype), "logcumsumexp needs a floating-point or complex tensor"
    return scanned(self, dim, "logsumexp")


def _logcumsumexp(self: Tensor, dim: int) -> Tensor:
    return logcumsumexp(self, dim)


def running_extremes(x: Tensor, dim: int, largest: bool) -> Tuple[Tensor, Tensor]:
    """An index is that of the last NaN so far, or else of the last extreme."""
    assert not x.is_complex(), "complex numbers have no order"
    if nd.on_gpu():
        keys = as_lines(order_keys(x, not largest, True), dim)
        kernel = "argmax_64" if keys.dtype == torch.int64 else "argmax_32"
        places = nd.reshape(scanned_on_gpu(keys, kernel, torch.int64), x.size(), False)
        return elements_along(x, dim, places), places
    lines = as_lines(converted(x, torch.uint8) if x.dtype == torch.bool else x, dim)
    values, indices = nd.empty(lines.size(), x.dtype), nd.empty(lines.size(), torch.int64)
    for line in nd.parallel(line_count(lines)):
        outer, inner = line_indices(lines, line)
        best = 0
        for i in range(nd.opaque(lines.size(1))):
            new, old = nd.load(lines, [outer, i, inner]), nd.load(lines, [outer, best, inner])
            wins = new != new or (new >= old if largest else new <= old)
            best = i if wins else best
            nd.store(values, [outer, i, inner], new if wins else old)
            nd.store(indices, [outer, i, inner], best)
    return nd.reshape(values, x.size(), False), nd.reshape(indices, x.size(), False)


def cummax(self: Tensor, dim: int) -> Tuple[Tensor, Tensor]:
    return running_extremes(self, dim, True)


def cummin(self: Tensor, dim: int) -> Tuple[Tensor, Tensor]:
    return running_extremes(self, dim, False)
