"""Embeddings whose rows are quantised, each with its own scale and zero point."""

from typing import Any, Optional

import torch
from torch import Tensor

from . import nd
from .promotion import converted
from .quantized_tensors import q_per_channel_scales, q_per_channel_zero_points, quantized_parts


def quantized__embedding_byte(table: Any, indices: Tensor, is_pruned: bool) -> Tensor:
    """Only the rows that are asked for become floats."""
    if is_pruned:
        nd.refuse("pruned embeddings are not supported")
    scales, zeros = q_per_channel_scales(table), q_per_channel_zero_points(table)
    columns = [quantized_parts(table)[0], scales.unsqueeze(1), zeros.unsqueeze(1)]
    rows, scale, zero = [converted(torch.embedding(x, indices), torch.float32) for x in columns]
    return (rows - zero) * scale


def quantized__embedding_bag_byte(
    table: Any,
    indices: Tensor,
    offsets: Optional[Tensor],
    scale_grad_by_freq: bool,
    mode: int,
    is_pruned: bool,
    factors: Optional[Tensor],
    mapping: Optional[Tensor],
    include_last_offset: bool,
) -> Tensor:
    """LibTorch sums, whatever the mode."""
    assert indices.dim() == (2 if offsets is None else 1), "only a vector of indices has offsets"
    rows = quantized__embedding_byte(table, indices, is_pruned)
    if factors is not None:
        rows = rows * factors.reshape(indices.size() + [1])
    if offsets is None:
        return rows.sum([1])
    places = nd.iota(rows.size(0))
    return torch.embedding_bag(rows, places, offsets, False, 0, False, None, include_last_offset)[0]
