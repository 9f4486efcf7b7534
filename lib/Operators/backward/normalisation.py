"""The gradients of the normalisations, from the statistics that their forward passes give."""

from typing import List, Optional, Tuple

from torch import Tensor

from ..core import nd
from ..core.memory_formats import in_format_of
from ..core.promotion import converted, widened
from ..core.sizes import check_same_sizes, element_count, wrap_dim
from ..nn.normalisation import channel_affine, per_channel, trailing_dims
from ..shape.views import other_dims
from .gradients import if_wanted, incoming


def through_statistics(g: Tensor, standard: Tensor, dims: List[int]) -> Tensor:
    """What is left of a gradient, as the mean and the deviation follow the input."""
    return g - g.mean(dims, True) - standard * (g * standard).mean(dims, True)


def row_statistic(saved: Tensor, x: Tensor, count: int) -> Tensor:
    """One number for each slice of the last `count` dimensions."""
    return converted(saved, x.dtype).reshape(x.size()[:-count] + [1 for _ in range(count)])


def row_affine(g: Tensor, weight: Optional[Tensor], sizes: List[int]) -> Tensor:
    if weight is None:
        return g
    check_same_sizes(weight.size(), sizes, "the weight")
    return g * widened(weight)


def parameter_dtype(weight: Optional[Tensor], input: Tensor) -> int:
    return input.dtype if weight is None else weight.dtype


def native_layer_norm_backward(
    grad_out: Tensor,
    input: Tensor,
    normalized_shape: List[int],
    mean: Tensor,
    rstd: Tensor,
    weight: Optional[Tensor],
    bias: Optional[Tensor],
    output_mask: List[bool],
) -> Tuple[Tensor, Tensor, Tensor]:
    g, x = incoming(grad_out, input.size()), widened(input)
    dims = trailing_dims(x, normalized_shape)
    centre, scale = [row_statistic(saved, x, len(dims)) for saved in [mean, rstd]]
    standard = (x - centre) * scale
    own = through_statistics(row_affine(g, weight, normalized_shape), standard, dims) * scale
    of_weight, of_bias = [nd.dense(y.sum_to_size(normalized_shape)) for y in [g * standard, g]]
    return (
        if_wanted(output_mask[0], nd.dense(own), input.dtype),
        if_wanted(output_mask[1], of_weight, parameter_dtype(weight, input)),
        if_wanted(output_mask[2], of_bias, parameter_dtype(bias, input)),
    )


def _fused_rms_norm_backward(
    grad_out: Tensor,
    input: Tensor,
    normalized_shape: List[int],
    rstd: Tensor,
    weight: Optional[Tensor],
    output_mask: List[bool],
) -> Tuple[Tensor, Tensor]:
    g, x = incoming(grad_out, input.size()), widened(input)
    dims = trailing_dims(x, normalized_shape)
    scale = row_statistic(rstd, x, len(dims))
    standard, weighted = x * scale, row_affine(g, weight, normalized_shape)
    own = (weighted - standard * (weighted * standard).mean(dims, True)) * scale
    of_weight = nd.dense((g * standard).sum_to_size(normalized_shape))
    return (
        if_wanted(output_mask[0], nd.dense(own), input.dtype),
        if_wanted(output_mask[1], of_weight, parameter_dtype(weight, input)),
    )


def channel_gradients(
    own: Tensor, g: Tensor, standard: Tensor, input: Tensor, dtype: int, output_mask: List[bool]
) -> Tuple[Tensor, Tensor, Tensor]:
    """Adds those of a weight and a bias of this dtype to the input's own."""
    dims = other_dims(g.dim(), [1])
    return (
        if_wanted(output_mask[0], in_format_of(input, own), input.dtype),
        if_wanted(output_mask[1], (g * standard).sum(dims), dtype),
        if_wanted(output_mask[2], g.sum(dims), dtype),
    )


def native_group_norm_backward(
    grad_out: Tensor,
    input: Tensor,
    mean: Tensor,
    rstd: Tensor,
    weight: Optional[Tensor],
    N: int,
    C: int,
    HxW: int,
    group: int,
    output_mask: List[bool],
) -> Tuple[Tensor, Tensor, Tensor]:
    given = input.size()[:2] + [element_count(input.size()[2:])]
    check_same_sizes(given, [N, C, HxW], "native_group_norm's batch, channels and area")
    assert group > 0 and C % group == 0, "{} groups do not divide {} channels".format(group, C)
    g, groups = incoming(grad_out, input.size()), [group, input.size(1) // group]
    x, weighted = [
        y.unflatten(1, groups) for y in [widened(input), channel_affine(g, weight, None)]
    ]
    centre, scale = [row_statistic(saved, x, x.dim() - 2) for saved in [mean, rstd]]
    standard = (x - centre) * scale
    own = through_statistics(weighted, standard, other_dims(x.dim(), [0, 1])) * scale
    dtype = parameter_dtype(weight, input)
    return channel_gradients(
        own.flatten(1, 2), g, standard.flatten(1, 2), input, dtype, output_mask
    )


def native_batch_norm_backward(
    grad_out: Tensor,
    input: Tensor,
    weight: Optional[Tensor],
    running_mean: Optional[Tensor],
    running_var: Optional[Tensor],
    save_mean: Optional[Tensor],
    save_invstd: Optional[Tensor],
    train: bool,
    eps: float,
    output_mask: List[bool],
) -> Tuple[Tensor, Tensor, Tensor]:
    g, x = incoming(grad_out, input.size()), widened(input)
    mean, spread = (save_mean, save_invstd) if train else (running_mean, running_var)
    assert mean is not None and spread is not None, "batch_norm's gradient needs its statistics"
    scale = per_channel(spread if train else (converted(spread, x.dtype) + eps).rsqrt(), x)
    standard = (x - per_channel(mean, x)) * scale
    own = through_statistics(g, standard, other_dims(x.dim(), [1])) if train else g
    own = channel_affine(own * scale, weight, None)
    return channel_gradients(own, g, standard, input, parameter_dtype(weight, mean), output_mask)


def batch_norm_backward(
    grad_out: Tensor,
    input: Tensor,
    weight: Optional[Tensor],
    running_mean: Optional[Tensor],
    running_var: Optional[Tensor],
    save_mean: Optional[Tensor],
    save_var: Optional[Tensor],
    update: bool,
    eps: float,
    output_mask: List[bool],
    reserve: Tensor,
) -> Tuple[Tensor, Tensor, Tensor]:
    """Despite its name, `save_var` is the reciprocal of the deviation."""
    return native_batch_norm_backward(
        grad_out,
        input,
        weight,
        running_mean,
        running_var,
        save_mean,
        save_var,
        update,
        eps,
        output_mask,
    )


def _weight_norm_interface_backward(
    grad_w: Tensor, saved_v: Tensor, saved_g: Tensor, saved_norms: Tensor, dim: int
) -> Tuple[Tensor, Tensor]:
    g, kept = incoming(grad_w, saved_v.size()), wrap_dim(dim, saved_v.dim())
    sizes = [g.size(d) if d == kept else 1 for d in range(g.dim())]
    gains, norms = [widened(x).reshape(sizes) for x in [saved_g, saved_norms]]
    direction = widened(saved_v) / norms
    of_gains = (g * direction).sum_to_size(sizes)
    own = (g - direction * of_gains) * (gains / norms)
    of_gains = converted(of_gains, saved_g.dtype).reshape(saved_g.size())
    return nd.dense(converted(own, saved_v.dtype)), of_gains
