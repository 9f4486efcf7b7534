"""Defines `audio::mu_law` for Quench, in TorchScript."""

import math

from torch import Tensor


def audio__mu_law(x: Tensor, levels: int) -> Tensor:
    assert levels > 1, "mu_law needs at least two levels"
    return x.sign() * (x.abs() * (levels - 1)).log1p() / math.log(levels)
