"""The sums of products of quantised tensors' integers, each less its zero point.

Unsigned activations and symmetric weights, which are the usual ones, are multiplied as bytes. The
activations' zero point then comes off afterwards, times each filter's sum. All else is multiplied
as floats, whose sums are exact up to 2^24.
"""

from typing import List

import torch
from torch import Tensor

from ..core import nd
from ..core.promotion import converted
from ..core.sizes import check_sizes, element_count, replaced, surely
from ..linalg.matmul import wide_product
from ..nn.convolution import convolved
from ..nn.convolution_ends import zero_padded
from ..shape.views import along, origin
from .tensors import centred, is_symmetric, per_tensor, quantized_parts


def suits_bytes(x: Tensor, weight: Tensor) -> bool:
    filters = quantized_parts(weight)[0]
    if nd.on_gpu() or per_tensor(x)[0].dtype != torch.uint8 or filters.dtype != torch.int8:
        return False
    depth = element_count(filters.size()[1:])  # A longer sum might not fit 32 bits.
    return is_symmetric(weight) and nd.is_known(depth) and depth > 0 and depth <= 1 << 16


def in_fours(x: Tensor, dim: int) -> Tensor:
    sizes = replaced(x.size(), dim, (x.size(dim) + 3) // 4 * 4)
    return x if nd.has_sizes(x, sizes) else nd.pad(x, sizes, origin(x), 0)


def padded_with(x: Tensor, margins: List[int], filler: int, needs_fours: bool) -> Tensor:
    """One pass adds the margins, and any channels up to a multiple of four."""
    starts = [0, 0] + margins
    sizes = [x.size(d) + 2 * starts[d] for d in range(x.dim())]
    if needs_fours:
        sizes[1] = (sizes[1] + 3) // 4 * 4
    return x if nd.has_sizes(x, sizes) else nd.pad(x, sizes, starts, filler)


def less_zero_point(sums: Tensor, dim: int, zero: int, filters: Tensor) -> Tensor:
    if not surely(zero == 0):
        totals = nd.reduce("sum", converted(filters, sums.dtype), filters.dim() - 1)
        sums = sums - along(totals * zero, dim, sums.size())
    return converted(sums, torch.float32)


def summed_rows(x: Tensor, weight: Tensor) -> Tensor:
    """As in a linear layer."""
    if not suits_bytes(x, weight):
        return wide_product(centred(x), centred(weight).t())
    values, _, zero = per_tensor(x)
    filters, last = quantized_parts(weight)[0], x.dim() - 1
    sums = nd.contract(in_fours(values, last), in_fours(filters, 1).t(), 0)
    return less_zero_point(sums, last, zero, filters)


def summed_windows(
    x: Tensor,
    weight: Tensor,
    stride: List[int],
    padding: List[int],
    dilation: List[int],
    groups: int,
) -> Tensor:
    """As in a convolution. Winograd's method would not give whole numbers."""
    is_depthwise = surely(weight.size(0) == groups) and surely(weight.size(1) == 1)
    has_fours = surely(groups == 1) or surely(weight.size(1) % 4 == 0)
    if not (suits_bytes(x, weight) and (is_depthwise or has_fours)):
        padded = zero_padded(centred(x), padding, padding)
        return convolved(padded, centred(weight), stride, dilation, groups)
    values, _, zero = per_tensor(x)
    filters = quantized_parts(weight)[0]
    for margin in padding:
        check_sizes([margin])
    if is_depthwise:  # No four products share a sum, so each byte becomes a float as it is read.
        filters = converted(filters, torch.float32)
        padded = padded_with(values, padding, zero, False)
        sums = convolved(padded, filters, stride, dilation, groups, True)
    else:
        padded = padded_with(values, padding, zero, True)
        sums = convolved(padded, in_fours(filters, 1), stride, dilation, groups, True)
    return less_zero_point(sums, 1, zero, filters)
