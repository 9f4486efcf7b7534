"""Dynamically quantised recurrent layers: the plain ones, with quantised weights."""

from typing import List, Optional, Tuple

import torch
from torch import Tensor

from ..core import nd
from ..core.nd import PackedCell, PackedLinear
from ..nn.packed_sequences import packed_passes
from ..nn.recurrent import single_step, stacked_passes


def cell_weights(cells: List[PackedCell]) -> List[Tensor]:
    """As `aten::lstm` lists them, always with biases."""
    weights: List[Tensor] = []
    for input, hidden, _ in cells:
        weights += [input[0], hidden[0]]
        for weight, bias in [input, hidden]:
            weights.append(nd.fill([weight.size(0)], 0, torch.float32) if bias is None else bias)
    return weights


def quantized_step(
    cell: str, x: Tensor, state: List[Tensor], input: PackedLinear, hidden: PackedLinear
) -> List[Tensor]:
    return single_step(cell, x, state, input[0], hidden[0], input[1], hidden[1])


def quantized_passes(
    cell: str,
    x: Tensor,
    batch_sizes: Optional[Tensor],
    hx: List[Tensor],
    cells: List[PackedCell],
    layers: int,
    dropout: float,
    train: bool,
    both_ways: bool,
    batch_first: bool,
) -> Tuple[Tensor, List[Tensor]]:
    weights, narrow = cell_weights(cells), cells[0][2]
    if batch_sizes is None:
        return stacked_passes(
            cell, x, hx, weights, True, layers, dropout, train, both_ways, batch_first, None, narrow
        )
    return packed_passes(
        cell, x, batch_sizes, hx, weights, True, layers, dropout, train, both_ways, narrow
    )


def quantized_lstm(
    input: Tensor,
    hx: List[Tensor],
    params: List[PackedCell],
    has_biases: bool,
    num_layers: int,
    dropout: float,
    train: bool,
    bidirectional: bool,
    batch_first: bool,
    dtype: Optional[int],
    use_dynamic: bool,
) -> Tuple[Tensor, Tensor, Tensor]:
    output, states = quantized_passes(
        "lstm", input, None, hx, params, num_layers, dropout, train, bidirectional, batch_first
    )
    return output, states[0], states[1]


def quantized_lstm__packed(
    data: Tensor,
    batch_sizes: Tensor,
    hx: List[Tensor],
    params: List[PackedCell],
    has_biases: bool,
    num_layers: int,
    dropout: float,
    train: bool,
    bidirectional: bool,
    dtype: Optional[int],
    use_dynamic: bool,
) -> Tuple[Tensor, Tensor, Tensor]:
    output, states = quantized_passes(
        "lstm", data, batch_sizes, hx, params, num_layers, dropout, train, bidirectional, False
    )
    return output, states[0], states[1]


def quantized_gru(
    input: Tensor,
    hx: Tensor,
    params: List[PackedCell],
    has_biases: bool,
    num_layers: int,
    dropout: float,
    train: bool,
    bidirectional: bool,
    batch_first: bool,
) -> Tuple[Tensor, Tensor]:
    output, states = quantized_passes(
        "gru", input, None, [hx], params, num_layers, dropout, train, bidirectional, batch_first
    )
    return output, states[0]


def quantized_gru__packed(
    data: Tensor,
    batch_sizes: Tensor,
    hx: Tensor,
    params: List[PackedCell],
    has_biases: bool,
    num_layers: int,
    dropout: float,
    train: bool,
    bidirectional: bool,
) -> Tuple[Tensor, Tensor]:
    output, states = quantized_passes(
        "gru", data, batch_sizes, [hx], params, num_layers, dropout, train, bidirectional, False
    )
    return output, states[0]


def quantized__quantized_lstm_cell_dynamic(
    x: Tensor,
    state: List[Tensor],
    input: PackedLinear,
    hidden: PackedLinear,
    b_ih: Tensor,
    b_hh: Tensor,
) -> Tuple[Tensor, Tensor]:
    """The packed weights have the biases too."""
    h, c = quantized_step("lstm", x, state, input, hidden)
    return h, c


def quantized__quantized_gru_cell_dynamic(
    x: Tensor, state: Tensor, input: PackedLinear, hidden: PackedLinear, b_ih: Tensor, b_hh: Tensor
) -> Tensor:
    return quantized_step("gru", x, [state], input, hidden)[0]


def quantized__quantized_rnn_tanh_cell_dynamic(
    x: Tensor, state: Tensor, input: PackedLinear, hidden: PackedLinear, b_ih: Tensor, b_hh: Tensor
) -> Tensor:
    return quantized_step("tanh", x, [state], input, hidden)[0]


def quantized__quantized_rnn_relu_cell_dynamic(
    x: Tensor, state: Tensor, input: PackedLinear, hidden: PackedLinear, b_ih: Tensor, b_hh: Tensor
) -> Tensor:
    return quantized_step("relu", x, [state], input, hidden)[0]
