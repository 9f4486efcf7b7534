"""ONNX's recurrent layers. The usual ones are PyTorch's, with the gates in another order."""

from typing import List, Optional, Tuple

import torch
from torch import Tensor

from ...core import nd
from ...core.promotion import converted, floating
from ...core.sizes import check_same_sizes
from ...nn.recurrent import gate_count
from ..indexing import check_lengths
from .cells import activation_list, stepped_pass


def gates_in_order(x: Tensor, order: List[int]) -> Tensor:
    width = x.size(0) // len(order)
    return torch.cat([x.narrow(0, gate * width, width) for gate in order])


def direction_parameters(W: Tensor, R: Tensor, B: Optional[Tensor], d: int) -> List[Tensor]:
    biases = nd.fill([2 * W.size(1)], 0, floating(W.dtype)) if B is None else B[d]
    return [W[d], R[d], biases[: W.size(1)], biases[W.size(1) :]]


def pytorch_layer(
    cell: str, x: Tensor, state: List[Tensor], W: Tensor, R: Tensor, B: Optional[Tensor], count: int
) -> List[Tensor]:
    order = [0, 2, 3, 1] if cell == "lstm" else [1, 0, 2] if cell == "gru" else [0]
    has_biases, both = B is not None, count == 2
    parameters: List[Tensor] = []
    for d in range(count):
        own = direction_parameters(W, R, B, d)[: 4 if has_biases else 2]
        parameters += [gates_in_order(parameter, order) for parameter in own]
    h, c = state[0], state[-1]
    if cell == "lstm":
        y, h, c = torch.lstm(x, state, parameters, has_biases, 1, 0.0, False, both, False)
    elif cell == "gru":
        y, h = torch.gru(x, h, parameters, has_biases, 1, 0.0, False, both, False)
    elif cell == "tanh":
        y, h = torch.rnn_tanh(x, h, parameters, has_biases, 1, 0.0, False, both, False)
    else:
        y, h = torch.rnn_relu(x, h, parameters, has_biases, 1, 0.0, False, both, False)
    return [y.unflatten(2, [count, R.size(2)]).transpose(1, 2), h, c][: len(state) + 1]


def direction_count(direction: str) -> int:
    """The schema of the first GRU misspells its default."""
    known = direction in ["forward", "foward", "reverse", "bidirectional"]
    assert known, "there is no direction {}".format(direction)
    return 2 if direction == "bidirectional" else 1


def first_state(given: Optional[Tensor], sizes: List[int], dtype: int, layout: int) -> Tensor:
    if given is None:
        return nd.fill(sizes, 0, dtype)
    state = converted(given if layout == 0 else given.transpose(0, 1), dtype)
    check_same_sizes(state.size(), sizes, "the first state")
    return state


def onnx_layer(
    cell: str,
    X: Tensor,
    weights: Tuple[Tensor, Tensor, Optional[Tensor], Optional[Tensor]],
    lengths: Optional[Tensor],
    initial: List[Optional[Tensor]],
    activations: Tuple[Optional[List[str]], Optional[List[float]], Optional[List[float]]],
    clip: Optional[float],
    direction: str,
    layout: int,
    is_variant: bool,
    quantization: Optional[List[Tensor]] = None,
) -> List[Tensor]:
    """The variant of an LSTM couples two gates, and that of a GRU resets after its product.

    Weights of bytes come with the scales of W and R, and then their zero points.
    """
    W, R, B, P = weights
    assert X.dim() == 3 and R.dim() == 3, "a recurrent layer needs tensors of rank 3"
    x, count, width = X if layout == 0 else X.transpose(0, 1), direction_count(direction), R.size(2)
    rows = gate_count(cell) * width
    check_same_sizes(W.size(), [count, rows, x.size(2)], "the weights")
    check_same_sizes(R.size(), [count, rows, width], "the recurrent weights")
    if B is not None:
        check_same_sizes(B.size(), [count, 2 * rows], "the biases")
    if P is not None:
        check_same_sizes(P.size(), [count, 3 * width], "the peepholes")
    if lengths is not None:
        check_lengths(lengths, x.size(1), x.size(0))
    state = [first_state(given, [count, x.size(1), width], x.dtype, layout) for given in initial]

    usual = ["sigmoid", "tanh", "tanh"][: gate_count(cell) - 1] if gate_count(cell) > 1 else [cell]
    given, alphas, betas = activations
    functions = activation_list(usual * count if given is None else given, alphas, betas)
    assert len(functions) >= len(usual) * count, "each direction needs its activations"
    is_usual = lengths is None and P is None and clip is None and is_variant == (cell == "gru")
    for i in range(len(usual) * count):
        is_usual = is_usual and functions[i][0] == usual[i % len(usual)]

    extras: List[Tensor] = [] if quantization is None else quantization
    if is_usual and direction != "reverse" and len(extras) == 0:
        results = pytorch_layer(cell, x, state, W, R, B, count)
    else:
        passes = [
            stepped_pass(
                cell,
                x,
                [part[d] for part in state],
                direction_parameters(W, R, B, d) + [extra[d] for extra in extras],
                None if P is None else P[d],
                lengths,
                functions[d * len(usual) :],
                clip,
                is_variant,
                d == 1 or direction == "reverse",
            )
            for d in range(count)
        ]
        results = [
            torch.stack([own[i] for own in passes], int(i == 0)) for i in range(len(state) + 1)
        ]
    return results if layout == 0 else [result.movedim(-2, 0) for result in results]


def onnx__LSTM(
    X: Tensor,
    W: Tensor,
    R: Tensor,
    B: Optional[Tensor] = None,
    sequence_lens: Optional[Tensor] = None,
    initial_h: Optional[Tensor] = None,
    initial_c: Optional[Tensor] = None,
    P: Optional[Tensor] = None,
    activation_alpha: Optional[List[float]] = None,
    activation_beta: Optional[List[float]] = None,
    activations: Optional[List[str]] = None,
    clip: Optional[float] = None,
    direction: str = "forward",
    hidden_size: int = 0,
    input_forget: int = 0,
    layout: int = 0,
    output_sequence: int = 0,
) -> List[Tensor]:
    functions, state = (activations, activation_alpha, activation_beta), [initial_h, initial_c]
    weights, coupled = (W, R, B, P), input_forget != 0
    return onnx_layer(
        "lstm", X, weights, sequence_lens, state, functions, clip, direction, layout, coupled
    )


def onnx__GRU(
    X: Tensor,
    W: Tensor,
    R: Tensor,
    B: Optional[Tensor] = None,
    sequence_lens: Optional[Tensor] = None,
    initial_h: Optional[Tensor] = None,
    activation_alpha: Optional[List[float]] = None,
    activation_beta: Optional[List[float]] = None,
    activations: Optional[List[str]] = None,
    clip: Optional[float] = None,
    direction: str = "forward",
    hidden_size: int = 0,
    layout: int = 0,
    linear_before_reset: int = 0,
    output_sequence: int = 0,
) -> List[Tensor]:
    functions = (activations, activation_alpha, activation_beta)
    weights, is_late = (W, R, B, None), linear_before_reset != 0
    return onnx_layer(
        "gru", X, weights, sequence_lens, [initial_h], functions, clip, direction, layout, is_late
    )


def onnx__RNN(
    X: Tensor,
    W: Tensor,
    R: Tensor,
    B: Optional[Tensor] = None,
    sequence_lens: Optional[Tensor] = None,
    initial_h: Optional[Tensor] = None,
    activation_alpha: Optional[List[float]] = None,
    activation_beta: Optional[List[float]] = None,
    activations: Optional[List[str]] = None,
    clip: Optional[float] = None,
    direction: str = "forward",
    hidden_size: int = 0,
    layout: int = 0,
    output_sequence: int = 0,
) -> List[Tensor]:
    cell = "relu" if activations is not None and activations[0] == "Relu" else "tanh"
    functions, weights = (activations, activation_alpha, activation_beta), (W, R, B, None)
    return onnx_layer(
        cell, X, weights, sequence_lens, [initial_h], functions, clip, direction, layout, False
    )
