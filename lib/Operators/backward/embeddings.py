"""The gradients of a table whose rows are read one by one, or reduced in bags."""

from typing import Optional

import torch
from torch import Tensor

from ..core import nd
from ..core.promotion import converted, widened
from ..core.sizes import check_same_sizes, check_sizes
from ..indexing.indexing import checked_index
from .gradients import added_slices, incoming


def to_rows(g: Tensor, indices: Tensor, count: int, padding: int, by_frequency: bool) -> Tensor:
    """Takes a row of the gradient for each index."""
    check_sizes([count, g.size(1)])
    rows = checked_index(indices.flatten(), count, False)
    total = added_slices(torch.where((rows == padding).unsqueeze(1), 0, g), 0, rows, count)
    if not by_frequency:
        return total
    return total / added_slices(torch.ones_like(rows), 0, rows, count).clamp(min=1).unsqueeze(1)


def embedding_dense_backward(
    grad_output: Tensor,
    indices: Tensor,
    num_weights: int,
    padding_idx: int,
    scale_grad_by_freq: bool,
) -> Tensor:
    width = grad_output.size(-1)
    g = incoming(grad_output, indices.size() + [width]).reshape([indices.numel(), width])
    total = to_rows(g, indices, num_weights, padding_idx, scale_grad_by_freq)
    return converted(total, grad_output.dtype)


def embedding_backward(
    grad: Tensor,
    indices: Tensor,
    num_weights: int,
    padding_idx: int,
    scale_grad_by_freq: bool,
    sparse: bool,
) -> Tensor:
    if sparse:
        nd.refuse("sparse gradients are not supported")
    return embedding_dense_backward(grad, indices, num_weights, padding_idx, scale_grad_by_freq)


def bag_of_each(indices: Tensor, offsets: Tensor) -> Tensor:
    """The forward pass does not always say."""
    assert indices.dim() == 1 and offsets.dim() == 1, "the indices and offsets must be vectors"
    starts = converted(offsets, torch.int64)
    return torch.searchsorted(starts, nd.iota(indices.size(0)), right=True) - 1


def _embedding_bag_dense_backward(
    grad: Tensor,
    indices: Tensor,
    offset2bag: Tensor,
    bag_size: Tensor,
    maximum_indices: Tensor,
    num_weights: int,
    scale_grad_by_freq: bool,
    mode: int,
    per_sample_weights: Optional[Tensor],
    padding_idx: int,
) -> Tensor:
    assert grad.dim() == 2, "the gradient of the bags must be a matrix"
    assert mode >= 0 and mode <= 2, "embedding_bag has no mode {}".format(mode)
    if mode == 2:
        g = torch.where(bag_size.unsqueeze(1) > 0, incoming(grad, maximum_indices.size()), 0)
        total = g.new_zeros([num_weights, g.size(1)]).scatter_add_(
            0, maximum_indices.to(torch.int64), g
        )
        return converted(total, grad.dtype)
    if scale_grad_by_freq:
        nd.refuse("embedding_bag's gradient is not supported with scale_grad_by_freq")
    check_same_sizes(offset2bag.size(), indices.size(), "the bags of the indices")
    g = incoming(grad, grad.size()).index_select(0, offset2bag)
    if mode == 1:
        g = g / bag_size.index_select(0, offset2bag).clamp(min=1).unsqueeze(1)
    if per_sample_weights is not None:
        check_same_sizes(per_sample_weights.size(), indices.size(), "per_sample_weights")
        g = g * widened(per_sample_weights).unsqueeze(1)
    return converted(to_rows(g, indices, num_weights, padding_idx, False), grad.dtype)


def _embedding_bag_backward(
    grad: Tensor,
    indices: Tensor,
    offsets: Tensor,
    offset2bag: Tensor,
    bag_size: Tensor,
    maximum_indices: Tensor,
    num_weights: int,
    scale_grad_by_freq: bool,
    mode: int,
    sparse: bool,
    per_sample_weights: Optional[Tensor],
    padding_idx: int,
) -> Tensor:
    if sparse:
        nd.refuse("sparse gradients are not supported")
    return _embedding_bag_dense_backward(
        grad,
        indices,
        bag_of_each(indices, offsets),
        bag_size,
        maximum_indices,
        num_weights,
        scale_grad_by_freq,
        mode,
        per_sample_weights,
        padding_idx,
    )


def _embedding_bag_per_sample_weights_backward(
    grad: Tensor,
    weight: Tensor,
    indices: Tensor,
    offsets: Tensor,
    offset2bag: Tensor,
    mode: int,
    padding_idx: int,
) -> Tensor:
    assert mode == 0, "only sums take per_sample_weights"
    assert weight.dim() == 2, "an embedding's weight must be a matrix"
    g = incoming(grad, [grad.size(0), weight.size(1)]).index_select(
        0, bag_of_each(indices, offsets)
    )
    products = (g * widened(weight.index_select(0, indices))).sum([1])
    return converted(torch.where(indices == padding_idx, 0, products), grad.dtype)
