"""ONNX's convolutions, and its sums of patches."""

from typing import List, Optional, Tuple

import torch
from torch import Tensor

from ...core import nd
from ...core.promotion import converted, widened
from ...core.sizes import check_same_sizes, check_sizes, element_count, surely
from ...nn.convolution import convolution_layer
from ...nn.normalisation import channel_affine
from ...shape.views import box
from ...torchvision.deformable import torchvision__deform_conv2d
from ..numbers import integers_in
from .windows import (
    given_padding,
    halves,
    is_same_padding,
    or_repeated,
    padded_around,
    steps_or_ones,
    window_counts,
    window_padding,
)


def kernel_of(weight: Tensor, kernel_shape: Optional[List[int]]) -> List[int]:
    if kernel_shape is not None:
        check_same_sizes(weight.size()[2:], kernel_shape, "the kernel")
    return weight.size()[2:]


def onnx__Conv(
    X: Tensor,
    W: Tensor,
    B: Optional[Tensor] = None,
    auto_pad: str = "NOTSET",
    dilations: Optional[List[int]] = None,
    group: int = 1,
    kernel_shape: Optional[List[int]] = None,
    pads: Optional[List[int]] = None,
    strides: Optional[List[int]] = None,
) -> Tensor:
    kernel, count = kernel_of(W, kernel_shape), W.dim() - 2
    steps, gaps = steps_or_ones(strides, count), steps_or_ones(dilations, count)
    before, after = window_padding(X, kernel, steps, gaps, pads, auto_pad)
    if surely(before == after):
        return torch.convolution(X, W, B, steps, before, gaps, False, [0] * count, group)
    return convolution_layer(count, X, W, B, steps, before, after, gaps, group)


def onnx__ConvTranspose(
    X: Tensor,
    W: Tensor,
    B: Optional[Tensor] = None,
    auto_pad: str = "NOTSET",
    dilations: Optional[List[int]] = None,
    group: int = 1,
    kernel_shape: Optional[List[int]] = None,
    output_padding: Optional[List[int]] = None,
    output_shape: Optional[List[int]] = None,
    pads: Optional[List[int]] = None,
    strides: Optional[List[int]] = None,
) -> Tensor:
    kernel, count = kernel_of(W, kernel_shape), W.dim() - 2
    steps, gaps = steps_or_ones(strides, count), steps_or_ones(dilations, count)
    extra, none = or_repeated(output_padding, 0, count), [0] * count
    before, after = given_padding(None if auto_pad == "VALID" else pads, count)
    if is_same_padding(auto_pad) or output_shape is not None:
        wanted = [X.size(d + 2) * steps[d] for d in range(count)]
        if output_shape is not None:
            wanted = or_repeated(output_shape[-count:], 0, count)
        totals = [
            (X.size(d + 2) - 1) * steps[d] + (kernel[d] - 1) * gaps[d] + 1 + extra[d] - wanted[d]
            for d in range(count)
        ]
        before = halves([max(total, 0) for total in totals], auto_pad)[0]
        after = [totals[d] - before[d] for d in range(count)]
    growth = [extra[d] - after[d] for d in range(count)]
    ends, is_even = [growth[d] + before[d] for d in range(count)], True
    for d in range(count):
        is_even = is_even and surely(ends[d] >= 0) and surely(ends[d] < max(steps[d], gaps[d]))
    if is_even:
        return torch.convolution(X, W, B, steps, before, gaps, True, ends, group)
    whole = torch.convolution(widened(X), widened(W), None, steps, none, gaps, True, none, group)
    result = padded_around(whole, [-amount for amount in before], growth, 0)
    return converted(channel_affine(result, None, B), X.dtype)


def onnx__DeformConv(
    X: Tensor,
    W: Tensor,
    offset: Tensor,
    B: Optional[Tensor] = None,
    mask: Optional[Tensor] = None,
    dilations: Optional[List[int]] = None,
    group: int = 1,
    kernel_shape: Optional[List[int]] = None,
    offset_group: int = 1,
    pads: Optional[List[int]] = None,
    strides: Optional[List[int]] = None,
) -> Tensor:
    if len(kernel_of(W, kernel_shape)) != 2:
        nd.refuse("only a convolution in two dimensions can be deformed")
    steps, gaps = steps_or_ones(strides, 2), steps_or_ones(dilations, 2)
    before, after = given_padding(pads, 2)
    return torchvision__deform_conv2d(
        padded_around(X, before, after, 0),
        W,
        offset,
        offset if mask is None else mask,
        nd.fill([W.size(0)], 0, X.dtype) if B is None else B,
        steps[0],
        steps[1],
        0,
        0,
        gaps[0],
        gaps[1],
        group,
        offset_group,
        mask is not None,
    )


def onnx__CausalConvWithState(
    input: Tensor,
    weight: Tensor,
    bias: Optional[Tensor] = None,
    past_state: Optional[Tensor] = None,
    activation: str = "none",
) -> Tuple[Tensor, Tensor]:
    assert input.dim() == 3 and weight.dim() == 3, "a causal convolution needs tensors of rank 3"
    assert activation in ["none", "silu", "swish"], "there is no activation {}".format(activation)
    sizes = [input.size(0), input.size(1), weight.size(2) - 1]
    check_sizes(sizes)
    past = nd.fill(sizes, 0, input.dtype) if past_state is None else past_state
    check_same_sizes(past.size(), sizes, "the state")
    x = torch.cat([past, input], 2)
    y = torch.conv1d(x, weight, bias, [1], [0], [1], input.size(1))
    return y if activation == "none" else torch.silu(y), x[:, :, input.size(2) :]


def onnx__Col2Im(
    input: Tensor,
    image_shape: Tensor,
    block_shape: Tensor,
    dilations: Optional[List[int]] = None,
    pads: Optional[List[int]] = None,
    strides: Optional[List[int]] = None,
) -> Tensor:
    image, count = integers_in(image_shape), image_shape.numel()
    assert input.dim() == 3 and block_shape.numel() == count, "Col2Im got the wrong ranks"
    kernel = steps_or_ones(integers_in(block_shape), count)
    steps, gaps = steps_or_ones(strides, count), steps_or_ones(dilations, count)
    before, after = given_padding(pads, count)
    check_sizes(image)
    extents = [before[d] + image[d] + after[d] for d in range(count)]
    counts = window_counts(extents, kernel, steps, gaps)
    columns = input.unflatten(2, counts).unflatten(1, [-1, element_count(kernel)])
    check_sizes(columns.size()[:2] + extents)
    total = nd.fill(columns.size()[:2] + extents, 0, input.dtype)
    walks = [(0, 0, 1), (1, 1, 1)] + [(d + 2, d + 2, steps[d]) for d in range(count)]
    for tap in range(nd.opaque(columns.size(2))):
        starts = [tap // element_count(kernel[d + 1 :]) % kernel[d] * gaps[d] for d in range(count)]
        sums = nd.view(total, columns.size()[:2] + counts, [0, 0] + starts, walks)
        nd.copy(sums, sums + columns.select(2, tap))
    return nd.dense(box(total, [0, 0] + before, total.size()[:2] + image))
