"""Embeddings, dropout and normalisation."""

from typing import List, Optional

import torch
from torch import Tensor

from . import nd
from .activations import activation_input
from .promotion import converted, widened
from .sizes import check_same_sizes
from .views import along, broadcast


def check_no_dropout(p: float, train: bool) -> None:
    assert p >= 0 and p <= 1, "the probability of dropout must be between 0 and 1"
    if train and p > 0:
        nd.refuse("the model was saved in training mode; call .eval() on it before saving")


def dropout(input: Tensor, p: float, train: bool) -> Tensor:
    check_no_dropout(p, train)
    return input


def dropout_(self: Tensor, p: float, train: bool) -> Tensor:
    return dropout(self, p, train)


def embedding(
    weight: Tensor, indices: Tensor, padding_idx: int, scale_grad_by_freq: bool, sparse: bool
) -> Tensor:
    assert weight.dim() == 2, "an embedding's weight must be a matrix"
    assert indices.dtype in [torch.int32, torch.int64], "indices must be int32 or int64"
    rows = converted(indices, torch.int64)
    if bool(((rows < 0) | (rows >= weight.size(0))).any()):
        raise IndexError("an index is out of range for {} embeddings".format(weight.size(0)))
    sizes = rows.size() + [weight.size(1)]
    columns = along(nd.iota(weight.size(1)), rows.dim(), sizes)
    return nd.gather(weight, [broadcast(rows.unsqueeze(-1), sizes), columns])


def layer_norm(
    input: Tensor,
    normalized_shape: List[int],
    weight: Optional[Tensor],
    bias: Optional[Tensor],
    eps: float,
    cudnn_enable: bool,
) -> Tensor:
    count = len(normalized_shape)
    assert count > 0, "layer_norm needs at least one dimension"
    check_same_sizes(input.size()[-count:], normalized_shape, "layer_norm's input")
    dims = [-d - 1 for d in range(count)]
    x = activation_input(input)
    centred = x - x.mean(dims, True)
    result = centred * ((centred * centred).mean(dims, True) + eps).rsqrt()
    if weight is not None:
        check_same_sizes(weight.size(), normalized_shape, "layer_norm's weight")
        result = result * widened(weight)
    if bias is not None:
        check_same_sizes(bias.size(), normalized_shape, "layer_norm's bias")
        result = result + widened(bias)
    return nd.dense(converted(result, input.dtype))


def per_channel(values: Tensor, x: Tensor) -> Tensor:
    assert values.numel() == x.size(1), "batch_norm expected {} channels, got {}".format(
        values.numel(), x.size(1)
    )
    return along(converted(values, x.dtype).flatten(), 1, x.size())


def batch_norm(
    input: Tensor,
    weight: Optional[Tensor],
    bias: Optional[Tensor],
    running_mean: Optional[Tensor],
    running_var: Optional[Tensor],
    training: bool,
    momentum: float,
    eps: float,
    cudnn_enabled: bool,
) -> Tensor:
    if training:
        nd.refuse("statistics of the batch are not supported; call .eval() before saving")
    assert running_mean is not None and running_var is not None, "batch_norm needs statistics"
    x = activation_input(input)
    scale = (widened(running_var) + eps).rsqrt()
    result = (x - per_channel(running_mean, x)) * per_channel(scale, x)
    if weight is not None:
        result = result * per_channel(weight, x)
    if bias is not None:
        result = result + per_channel(bias, x)
    return converted(result, input.dtype)
