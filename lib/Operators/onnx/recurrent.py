"""ONNX's recurrent layers, as PyTorch's with the gates in another order."""

from typing import List, Optional, Tuple

import torch
from torch import Tensor

from ..core import nd
from ..core.promotion import converted


def gates_in_order(x: Tensor, order: List[int]) -> Tensor:
    width = x.size(0) // len(order)
    return torch.cat([x.narrow(0, gate * width, width) for gate in order])


def layer_parameters(
    W: Tensor, R: Tensor, B: Optional[Tensor], lengths: Optional[Tensor], order: List[int]
) -> List[Tensor]:
    if lengths is not None:
        nd.refuse("sequences of different lengths are not supported")
    parameters: List[Tensor] = []
    for d in range(W.size(0)):
        parameters += [W[d], R[d]]
        if B is not None:
            parameters += [B[d][: W.size(1)], B[d][W.size(1) :]]
    return [gates_in_order(parameter, order) for parameter in parameters]


def first_state(given: Optional[Tensor], X: Tensor, R: Tensor) -> Tensor:
    if given is None:
        return nd.fill([R.size(0), X.size(1), R.size(2)], 0, X.dtype)
    return converted(given, X.dtype)


def runs_both_ways(direction: str) -> bool:
    if direction != "forward" and direction != "bidirectional":
        nd.refuse("the direction {} is not supported".format(direction))
    return direction == "bidirectional"


def by_direction(output: Tensor, R: Tensor) -> Tensor:
    return output.unflatten(2, [R.size(0), R.size(2)]).transpose(1, 2)


def onnx__LSTM(
    X: Tensor,
    W: Tensor,
    R: Tensor,
    B: Optional[Tensor] = None,
    sequence_lens: Optional[Tensor] = None,
    initial_h: Optional[Tensor] = None,
    initial_c: Optional[Tensor] = None,
    direction: str = "forward",
    hidden_size: int = 0,
) -> Tuple[Tensor, Tensor, Tensor]:
    parameters = layer_parameters(W, R, B, sequence_lens, [0, 2, 3, 1])
    state, both = (
        [first_state(initial_h, X, R), first_state(initial_c, X, R)],
        runs_both_ways(direction),
    )
    output, h, c = torch.lstm(X, state, parameters, B is not None, 1, 0.0, False, both, False)
    return by_direction(output, R), h, c


def onnx__GRU(
    X: Tensor,
    W: Tensor,
    R: Tensor,
    B: Optional[Tensor] = None,
    sequence_lens: Optional[Tensor] = None,
    initial_h: Optional[Tensor] = None,
    direction: str = "forward",
    hidden_size: int = 0,
    linear_before_reset: int = 0,
) -> Tuple[Tensor, Tensor]:
    if linear_before_reset == 0:
        nd.refuse("only PyTorch's form, with linear_before_reset, is supported")
    parameters = layer_parameters(W, R, B, sequence_lens, [1, 0, 2])
    state, both = first_state(initial_h, X, R), runs_both_ways(direction)
    output, h = torch.gru(X, state, parameters, B is not None, 1, 0.0, False, both, False)
    return by_direction(output, R), h


def onnx__RNN(
    X: Tensor,
    W: Tensor,
    R: Tensor,
    B: Optional[Tensor] = None,
    sequence_lens: Optional[Tensor] = None,
    initial_h: Optional[Tensor] = None,
    activations: Optional[List[str]] = None,
    direction: str = "forward",
    hidden_size: int = 0,
) -> Tuple[Tensor, Tensor]:
    names = ["Tanh"] if activations is None else activations
    if names[0] != names[-1] or names[0] not in ["Tanh", "Relu"]:
        nd.refuse("the activation must be Tanh or Relu, in both directions")
    parameters = layer_parameters(W, R, B, sequence_lens, [0])
    state, both = first_state(initial_h, X, R), runs_both_ways(direction)
    if names[0] == "Tanh":
        output, h = torch.rnn_tanh(X, state, parameters, B is not None, 1, 0.0, False, both, False)
    else:
        output, h = torch.rnn_relu(X, state, parameters, B is not None, 1, 0.0, False, both, False)
    return by_direction(output, R), h
