"""What the variants share.

Most call their original for its checks, its sizes and its layout. Nothing reads the elements that
it computes, so they leave no code.
"""

from typing import Any, List

import torch
from torch import Tensor

from ..core import nd
from ..core.sizes import surely


def are_known(numbers: List[int]) -> bool:
    """An operator's options must be constants."""
    known = nd.is_known(numbers)
    if known:
        for number in numbers:
            known = known and nd.is_known(number)
    return known


def has_onnx_kernels(x: Tensor) -> bool:
    """ONNX Runtime has few operators for other dtypes."""
    return x.dtype in [torch.float32, torch.float16] and not surely(x.numel() == 0)


def one(operator: str, inputs: Any, options: Any, model: Tensor) -> Tensor:
    return nd.whole(operator, inputs, options, [model])[0]


def instead_of(original: Tensor, values: Tensor) -> Tensor:
    return nd.laid_out("preserve", [original], values)


def as_batch(x: Tensor, count: int) -> Tensor:
    """With one dimension for the batch and one for the channels, before `count` others."""
    return x if x.dim() == count + 2 else x.unsqueeze(0)


def unbatched(y: Tensor, original: Tensor) -> Tensor:
    return instead_of(original, y if y.dim() == original.dim() else y.select(0, 0))
