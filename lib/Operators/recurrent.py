"""Recurrent layers."""

from typing import List, Optional, Tuple

import torch
from torch import Tensor

from . import nd
from .layers import check_no_dropout
from .sizes import check_same_sizes


def lstm_gates(gates: Tensor, c: Tensor) -> Tuple[Tensor, Tensor]:
    admit, forget, candidate, emit = [
        gates.narrow(-1, i * c.size(-1), c.size(-1)) for i in range(4)
    ]
    kept = forget.sigmoid() * c + admit.sigmoid() * candidate.tanh()
    return emit.sigmoid() * kept.tanh(), kept


def lstm_cell(
    input: Tensor,
    hx: List[Tensor],
    w_ih: Tensor,
    w_hh: Tensor,
    b_ih: Optional[Tensor],
    b_hh: Optional[Tensor],
) -> Tuple[Tensor, Tensor]:
    assert len(hx) == 2 and input.dim() == 2, "lstm_cell needs a matrix and two states"
    for state in hx:
        check_same_sizes(state.size(), [input.size(0), w_hh.size(1)], "an LSTM's state")
    check_same_sizes(w_hh.size(), [4 * hx[1].size(1), hx[1].size(1)], "an LSTM's weight")
    return lstm_gates(torch.linear(input, w_ih, b_ih) + torch.linear(hx[0], w_hh, b_hh), hx[1])


def lstm_pass(
    x: Tensor, h: Tensor, c: Tensor, params: List[Tensor], has_biases: bool, backwards: bool
) -> Tuple[Tensor, Tensor, Tensor]:
    """One layer in one direction. A last weight beyond the usual ones projects the output."""
    projects = len(params) % 2 == 1
    steps, batch = x.size(0), x.size(1)
    check_same_sizes(h.size(), [batch, params[1].size(1)], "an LSTM's hidden state")
    check_same_sizes(c.size(), [batch, params[1].size(0) // 4], "an LSTM's cell state")
    # The input's share of the gates is one large product, for all steps at once.
    inputs = torch.linear(x, params[0], params[2] + params[3] if has_biases else None)
    output = nd.empty([steps, batch, h.size(1)], x.dtype)
    for i in range(nd.opaque(steps)):
        t = steps - 1 - i if backwards else i
        h, c = lstm_gates(torch.linear(h, params[1]) + inputs[t], c)
        if projects:
            h = torch.linear(h, params[-1])
        output[t].copy_(h)
    return output, h, c


def lstm(
    input: Tensor,
    hx: List[Tensor],
    params: List[Tensor],
    has_biases: bool,
    num_layers: int,
    dropout: float,
    train: bool,
    bidirectional: bool,
    batch_first: bool,
) -> Tuple[Tensor, Tensor, Tensor]:
    check_no_dropout(dropout, train and num_layers > 1)
    assert len(hx) == 2 and input.dim() == 3, "lstm needs a tensor of rank 3 and two states"
    x = input.transpose(0, 1) if batch_first else input
    assert x.size(0) > 0, "an LSTM needs a sequence of at least one step"
    directions = 2 if bidirectional else 1
    each = len(params) // (num_layers * directions)
    hidden: List[Tensor] = []
    cells: List[Tensor] = []
    for layer in range(num_layers):
        outputs: List[Tensor] = []
        for direction in range(directions):
            k = layer * directions + direction
            own = params[k * each : (k + 1) * each]
            output, h, c = lstm_pass(x, hx[0][k], hx[1][k], own, has_biases, direction == 1)
            outputs.append(output)
            hidden.append(h)
            cells.append(c)
        x = torch.cat(outputs, 2) if bidirectional else outputs[0]
    return x.transpose(0, 1) if batch_first else x, torch.stack(hidden), torch.stack(cells)
