"""The sums of products of quantised tensors' integers, each less its zero point."""

from typing import List

from torch import Tensor

from .convolution import convolved, zero_padded
from .products import wide_product
from .quantized_tensors import centred


def summed_rows(x: Tensor, weight: Tensor) -> Tensor:
    """As in a linear layer."""
    return wide_product(centred(x), centred(weight).t())


def summed_windows(
    x: Tensor,
    weight: Tensor,
    stride: List[int],
    padding: List[int],
    dilation: List[int],
    groups: int,
) -> Tensor:
    """As in a convolution. Winograd's method would not give whole numbers."""
    padded = zero_padded(centred(x), padding, padding)
    return convolved(padded, centred(weight), stride, dilation, groups)
