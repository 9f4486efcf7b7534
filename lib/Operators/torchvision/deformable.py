"""torchvision's deformable convolution: bilinear samples at shifted taps, and then a product."""

from typing import List, Tuple

import torch
from torch import Tensor

from ..core import nd
from ..core.promotion import converted, is_float, widened
from ..core.sizes import check_same_sizes, check_sizes
from ..shape.views import along, broadcast


def neighbours(position: Tensor) -> List[Tuple[Tensor, Tensor]]:
    """The whole numbers on either side, each with its weight."""
    below = position.floor()
    return [(below, below + 1 - position), (below + 1, position - below)]


def sampled_or_zero(x: Tensor, leading: List[Tensor], down: Tensor, across: Tensor) -> Tensor:
    total = nd.fill([], 0, down.dtype)
    for row, height in neighbours(down):
        for column, width in neighbours(across):
            inside = (row >= 0) & (row < x.size(2)) & (column >= 0) & (column < x.size(3))
            places = [
                converted(torch.where(inside, place, 0), torch.int64) for place in [row, column]
            ]
            value = nd.gather(
                x, leading + [broadcast(place, leading[0].size()) for place in places]
            )
            total = total + torch.where(inside, widened(value) * (height * width), 0)
    return total


def torchvision__deform_conv2d(
    input: Tensor,
    weight: Tensor,
    offset: Tensor,
    mask: Tensor,
    bias: Tensor,
    stride_h: int,
    stride_w: int,
    pad_h: int,
    pad_w: int,
    dilation_h: int,
    dilation_w: int,
    groups: int,
    offset_groups: int,
    use_mask: bool,
) -> Tensor:
    assert input.dim() == 4 and weight.dim() == 4, "deform_conv2d needs tensors of rank 4"
    assert is_float(input.dtype) and input.size(2) * input.size(3) > 0, "the images are empty"
    steps, pads, gaps = [stride_h, stride_w], [pad_h, pad_w], [dilation_h, dilation_w]
    assert min(steps + gaps + [groups, offset_groups]) > 0, "strides and groups must be positive"
    batch, channels, kernel = input.size(0), input.size(1), weight.size()[2:]
    assert channels == weight.size(1) * groups, "the weight does not fit the channels"
    assert channels % offset_groups + weight.size(0) % groups == 0, "the groups do not divide"
    plane = [
        (input.size(2 + d) + 2 * pads[d] - gaps[d] * (kernel[d] - 1) - 1) // steps[d] + 1
        for d in range(2)
    ]
    check_sizes(plane + pads)
    count = offset_groups * kernel[0] * kernel[1]
    check_same_sizes(offset.size(), [batch, 2 * count] + plane, "the offsets")

    # The samples are [batch, group of offsets, channel, kernel..., plane...].
    shared = [batch, offset_groups, 1] + kernel + plane
    sizes = [batch, offset_groups, channels // offset_groups] + kernel + plane
    shifts = widened(offset).unflatten(1, [offset_groups, 1] + kernel + [2])
    down, across = [
        along(nd.iota(kernel[d]) * gaps[d], 3 + d, shared)
        + along(nd.iota(plane[d]) * steps[d] - pads[d], 5 + d, shared)
        + shifts.select(5, d)
        for d in range(2)
    ]
    image, group, channel = [along(nd.iota(sizes[d]), d, sizes) for d in range(3)]
    samples = sampled_or_zero(input, [image, group * sizes[2] + channel], down, across)
    if use_mask:
        check_same_sizes(mask.size(), [batch, count] + plane, "the mask")
        samples = samples * widened(mask).reshape(shared)
    patches = samples.reshape([batch, channels * kernel[0] * kernel[1]] + plane)
    filters = widened(weight).flatten(1).unsqueeze(2).unsqueeze(3)
    return converted(
        torch.conv2d(patches, filters, widened(bias), [1], [0], [1], groups), input.dtype
    )
