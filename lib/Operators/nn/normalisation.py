"""Normalisations over layers, batches, instances and groups."""

from typing import List, Optional, Tuple

from torch import Tensor

from ..core import nd
from ..core.dtype_limits import machine_epsilon
from ..core.memory_formats import has_formats, in_format_of
from ..core.promotion import converted, is_inexact, widened
from ..core.sizes import check_same_sizes
from ..core.tags import saves, takes_mkldnn
from ..reductions.reductions import reduced_count
from ..shape.views import along, other_dims
from .activations import activation_input


def standardised(x: Tensor, dims: List[int], eps: float) -> Tensor:
    mean, variance = mean_and_variance(x, dims)
    return (x - mean) * (variance + eps).rsqrt()


def trailing_dims(x: Tensor, sizes: List[int]) -> List[int]:
    assert len(sizes) > 0, "a normalisation needs at least one dimension"
    check_same_sizes(x.size()[-len(sizes) :], sizes, "the normalised dimensions")
    return [-d - 1 for d in range(len(sizes))]


@saves(input="input")
def layer_norm(
    input: Tensor,
    normalized_shape: List[int],
    weight: Optional[Tensor],
    bias: Optional[Tensor],
    eps: float,
    cudnn_enable: bool,
) -> Tensor:
    result = standardised(activation_input(input), trailing_dims(input, normalized_shape), eps)
    if weight is not None:
        check_same_sizes(weight.size(), normalized_shape, "layer_norm's weight")
        result = result * widened(weight)
    if bias is not None:
        check_same_sizes(bias.size(), normalized_shape, "layer_norm's bias")
        result = result + widened(bias)
    return nd.dense(converted(result, input.dtype))


def reciprocal_rms(x: Tensor, sizes: List[int], eps: Optional[float]) -> Tensor:
    power = (x * x).mean(trailing_dims(x, sizes), True)
    return (power + (machine_epsilon(x.dtype) if eps is None else eps)).rsqrt()


def rms_norm(
    input: Tensor, normalized_shape: List[int], weight: Optional[Tensor], eps: Optional[float]
) -> Tensor:
    assert is_inexact(input.dtype), "rms_norm needs floats or complex numbers"
    x = widened(input)
    result = x * reciprocal_rms(x, normalized_shape, eps)
    if weight is not None:
        check_same_sizes(weight.size(), normalized_shape, "rms_norm's weight")
        result = result * widened(weight)
    return in_format_of(input, converted(result, input.dtype))


def per_channel(values: Tensor, x: Tensor) -> Tensor:
    assert values.numel() == x.size(1), "expected {} channels, got {}".format(
        values.numel(), x.size(1)
    )
    return along(converted(values, x.dtype).flatten(), 1, x.size())


def channel_affine(x: Tensor, weight: Optional[Tensor], bias: Optional[Tensor]) -> Tensor:
    scaled = x if weight is None else x * per_channel(weight, x)
    return scaled if bias is None else scaled + per_channel(bias, x)


def mean_and_variance(x: Tensor, dims: List[int]) -> Tuple[Tensor, Tensor]:
    mean = x.mean(dims, True)
    return mean, ((x - mean) * (x - mean)).mean(dims, True)


def move_towards(running: Tensor, latest: Tensor, momentum: float) -> None:
    check_same_sizes([running.numel()], [latest.size(1)], "the running statistics")
    average = latest.mean([0]).reshape(running.size())
    running.copy_(average * momentum + widened(running) * (1 - momentum))


def track_statistics(
    x: Tensor,
    dims: List[int],
    running_mean: Optional[Tensor],
    running_var: Optional[Tensor],
    momentum: float,
) -> None:
    if (running_mean is not None or running_var is not None) and x.numel() > 0:
        mean, variance = mean_and_variance(x, dims)
        count = reduced_count(x, dims)
        if running_mean is not None:
            move_towards(running_mean, mean, momentum)
        if running_var is not None:
            move_towards(running_var, variance * count / (count - 1), momentum)


def batch_layout(input: Tensor, result: Tensor) -> Tensor:
    values = converted(result, input.dtype)
    return nd.laid_out("dense_format", [input], values) if has_formats(input) else nd.dense(values)


@takes_mkldnn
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
    if input.dim() < 2:
        assert input.numel() == 0, "batch_norm needs a batch of channels"
        return input.clone()
    x = activation_input(input)
    if training:
        result = standardised(x, other_dims(x.dim(), [1]), eps)
        track_statistics(x, other_dims(x.dim(), [1]), running_mean, running_var, momentum)
        return batch_layout(input, channel_affine(result, weight, bias))
    assert running_mean is not None and running_var is not None, "batch_norm needs statistics"
    # All but the last step are on one number for each channel, and so fold at compile time.
    channels = nd.empty([1, x.size(1)], x.dtype)
    scale = channel_affine((per_channel(running_var, channels) + eps).rsqrt(), weight, None)
    shift = channel_affine(-per_channel(running_mean, channels) * scale, None, bias)
    factors = [x, per_channel(scale, x), per_channel(shift, x)]
    return batch_layout(input, nd.map("fma", factors, x.dtype))


def instance_norm(
    input: Tensor,
    weight: Optional[Tensor],
    bias: Optional[Tensor],
    running_mean: Optional[Tensor],
    running_var: Optional[Tensor],
    use_input_stats: bool,
    momentum: float,
    eps: float,
    cudnn_enabled: bool,
) -> Tensor:
    if use_input_stats:
        result = group_norm(input, max(input.size(1), 1), weight, bias, eps, False)
        dims = other_dims(input.dim(), [0, 1])
        track_statistics(widened(input), dims, running_mean, running_var, momentum)
        return nd.dense(result)
    return nd.dense(
        batch_norm(input, weight, bias, running_mean, running_var, False, momentum, eps, False)
    )


def group_norm(
    input: Tensor,
    num_groups: int,
    weight: Optional[Tensor],
    bias: Optional[Tensor],
    eps: float,
    cudnn_enabled: bool,
) -> Tensor:
    divides = num_groups > 0 and input.size(1) % num_groups == 0
    assert divides, "{} groups do not divide {} channels".format(num_groups, input.size(1))
    x = activation_input(input).unflatten(1, [num_groups, input.size(1) // num_groups])
    result = standardised(x, other_dims(x.dim(), [0, 1]), eps).flatten(1, 2)
    return in_format_of(input, converted(channel_affine(result, weight, bias), input.dtype))
