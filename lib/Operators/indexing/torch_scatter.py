"""The operators of torch_scatter: reductions over groups of elements along a dimension.

An index gives each element its group. The COO forms need it sorted, and the CSR forms take the
starts of the groups instead. Each returns its `out` if that is given and contiguous.
"""

from typing import List, Optional, Tuple

import torch
from torch import Tensor

from ..core import nd
from ..core.dtype_limits import integer_range, largest_finite
from ..core.promotion import converted, is_float
from ..core.sizes import check_same_sizes, check_sizes, replaced, wrap_dim
from ..reductions.segments import segment_numbers
from ..shape.views import broadcast, check_broadcast, window
from .indexing import coordinates
from .writes import averaged, repeated_number


def spread_groups(index: Tensor, dim: int, sizes: List[int]) -> Tensor:
    """A vector lies along `dim`, and any other index along the first dimensions."""
    assert index.dtype == torch.int64, "torch_scatter needs int64 indices"
    before = dim if index.dim() == 1 else 0
    assert before + index.dim() <= len(sizes), "the index has more dimensions than the source"
    shaped = index.view([1] * before + index.size() + [1] * (len(sizes) - before - index.dim()))
    check_broadcast(shaped, sizes)
    return broadcast(shaped, sizes)


def neutral_element(reduction: str, dtype: int) -> Tensor:
    """Those of the extremes are finite."""
    assert dtype != torch.bool, "torch_scatter does not reduce bools"
    if reduction != "amax" and reduction != "amin":
        return nd.fill([], int(reduction == "prod"), dtype)
    if is_float(dtype):
        return nd.fill([], largest_finite(dtype) * (-1 if reduction == "amax" else 1), dtype)
    return nd.fill([], integer_range(dtype)[int(reduction == "amin")], dtype)


def group_room(
    src: Tensor, index: Tensor, dim: int, out: Optional[Tensor], size: Optional[int], reduction: str
) -> Tensor:
    if out is not None:
        assert out.dtype == src.dtype and out.dim() == src.dim(), "out must be like the source"
        check_same_sizes(out.size(), replaced(src.size(), dim, out.size(dim)), "out")
        return out.contiguous()
    if size is None:
        size = int(index.max()) + 1 if index.numel() > 0 and src.numel() > 0 else 0
    sizes = replaced(src.size(), dim, size)
    check_sizes(sizes)
    first = neutral_element(reduction, src.dtype) * int(src.numel() > 0)
    return nd.dense(broadcast(first, sizes))


def group_counts(room: Tensor, dim: int, groups: Tensor) -> Tensor:
    counts = nd.fill(room.size(), 0, torch.int64)
    return counts.scatter_add_(dim, groups, repeated_number(1, groups.size(), torch.int64))


def keep_extremes(room: Tensor, dim: int, groups: Tensor, src: Tensor, reduction: str) -> Tensor:
    """Gives the place of the first element that wins, or else the size. A NaN never wins."""
    x, first, beyond = src.detach(), room.detach().gather(dim, groups), src.size(dim)
    improves = x > first if reduction == "amax" else x < first
    best = room.detach().scatter_reduce(dim, groups, torch.where(improves, x, first), reduction)
    wins = improves & (x == best.gather(dim, groups))
    candidates = torch.where(wins, coordinates(x.size())[dim], beyond)
    places = nd.fill(room.size(), beyond, torch.int64).scatter_reduce(
        dim, groups, candidates, "amin"
    )
    extended = nd.pad(src, replaced(src.size(), dim, beyond + 1), [0] * src.dim(), 0)
    nd.copy(room, torch.where(places < beyond, extended.gather(dim, places), room))
    return places


def reduced_groups(
    src: Tensor, index: Tensor, dim: int, out: Optional[Tensor], size: Optional[int], reduction: str
) -> Tuple[Tensor, Tensor]:
    """The second result has the places of extremes, or for "mean" the counts to divide by."""
    d = wrap_dim(dim, src.dim())
    groups = spread_groups(index, d, src.size())
    room = group_room(src, index, d, out, size, reduction)
    if reduction == "amax" or reduction == "amin":
        places = keep_extremes(room, d, groups, src, reduction)
        return room.masked_fill(places == src.size(d), 0) if out is None else room, places
    if reduction == "prod":
        return room.scatter_reduce_(d, groups, src, "prod"), groups
    room.scatter_add_(d, groups, src)
    return room, group_counts(room, d, groups) if reduction == "mean" else groups


def torch_scatter__scatter_sum(
    src: Tensor, index: Tensor, dim: int, out: Optional[Tensor], dim_size: Optional[int]
) -> Tensor:
    return reduced_groups(src, index, dim, out, dim_size, "sum")[0]


def torch_scatter__scatter_mul(
    src: Tensor, index: Tensor, dim: int, out: Optional[Tensor], dim_size: Optional[int]
) -> Tensor:
    return reduced_groups(src, index, dim, out, dim_size, "prod")[0]


def torch_scatter__scatter_mean(
    src: Tensor, index: Tensor, dim: int, out: Optional[Tensor], dim_size: Optional[int]
) -> Tensor:
    sums, counts = reduced_groups(src, index, dim, out, dim_size, "mean")
    return sums.copy_(averaged(sums, counts))


def torch_scatter__scatter_min(
    src: Tensor, index: Tensor, dim: int, out: Optional[Tensor], dim_size: Optional[int]
) -> Tuple[Tensor, Tensor]:
    return reduced_groups(src, index, dim, out, dim_size, "amin")


def torch_scatter__scatter_max(
    src: Tensor, index: Tensor, dim: int, out: Optional[Tensor], dim_size: Optional[int]
) -> Tuple[Tensor, Tensor]:
    return reduced_groups(src, index, dim, out, dim_size, "amax")


def sorted_dim(index: Tensor) -> int:
    assert bool((index.diff() >= 0).all()), "the index must be sorted along its last dimension"
    return index.dim() - 1


def truncated_means(sums: Tensor, counts: Tensor) -> Tensor:
    divisors = converted(counts.clamp(min=1), sums.dtype)
    return sums.div_(divisors, rounding_mode=None if is_float(sums.dtype) else "trunc")


def torch_scatter__segment_sum_coo(
    src: Tensor, index: Tensor, out: Optional[Tensor], dim_size: Optional[int]
) -> Tensor:
    return reduced_groups(src, index, sorted_dim(index), out, dim_size, "sum")[0]


def torch_scatter__segment_mean_coo(
    src: Tensor, index: Tensor, out: Optional[Tensor], dim_size: Optional[int]
) -> Tensor:
    sums, counts = reduced_groups(src, index, sorted_dim(index), out, dim_size, "mean")
    return truncated_means(sums, counts)


def torch_scatter__segment_min_coo(
    src: Tensor, index: Tensor, out: Optional[Tensor], dim_size: Optional[int]
) -> Tuple[Tensor, Tensor]:
    return reduced_groups(src, index, sorted_dim(index), out, dim_size, "amin")


def torch_scatter__segment_max_coo(
    src: Tensor, index: Tensor, out: Optional[Tensor], dim_size: Optional[int]
) -> Tuple[Tensor, Tensor]:
    return reduced_groups(src, index, sorted_dim(index), out, dim_size, "amax")


def delivered(values: Tensor, out: Optional[Tensor], is_idle: bool) -> Tensor:
    if out is None:
        return nd.dense(values)
    assert out.dtype == values.dtype, "out must have the source's dtype"
    room = out.contiguous()
    if not is_idle:
        check_same_sizes(room.size(), values.size(), "out")
        nd.copy(room, values)
    return room


def torch_scatter__gather_coo(src: Tensor, index: Tensor, out: Optional[Tensor]) -> Tensor:
    d = sorted_dim(index)
    check_same_sizes(index.size()[:d], src.size()[:d], "the index's leading dimensions")
    groups = spread_groups(index, d, replaced(src.size(), wrap_dim(d, src.dim()), index.size(d)))
    rows = nd.pad(src, replaced(src.size(), d, 1), [0] * src.dim(), 0) if src.size(d) == 0 else src
    return delivered(rows.gather(d, groups * int(src.size(d) > 0)), out, src.numel() == 0)


def reduced_stretches(
    src: Tensor, indptr: Tensor, out: Optional[Tensor], reduction: str
) -> Tuple[Tensor, Tensor]:
    """The elements before and behind all stretches form two more groups."""
    assert indptr.dim() > 0 and indptr.dtype == torch.int64, "indptr must be an int64 tensor"
    d, count = indptr.dim() - 1, max(indptr.size(-1) - 1, 0)
    index = segment_numbers(indptr * int(src.numel() > 0), src.size(d))
    room, others = reduced_groups(src, index, d, None, count + 2, reduction)
    values = window(truncated_means(room, others) if reduction == "mean" else room, d, 1, count)
    if reduction != "amax" and reduction != "amin":
        return delivered(values, out, src.numel() == 0), index
    places = nd.dense(window(others, d, 1, count))
    is_filled = spread_groups(indptr.diff(), d, values.size()) > 0
    is_unbeaten = is_filled & (places == src.size(d))
    values = torch.where(is_unbeaten, neutral_element(reduction, src.dtype), values)
    return delivered(values, out, src.numel() == 0), places


def torch_scatter__segment_sum_csr(src: Tensor, indptr: Tensor, out: Optional[Tensor]) -> Tensor:
    return reduced_stretches(src, indptr, out, "sum")[0]


def torch_scatter__segment_mean_csr(src: Tensor, indptr: Tensor, out: Optional[Tensor]) -> Tensor:
    return reduced_stretches(src, indptr, out, "mean")[0]


def torch_scatter__segment_min_csr(
    src: Tensor, indptr: Tensor, out: Optional[Tensor]
) -> Tuple[Tensor, Tensor]:
    return reduced_stretches(src, indptr, out, "amin")


def torch_scatter__segment_max_csr(
    src: Tensor, indptr: Tensor, out: Optional[Tensor]
) -> Tuple[Tensor, Tensor]:
    return reduced_stretches(src, indptr, out, "amax")


def torch_scatter__gather_csr(src: Tensor, indptr: Tensor, out: Optional[Tensor]) -> Tensor:
    assert indptr.dim() > 0 and indptr.dtype == torch.int64, "indptr must be an int64 tensor"
    d = indptr.dim() - 1
    count = src.size(d)
    assert count == 0 or count == indptr.size(d) - 1, "indptr must bound a stretch for each element"
    last = int(indptr.flatten()[-1]) if src.numel() > 0 else 0
    sizes = replaced(src.size(), d, last if out is None else out.size(d))
    check_sizes(sizes)
    groups = spread_groups(segment_numbers(indptr * int(src.numel() > 0), sizes[d]), d, sizes)
    starts = replaced([0] * src.dim(), d, 1)
    rows = nd.pad(src, replaced(src.size(), d, max(count, indptr.size(d)) + 2), starts, 0)
    values = rows.gather(d, groups)
    if out is not None:
        values = torch.where((groups > 0) & (groups <= count), values, out)
    return delivered(values, out, False)
