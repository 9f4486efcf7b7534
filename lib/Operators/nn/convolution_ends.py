"""What convolutions share, transposed or not: padding, and the result's bias, dtype and format."""

from typing import List, Optional

import torch
from torch import Tensor

from ..core import nd
from ..core.promotion import converted, is_narrow_float
from ..core.sizes import check_same_sizes, check_sizes, element_count, surely
from ..shape.views import along, window


def zero_padded(x: Tensor, before: List[int], after: List[int]) -> Tensor:
    """Pads the dimensions after the batch and the channels."""
    sizes = x.size()[:2]
    needed = False
    for d in range(len(before)):
        assert before[d] >= 0, "a convolution's padding cannot be negative"
        needed = needed or not surely(before[d] + after[d] == 0)
        sizes.append(before[d] + x.size(d + 2) + after[d])
    if not needed:
        return x
    for size in before:
        check_sizes([size])
    check_sizes(sizes)
    return nd.pad(x, sizes, [0, 0] + before, 0)


def check_bias(bias: Optional[Tensor], x: Tensor, channels: int) -> None:
    if bias is not None:
        check_same_sizes(bias.size(), [channels], "the bias")
        assert bias.dtype == x.dtype, "the bias and the input have different dtypes"


def layer_output(
    result: Tensor, bias: Optional[Tensor], x: Tensor, models: List[Tensor], batched: bool
) -> Tensor:
    """Adds the bias, rounds once, and drops a batch dimension that the input did not have."""
    check_bias(bias, x, result.size(1))
    if bias is not None:
        result = result + along(bias, 1, result.size())
    result = converted(result, x.dtype)
    result = (
        nd.laid_out("any_channels_last", models, result) if len(models) > 0 else nd.dense(result)
    )
    return result if batched else result.select(0, 0)


def format_models(x: Tensor, weight: Tensor, groups: int, suits_onednn: bool) -> List[Tensor]:
    """The result is channels last if one of these is.

    In 3 dimensions only oneDNN's kernels keep that format, and LibTorch gives them no small work.
    """
    models: List[Tensor] = []
    if x.dim() < 5:
        models = [weight] if x.dim() == 3 else [x, weight]
    elif is_narrow_float(x.dtype) or x.dtype == torch.float32:
        is_large = int(groups > 1) + int(min(weight.size(3), weight.size(4)) > 3)
        is_large += int(x.size(0) > 1) + int(element_count(x.size()[:4]) > 20480)
        is_large += int(is_narrow_float(x.dtype))
        step = int(is_large > 0) * int(suits_onednn)  # A stride of 0 suggests no format.
        models = [window(y, 1, 0, y.size(1), step) for y in [x, weight]]
    return models
