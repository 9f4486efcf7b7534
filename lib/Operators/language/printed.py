"""What the reader of printed graphs calls, so that a node keeps the meaning that it had."""

from typing import Optional

import torch
from torch import Tensor

from ..core import nd
from ..core.promotion import is_inexact


def printed__number(value: Tensor) -> Tensor:
    """A number that is passed for a tensor promotes as a number."""
    return value


def printed__rounding_mode(a: Tensor, b: Tensor, truncates: bool) -> Optional[str]:
    """For `aten::div` in a text that may be of an old version."""
    if is_inexact(a.dtype) or is_inexact(b.dtype):
        return None
    if not truncates:
        nd.refuse(
            "aten::div of integers truncated up to PyTorch 1.5, and the text may be that old;"
            " add a line such as `PyTorch version: 2.1` to it"
        )
    return "trunc"


def printed__check_rounding(a: Tensor, b: Tensor) -> None:
    """For `aten::floor_divide` in a text that may be of any version."""
    truncated = torch.div(a, b, rounding_mode="trunc")
    assert not bool((truncated > torch.floor_divide(a, b)).any()), (
        "aten::floor_divide truncated up to PyTorch 1.12, which gives another result here, and the"
        " printed graph may be that old; add a line such as `PyTorch version: 2.1` to its text"
    )
