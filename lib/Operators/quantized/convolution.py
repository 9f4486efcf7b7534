"""Quantised convolutions. Those in one dimension have the weights of one in two, of height 1."""

from typing import List, Optional

import torch
from torch import Tensor

from ..core import nd
from ..core.memory_formats import in_channels_last
from ..core.nd import PackedConvolution
from ..core.sizes import per_dimension
from ..nn.transposed_convolution import transposed_layer
from .layers import output_steps, scaled_and_biased, weight_scales
from .matmul import summed_windows
from .tensors import (
    centred,
    channels_last_result,
    from_steps,
    from_whole,
    is_symmetric,
    per_tensor,
    quantize_per_tensor_dynamic,
    quantized_parts,
    real_values,
    requantized,
    single,
)


def convolution_sums(x: Tensor, packed: PackedConvolution, rank: int, transposed: bool) -> Tensor:
    weight, _, stride, padding, output_padding, dilation, groups, is_transposed = packed
    assert transposed == is_transposed, "the weights are for another kind of convolution"
    assert x.dim() == rank + 2, "conv{}d got sizes {}".format(rank, x.size())
    axis = quantized_parts(weight)[3]
    assert axis is None or axis == int(transposed), "the weight must be quantised along its outputs"
    batch = x.unsqueeze(2) if rank == 1 else x
    count = batch.dim() - 2
    assert weight.dim() == count + 2, "the weight must have rank {}".format(count + 2)
    if transposed:
        sums = transposed_layer(
            count,
            centred(batch),
            centred(weight),
            None,
            stride,
            padding,
            output_padding,
            groups,
            dilation,
        )
    else:
        assert groups > 0 and weight.size(0) % groups == 0, "the groups do not divide the channels"
        channels = weight.size(1) * groups
        assert x.size(1) == channels, "expected {} channels, got {}".format(channels, x.size(1))
        steps, margins, gaps = [
            per_dimension(each, count, "a setting") for each in [stride, padding, dilation]
        ]
        sums = summed_windows(batch, weight, steps, margins, gaps, groups)
    return sums.select(2, 0) if rank == 1 else sums


def real_convolution(x: Tensor, packed: PackedConvolution, rank: int) -> Tensor:
    """As oneDNN rounds: it applies the scales in turn, and has the input's from its reciprocal."""
    sums = convolution_sums(x, packed, rank, False) * (1 / single(1 / single(per_tensor(x)[1])))
    return scaled_and_biased(sums, 1, weight_scales(packed[0], sums.size(1)), packed[1])


def static_convolution(
    x: Tensor, packed: PackedConvolution, scale: float, zero: int, rank: int, form: str
) -> Tensor:
    """A deep network makes much of one tie, so this follows LibTorch's choice of a kernel."""
    weight, bias, groups = packed[0], packed[1], packed[6]
    dtype, relu = per_tensor(x)[0].dtype, form == "relu"
    if form != "transposed" and groups <= 100 and is_symmetric(weight):
        whole = (real_convolution(x, packed, rank) * (1 / single(scale)) + zero).round()
        return channels_last_result(from_whole(whole, scale, zero, dtype, relu))
    sums = convolution_sums(x, packed, rank, form == "transposed")
    units = weight_scales(weight, sums.size(1)) * per_tensor(x)[1]
    steps = output_steps(sums, 1, units, bias, scale)
    return channels_last_result(from_steps(steps, scale, zero, dtype, relu))


def dynamic_convolution(
    x: Tensor, packed: PackedConvolution, reduce_range: bool, rank: int, form: str
) -> Tensor:
    """LibTorch quantises the result too, with the input's parameters."""
    input = quantize_per_tensor_dynamic(x, torch.quint8, reduce_range)
    _, scale, zero = per_tensor(input)
    return in_channels_last(real_values(static_convolution(input, packed, scale, zero, rank, form)))


def packed_convolution(
    weight: Tensor, bias: Optional[Tensor], settings: List[List[int]], groups: int
) -> PackedConvolution:
    """The settings are the stride, the padding, the output padding and the dilation."""
    values, scale, zero, axis = quantized_parts(weight)
    if weight.dim() == 3:
        weight = nd.quantized(values.unsqueeze(2), scale, zero, axis)
        settings = [[[1, 0, 0, 1][i], settings[i][-1]] for i in range(4)]
    return weight, bias, settings[0], settings[1], settings[2], settings[3], groups, False


def quantized__conv1d(x: Tensor, packed: PackedConvolution, scale: float, zero: int) -> Tensor:
    return static_convolution(x, packed, scale, zero, 1, "plain")


def quantized__conv1d_relu(x: Tensor, packed: PackedConvolution, scale: float, zero: int) -> Tensor:
    return static_convolution(x, packed, scale, zero, 1, "relu")


def quantized__conv_transpose1d(
    x: Tensor, packed: PackedConvolution, scale: float, zero: int
) -> Tensor:
    return static_convolution(x, packed, scale, zero, 1, "transposed")


def quantized__conv2d(x: Tensor, packed: PackedConvolution, scale: float, zero: int) -> Tensor:
    return static_convolution(x, packed, scale, zero, 2, "plain")


def quantized__conv2d_relu(x: Tensor, packed: PackedConvolution, scale: float, zero: int) -> Tensor:
    return static_convolution(x, packed, scale, zero, 2, "relu")


def quantized__conv_transpose2d(
    x: Tensor, packed: PackedConvolution, scale: float, zero: int
) -> Tensor:
    return static_convolution(x, packed, scale, zero, 2, "transposed")


def quantized__conv3d(x: Tensor, packed: PackedConvolution, scale: float, zero: int) -> Tensor:
    return static_convolution(x, packed, scale, zero, 3, "plain")


def quantized__conv3d_relu(x: Tensor, packed: PackedConvolution, scale: float, zero: int) -> Tensor:
    return static_convolution(x, packed, scale, zero, 3, "relu")


def quantized__conv_transpose3d(
    x: Tensor, packed: PackedConvolution, scale: float, zero: int
) -> Tensor:
    return static_convolution(x, packed, scale, zero, 3, "transposed")


def quantized__conv2d_add(
    x: Tensor, other: Tensor, packed: PackedConvolution, scale: float, zero: int
) -> Tensor:
    result = real_convolution(x, packed, 2) + real_values(other)
    return channels_last_result(requantized(result, scale, zero, per_tensor(x)[0].dtype))


def quantized__conv2d_add_relu(
    x: Tensor, other: Tensor, packed: PackedConvolution, scale: float, zero: int
) -> Tensor:
    result = real_convolution(x, packed, 2) + real_values(other)
    return channels_last_result(requantized(result, scale, zero, per_tensor(x)[0].dtype, True))


def quantized__conv1d_dynamic(x: Tensor, packed: PackedConvolution, reduce_range: bool) -> Tensor:
    return dynamic_convolution(x, packed, reduce_range, 1, "plain")


def quantized__conv_transpose1d_dynamic(
    x: Tensor, packed: PackedConvolution, reduce_range: bool
) -> Tensor:
    return dynamic_convolution(x, packed, reduce_range, 1, "transposed")


def quantized__conv2d_dynamic(x: Tensor, packed: PackedConvolution, reduce_range: bool) -> Tensor:
    return dynamic_convolution(x, packed, reduce_range, 2, "plain")


def quantized__conv_transpose2d_dynamic(
    x: Tensor, packed: PackedConvolution, reduce_range: bool
) -> Tensor:
    return dynamic_convolution(x, packed, reduce_range, 2, "transposed")


def quantized__conv3d_dynamic(x: Tensor, packed: PackedConvolution, reduce_range: bool) -> Tensor:
    return dynamic_convolution(x, packed, reduce_range, 3, "plain")


def quantized__conv_transpose3d_dynamic(
    x: Tensor, packed: PackedConvolution, reduce_range: bool
) -> Tensor:
    return dynamic_convolution(x, packed, reduce_range, 3, "transposed")


def quantized__conv1d_prepack(
    weight: Tensor,
    bias: Optional[Tensor],
    stride: List[int],
    padding: List[int],
    dilation: List[int],
    groups: int,
) -> PackedConvolution:
    return packed_convolution(weight, bias, [stride, padding, [0], dilation], groups)


def quantized__conv2d_prepack(
    weight: Tensor,
    bias: Optional[Tensor],
    stride: List[int],
    padding: List[int],
    dilation: List[int],
    groups: int,
) -> PackedConvolution:
    return packed_convolution(weight, bias, [stride, padding, [0], dilation], groups)


def quantized__conv3d_prepack(
    weight: Tensor,
    bias: Optional[Tensor],
    stride: List[int],
    padding: List[int],
    dilation: List[int],
    groups: int,
) -> PackedConvolution:
    return packed_convolution(weight, bias, [stride, padding, [0], dilation], groups)


def quantized__conv2d__old(
    x: Tensor,
    packed: PackedConvolution,
    stride: List[int],
    padding: List[int],
    dilation: List[int],
    groups: int,
    scale: float,
    zero: int,
) -> Tensor:
    return static_convolution(x, packed, scale, zero, 2, "plain")


def quantized__conv2d_relu__old(
    x: Tensor,
    packed: PackedConvolution,
    stride: List[int],
    padding: List[int],
    dilation: List[int],
    groups: int,
    scale: float,
    zero: int,
) -> Tensor:
    return static_convolution(x, packed, scale, zero, 2, "relu")
