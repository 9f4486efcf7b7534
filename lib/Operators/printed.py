"""What the reader of printed graphs calls, so that a node keeps the meaning that it had."""

from typing import Optional

from torch import Tensor

from . import nd
from .promotion import is_inexact


def printed__number(value: Tensor) -> Tensor:
    """A number that is passed for a tensor promotes as a number."""
    return value


def printed__rounding_mode(a: Tensor, b: Tensor, truncates: bool) -> Optional[str]:
    """For `aten::div` in the text of an old version."""
    if is_inexact(a.dtype) or is_inexact(b.dtype):
        return None
    if not truncates:
        nd.refuse(
            "aten::div of integers truncated up to PyTorch 1.5, and the text may be that old;"
            " write the result's type, such as LongTensor or FloatTensor, in place of Tensor"
        )
    return "trunc"
