"""The short-time Fourier transform and its inverse."""

from typing import Optional

import torch
from torch import Tensor

from ..core import nd
from ..core.promotion import is_inexact, part_dtype
from ..core.sizes import check_same_sizes, check_sizes
from ..shape.views import broadcast
from .fourier import full_transform, transform_of_real, transform_to_real
from .fourier_stages import zero_extended


def frame_window(window: Optional[Tensor], width: int, n_fft: int, dtype: int) -> Tensor:
    """The window, by default a rectangle, in the middle of a frame."""
    assert width > 0 and width <= n_fft, "a window of {} does not fit in {}".format(width, n_fft)
    check_sizes([n_fft])
    given = nd.fill([width], 1, part_dtype(dtype)) if window is None else window
    check_same_sizes(given.size(), [width], "the window")
    return nd.pad(given, [n_fft], [(n_fft - width) // 2], 0)


def framed_spectra(x: Tensor, weights: Tensor, hop: int, norm: str, onesided: bool) -> Tensor:
    """From [..., time] to [..., frame, bin]."""
    frames = x.unfold(-1, weights.size(0), hop) * weights
    if onesided:
        return transform_of_real(frames, None, [-1], norm, -1)
    return full_transform(frames, None, [-1], norm, -1)


def stft__centered(
    self: Tensor,
    n_fft: int,
    hop_length: Optional[int],
    win_length: Optional[int],
    window: Optional[Tensor],
    center: bool,
    pad_mode: str,
    normalized: bool,
    onesided: Optional[bool],
    return_complex: Optional[bool],
    align_to_window: Optional[bool],
) -> Tensor:
    hop = n_fft // 4 if hop_length is None else hop_length
    width = n_fft if win_length is None else win_length
    assert is_inexact(self.dtype), "stft needs a floating-point or complex tensor"
    assert self.dim() in [1, 2], "stft needs rank 1 or 2, got sizes {}".format(self.size())
    assert hop > 0, "stft needs a positive hop, got {}".format(hop)
    assert not center or align_to_window is None, "align_to_window needs center=False"
    weights = frame_window(window, width, n_fft, self.dtype)
    x = self
    if center:
        x = torch.pad(x.unsqueeze(-2), [n_fft // 2, n_fft // 2], pad_mode).select(-2, 0)
    assert n_fft <= x.size(-1), "a frame of {} does not fit in {}".format(n_fft, x.size(-1))
    if align_to_window is not None and align_to_window:
        margin = (n_fft - width) // 2
        fits = (n_fft - width) % 2 <= (x.size(-1) - width) % hop
        assert fits, "the last frame that is aligned to its window ends past the signal"
        x = torch.constant_pad_nd(x, [margin, margin])
    is_complex = x.is_complex() or weights.is_complex()
    halved = not is_complex if onesided is None else onesided
    norm = "ortho" if normalized else "backward"
    spectra = framed_spectra(x, weights, hop, norm, halved).transpose(-2, -1)
    if return_complex is None:
        assert is_complex, "stft of a real signal needs return_complex"
        return spectra
    return spectra if return_complex else torch.view_as_real(spectra)


def stft__plain(
    self: Tensor,
    n_fft: int,
    hop_length: Optional[int],
    win_length: Optional[int],
    window: Optional[Tensor],
    normalized: bool,
    onesided: Optional[bool],
    return_complex: Optional[bool],
    align_to_window: Optional[bool],
) -> Tensor:
    return stft__centered(
        self,
        n_fft,
        hop_length,
        win_length,
        window,
        False,
        "constant",
        normalized,
        onesided,
        return_complex,
        align_to_window,
    )


def overlap_added(frames: Tensor, hop: int) -> Tensor:
    """From [row, frame, sample] to [row, time].

    Each hop of the result sums one hop from each of several frames. With silent frames at both
    ends, these lie at even steps in memory.
    """
    rows, count, width = frames.size()
    depth = nd.as_size((width - 1) // hop + 1)
    hops, step = nd.as_size(count + depth - 1), (depth - 1) * hop
    sizes = [rows, hops + depth - 1, depth * hop]
    check_sizes(sizes)
    flat = nd.reshape(
        nd.pad(frames, sizes, [0, depth - 1, 0], 0), [rows, sizes[1] * sizes[2]], False
    )
    walks = [(0, 0, 1), (1, 1, depth * hop), (2, 1, 1), (3, 1, step)]
    sums = nd.reduce("sum", nd.view(flat, [rows, hops, hop, depth], [0, step], walks), 1)
    return nd.reshape(sums, [rows, hops * hop], False)[:, : width + (count - 1) * hop]


def istft(
    self: Tensor,
    n_fft: int,
    hop_length: Optional[int],
    win_length: Optional[int],
    window: Optional[Tensor],
    center: bool,
    normalized: bool,
    onesided: Optional[bool],
    length: Optional[int],
    return_complex: bool,
) -> Tensor:
    hop = n_fft // 4 if hop_length is None else hop_length
    width = n_fft if win_length is None else win_length
    assert self.is_complex(), "istft needs a complex tensor"
    assert self.dim() in [2, 3], "istft needs rank 2 or 3, got sizes {}".format(self.size())
    assert self.numel() > 0, "istft cannot take the empty sizes {}".format(self.size())
    assert hop > 0 and hop <= width, "a hop of {} does not suit a window of {}".format(hop, width)
    weights = frame_window(window, width, n_fft, self.dtype)
    halved = self.size(-2) != n_fft if onesided is None else onesided
    bins = n_fft // 2 + 1 if halved else n_fft
    assert self.size(-2) == bins, "istft needs {} frequencies, got {}".format(bins, self.size(-2))

    spectra = (self if self.dim() == 3 else self.unsqueeze(0)).transpose(1, 2)
    norm = "ortho" if normalized else "backward"
    if return_complex:
        assert not halved, "a one-sided spectrum cannot give a complex signal"
        frames = full_transform(spectra, [n_fft], [2], norm, 1)
    else:
        assert not weights.is_complex(), "a complex window needs return_complex"
        frames = transform_to_real(spectra, [n_fft], [2], norm, 1)
    sums = overlap_added(frames * weights, hop)
    envelope = overlap_added(broadcast(weights * weights, [1, self.size(-1), n_fft]), hop)

    start = n_fft // 2 if center else 0
    end = sums.size(1) - start if length is None else start + length
    envelope = envelope[:, start:end]
    assert envelope.size(1) > 0, "istft leaves no samples"
    assert not bool(envelope.abs().min() < 1e-11), "the overlapped windows leave gaps of zeros"
    signal = sums[:, start:end] / envelope
    if length is not None:
        check_sizes([signal.size(0), max(length, 0)])
        signal = zero_extended(signal, max(length, signal.size(1)))
    return nd.dense(signal if self.dim() == 3 else signal[0])
