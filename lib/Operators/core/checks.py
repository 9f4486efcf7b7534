"""Checks of a tensor's elements. A GPU makes them while the call goes on."""

import torch
from torch import Tensor

from . import nd
from .promotion import converted


def start_range_check(x: Tensor, low: int, end: int, message: str) -> None:
    """As `nd.check_range`, but a verdict on constants is reached at compile time."""
    if not nd.follows_from_weights(x):
        nd.check_range(x, low, end, message)
    elif x.numel() > 0:
        values = converted(x, torch.int64)
        nd.check_range(((values < low) | (values >= end)).any(), 0, int(low < end), message)


def assert_all(holds: Tensor, message: str) -> None:
    """The code behind it must be safe for any elements."""
    if nd.on_gpu():
        start_range_check(holds, 1, 2, "AssertionError: " + message)
    else:
        assert bool(holds.all()), message
