"""The gradients of a convolution. It and its transpose are each other's gradient."""

from typing import List, Optional, Tuple

import torch
from torch import Tensor

from ..core import nd
from ..core.promotion import widened
from ..core.sizes import check_same_sizes, check_sizes, per_dimension
from ..linalg.matmul import contracted
from ..nn.convolution_ends import zero_padded
from ..shape.views import box, origin, other_dims
from .gradients import if_wanted, incoming


def filter_gradient(
    x: Tensor, g: Tensor, sizes: List[int], stride: List[int], dilation: List[int], groups: int
) -> Tensor:
    """For a weight of these sizes. The padded input must hold a window for each place of `g`."""
    count, inputs, outputs = x.dim() - 2, sizes[1], sizes[0] // groups
    places = [g.size(0)] + g.size()[2:]
    # The windows are [group, input, kernel..., batch, places...].
    walks = [(0, 1, inputs), (1, 1, 1), (count + 2, 0, 1)]
    walks += [(d + 2, d + 2, dilation[d]) for d in range(count)]
    walks += [(d + count + 3, d + 2, stride[d]) for d in range(count)]
    windows = nd.view(x, [groups] + sizes[1:] + places, origin(x), walks)
    # The factors are [group, batch, places..., output].
    walks = [(0, 1, outputs), (1, 0, 1), (count + 2, 1, 1)]
    walks += [(d + 2, d + 2, 1) for d in range(count)]
    factors = nd.view(g, [groups] + places + [outputs], origin(g), walks)
    return nd.reshape(nd.dense(contracted(windows, factors, 1).movedim(-1, 1)), sizes, False)


def convolution_backward(
    grad_output: Tensor,
    input: Tensor,
    weight: Tensor,
    bias_sizes: Optional[List[int]],
    stride: List[int],
    padding: List[int],
    dilation: List[int],
    transposed: bool,
    output_padding: List[int],
    groups: int,
    output_mask: List[bool],
) -> Tuple[Tensor, Tensor, Tensor]:
    count = weight.dim() - 2
    fits = count > 0 and input.dim() == weight.dim() and grad_output.dim() == weight.dim()
    assert fits, "convolution needs a batch of the weight's rank"
    assert groups > 0 and weight.size(0) % groups == 0, "the groups do not divide the channels"
    steps, gaps = per_dimension(stride, count, "stride"), per_dimension(dilation, count, "dilation")
    pads = per_dimension(padding, count, "padding")
    g, x, w = incoming(grad_output, grad_output.size()), widened(input), widened(weight)
    # The windows lie on one of the two, and each has an element of the other.
    image, samples = (g, x) if transposed else (x, g)
    channels = [image.size(0), w.size(1) * groups, image.size(0), w.size(0)]
    check_same_sizes(image.size()[:2] + samples.size()[:2], channels, "the batches and channels")
    spare: List[int] = []
    for d in range(count):
        assert steps[d] > 0 and gaps[d] > 0, "strides and dilations must be positive"
        check_sizes([samples.size(d + 2), steps[d]])
        check_sizes([w.size(d + 2), gaps[d]])
        reach = (samples.size(d + 2) - 1) * steps[d] + (w.size(d + 2) - 1) * gaps[d] + 1
        spare.append(image.size(d + 2) + 2 * pads[d] - reach)
        fits = spare[d] >= 0 and (transposed or spare[d] < steps[d])
        assert fits, "a gradient of sizes {} does not fit this convolution".format(g.size())
    if transposed:
        check_same_sizes(
            spare, per_dimension(output_padding, count, "output_padding"), "the output padding"
        )
    own = x
    if output_mask[0]:
        extra = [0 for _ in range(count)] if transposed else spare
        own = torch.convolution(g, w, None, steps, pads, gaps, not transposed, extra, groups)
    of_weight = filter_gradient(
        zero_padded(image, pads, pads), samples, w.size(), steps, gaps, groups
    )
    return (
        if_wanted(output_mask[0], box(own, origin(x), x.size()), input.dtype),
        if_wanted(output_mask[1], of_weight, weight.dtype),
        if_wanted(output_mask[2], g.sum(other_dims(g.dim(), [1])), weight.dtype),
    )
