"""Convolutions, as contractions over a view of the input's windows."""

from typing import List, Optional

import torch
from torch import Tensor

from ..core import nd
from ..core.missing_kernels import check_spaced_kernel
from ..core.promotion import converted, is_narrow_float, widened
from ..core.sizes import check_same_sizes, check_sizes, per_dimension, surely
from ..core.tags import saves, takes_mkldnn
from ..linalg.matmul import contracted
from ..shape.views import box, origin, rearranged, window
from .convolution_ends import format_models, layer_output, zero_padded
from .transposed_convolution import transposed_layer
from .winograd import suits_winograd, takes_winograd, winograd_convolved


def convolved(
    x: Tensor,
    weight: Tensor,
    stride: List[int],
    dilation: List[int],
    groups: int,
    as_bytes: bool = False,
) -> Tensor:
    count = x.dim() - 2
    kernel = weight.size()[2:]
    inputs, outputs = weight.size(1), weight.size(0) // groups
    places: List[int] = []
    for d in range(count):
        assert stride[d] > 0 and dilation[d] > 0, "strides and dilations must be positive"
        check_sizes([kernel[d] - 1, dilation[d]])
        spare = x.size(d + 2) - (kernel[d] - 1) * dilation[d] - 1
        assert spare >= 0, "the kernel {} is larger than the input {}".format(kernel, x.size()[2:])
        places.append(spare // stride[d] + 1)

    # The windows are [group, batch, places..., input, kernel...].
    walks = [(0, 1, inputs), (1, 0, 1), (count + 2, 1, 1)]
    walks += [(d + 2, d + 2, stride[d]) for d in range(count)]
    walks += [(d + count + 3, d + 2, dilation[d]) for d in range(count)]
    windows = nd.view(x, [groups, x.size(0)] + places + [inputs] + kernel, origin(x), walks)
    # The filters are [group, input, kernel..., output].
    walks = [(0, 0, outputs), (count + 2, 0, 1)] + [(d, d, 1) for d in range(1, count + 2)]
    filters = nd.view(weight, [groups, inputs] + kernel + [outputs], origin(weight), walks)

    if as_bytes and weight.is_floating_point():
        result = contracted(converted(windows, weight.dtype), filters, 1)
    elif as_bytes:
        # A product of bytes takes four neighbours along its last dimension: the channels.
        result = nd.contract(windows.movedim(count + 2, -1), filters.movedim(1, -2), 1)
    else:
        result = contracted(windows, filters, 1)
    spatial = [d + 2 for d in range(count)]
    if surely(groups == 1):
        return rearranged(result, [1, count + 2] + spatial)
    grouped = rearranged(result, [1, 0, count + 2] + spatial)
    return nd.reshape(grouped, [x.size(0), weight.size(0)] + places, False)


def convolved_3_by_3(x: Tensor, weight: Tensor, before: List[int], after: List[int]) -> Tensor:
    """The kernel is 3 by 3 in the last two dimensions."""
    count, kernel = x.dim() - 2, weight.size()[2:]
    places = [before[d] + x.size(d + 2) + after[d] - kernel[d] + 1 for d in range(count)]
    assert min(places) > 0, "the kernel {} is larger than the input".format(kernel)
    height, width = places[-2], places[-1]
    x = zero_padded(x, before, after[:-2] + [after[-2] + -height % 4, after[-1] + -width % 4])
    if takes_winograd(x, height, width):
        y = window(window(winograd_convolved(x, weight), count - 1, 0, height), count, 0, width)
    else:
        exact = window(window(x, count, 0, height + 2), count + 1, 0, width + 2)
        ones = [1 for _ in range(count)]
        y = convolved(exact, weight, ones, ones, 1).movedim(1, -1)
    sizes = [x.size(0)] + places + [weight.size(0)]
    return box(y, origin(y), sizes).movedim(-1, 1)


def convolution_layer(
    count: int,
    input: Tensor,
    weight: Tensor,
    bias: Optional[Tensor],
    stride: List[int],
    before: List[int],
    after: List[int],
    dilation: List[int],
    groups: int,
) -> Tensor:
    assert weight.dim() == count + 2, "the weight must have rank {}".format(count + 2)
    batched = input.dim() == count + 2
    assert batched or input.dim() == count + 1, "conv{}d got sizes {}".format(count, input.size())
    x = input if batched else input.unsqueeze(0)
    assert groups > 0 and weight.size(0) % groups == 0, "the groups do not divide the channels"
    assert weight.size(0) > 0, "a convolution needs at least one filter"
    channels = weight.size(1) * groups
    assert x.size(1) == channels, "expected {} channels, got {}".format(channels, x.size(1))
    assert (x.numel() > 0 or x.size(0) == 0) and channels > 0, "only the batch may be empty"
    starts, ends = per_dimension(before, count, "padding"), per_dimension(after, count, "padding")
    steps, gaps = per_dimension(stride, count, "stride"), per_dimension(dilation, count, "dilation")
    if max(gaps) > 1:
        check_spaced_kernel(x)
    sizes = [starts[d] + x.size(d + 2) + ends[d] for d in range(count)]
    if x.dtype == weight.dtype and suits_winograd(sizes, weight, steps, gaps, groups):
        result = convolved_3_by_3(x, weight, starts, ends)
    elif is_narrow_float(x.dtype) and x.dtype == weight.dtype and not nd.on_gpu():
        # Each element is then widened once, and not for each window that it is in.
        result = convolved(
            zero_padded(widened(x), starts, ends), widened(weight), steps, gaps, groups
        )
    else:
        result = convolved(zero_padded(x, starts, ends), weight, steps, gaps, groups)
    return layer_output(result, bias, x, format_models(x, weight, groups, True), batched)


def named_padding_layer(
    count: int,
    input: Tensor,
    weight: Tensor,
    bias: Optional[Tensor],
    stride: List[int],
    padding: str,
    dilation: List[int],
    groups: int,
) -> Tensor:
    assert padding == "same" or padding == "valid", "the padding must be 'same' or 'valid'"
    gaps = per_dimension(dilation, count, "dilation")
    total = [(weight.size(d + 2) - 1) * gaps[d] if padding == "same" else 0 for d in range(count)]
    for step in stride:
        assert step == 1 or padding == "valid", "padding 'same' needs a stride of 1"
    before, after = [n // 2 for n in total], [n - n // 2 for n in total]
    return convolution_layer(count, input, weight, bias, stride, before, after, dilation, groups)


@saves(input="copy", weight="copy")
@takes_mkldnn
def conv1d(
    input: Tensor,
    weight: Tensor,
    bias: Optional[Tensor],
    stride: List[int],
    padding: List[int],
    dilation: List[int],
    groups: int,
) -> Tensor:
    return convolution_layer(1, input, weight, bias, stride, padding, padding, dilation, groups)


def conv1d__named(
    input: Tensor,
    weight: Tensor,
    bias: Optional[Tensor],
    stride: List[int],
    padding: str,
    dilation: List[int],
    groups: int,
) -> Tensor:
    return named_padding_layer(1, input, weight, bias, stride, padding, dilation, groups)


@saves(input="copy", weight="copy")
@takes_mkldnn
def conv2d(
    input: Tensor,
    weight: Tensor,
    bias: Optional[Tensor],
    stride: List[int],
    padding: List[int],
    dilation: List[int],
    groups: int,
) -> Tensor:
    return convolution_layer(2, input, weight, bias, stride, padding, padding, dilation, groups)


def conv2d__named(
    input: Tensor,
    weight: Tensor,
    bias: Optional[Tensor],
    stride: List[int],
    padding: str,
    dilation: List[int],
    groups: int,
) -> Tensor:
    return named_padding_layer(2, input, weight, bias, stride, padding, dilation, groups)


@saves(input="copy", weight="copy")
@takes_mkldnn
def conv3d(
    input: Tensor,
    weight: Tensor,
    bias: Optional[Tensor],
    stride: List[int],
    padding: List[int],
    dilation: List[int],
    groups: int,
) -> Tensor:
    return convolution_layer(3, input, weight, bias, stride, padding, padding, dilation, groups)


def conv3d__named(
    input: Tensor,
    weight: Tensor,
    bias: Optional[Tensor],
    stride: List[int],
    padding: str,
    dilation: List[int],
    groups: int,
) -> Tensor:
    return named_padding_layer(3, input, weight, bias, stride, padding, dilation, groups)


def _convolution_mode(
    input: Tensor,
    weight: Tensor,
    bias: Optional[Tensor],
    stride: List[int],
    padding: str,
    dilation: List[int],
    groups: int,
) -> Tensor:
    count = weight.dim() - 2
    return named_padding_layer(count, input, weight, bias, stride, padding, dilation, groups)


@takes_mkldnn
def convolution(
    input: Tensor,
    weight: Tensor,
    bias: Optional[Tensor],
    stride: List[int],
    padding: List[int],
    dilation: List[int],
    transposed: bool,
    output_padding: List[int],
    groups: int,
) -> Tensor:
    count = weight.dim() - 2
    assert count > 0 and input.dim() == weight.dim(), (
        "convolution needs a batch of the weight's rank"
    )
    if transposed:
        return transposed_layer(
            count, input, weight, bias, stride, padding, output_padding, groups, dilation
        )
    return convolution_layer(count, input, weight, bias, stride, padding, padding, dilation, groups)


@takes_mkldnn
def _convolution(
    input: Tensor,
    weight: Tensor,
    bias: Optional[Tensor],
    stride: List[int],
    padding: List[int],
    dilation: List[int],
    transposed: bool,
    output_padding: List[int],
    groups: int,
    benchmark: bool,
    deterministic: bool,
    cudnn_enabled: bool,
    allow_tf32: bool,
) -> Tensor:
    return convolution(
        input, weight, bias, stride, padding, dilation, transposed, output_padding, groups
    )


def _convolution__old(
    input: Tensor,
    weight: Tensor,
    bias: Optional[Tensor],
    stride: List[int],
    padding: List[int],
    dilation: List[int],
    transposed: bool,
    output_padding: List[int],
    groups: int,
    benchmark: bool,
    deterministic: bool,
    cudnn_enabled: bool,
) -> Tensor:
    return convolution(
        input, weight, bias, stride, padding, dilation, transposed, output_padding, groups
    )


def conv_tbc(self: Tensor, weight: Tensor, bias: Tensor, pad: int) -> Tensor:
    """The input is [time, batch, channels], and the weight [kernel, inputs, outputs]."""
    assert self.dim() == 3 and weight.dim() == 3, "conv_tbc needs an input and a weight of rank 3"
    kernel, channels, outputs = weight.size()
    assert self.size(2) == channels, "expected {} channels, got {}".format(channels, self.size(2))
    check_same_sizes(bias.size(), [outputs], "the bias")
    x = torch.constant_pad_nd(self, [0, 0, 0, 0, pad, pad])
    steps = x.size(0) - kernel + 1
    assert steps >= 0, "the kernel of size {} is larger than the input".format(kernel)
    is_flat = min(steps, self.size(0)) <= 1 or self.size(1) <= 1 or channels * kernel == 0
    fits = is_flat or self.stride(0) == self.stride(1) * self.size(1)
    assert fits, "conv_tbc needs strides that let it view time and batch as one dimension"
    walks = [(0, 0, 1), (1, 1, 1), (2, 0, 1), (3, 2, 1)]
    windows = nd.view(x, [steps, x.size(1), kernel, channels], origin(x), walks)
    return nd.dense(converted(contracted(windows, weight, 0) + converted(bias, x.dtype), x.dtype))
