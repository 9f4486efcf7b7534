"""The steps of ONNX's recurrent layers in full, for what PyTorch's layers lack.

An activation is its name in lower case, its alpha and its beta.
"""

from typing import List, Optional, Tuple

import torch
from torch import Tensor

from ...core import nd
from ...nn.recurrent import gate
from .integer_layers import dynamic_matmul


def activation_list(
    names: List[str], alphas: Optional[List[float]], betas: Optional[List[float]]
) -> List[Tuple[str, float, float]]:
    """Each activation that has a parameter takes the next of those that are given."""
    result: List[Tuple[str, float, float]] = []
    i, j = 0, 0
    for given in names:
        name = given.lower()
        alpha = 0.2 if name == "hardsigmoid" else 0.01 if name == "leakyrelu" else 1.0
        beta = 0.5 if name == "hardsigmoid" else 1.0 if name == "scaledtanh" else 0.0
        has_beta = name in ["affine", "hardsigmoid", "scaledtanh"]
        has_alpha = has_beta or name in ["elu", "leakyrelu", "thresholdedrelu"]
        if has_alpha and alphas is not None and i < len(alphas):
            alpha, i = alphas[i], i + 1
        if has_beta and betas is not None and j < len(betas):
            beta, j = betas[j], j + 1
        result.append((name, alpha, beta))
    return result


def activated(x: Tensor, activation: Tuple[str, float, float], clip: Optional[float]) -> Tensor:
    name, alpha, beta = activation
    if clip is not None:
        x = x.clamp(-clip, clip)
    if name == "sigmoid" or name == "tanh":
        return x.sigmoid() if name == "sigmoid" else x.tanh()
    if name == "relu" or name == "leakyrelu":
        return x.relu() if name == "relu" else torch.leaky_relu(x, alpha)
    if name == "affine" or name == "hardsigmoid":
        return x * alpha + beta if name == "affine" else (x * alpha + beta).clamp(0, 1)
    if name == "softsign" or name == "softplus":
        return x / (x.abs() + 1) if name == "softsign" else torch.softplus(x)
    if name == "elu" or name == "thresholdedrelu":
        return torch.elu(x, alpha) if name == "elu" else torch.where(x > alpha, x, 0)
    if name != "scaledtanh":
        nd.refuse("the activation {} is not supported".format(name))
    return (x * beta).tanh() * alpha


def affine(x: Tensor, parameters: List[Tensor]) -> Tensor:
    """The parameters are a weight and a bias, and for one of bytes its scale and zero point."""
    if len(parameters) == 2:
        return torch.linear(x, parameters[0], parameters[1])
    weight, bias, scale, zero = parameters
    return dynamic_matmul(x, weight.t(), scale, zero) + bias


def lstm_step(
    sums: Tensor,
    c: Tensor,
    peepholes: Optional[Tensor],
    functions: List[Tuple[str, float, float]],
    clip: Optional[float],
    is_coupled: bool,
) -> Tuple[Tensor, Tensor]:
    admit, emit, forget, candidate = [gate(sums, i, c) for i in range(4)]
    if peepholes is not None:
        admit, forget = admit + gate(peepholes, 0, c) * c, forget + gate(peepholes, 2, c) * c
    admit = activated(admit, functions[0], clip)
    forget = torch.rsub(admit, 1) if is_coupled else activated(forget, functions[0], clip)
    kept = forget * c + admit * activated(candidate, functions[1], clip)
    if peepholes is not None:
        emit = emit + gate(peepholes, 1, c) * kept
    return activated(emit, functions[0], clip) * activated(kept, functions[2], None), kept


def gru_step(
    inputs: Tensor,
    h: Tensor,
    weight: Tensor,
    bias: Tensor,
    functions: List[Tuple[str, float, float]],
    clip: Optional[float],
    resets_last: bool,
) -> Tensor:
    last = 2 * h.size(1)
    sums = inputs[:, :last] + torch.linear(h, weight[:last], bias[:last])
    update, reset = [activated(gate(sums, i, h), functions[0], clip) for i in range(2)]
    own = torch.linear(h if resets_last else reset * h, weight[last:], bias[last:])
    candidate = activated(
        inputs[:, last:] + (reset * own if resets_last else own), functions[1], clip
    )
    return (h - candidate) * update + candidate


def stepped_pass(
    cell: str,
    x: Tensor,
    first: List[Tensor],
    parameters: List[Tensor],
    peepholes: Optional[Tensor],
    lengths: Optional[Tensor],
    functions: List[Tuple[str, float, float]],
    clip: Optional[float],
    is_variant: bool,
    backwards: bool,
) -> List[Tensor]:
    """One direction's outputs and last state. Past its length, a sequence waits and gives zeros."""
    inputs, own, steps = affine(x, parameters[::2]), parameters[1::2], x.size(0)
    h, c = first[0], first[-1]
    output = nd.empty([steps] + h.size(), x.dtype)
    for i in range(nd.opaque(steps)):
        t = steps - 1 - i if backwards else i
        kept = c
        if cell == "gru":
            shown = gru_step(inputs[t], h, own[0], own[1], functions, clip, is_variant)
        elif cell == "lstm":
            sums = inputs[t] + affine(h, own)
            shown, kept = lstm_step(sums, c, peepholes, functions, clip, is_variant)
        else:
            shown = activated(inputs[t] + affine(h, own), functions[0], clip)
        if lengths is None:
            h, c = shown, kept
            output[t].copy_(shown)
        else:
            runs = lengths.unsqueeze(1) > t
            h, c = torch.where(runs, shown, h), torch.where(runs, kept, c)
            output[t].copy_(torch.where(runs, shown, 0))
    if lengths is not None:
        h, c = [torch.where(lengths.unsqueeze(1) > 0, part, 0) for part in [h, c]]
    return [output, h, c][: len(first) + 1]
