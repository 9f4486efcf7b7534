"""Batches of sequences of falling lengths, stored step by step without their padding."""

from typing import List, Tuple

import torch
from torch import Tensor

from ..core import nd
from ..core.dtype_limits import check_fits
from ..core.nd import number
from ..core.sizes import check_same_sizes, check_sizes
from ..indexing.indexing import spread
from .recurrent import stacked_passes


def check_falling_counts(counts: Tensor, what: str) -> None:
    fits = counts.dim() == 1 and counts.dtype == torch.int64 and counts.numel() > 0
    assert fits, "the {} must be an int64 vector that is not empty".format(what)
    assert int(counts[-1]) > 0, "the {} must be positive".format(what)
    for i in range(nd.opaque(counts.size(0) - 1)):
        falls = int(nd.load(counts, [i])) >= int(nd.load(counts, [i + 1]))
        assert falls, "the {} must be sorted in decreasing order".format(what)


def counts_above(counts: Tensor) -> Tensor:
    """Turns the lengths into the steps' batch sizes, and back."""
    check_sizes([int(counts[0])])
    return (nd.iota(nd.as_size(int(counts[0]))).unsqueeze(1) < counts).sum([1])


def check_packed(data: Tensor, batch_sizes: Tensor) -> None:
    check_falling_counts(batch_sizes, "batch sizes")
    fits = int(batch_sizes[0]) <= data.size(0) and int(batch_sizes.sum()) <= data.size(0)
    assert fits, "the batch sizes exceed the {} packed elements".format(data.size(0))


def _pack_padded_sequence(
    input: Tensor, lengths: Tensor, batch_first: bool
) -> Tuple[Tensor, Tensor]:
    x = input.transpose(0, 1) if batch_first else input
    assert x.numel() > 0, "an empty tensor cannot be packed"
    check_falling_counts(lengths, "lengths")
    check_same_sizes(lengths.size(), [x.size(1)], "the lengths")
    return x[nd.iota(x.size(0)).unsqueeze(1) < lengths], counts_above(lengths)


def _pad_packed_sequence(
    data: Tensor, batch_sizes: Tensor, batch_first: bool, padding_value: number, total_length: int
) -> Tuple[Tensor, Tensor]:
    check_packed(data, batch_sizes)
    check_fits(padding_value, data.dtype)
    steps, lengths = batch_sizes.size(0), counts_above(batch_sizes)
    assert total_length <= 0 or total_length >= steps, "a sequence exceeds the total length"
    counts = torch.constant_pad_nd(batch_sizes, [0, max(total_length - steps, 0)]).unsqueeze(1)
    members = nd.iota(lengths.size(0))
    present = members < counts
    rows = data[torch.where(present, counts.cumsum(0) - counts + members, 0)]
    padding = nd.fill([], padding_value, data.dtype)
    padded = nd.dense(torch.where(spread(present, 0, rows.size()), rows, padding))
    return padded.transpose(0, 1) if batch_first else padded, lengths


def packed_passes(
    cell: str,
    data: Tensor,
    batch_sizes: Tensor,
    hx: List[Tensor],
    params: List[Tensor],
    has_biases: bool,
    layers: int,
    dropout: float,
    train: bool,
    bidirectional: bool,
    reduce_range: bool = False,
) -> Tuple[Tensor, List[Tensor]]:
    check_packed(data, batch_sizes)
    assert int(batch_sizes.sum()) == data.size(0), "the batch sizes do not add up to the data's"
    output, states = stacked_passes(
        cell,
        data.unsqueeze(1),
        hx,
        params,
        has_biases,
        layers,
        dropout,
        train,
        bidirectional,
        False,
        batch_sizes,
        reduce_range,
    )
    return output[:, 0], states


def lstm__packed(
    data: Tensor,
    batch_sizes: Tensor,
    hx: List[Tensor],
    params: List[Tensor],
    has_biases: bool,
    num_layers: int,
    dropout: float,
    train: bool,
    bidirectional: bool,
) -> Tuple[Tensor, Tensor, Tensor]:
    output, states = packed_passes(
        "lstm", data, batch_sizes, hx, params, has_biases, num_layers, dropout, train, bidirectional
    )
    return output, states[0], states[1]


def gru__packed(
    data: Tensor,
    batch_sizes: Tensor,
    hx: Tensor,
    params: List[Tensor],
    has_biases: bool,
    num_layers: int,
    dropout: float,
    train: bool,
    bidirectional: bool,
) -> Tuple[Tensor, Tensor]:
    output, states = packed_passes(
        "gru",
        data,
        batch_sizes,
        [hx],
        params,
        has_biases,
        num_layers,
        dropout,
        train,
        bidirectional,
    )
    return output, states[0]


def rnn_tanh__packed(
    data: Tensor,
    batch_sizes: Tensor,
    hx: Tensor,
    params: List[Tensor],
    has_biases: bool,
    num_layers: int,
    dropout: float,
    train: bool,
    bidirectional: bool,
) -> Tuple[Tensor, Tensor]:
    output, states = packed_passes(
        "tanh",
        data,
        batch_sizes,
        [hx],
        params,
        has_biases,
        num_layers,
        dropout,
        train,
        bidirectional,
    )
    return output, states[0]


def rnn_relu__packed(
    data: Tensor,
    batch_sizes: Tensor,
    hx: Tensor,
    params: List[Tensor],
    has_biases: bool,
    num_layers: int,
    dropout: float,
    train: bool,
    bidirectional: bool,
) -> Tuple[Tensor, Tensor]:
    output, states = packed_passes(
        "relu",
        data,
        batch_sizes,
        [hx],
        params,
        has_biases,
        num_layers,
        dropout,
        train,
        bidirectional,
    )
    return output, states[0]
