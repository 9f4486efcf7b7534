"""The optimisers of ai.onnx.preview.training.

The inputs are the rate, the number of earlier steps, and then all tensors, all their gradients, and
all of each kind of state. The results are in the same order, without the gradients.
"""

from typing import List

import torch
from torch import Tensor

from ...core.promotion import converted


def by_tensor(inputs: List[Tensor], kinds: int) -> List[List[Tensor]]:
    count = (len(inputs) - 2) // kinds
    assert count > 0 and len(inputs) == 2 + count * kinds, "each tensor needs {} inputs".format(
        kinds
    )
    return [inputs[2 + i :: count] for i in range(count)]


def by_kind(updates: List[List[Tensor]]) -> List[Tensor]:
    results: List[Tensor] = []
    for kind in range(len(updates[0])):
        results += [update[kind] for update in updates]
    return results


def ai_onnx_preview_training__Adagrad(
    inputs: List[Tensor], decay_factor: float, epsilon: float, norm_coefficient: float
) -> List[Tensor]:
    updates: List[List[Tensor]] = []
    for own in by_tensor(inputs, 3):
        x, gradient = own[0], own[1] + own[0] * norm_coefficient
        rate, squares = inputs[0] / (inputs[1] * decay_factor + 1), own[2] + gradient * gradient
        updates.append([x - rate * gradient / (squares.sqrt() + epsilon), squares])
    return by_kind(updates)


def ai_onnx_preview_training__Adam(
    inputs: List[Tensor],
    alpha: float,
    beta: float,
    epsilon: float,
    norm_coefficient: float,
    norm_coefficient_post: float,
) -> List[Tensor]:
    steps = converted(inputs[1], torch.float64)
    correction = torch.rsub(torch.pow(beta, steps), 1).sqrt() / torch.rsub(
        torch.pow(alpha, steps), 1
    )
    rate = converted(inputs[0] * torch.where(steps > 0, correction, 1), inputs[0].dtype)
    updates: List[List[Tensor]] = []
    for own in by_tensor(inputs, 4):
        x, gradient = own[0], own[1] + own[0] * norm_coefficient
        mean = own[2] * alpha + gradient * (1 - alpha)
        squares = own[3] * beta + gradient * gradient * (1 - beta)
        moved = x - rate * mean / (squares.sqrt() + epsilon)
        updates.append([moved * (1 - norm_coefficient_post), mean, squares])
    return by_kind(updates)


def ai_onnx_preview_training__Momentum(
    inputs: List[Tensor], alpha: float, beta: float, mode: str, norm_coefficient: float
) -> List[Tensor]:
    assert mode == "standard" or mode == "nesterov", "there is no mode {}".format(mode)
    updates: List[List[Tensor]] = []
    for own in by_tensor(inputs, 3):
        x, gradient = own[0], own[1] + own[0] * norm_coefficient
        velocity = own[2] * alpha + torch.where(inputs[1] > 0, gradient * beta, gradient)
        step = velocity if mode == "standard" else gradient + velocity * alpha
        updates.append([x - inputs[0] * step, velocity])
    return by_kind(updates)
