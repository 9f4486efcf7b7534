"""The window functions of signal processing."""

from typing import List, Optional

import torch
from torch import Tensor
from torch import device as Device

from ..core import nd
from ..core.creation import check_layout
from ..core.promotion import converted, dtype_or, is_float
from ..core.sizes import check_sizes
from .fourier_stages import cosines, counting


def window_span(length: int, periodic: bool) -> int:
    """The steps from end to end. A periodic window leaves out its last point."""
    check_sizes([length])
    return max(length if periodic else length - 1, 1)


def finished_window(values: Tensor, dtype: Optional[int], layout: Optional[int]) -> Tensor:
    result = dtype_or(dtype, torch.float32)
    check_layout(layout)
    assert is_float(result), "a window needs a floating-point dtype"
    return converted(torch.where(nd.fill([], len(values) == 1, torch.bool), 1.0, values), result)


def cosine_series(length: int, periodic: bool, weights: List[float]) -> Tensor:
    span = window_span(length, periodic)
    total = nd.fill([length], weights[0], torch.float64)
    for k in range(1, len(weights)):
        total = total + weights[k] * cosines(k * counting(length), span, torch.float64)
    return total


def distances_from_middle(length: int, periodic: bool) -> Tensor:
    """These are 1 at the ends."""
    span = window_span(length, periodic)
    return (2 * counting(length) - span).abs() / span


def kaiser_shape(length: int, periodic: bool, beta: float) -> Tensor:
    heights = (1 - distances_from_middle(length, periodic).square()).sqrt()
    return torch.i0(beta * heights) / torch.i0(nd.fill([], beta, torch.float64))


def hann_window(
    window_length: int,
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
) -> Tensor:
    return finished_window(cosine_series(window_length, True, [0.5, -0.5]), dtype, layout)


def hann_window__periodic(
    window_length: int,
    periodic: bool,
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
) -> Tensor:
    return finished_window(cosine_series(window_length, periodic, [0.5, -0.5]), dtype, layout)


def blackman_window(
    window_length: int,
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
) -> Tensor:
    return finished_window(cosine_series(window_length, True, [0.42, -0.5, 0.08]), dtype, layout)


def blackman_window__periodic(
    window_length: int,
    periodic: bool,
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
) -> Tensor:
    return finished_window(
        cosine_series(window_length, periodic, [0.42, -0.5, 0.08]), dtype, layout
    )


def bartlett_window(
    window_length: int,
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
) -> Tensor:
    return finished_window(1 - distances_from_middle(window_length, True), dtype, layout)


def bartlett_window__periodic(
    window_length: int,
    periodic: bool,
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
) -> Tensor:
    return finished_window(1 - distances_from_middle(window_length, periodic), dtype, layout)


def hamming_window(
    window_length: int,
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
) -> Tensor:
    return finished_window(cosine_series(window_length, True, [0.54, -0.46]), dtype, layout)


def hamming_window__periodic(
    window_length: int,
    periodic: bool,
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
) -> Tensor:
    return finished_window(cosine_series(window_length, periodic, [0.54, -0.46]), dtype, layout)


def hamming_window__alpha(
    window_length: int,
    periodic: bool,
    alpha: float,
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
) -> Tensor:
    return finished_window(cosine_series(window_length, periodic, [alpha, -0.46]), dtype, layout)


def hamming_window__alpha_beta(
    window_length: int,
    periodic: bool,
    alpha: float,
    beta: float,
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
) -> Tensor:
    return finished_window(cosine_series(window_length, periodic, [alpha, -beta]), dtype, layout)


def kaiser_window(
    window_length: int,
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
) -> Tensor:
    return finished_window(kaiser_shape(window_length, True, 12.0), dtype, layout)


def kaiser_window__periodic(
    window_length: int,
    periodic: bool,
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
) -> Tensor:
    return finished_window(kaiser_shape(window_length, periodic, 12.0), dtype, layout)


def kaiser_window__beta(
    window_length: int,
    periodic: bool,
    beta: float,
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
) -> Tensor:
    return finished_window(kaiser_shape(window_length, periodic, beta), dtype, layout)
