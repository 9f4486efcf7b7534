"""Recurrent layers."""

from typing import List, Optional, Tuple

import torch
from torch import Tensor

from ..core import nd
from ..core.sizes import check_same_sizes
from ..indexing.indexing import coordinates
from ..quantized.layers import dynamic_linear


def weighted(x: Tensor, weight: Tensor, bias: Optional[Tensor], reduce_range: bool) -> Tensor:
    if weight.is_quantized:
        return dynamic_linear(x, weight, bias, reduce_range)
    return torch.linear(x, weight, bias)


def gate_count(cell: str) -> int:
    return 4 if cell == "lstm" else 3 if cell == "gru" else 1


def gate(gates: Tensor, index: int, like: Tensor) -> Tensor:
    return gates.narrow(-1, index * like.size(-1), like.size(-1))


def next_state(cell: str, gates: List[Tensor], last: Tensor) -> List[Tensor]:
    """A GRU's last gate comes as two, the input's share and the hidden state's."""
    if cell == "lstm":
        admit, forget, candidate, emit = gates
        kept = forget.sigmoid() * last + admit.sigmoid() * candidate.tanh()
        shown = emit.sigmoid() * kept.tanh()
        # A stack is one kernel, and on a GPU each launch counts.
        return torch.stack([shown, kept]).unbind() if nd.on_gpu() else [shown, kept]
    if cell == "gru":
        candidate = (gates[2] + gates[0].sigmoid() * gates[3]).tanh()
        return [(last - candidate) * gates[1].sigmoid() + candidate]
    return [gates[0].tanh() if cell == "tanh" else gates[0].relu()]


def check_gates(cell: str, shares: List[List[int]], last: Tensor) -> None:
    for sizes in shares:
        check_same_sizes(sizes, [last.size(0), gate_count(cell) * last.size(1)], "a cell's gates")


def advanced(cell: str, inputs: Tensor, hidden: Tensor, state: List[Tensor]) -> List[Tensor]:
    """The next state, from the input's and the hidden state's shares of the gates."""
    last = state[-1]
    check_gates(cell, [inputs.size(), hidden.size()], last)
    sums = inputs + hidden
    if cell == "gru":
        apart = [gate(inputs, 2, last), gate(hidden, 2, last)]
        return next_state(cell, [gate(sums, i, last) for i in range(2)] + apart, last)
    gates = [gate(sums, i, last) for i in range(4)] if cell == "lstm" else [sums]
    return next_state(cell, gates, last)


def by_unit(cell: str, weight: Tensor) -> Tensor:
    """Makes each unit's gates four neighbouring rows. A GRU's fourth is a spare."""
    units = weight.size(0) // gate_count(cell)
    places = coordinates([4 * units] + weight.size()[1:])
    rows = (places[0] & 3).clamp(max=gate_count(cell) - 1) * units + (places[0] >> 2)
    return nd.gather(weight, [rows] + places[1:])


def advanced_by_unit(cell: str, inputs: Tensor, hidden: Tensor, last: Tensor) -> List[Tensor]:
    """With the hidden state's share in that order, a GPU runs this in the product's launch."""
    given = [gate(inputs, i, last) for i in range(gate_count(cell))]
    own = [hidden[:, i::4] for i in range(gate_count(cell))]
    gates = [given[i] + own[i] for i in range(4 if cell == "lstm" else 2)]
    return next_state(cell, gates if cell == "lstm" else gates + [given[2], own[2]], last)


def check_states(cell: str, state: List[Tensor]) -> None:
    assert cell != "lstm" or len(state) == 2, "an LSTM needs two states"


def single_step(
    cell: str,
    x: Tensor,
    state: List[Tensor],
    w_ih: Tensor,
    w_hh: Tensor,
    b_ih: Optional[Tensor],
    b_hh: Optional[Tensor],
) -> List[Tensor]:
    check_states(cell, state)
    for part in [x] + state:
        assert part.dim() == 2, "a cell's input and state must be matrices"
    return advanced(
        cell, weighted(x, w_ih, b_ih, True), weighted(state[0], w_hh, b_hh, True), state
    )


def lstm_cell(
    input: Tensor,
    hx: List[Tensor],
    w_ih: Tensor,
    w_hh: Tensor,
    b_ih: Optional[Tensor],
    b_hh: Optional[Tensor],
) -> Tuple[Tensor, Tensor]:
    h, c = single_step("lstm", input, hx, w_ih, w_hh, b_ih, b_hh)
    return h, c


def gru_cell(
    input: Tensor,
    hx: Tensor,
    w_ih: Tensor,
    w_hh: Tensor,
    b_ih: Optional[Tensor],
    b_hh: Optional[Tensor],
) -> Tensor:
    return single_step("gru", input, [hx], w_ih, w_hh, b_ih, b_hh)[0]


def rnn_tanh_cell(
    input: Tensor,
    hx: Tensor,
    w_ih: Tensor,
    w_hh: Tensor,
    b_ih: Optional[Tensor],
    b_hh: Optional[Tensor],
) -> Tensor:
    return single_step("tanh", input, [hx], w_ih, w_hh, b_ih, b_hh)[0]


def rnn_relu_cell(
    input: Tensor,
    hx: Tensor,
    w_ih: Tensor,
    w_hh: Tensor,
    b_ih: Optional[Tensor],
    b_hh: Optional[Tensor],
) -> Tensor:
    return single_step("relu", input, [hx], w_ih, w_hh, b_ih, b_hh)[0]


def sequence_pass(
    cell: str,
    x: Tensor,
    first: List[Tensor],
    params: List[Tensor],
    has_biases: bool,
    backwards: bool,
    reduce_range: bool = False,
) -> Tuple[Tensor, List[Tensor]]:
    """One layer in one direction. A last weight beyond the usual ones projects the output."""
    steps, batch = x.size(0), x.size(1)
    h, c = first[0], first[-1]
    check_same_sizes(h.size(), [batch, params[1].size(1)], "the hidden state")
    assert c.dim() == 2 and c.dtype == x.dtype, "the state does not fit the input"
    # A GRU's reset gate scales the hidden state's bias; other cells can add both biases at once.
    apart = has_biases and cell == "gru"
    bias = params[2] if apart else params[2] + params[3] if has_biases else None
    # The input's share of the gates is one large product, for all steps at once.
    inputs = weighted(x, params[0], bias, reduce_range)
    output = nd.empty([steps, batch, h.size(1)], x.dtype)
    weight, own_bias = params[1], params[3] if apart else None
    is_by_unit = nd.on_gpu() and gate_count(cell) > 1 and not weight.is_quantized
    if is_by_unit:
        check_gates(cell, [inputs.size()[1:], [batch, weight.size(0)]], c)
        weight = by_unit(cell, weight)
        own_bias = None if own_bias is None else by_unit(cell, own_bias)
    for i in range(nd.opaque(steps)):
        t = steps - 1 - i if backwards else i
        hidden = weighted(h, weight, own_bias, reduce_range)
        last = c if cell == "lstm" else h
        if is_by_unit:
            state = advanced_by_unit(cell, inputs[t], hidden, last)
        else:
            state = advanced(cell, inputs[t], hidden, [last])
        h = torch.linear(state[0], params[-1]) if len(params) % 2 == 1 else state[0]
        if cell == "lstm":
            c = state[1]
        output[t].copy_(h)
    return output, [h, c][: len(first)]


def packed_pass(
    cell: str,
    x: Tensor,
    batch_sizes: Tensor,
    first: List[Tensor],
    params: List[Tensor],
    has_biases: bool,
    backwards: bool,
    reduce_range: bool,
) -> Tuple[Tensor, List[Tensor]]:
    """Each step advances the leading rows of the state; the other sequences wait or have ended."""
    steps, batch = batch_sizes.size(0), int(batch_sizes[0])
    check_same_sizes(first[0].size(), [batch, params[1].size(1)], "the hidden state")
    fits = first[-1].dim() == 2 and first[-1].size(0) == batch and first[-1].dtype == x.dtype
    assert fits, "the state does not fit the input"
    inputs = weighted(x[:, 0], params[0], params[2] if has_biases else None, reduce_range)
    state = [nd.dense(part) for part in first]
    output = nd.empty([x.size(0), first[0].size(1)], x.dtype)
    done = 0
    for i in range(nd.opaque(steps)):
        count = int(nd.load(batch_sizes, [steps - 1 - i if backwards else i]))
        start = x.size(0) - done - count if backwards else done
        active = [part.narrow(0, 0, count) for part in state]
        hidden = weighted(active[0], params[1], params[3] if has_biases else None, reduce_range)
        new = advanced(cell, inputs.narrow(0, start, count), hidden, active)
        if len(params) % 2 == 1:
            new[0] = torch.linear(new[0], params[-1])
        for k in range(len(state)):
            active[k].copy_(new[k])
        output.narrow(0, start, count).copy_(active[0])
        done += count
    return output.unsqueeze(1), state


def stacked_passes(
    cell: str,
    input: Tensor,
    hx: List[Tensor],
    params: List[Tensor],
    has_biases: bool,
    layers: int,
    dropout: float,
    train: bool,
    bidirectional: bool,
    batch_first: bool,
    batch_sizes: Optional[Tensor] = None,
    reduce_range: bool = False,
) -> Tuple[Tensor, List[Tensor]]:
    """Packed sequences come with their batch sizes, and have a batch dimension of size 1."""
    check_states(cell, hx)
    assert input.dim() == 3, "a recurrent layer needs a tensor of rank 3"
    x = input.transpose(0, 1) if batch_first else input
    assert x.size(0) > 0, "a recurrent layer needs a sequence of at least one step"
    directions = 2 if bidirectional else 1
    for part in hx:
        assert part.size(0) == layers * directions, "each layer and direction needs one state"
    each = len(params) // (layers * directions)
    finals: List[List[Tensor]] = []
    for layer in range(layers):
        outputs: List[Tensor] = []
        for direction in range(directions):
            k = layer * directions + direction
            first, own = [part[k] for part in hx], params[k * each : (k + 1) * each]
            if batch_sizes is None:
                output, final = sequence_pass(
                    cell, x, first, own, has_biases, direction == 1, reduce_range
                )
            else:
                output, final = packed_pass(
                    cell, x, batch_sizes, first, own, has_biases, direction == 1, reduce_range
                )
            outputs.append(output)
            finals.append(final)
        x = torch.cat(outputs, 2) if bidirectional else outputs[0]
        if train and layer < layers - 1:
            x = torch.dropout(x, dropout, True)
    states = [torch.stack([final[i] for final in finals]) for i in range(len(hx))]
    return x.transpose(0, 1) if batch_first else x, states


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
    output, states = stacked_passes(
        "lstm",
        input,
        hx,
        params,
        has_biases,
        num_layers,
        dropout,
        train,
        bidirectional,
        batch_first,
    )
    return output, states[0], states[1]


def gru(
    input: Tensor,
    hx: Tensor,
    params: List[Tensor],
    has_biases: bool,
    num_layers: int,
    dropout: float,
    train: bool,
    bidirectional: bool,
    batch_first: bool,
) -> Tuple[Tensor, Tensor]:
    output, states = stacked_passes(
        "gru",
        input,
        [hx],
        params,
        has_biases,
        num_layers,
        dropout,
        train,
        bidirectional,
        batch_first,
    )
    return output, states[0]


def rnn_tanh(
    input: Tensor,
    hx: Tensor,
    params: List[Tensor],
    has_biases: bool,
    num_layers: int,
    dropout: float,
    train: bool,
    bidirectional: bool,
    batch_first: bool,
) -> Tuple[Tensor, Tensor]:
    output, states = stacked_passes(
        "tanh",
        input,
        [hx],
        params,
        has_biases,
        num_layers,
        dropout,
        train,
        bidirectional,
        batch_first,
    )
    return output, states[0]


def rnn_relu(
    input: Tensor,
    hx: Tensor,
    params: List[Tensor],
    has_biases: bool,
    num_layers: int,
    dropout: float,
    train: bool,
    bidirectional: bool,
    batch_first: bool,
) -> Tuple[Tensor, Tensor]:
    output, states = stacked_passes(
        "relu",
        input,
        [hx],
        params,
        has_biases,
        num_layers,
        dropout,
        train,
        bidirectional,
        batch_first,
    )
    return output, states[0]
