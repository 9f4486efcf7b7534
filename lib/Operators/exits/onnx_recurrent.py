"""A recurrent layer in one direction, as ONNX's LSTM, GRU or RNN."""

from typing import List, Tuple

from torch import Tensor

from ..core import nd
from ..core.roles import variant_of
from ..core.sizes import check_same_sizes
from ..nn.recurrent import gate_count, sequence_pass
from .whole import has_onnx_kernels


def in_onnx_order(cell: str, x: Tensor) -> Tensor:
    """Of the gates, along the first dimension."""
    order = [0, 3, 1, 2] if cell == "lstm" else [1, 0, 2] if cell == "gru" else [0]
    units = x.size(0) // len(order)
    return nd.concat([x.narrow(0, gate * units, units) for gate in order], 0).unsqueeze(0)


@variant_of(sequence_pass, "onnx")
def onnx_sequence_pass(
    cell: str,
    x: Tensor,
    first: List[Tensor],
    params: List[Tensor],
    has_biases: bool,
    backwards: bool,
    reduce_range: bool = False,
) -> Tuple[Tensor, List[Tensor]]:
    is_projected, units = len(params) % 2 == 1, params[1].size(1)
    if is_projected or params[0].is_quantized or not has_onnx_kernels(x) or not nd.is_known(units):
        return sequence_pass(cell, x, first, params, has_biases, backwards, reduce_range)
    steps, batch, gates = x.size(0), x.size(1), gate_count(cell) * units
    for part in first:
        check_same_sizes(part.size(), [batch, units], "the hidden state")
    check_same_sizes(params[0].size(), [gates, x.size(2)], "the input's weight")
    for part in first + params:
        assert part.dtype == x.dtype, "the state or a weight does not fit the input"

    own = [in_onnx_order(cell, part) for part in params]
    bias = nd.concat(own[2:], 1) if has_biases else None
    states = [part.unsqueeze(0) for part in first]
    models = [nd.empty([steps, 1, batch, units], x.dtype)] + states
    size, direction = ("hidden_size", units), ("direction", "reverse" if backwards else "forward")
    inputs = (x, own[0], own[1], bias, None, states[0])
    if cell == "lstm":
        both = (x, own[0], own[1], bias, None, states[0], states[1])
        results = nd.whole("LSTM", both, (size, direction), models)
    elif cell == "gru":
        results = nd.whole("GRU", inputs, (size, direction, ("linear_before_reset", 1)), models)
    else:
        activation = ("activations", ["Tanh" if cell == "tanh" else "Relu"])
        results = nd.whole("RNN", inputs, (size, direction, activation), models)
    return results[0].select(1, 0), [last.select(0, 0) for last in results[1:]]
