"""Transposed convolutions.

Along a dimension of stride s, the outputs at r, r + s, r + 2 s and so on are a *phase*: an ordinary
convolution by every s-th tap. Where that does not apply, one matmul's slices are added at each
offset of the kernel.
"""

from typing import List, Optional, Tuple

from torch import Tensor

from ..core import nd
from ..core.missing_kernels import check_spaced_kernel
from ..core.promotion import widened
from ..core.sizes import check_sizes, element_count, per_dimension, surely
from ..linalg.matmul import contracted
from ..shape.views import box, origin, rearranged, window
from .convolution_ends import check_bias, format_models, layer_output, zero_padded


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


def suits_phases(weight: Tensor, stride: List[int], dilation: List[int], groups: int) -> bool:
    """Their padding meets the weights, which must therefore not be the caller's infinities."""
    suits = nd.follows_from_weights(weight) and surely(weight.size(0) > groups)
    for d in range(len(stride)):
        suits = suits and nd.is_known(stride[d]) and nd.is_known(dilation[d])
        suits = suits and surely(
            min(stride[d], dilation[d]) == 1 and stride[d] <= weight.size(d + 2)
        )
    return suits


def phase_sums(
    x: Tensor,
    weight: Tensor,
    stride: List[int],
    dilation: List[int],
    groups: int,
    ends: List[int],
    places: List[int],
    phases: List[Tuple[int, int]],
) -> Tensor:
    """Gives [group, phases..., batch, places..., last phase, output] for so many phases from the
    first, which have equally many taps. The first place's window ends at `ends`."""
    count, inputs, outputs = len(places), x.size(1) // groups, weight.size(1)
    firsts, counts = [own[0] for own in phases], [own[1] for own in phases]
    taps = [(weight.size(d + 2) - firsts[d] - 1) // stride[d] + 1 for d in range(count)]
    walks = [(0, 0, inputs), (count, 0, 1), (2 * count + 2, 1, 1), (2 * count + 1, count + 1, 1)]
    walks += [(d + 1, d + 2, 1) for d in range(count - 1)]
    walks += [(count + 1 + d, d + 2, stride[d]) for d in range(count)]
    lead = [groups] + counts[:-1]
    filters = nd.view(
        weight, lead + [inputs] + taps + [counts[-1], outputs], [0, 0] + firsts, walks
    )
    filters = filters.flip([count + 1 + d for d in range(count)]).flatten(-2)

    walks = [(0, 1, inputs), (count, 0, 1), (2 * count + 1, 1, 1)]
    walks += [(count + 1 + d, d + 2, 1) for d in range(count)]
    walks += [(2 * count + 2 + d, d + 2, dilation[d]) for d in range(count)]
    starts = [0, 0] + [ends[d] - (taps[d] - 1) * dilation[d] for d in range(count)]
    windows = nd.view(x, lead + [x.size(0)] + places + [inputs] + taps, starts, walks)
    return contracted(windows, filters, count)


def in_phases(
    x: Tensor,
    weight: Tensor,
    bias: Optional[Tensor],
    stride: List[int],
    dilation: List[int],
    groups: int,
    cuts: List[int],
    sizes: List[int],
) -> Tensor:
    """The result from `cuts` on, at these spatial sizes."""
    count, outputs = len(sizes), weight.size(1)
    places = [
        nd.as_size((cuts[d] % stride[d] + sizes[d] - 1) // stride[d] + 1) for d in range(count)
    ]
    reach = [(weight.size(d + 2) - 1) // stride[d] * dilation[d] for d in range(count)]
    before = [max(reach[d] - cuts[d] // stride[d], 0) for d in range(count)]
    ends = [before[d] + cuts[d] // stride[d] for d in range(count)]
    after = [max(ends[d] + places[d] - before[d] - x.size(d + 2), 0) for d in range(count)]
    if x.dtype == weight.dtype and not nd.on_gpu():
        x, weight = widened(x), widened(weight)
    x = zero_padded(x, before, after)

    # The first phases have one tap more if the stride does not divide the kernel.
    longer = [weight.size(d + 2) % stride[d] for d in range(count)]
    kinds = [1 if longer[d] == 0 else 2 for d in range(count)]
    parts: List[Tensor] = []
    for kind in range(element_count(kinds)):
        is_first = [
            kind // element_count(kinds[d + 1 :]) % kinds[d] + 1 < kinds[d] for d in range(count)
        ]
        phases = [
            (0, longer[d]) if is_first[d] else (longer[d], stride[d] - longer[d])
            for d in range(count)
        ]
        sums = phase_sums(x, weight, stride, dilation, groups, ends, places, phases)
        if bias is not None:
            rows = bias.reshape([groups, outputs]).repeat([1, phases[-1][1]])
            sums = sums + nd.view(rows, sums.size(), [0, 0], [(0, 0, 1), (sums.dim() - 1, 1, 1)])
        parts.append(sums)
    for d in range(count - 1, -1, -1):
        if kinds[d] == 2:
            dim = d + 1 if d < count - 1 else 2 * count + 1
            parts = [nd.concat(parts[i : i + 2], dim) for i in range(0, len(parts), 2)]

    order = [count, 0, 2 * count + 2]
    for d in range(count):
        order += [count + 1 + d, d + 1 if d < count - 1 else 2 * count + 1]
    phased = rearranged(parts[0].unflatten(-1, [stride[-1], outputs]), order)
    lead = [x.size(0), groups * outputs]
    whole = nd.reshape(phased, lead + [places[d] * stride[d] for d in range(count)], False)
    return box(whole, [0, 0] + [cuts[d] % stride[d] for d in range(count)], lead + sizes)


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
    suits_onednn = max([extras[d] - steps[d] for d in range(count)]) < 0
    models = format_models(x, weight, groups, suits_onednn)
    kept = [nd.as_size(sizes[d] - 2 * cuts[d]) for d in range(count)]
    if suits_phases(weight, steps, gaps, groups):
        check_bias(bias, x, groups * weight.size(1))
        result = in_phases(x, weight, bias, steps, gaps, groups, cuts, kept)
        return layer_output(result, None, x, models, batched)
    result = scattered(x, weight, steps, gaps, groups, sizes)
    result = box(result, [0, 0] + cuts, result.size()[:2] + kept)
    return layer_output(result, bias, x, models, batched)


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
