"""ONNX's Fourier transforms, windows and mel filters. A last axis holds a number's parts."""

import math
from typing import List, Optional

import torch
from torch import Tensor

from ..core import nd
from ..core.promotion import converted, widened
from ..core.sizes import check_same_sizes, check_sizes
from .axes import wrapped_axis
from .casts import onnx_dtype
from .numbers import sole_int, sole_number


def from_parts(x: Tensor) -> Tensor:
    count = x.size(-1)
    if not nd.is_known(count):
        nd.refuse("whether a signal is real or complex must be known when compiling")
    assert count == 1 or count == 2, "a signal's last size must be 1 or 2, not {}".format(count)
    parts = widened(x)
    return parts.select(-1, 0) if count == 1 else torch.complex(parts[..., 0], parts[..., 1])


def transformed(x: Tensor, length: Optional[int], dim: int, inverse: int, onesided: int) -> Tensor:
    if onesided != 0 and inverse != 0:
        return torch.fft_irfft(x, length, dim).unsqueeze(-1)
    if onesided != 0:
        return torch.view_as_real(torch.fft_rfft(x, length, dim))
    if inverse != 0:
        return torch.view_as_real(torch.fft_ifft(x, length, dim))
    return torch.view_as_real(torch.fft_fft(x, length, dim))


def onnx__DFT(
    input: Tensor,
    dft_length: Optional[Tensor] = None,
    axis: Optional[Tensor] = None,
    inverse: int = 0,
    onesided: int = 0,
) -> Tensor:
    x, dim = from_parts(input), wrapped_axis(-2 if axis is None else sole_int(axis), input.dim())
    length = None if dft_length is None else sole_int(dft_length)
    result: Optional[Tensor] = None
    for d in range(x.dim()):
        if d == dim:
            result = transformed(x, length, d, inverse, onesided)
    assert result is not None, "the last axis holds a number's parts, and cannot be transformed"
    return converted(result, input.dtype)


def onnx__STFT(
    signal: Tensor,
    frame_step: Tensor,
    window: Optional[Tensor] = None,
    frame_length: Optional[Tensor] = None,
    onesided: int = 1,
) -> Tensor:
    """PyTorch's exporter leaves out the last axis of a real signal."""
    x = widened(signal) if signal.dim() == 2 else from_parts(signal)
    assert x.dim() == 2, "STFT needs a batch of signals, got sizes {}".format(signal.size())
    length = x.size(1) if frame_length is None else sole_int(frame_length)
    if window is not None:
        if frame_length is not None:
            check_same_sizes(window.size(), [length], "the window")
        assert window.dim() == 1, "the window must be a vector"
        length = window.size(0)
    frames = x.unfold(1, length, sole_int(frame_step))
    frames = frames if window is None else frames * widened(window)
    return converted(transformed(frames, None, 2, 0, onesided), signal.dtype)


def cosine_window(size: Tensor, weights: List[float], periodic: int, datatype: int) -> Tensor:
    count = sole_int(size)
    check_sizes([count])
    step = 2 * math.pi / max(count - int(periodic == 0), 1)
    angles = converted(nd.iota(count), torch.float64) * step
    total = angles.cos() * weights[1] + weights[0]
    if len(weights) > 2:
        total = total + (angles * 2).cos() * weights[2]
    return converted(total, onnx_dtype(datatype))


def onnx__HannWindow(size: Tensor, output_datatype: int = 1, periodic: int = 1) -> Tensor:
    return cosine_window(size, [0.5, -0.5], periodic, output_datatype)


def onnx__HammingWindow(size: Tensor, output_datatype: int = 1, periodic: int = 1) -> Tensor:
    return cosine_window(size, [25 / 46, -21 / 46], periodic, output_datatype)


def onnx__BlackmanWindow(size: Tensor, output_datatype: int = 1, periodic: int = 1) -> Tensor:
    return cosine_window(size, [0.42, -0.5, 0.08], periodic, output_datatype)


def onnx__MelWeightMatrix(
    num_mel_bins: Tensor,
    dft_length: Tensor,
    sample_rate: Tensor,
    lower_edge_hertz: Tensor,
    upper_edge_hertz: Tensor,
    output_datatype: int = 1,
) -> Tensor:
    """Triangles whose corners lie on whole bins, evenly spaced in the logarithm of 700 + hertz."""
    bands, length, rate = sole_int(num_mel_bins), sole_int(dft_length), sole_int(sample_rate)
    low, high = float(sole_number(lower_edge_hertz)), float(sole_number(upper_edge_hertz))
    check_sizes([bands, length])
    assert rate > 0 and low >= 0 and high >= low, "the rate or the edges are out of range"
    steps = converted(nd.iota(bands + 2), torch.float64) / (bands + 2)
    hertz = (steps * math.log((700 + high) / (700 + low))).expm1() * (700 + low) + low
    corners = (hertz * (length + 1) / rate).floor()
    left, peak, right = corners[:-2], corners[1:-1], corners[2:]
    bins = converted(nd.iota(length // 2 + 1), torch.float64).unsqueeze(1)
    slopes = torch.where(
        bins < peak, (bins - left) / (peak - left), (right - bins) / (right - peak)
    )
    return converted(torch.where(bins == peak, 1, slopes.clamp(min=0)), onnx_dtype(output_datatype))
