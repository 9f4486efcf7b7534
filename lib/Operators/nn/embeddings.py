"""Rows of a table, one by one or reduced in bags."""

from typing import Optional, Tuple

import torch
from torch import Tensor

from ..core import nd
from ..core.checks import start_range_check
from ..core.promotion import converted, is_float, promote_types, widened, working
from ..core.sizes import check_same_sizes
from ..core.tags import saves
from ..indexing.indexing import checked_index, coordinates, index_vector, kept_below
from ..shape.views import along, broadcast


@saves(weight="indices")
def embedding(
    weight: Tensor, indices: Tensor, padding_idx: int, scale_grad_by_freq: bool, sparse: bool
) -> Tensor:
    assert weight.dim() == 2, "an embedding's weight must be a matrix"
    assert indices.dtype in [torch.int32, torch.int64], "indices must be int32 or int64"
    rows = converted(indices, torch.int64)
    fault = "an index is out of range for {} embeddings"
    if nd.on_gpu():
        start_range_check(indices, 0, weight.size(0), "IndexError: " + fault.format(weight.size(0)))
        rows = kept_below(rows, weight.size(0))
    elif bool(((rows < 0) | (rows >= weight.size(0))).any()):
        raise IndexError(fault.format(weight.size(0)))
    sizes = rows.size() + [weight.size(1)]
    columns = along(nd.iota(weight.size(1)), rows.dim(), sizes)
    return nd.gather(weight, [broadcast(rows.unsqueeze(-1), sizes), columns])


def embedding_renorm_(self: Tensor, indices: Tensor, max_norm: float, norm_type: float) -> Tensor:
    assert self.dim() == 2, "an embedding's weight must be a matrix"
    chosen = index_vector(indices.flatten(), self.size(0), True)
    rows = widened(self.index_select(0, chosen))
    norms = torch.linalg_vector_norm(rows, norm_type, [1], True)
    shrunk = torch.where(norms > max_norm, rows * (max_norm / (norms + 1e-7)), rows)
    return self.index_copy_(0, chosen, converted(shrunk, self.dtype))


def embedding_renorm(self: Tensor, indices: Tensor, max_norm: float, norm_type: float) -> Tensor:
    return embedding_renorm_(self.clone(), indices, max_norm, norm_type)


def _no_grad_embedding_renorm_(
    weight: Tensor, input: Tensor, max_norm: float, norm_type: float
) -> Tensor:
    return embedding_renorm_(weight, input, max_norm, norm_type)


def reduce_bag(
    total: Tensor, weight: Tensor, rows: Tensor, mode: int, factors: Optional[Tensor], padding: int
) -> int:
    """Counts the rows. The total starts as zeros. The modes are the sum, mean and maximum."""
    count = 0
    for i in range(nd.opaque(rows.size(0))):
        row = int(nd.load(rows, [i]))
        if row != padding:
            vector = widened(weight[row])
            if factors is not None:
                vector = vector * widened(factors[i])
            if mode == 2 and count > 0:
                total.copy_(torch.where(vector > total, vector, total))
            else:
                total.add_(vector)
            count += 1
    if mode == 1:
        total.div_(max(count, 1))
    return count


def rows_of_maxima(
    maxima: Tensor, weight: Tensor, rows: Tensor, bounds: Tensor, longest: int, padding: int
) -> Tensor:
    """The first row of each bag that holds each maximum, or else 0. Unused, it costs nothing."""
    bag, column, step = coordinates(maxima.size() + [longest])
    start, end = [nd.gather(bounds.select(1, i), [bag]) for i in range(2)]
    row = nd.gather(rows, [(start + step).clamp_max(rows.size(0) - 1)])
    element, best = widened(nd.gather(weight, [row, column])), maxima.unsqueeze(2)
    is_hit = ((element == best) | best.isnan()) & (row != padding) & (start + step < end)
    first = nd.reduce("min", torch.where(is_hit, start + step, rows.size(0)), 1)
    return nd.gather(nd.pad(rows, [rows.size(0) + 1], [0], 0), [first.clamp_max(rows.size(0))])


def embedding_bag__padded(
    weight: Tensor,
    indices: Tensor,
    offsets: Tensor,
    scale_grad_by_freq: bool,
    mode: int,
    sparse: bool,
    per_sample_weights: Optional[Tensor],
    include_last_offset: bool,
    padding_idx: Optional[int],
) -> Tuple[Tensor, Tensor, Tensor, Tensor]:
    """Also gives each index's bag, the bags' sizes, and the rows that hold the maxima."""
    assert weight.dim() == 2 and is_float(weight.dtype), "the weight must be a matrix of floats"
    assert indices.dim() in [1, 2] and offsets.dim() == 1, "the indices or offsets have a bad rank"
    assert mode >= 0 and mode <= 2, "embedding_bag has no mode {}".format(mode)
    rows = checked_index(indices.flatten(), weight.size(0), False)
    starts = checked_index(offsets, rows.size(0) + 1, False)
    bags = starts.size(0) - int(include_last_offset)
    assert bags >= 0 and (starts.size(0) == 0 or int(starts[0]) == 0), "offsets must start with 0"
    padding = -1
    if padding_idx is not None:
        fits = padding_idx >= -weight.size(0) and padding_idx < weight.size(0)
        assert fits, "padding_idx is out of range for {} embeddings".format(weight.size(0))
        padding = padding_idx % weight.size(0)
    if per_sample_weights is not None:
        assert mode == 0, "only sums take per_sample_weights"
        assert per_sample_weights.dtype == weight.dtype, "per_sample_weights has another dtype"
        check_same_sizes(per_sample_weights.size(), rows.size(), "per_sample_weights")
    result = nd.fill([bags, weight.size(1)], 0, working(weight.dtype))
    owners, bounds = nd.fill(rows.size(), bags, torch.int64), nd.empty([bags, 2], torch.int64)
    counts, longest = nd.empty([bags], torch.int64), 0
    for bag in range(nd.opaque(bags)):
        start = int(nd.load(starts, [bag]))
        end = int(nd.load(starts, [bag + 1])) if bag + 1 < starts.size(0) else rows.size(0)
        assert start <= end, "the offsets must not decrease"
        factors = None if per_sample_weights is None else per_sample_weights[start:end]
        nd.store(
            counts, [bag], reduce_bag(result[bag], weight, rows[start:end], mode, factors, padding)
        )
        nd.store(bounds, [bag, 0], start)
        nd.store(bounds, [bag, 1], end)
        for i in range(start, end):
            nd.store(owners, [i], bag)
        longest = max(longest, end - start)
    # LibTorch's kernel for plain sums finds no bags, and none of those for sums counts.
    if mode == 0 and padding < 0 and weight.dtype != torch.float64:
        owners = owners[:0]
    counts = nd.fill(starts.size(), 0, torch.int64) if mode == 0 else counts
    sources = counts
    if mode == 2:
        sources = rows_of_maxima(result, weight, rows, bounds, nd.as_size(longest), padding)
    dtype = promote_types(indices.dtype, offsets.dtype)
    owners, counts, sources = [x.to(dtype, copy=True) for x in [owners, counts, sources]]
    return converted(result, weight.dtype), owners, counts, sources


def embedding_bag(
    weight: Tensor,
    indices: Tensor,
    offsets: Tensor,
    scale_grad_by_freq: bool,
    mode: int,
    sparse: bool,
    per_sample_weights: Optional[Tensor],
    include_last_offset: bool,
) -> Tuple[Tensor, Tensor, Tensor, Tensor]:
    return embedding_bag__padded(
        weight, indices, offsets, False, mode, False, per_sample_weights, include_last_offset, None
    )


def _embedding_bag_forward_only(
    weight: Tensor,
    indices: Tensor,
    offsets: Tensor,
    scale_grad_by_freq: bool,
    mode: int,
    sparse: bool,
    per_sample_weights: Optional[Tensor],
    include_last_offset: bool,
    padding_idx: int,
) -> Tuple[Tensor, Tensor, Tensor, Tensor]:
    padding = None if padding_idx < 0 else padding_idx
    return embedding_bag__padded(
        weight,
        indices,
        offsets,
        False,
        mode,
        False,
        per_sample_weights,
        include_last_offset,
        padding,
    )


def _embedding_bag(
    weight: Tensor,
    indices: Tensor,
    offsets: Tensor,
    scale_grad_by_freq: bool,
    mode: int,
    sparse: bool,
    per_sample_weights: Optional[Tensor],
    include_last_offset: bool,
    padding_idx: int,
) -> Tuple[Tensor, Tensor, Tensor, Tensor]:
    result, owners, counts, sources = _embedding_bag_forward_only(
        weight,
        indices,
        offsets,
        False,
        mode,
        False,
        per_sample_weights,
        include_last_offset,
        padding_idx,
    )
    return result, owners, counts[: result.size(0)], sources[: result.size(0)]
