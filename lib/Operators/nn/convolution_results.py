"""The bias, dtype and memory format of a convolution's result, transposed or not."""

from typing import List, Optional

import torch
from torch import Tensor

from ..core import nd
from ..core.promotion import converted, is_narrow_float
from ..core.sizes import check_same_sizes, element_count
from ..shape.views import along, window


def layer_output(
    result: Tensor, bias: Optional[Tensor], x: Tensor, models: List[Tensor], batched: bool
) -> Tensor:
    """Adds the bias, rounds once, and drops a batch dimension that the input did not have."""
    if bias is not None:
        check_same_sizes(bias.size(), [result.size(1)], "the bias")
        assert bias.dtype == x.dtype, "the bias and the input have different dtypes"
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
