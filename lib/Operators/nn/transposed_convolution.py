"""Transposed convolutions, as one product whose slices are added at each offset of the kernel."""

from typing import List, Optional

from torch import Tensor

from ..core import nd
from ..core.missing_kernels import check_spaced_kernel
from ..core.sizes import check_sizes, element_count, per_dimension
from ..linalg.matmul import contracted
from ..shape.views import origin, rearranged, window
from .convolution_results import format_models, layer_output


def scattered(
    x: Tensor, weight: Tensor, stride: List[int], dilation: List[int], groups: int, sizes: List[int]
) -> Tensor:
    """The result before its padding is cut off, at spatial `sizes` that hold all of it."""
    count = x.dim() - 2
    spatial = [d + 2 for d in range(count)]
    kernel, outputs = weight.size()[2:], weight.size(1)
    taps, inputs = element_count(kernel), x.size(1) // groups
    left = rearranged(x.unflatten(1, [groups, inputs]), [1, 0] + [d + 1 for d in spatial] + [2])
    right = rearranged(weight, [0] + spatial + [1]).reshape([groups, inputs, taps * outputs])
    shares = contracted(left, right, 1)  # [group, batch, places..., tap * output]

    whole = [x.size(0), groups * outputs] + sizes
    check_sizes(whole)
    result = nd.fill(whole, 0, shares.dtype)
    walks = [(0, 1, outputs), (1, 0, 1), (count + 2, 1, 1)]
    walks += [(d, d, stride[d - 2]) for d in spatial]
    for tap in range(nd.opaque(taps)):
        place = [tap // element_count(kernel[d + 1 :]) % kernel[d] for d in range(count)]
        starts = origin(x)[:2] + [place[d] * dilation[d] for d in range(count)]
        share = window(shares, count + 2, tap * outputs, outputs)
        target = nd.view(result, share.size(), starts, walks)
        nd.copy(target, target + share)
    return result


def transposed_layer(
    count: int,
    input: Tensor,
    weight: Tensor,
    bias: Optional[Tensor],
    stride: List[int],
    padding: List[int],
    output_padding: List[int],
    groups: int,
    dilation: List[int],
) -> Tensor:
    assert weight.dim() == count + 2, "the weight must have rank {}".format(count + 2)
    batched = input.dim() == count + 2
    assert batched or input.dim() == count + 1, "the input cannot have sizes {}".format(
        input.size()
    )
    x = input if batched else input.unsqueeze(0)
    check_spaced_kernel(x)
    assert groups > 0 and weight.size(0) % groups == 0, "the groups do not divide the channels"
    assert x.size(1) == weight.size(0), "expected {} channels, got {}".format(
        weight.size(0), x.size(1)
    )
    assert weight.numel() > 0 and (x.numel() > 0 or x.size(0) == 0), "only the batch may be empty"
    steps, gaps = per_dimension(stride, count, "stride"), per_dimension(dilation, count, "dilation")
    cuts = per_dimension(padding, count, "padding")
    extras = per_dimension(output_padding, count, "output_padding")
    sizes: List[int] = []
    for d in range(count):
        assert steps[d] > 0 and gaps[d] > 0, "strides and dilations must be positive"
        assert cuts[d] >= 0 and extras[d] >= 0, "a convolution's padding cannot be negative"
        assert extras[d] < max(steps[d], gaps[d]), (
            "output_padding must be below the stride or dilation"
        )
        check_sizes([x.size(d + 2), steps[d]])
        check_sizes([weight.size(d + 2), gaps[d]])
        reach = (x.size(d + 2) - 1) * steps[d] + (weight.size(d + 2) - 1) * gaps[d]
        sizes.append(reach + 1 + extras[d])
        assert cuts[d] <= sizes[d] // 2, "the padding is larger than the output"
        assert 2 * cuts[d] < sizes[d] or x.size(0) == 0, "the padding leaves no output"
    result = scattered(x, weight, steps, gaps, groups, sizes)
    for d in range(count):
        result = window(result, d + 2, cuts[d], sizes[d] - 2 * cuts[d])
    suits_onednn = max([extras[d] - steps[d] for d in range(count)]) < 0
    return layer_output(result, bias, x, format_models(x, weight, groups, suits_onednn), batched)


def conv_transpose1d(
    input: Tensor,
    weight: Tensor,
    bias: Optional[Tensor],
    stride: List[int],
    padding: List[int],
    output_padding: List[int],
    groups: int,
    dilation: List[int],
) -> Tensor:
    return transposed_layer(
        1, input, weight, bias, stride, padding, output_padding, groups, dilation
    )


def conv_transpose2d(
    input: Tensor,
    weight: Tensor,
    bias: Optional[Tensor],
    stride: List[int],
    padding: List[int],
    output_padding: List[int],
    groups: int,
    dilation: List[int],
) -> Tensor:
    return transposed_layer(
        2, input, weight, bias, stride, padding, output_padding, groups, dilation
    )


def conv_transpose3d(
    input: Tensor,
    weight: Tensor,
    bias: Optional[Tensor],
    stride: List[int],
    padding: List[int],
    output_padding: List[int],
    groups: int,
    dilation: List[int],
) -> Tensor:
    return transposed_layer(
        3, input, weight, bias, stride, padding, output_padding, groups, dilation
    )
