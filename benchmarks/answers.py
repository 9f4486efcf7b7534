"""Compares an engine's answer with LibTorch's."""

import math
from typing import Any

import torch


def leaves(value: Any) -> list[Any]:
    """The tensors and numbers in order, as ONNX and OpenVINO take and give them."""
    if isinstance(value, dict):
        return leaves(list(value.values()))
    if isinstance(value, list | tuple):
        return [leaf for item in value for leaf in leaves(item)]
    return [value]


def error_of(got: Any, want: Any) -> float:
    """The largest difference in any result, against that result's largest magnitude.

    It is infinite for another shape or dtype, for other integers, and for a NaN.
    """
    if len(leaves(got)) != len(leaves(want)):
        return math.inf
    worst = 0.0
    for pair in zip(leaves(got), leaves(want), strict=True):
        ours, theirs = map(torch.as_tensor, pair)
        if ours.shape != theirs.shape or ours.dtype != theirs.dtype:
            return math.inf
        if not torch.equal(ours, theirs):
            error = float((ours.double() - theirs.double()).abs().max() / theirs.abs().max())
            worst = max(worst, error if theirs.is_floating_point() and error >= 0 else math.inf)
    return worst
