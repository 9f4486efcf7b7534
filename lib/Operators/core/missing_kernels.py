"""Raises where LibTorch has no CPU kernel for a dtype that an operator's definition would take.

Only a model's own calls are held to this, so the library may build on the definitions.
"""

from typing import List

import torch
from torch import Tensor

from . import nd
from .promotion import category, is_narrow_float
from .properties import out_of_place
from .roles import implicit
from .tags import no_kernel_for


def lacks_kernel(missing: List[str], dtype: int) -> bool:
    if dtype == torch.bool:
        return "bool" in missing
    if category(dtype) == 1:
        return "integer" in missing or ("signed" in missing and dtype != torch.uint8)
    if category(dtype) == 3:
        return "complex" in missing
    return is_narrow_float(dtype) and "half" in missing


def check_spaced_kernel(x: Tensor) -> None:
    """For a convolution that is dilated or transposed."""
    has_kernel = category(x.dtype) >= 2 or x.dtype == torch.int64 or x.size(0) == 0
    assert has_kernel, "a dilated or transposed convolution takes no integers but int64"


@implicit
def check_kernel(name: str, operands: List[Tensor]) -> None:
    """An operator with nothing to do may never look for its kernel."""
    words, first = nd.tag_words(out_of_place(name), no_kernel_for), operands[0]
    is_missing = lacks_kernel(words, first.dtype)
    promotes = "unpromoted" not in words
    for x in operands[1:]:  # Promotion may lead to a dtype that has one.
        is_alike = x.dtype == first.dtype or category(x.dtype) < category(first.dtype)
        is_missing = is_missing and (is_alike or not promotes)
    if is_missing:
        assert first.numel() == 0, "LibTorch has no kernel of {} for this dtype".format(name)
