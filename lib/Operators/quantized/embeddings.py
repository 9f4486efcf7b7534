"""Embeddings whose rows are quantised, each with its own scale and zero point.

A table is a layer's packed weight, or is *fused*: a matrix of bytes, each of whose rows ends in its
scale and its bias. Those are f32 beside elements of 8 bits, and f16 beside narrower ones. Only the
rows that are asked for become floats.
"""

from typing import Any, Optional

import torch
from torch import Tensor

from ..core import nd
from ..core.promotion import converted
from ..indexing.indexing import checked_index
from .tensors import (
    is_quantized,
    q_per_channel_scales,
    q_per_channel_zero_points,
    quantized_parts,
)


def bit_fields(rows: Tensor, bits: int) -> Tensor:
    """The elements in rows of bytes, as floats. A byte's lowest bits come first."""
    if bits < 8:
        shifts = converted(nd.iota(8 // bits) * bits, torch.uint8)
        rows = ((rows.unsqueeze(-1) >> shifts) & ((1 << bits) - 1)).flatten(-2)
    return converted(rows, torch.float32)


def packed_rows(table: Any, indices: Tensor) -> Tensor:
    scales, zeros = q_per_channel_scales(table), q_per_channel_zero_points(table)
    columns = [quantized_parts(table)[0], scales.unsqueeze(1), zeros.unsqueeze(1)]
    rows, scale, zero = [converted(torch.embedding(x, indices), torch.float32) for x in columns]
    return (rows - zero) * scale


def fused_rows(table: Tensor, bits: int, indices: Tensor) -> Tensor:
    width, dtype = (4, torch.float32) if bits == 8 else (2, torch.float16)
    assert table.dtype == torch.uint8 and table.dim() == 2, "the table must be a matrix of uint8"
    assert table.size(1) >= 2 * width, "the table's rows are too short for a scale and a bias"
    ends = nd.dense(torch.embedding(table[:, -2 * width :], indices)).unflatten(-1, [2, width])
    scale, bias = converted(nd.reinterpret(ends, dtype), torch.float32).chunk(2, -1)
    return bit_fields(torch.embedding(table[:, : -2 * width], indices), bits) * scale + bias


def dequantized_rows(table: Any, bits: int, indices: Tensor) -> Tensor:
    if is_quantized(table):
        return packed_rows(table, indices)
    return fused_rows(nd.as_tensor(table), bits, indices)


def looked_up(
    table: Any, bits: int, indices: Tensor, is_pruned: bool, mapping: Optional[Tensor]
) -> Tensor:
    """The mapping gives each index's row, or -1 for one that was pruned. [0] stands for none."""
    if not is_pruned:
        return dequantized_rows(table, bits, indices)
    assert mapping is not None, "a pruned table needs a mapping of its indices"
    assert mapping.dtype == torch.int32, "the mapping of a pruned table must be int32"
    if mapping.numel() == 1 and int(mapping) == 0:
        return dequantized_rows(table, bits, indices)
    rows = mapping.flatten()[checked_index(indices, mapping.numel(), False)]
    is_kept = rows != -1
    return torch.where(is_kept.unsqueeze(-1), dequantized_rows(table, bits, rows * is_kept), 0)


def summed_bags(
    rows: Tensor, offsets: Optional[Tensor], factors: Optional[Tensor], include_last_offset: bool
) -> Tensor:
    """LibTorch sums, whatever the mode."""
    assert rows.dim() == (3 if offsets is None else 2), "only a vector of indices has offsets"
    if factors is not None:
        rows = rows * converted(factors, torch.float32).reshape(rows.size()[:-1] + [1])
    if offsets is None:  # LibTorch takes the start of the last bag for the end of all.
        return (rows[:-1] if include_last_offset else rows).sum([1])
    places = nd.iota(rows.size(0))
    return torch.embedding_bag(rows, places, offsets, False, 0, False, None, include_last_offset)[0]


def quantized__embedding_byte(table: Any, indices: Tensor, is_pruned: bool) -> Tensor:
    return looked_up(table, 8, indices, is_pruned, None)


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
    rows = looked_up(table, 8, indices, is_pruned, mapping)
    return summed_bags(rows, offsets, factors, include_last_offset)


def quantized__embedding_bag_byte_rowwise_offsets(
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
    rows = looked_up(table, 8, indices, is_pruned, mapping)
    return summed_bags(rows, offsets, factors, include_last_offset)


def quantized__embedding_bag_4bit_rowwise_offsets(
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
    rows = looked_up(table, 4, indices, is_pruned, mapping)
    return summed_bags(rows, offsets, factors, include_last_offset)


def quantized__embedding_bag_2bit_rowwise_offsets(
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
    rows = looked_up(table, 2, indices, is_pruned, mapping)
    return summed_bags(rows, offsets, factors, include_last_offset)
