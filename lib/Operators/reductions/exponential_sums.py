"""logsumexp, and the other names and forms of softmax."""

import math
from typing import List, Optional

import torch
from torch import Tensor

from ..core.promotion import converted, floating, working
from ..core.tags import saves
from .reductions import reduced


@saves(self=("self", "result"))
def logsumexp(self: Tensor, dim: List[int], keepdim: bool) -> Tensor:
    x = converted(self, working(floating(self.dtype)))
    peak = reduced("max", torch.real(x), dim, True)
    shift = torch.where(peak.isinf(), 0, peak)
    total = (x - shift).exp().sum(dim, keepdim)
    return converted(total.log() + shift.reshape(total.size()), floating(self.dtype))


def special_logsumexp(self: Tensor, dim: List[int], keepdim: bool) -> Tensor:
    return logsumexp(self, dim, keepdim)


def special_softmax(self: Tensor, dim: int, dtype: Optional[int]) -> Tensor:
    return self.softmax(dim, dtype)


def special_log_softmax(self: Tensor, dim: int, dtype: Optional[int]) -> Tensor:
    return self.log_softmax(dim, dtype)


def _softmax(self: Tensor, dim: int, half_to_float: bool) -> Tensor:
    return self.softmax(dim, torch.float32 if half_to_float else self.dtype)


def _log_softmax(self: Tensor, dim: int, half_to_float: bool) -> Tensor:
    return self.log_softmax(dim, torch.float32 if half_to_float else self.dtype)


def _safe_softmax(self: Tensor, dim: int, dtype: Optional[int]) -> Tensor:
    """A line that is masked out altogether gives zeros."""
    return self.softmax(dim, dtype).masked_fill((self == -math.inf).all(dim, True), 0)
