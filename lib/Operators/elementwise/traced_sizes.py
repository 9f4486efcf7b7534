"""A trace computes its sizes on tensors of rank 0. As ints, they stay known to the evaluator."""

from typing import Optional

import torch
from torch import Tensor

from ..core import nd
from ..core.sizes import surely


def on_ints(function: str, x: int, y: int) -> Optional[int]:
    if function == "add":
        return x + y
    if function == "sub":
        return x - y
    if function == "mul":
        return x * y
    if not surely(y > 0) or (function == "trunc" and not surely(x >= 0)):
        return None
    return x % y if function == "remainder" else x // y


def computed_size(function: str, a: Tensor, b: Tensor) -> Optional[Tensor]:
    """None unless both tensors hold known ints. A division is named by its rounding mode."""
    x, y = nd.known_int(a), nd.known_int(b)
    if x is None or y is None:
        return None
    result = on_ints(function, x, y)
    return None if result is None else nd.fill([], result, torch.int64)
