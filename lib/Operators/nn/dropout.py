"""Dropout, which gives its very input outside training."""

import math
from typing import Optional, Tuple

import torch
from torch import Tensor

from ..core import nd
from ..core.promotion import converted, is_float
from ..core.tags import takes_mkldnn, takes_quantized
from ..random.random_draws import unit_draws


def survivors(model: Tensor, p: float) -> Tensor:
    """Each is false with the probability `p`, as `bernoulli_` draws them."""
    assert p >= 0 and p <= 1, "the probability of dropout must be between 0 and 1"
    return unit_draws(model, torch.float64 if nd.is_seeded() else torch.float32) < 1 - p


def thinned(x: Tensor, p: float, train: bool, by_channel: bool, keeps_moments: bool) -> Tensor:
    assert p >= 0 and p <= 1, "the probability of dropout must be between 0 and 1"
    if not train or p == 0 or (by_channel and x.numel() == 0):
        return x
    if p == 1:
        return x * nd.fill([], 0, x.dtype)
    assert is_float(x.dtype) or x.numel() == 0, "dropout needs a floating-point tensor"
    assert x.dim() >= 2 or not by_channel, "dropout of channels needs rank 2 or more"
    model = nd.empty(x.size()[:2] + [1] * (x.dim() - 2), x.dtype) if by_channel else x
    kept = converted(survivors(model, p), x.dtype)
    if not keeps_moments:
        return x * converted(kept / (1 - p), x.dtype)
    limit = 1.7580993408473766  # SELU tends to its negative, which dropped elements take.
    scale = 1 / math.sqrt((limit * limit * p + 1) * (1 - p))
    return x * (kept * scale) + ((kept - 1) * (limit * scale) + limit * scale * p)


@takes_quantized("move", "in_place")
@takes_mkldnn
def dropout(input: Tensor, p: float, train: bool) -> Tensor:
    return thinned(input, p, train, False, False)


@takes_quantized("move", "in_place")
def feature_dropout(input: Tensor, p: float, train: bool) -> Tensor:
    return thinned(input, p, train, True, False)


def alpha_dropout(input: Tensor, p: float, train: bool) -> Tensor:
    return thinned(input, p, train, False, True)


def feature_alpha_dropout(input: Tensor, p: float, train: bool) -> Tensor:
    return thinned(input, p, train, True, True)


def thinned_in_place(
    x: Tensor, p: float, train: bool, by_channel: bool, keeps_moments: bool
) -> Tensor:
    result = thinned(x, p, train, by_channel, keeps_moments)
    if train and p > 0:
        nd.copy(x, result)
    return x


def dropout_(self: Tensor, p: float, train: bool) -> Tensor:
    return thinned_in_place(self, p, train, False, False)


def feature_dropout_(self: Tensor, p: float, train: bool) -> Tensor:
    return thinned_in_place(self, p, train, True, False)


def alpha_dropout_(self: Tensor, p: float, train: bool) -> Tensor:
    return thinned_in_place(self, p, train, False, True)


def feature_alpha_dropout_(self: Tensor, p: float, train: bool) -> Tensor:
    return thinned_in_place(self, p, train, True, True)


def native_dropout(input: Tensor, p: float, train: Optional[bool]) -> Tuple[Tensor, Tensor]:
    if input.numel() == 0:
        return input, torch.empty_like(input)
    if train is not None and not train:
        return input.clone(), torch.ones_like(input, dtype=torch.bool)
    assert is_float(input.dtype), "dropout needs a floating-point tensor"
    kept = nd.laid_out("preserve", [input], survivors(input, p))
    return input * kept * (0.0 if p == 1 else 1 / (1 - p)), kept
