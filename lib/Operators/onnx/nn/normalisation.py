"""ONNX's normalisations. They compute in float32 or the input's type, whichever is wider."""

from typing import List, Optional

import torch
from torch import Tensor

from ...core import nd
from ...core.promotion import converted, widened
from ...core.sizes import replaced, surely
from ...nn.normalisation import mean_and_variance
from ...shape.views import check_broadcast, origin, other_dims
from ..axes import wrapped_axis
from ..casts import onnx_dtype


def moved_towards(running: Tensor, latest: Tensor, momentum: float) -> Tensor:
    return converted(widened(running) * momentum + latest.flatten() * (1 - momentum), running.dtype)


def onnx__BatchNormalization(
    X: Tensor,
    scale: Tensor,
    B: Tensor,
    mean: Tensor,
    var: Tensor,
    epsilon: float = 1e-5,
    momentum: float = 0.9,
    training_mode: int = 0,
    is_test: int = 1,
    spatial: int = 1,
    opset: int = 0,
) -> List[Tensor]:
    if is_test == 0 or (training_mode != 0 and opset == 0):
        nd.refuse("the model was exported in training mode")
    # Statistics that are not spatial are those of each element of a sample.
    x = X.unsqueeze(1) if X.dim() == 1 else X.flatten(1) if spatial == 0 and mean.dim() > 1 else X
    if training_mode == 0:
        y = torch.batch_norm(x, scale, B, mean, var, False, 0.0, epsilon, False)
        return [y if y.dim() == X.dim() else y.reshape(X.size())]
    centre, spread = mean_and_variance(widened(x), other_dims(x.dim(), [1]))
    y = torch.batch_norm(x, scale, B, centre, spread, False, 0.0, epsilon, False).reshape(X.size())
    return [y, moved_towards(mean, centre, momentum), moved_towards(var, spread, momentum)]


def onnx__InstanceNormalization(
    input: Tensor, scale: Tensor, B: Tensor, epsilon: float = 1e-5
) -> Tensor:
    return torch.instance_norm(input, scale, B, None, None, True, 0.0, epsilon, False)


def onnx__GroupNormalization(
    X: Tensor,
    scale: Tensor,
    bias: Tensor,
    num_groups: int,
    epsilon: float = 1e-5,
    stash_type: int = 1,
    opset: int = 0,
) -> Tensor:
    """Before opset 21, the scale and the bias are those of the groups."""
    assert num_groups > 0, "there must be a group"
    if opset > 0 and opset < 21:
        scale, bias = [x.repeat_interleave(X.size(1) // num_groups) for x in [scale, bias]]
    return torch.group_norm(X, num_groups, scale, bias, epsilon, False)


def dims_from(x: Tensor, axis: int) -> List[int]:
    return [d for d in range(wrapped_axis(axis, x.dim()), x.dim())]


def spans(weight: Optional[Tensor], sizes: List[int]) -> bool:
    return weight is None or (weight.dim() == len(sizes) and surely(weight.size() == sizes))


def scaled_and_shifted(x: Tensor, scale: Tensor, bias: Optional[Tensor]) -> Tensor:
    check_broadcast(scale, x.size())
    if bias is None:
        return x * widened(scale)
    check_broadcast(bias, x.size())
    return x * widened(scale) + widened(bias)


def onnx__LayerNormalization(
    X: Tensor,
    Scale: Tensor,
    B: Optional[Tensor] = None,
    axis: int = -1,
    epsilon: float = 1e-5,
    stash_type: int = 1,
    outputs: int = 1,
) -> List[Tensor]:
    dims = dims_from(X, axis)
    sizes = X.size()[dims[0] :]
    if outputs == 1 and spans(Scale, sizes) and spans(B, sizes):
        return [torch.layer_norm(X, sizes, Scale, B, epsilon, False)]
    mean, variance = mean_and_variance(widened(X), dims)
    factor, stash = (variance + epsilon).rsqrt(), onnx_dtype(stash_type)
    y = scaled_and_shifted((widened(X) - mean) * factor, Scale, B)
    return [converted(y, X.dtype), converted(mean, stash), converted(factor, stash)]


def onnx__RMSNormalization(
    X: Tensor, scale: Tensor, axis: int = -1, epsilon: float = 1e-5, stash_type: int = 1
) -> Tensor:
    y = torch.rms_norm(widened(X), X.size()[wrapped_axis(axis, X.dim()) :], None, epsilon)
    return converted(scaled_and_shifted(y, scale, None), scale.dtype)


def onnx__MeanVarianceNormalization(X: Tensor, axes: Optional[List[int]] = None) -> Tensor:
    mean, variance = mean_and_variance(widened(X), [0, 2, 3] if axes is None else axes)
    return converted((widened(X) - mean) / (variance.sqrt() + 1e-9), X.dtype)


def onnx__LpNormalization(input: Tensor, axis: int = -1, p: int = 2) -> Tensor:
    x = widened(input)
    norm = torch.linalg_vector_norm(x, p, [axis], True)
    return converted(torch.where(norm == 0, 0, x / norm), input.dtype)


def onnx__LRN(
    X: Tensor, size: int, alpha: float = 0.0001, beta: float = 0.75, bias: float = 1.0
) -> Tensor:
    assert size > 0 and size < 1 << 31, "LRN cannot span {} channels".format(size)
    x = widened(X)
    sizes = replaced(x.size(), 1, x.size(1) + size - 1)
    squares = nd.pad(x * x, sizes, replaced(origin(x), 1, (size - 1) // 2), 0)
    sums = squares.unfold(1, size, 1).sum(-1)
    return converted(x * (sums * (alpha / size) + bias).pow(-beta), X.dtype)
