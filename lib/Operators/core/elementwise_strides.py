"""Gives the result of a model's `@pointwise` operator the strides that LibTorch gives it.

LibTorch orders the result's dimensions by all operands at once, and a later operand decides where
a broadcast one cannot. A definition of several steps would decide at its first, and differently.
"""

from typing import List

import torch
from torch import Tensor

from ..shape.views import broadcast
from . import nd
from .promotion import common_dtype, converted
from .roles import implicit
from .tags import pointwise, pointwise_operands


@implicit
def laid_out_result(name: str, operands: List[Tensor], result: Tensor) -> Tensor:
    """An operand of another dtype counts by the strides of its converted copy."""
    if not nd.has_tag(name, pointwise):
        return result
    words, dtype = nd.tag_words(name, pointwise_operands), result.dtype
    if dtype == torch.bool or "common_dtype" in words:
        dtype = common_dtype(operands)
    models = [converted(x, dtype) for x in operands]
    if "condition" in words:
        models[0] = converted(operands[0], torch.bool)
    if "reversed" in words:
        models.reverse()
    models = [broadcast(x, result.size()) for x in models]
    return nd.map("like", models + [result], result.dtype)
