"""Judges each element of a result by its own magnitude, so that a huge one hides no error."""

import torch
from torch import Tensor

# The largest of many normal numbers is about this many times their lowest decile.
LARGEST_PER_DECILE = 32


def typical_magnitude(want: Tensor) -> float:
    """Of the terms that an element may be the sum of. A mask's many -1e9 count as one value."""
    magnitudes = want[want.isfinite()].abs().double().unique()
    if not magnitudes.numel():
        return 0.0
    largest, decile = float(magnitudes[-1]), float(magnitudes[len(magnitudes) // 10])
    # The decile of a few elements may be a cancellation of inputs, which are near 1.
    return min(largest, max(LARGEST_PER_DECILE * decile, min(largest, 1.0) / 16))


def wrong_elements(got: Tensor, want: Tensor, tolerance: float, least_scale: float) -> Tensor:
    """A mask. An element that is small by cancellation may have the error of a typical one."""
    got, want = got.detach(), want.detach()
    wrong = (got != want) & ~(got.isnan() & want.isnan())
    if not (want.is_floating_point() or want.is_complex()) or not wrong.any():
        return wrong
    wide = torch.complex128 if want.is_complex() else torch.float64
    scales = want.to(wide).abs().clamp(min=max(typical_magnitude(want), least_scale))
    is_close = (got.to(wide) - want.to(wide)).abs() <= tolerance * scales
    return wrong & ~(is_close & want.isfinite())
