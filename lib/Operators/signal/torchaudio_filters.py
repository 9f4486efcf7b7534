"""torchaudio's recursive filters. Feedback amplifies rounding, so they round as torchaudio does."""

from typing import List, Tuple

import torch
from torch import Tensor

from ..core import nd
from ..core.nd import number
from ..core.sizes import check_same_sizes


def check_filter_operands(operands: List[Tensor]) -> None:
    for x in operands:
        fits = x.dtype == operands[0].dtype and x.dtype in [torch.float32, torch.float64]
        assert fits, "a recursive filter needs tensors that are all float32, or all float64"


def rounded_like(model: Tensor, x: float) -> float:
    return nd.single(x) if model.dtype == torch.float32 else x


def minus_product(model: Tensor, total: float, a: number, b: number) -> float:
    return rounded_like(model, total - rounded_like(model, float(a) * float(b)))


def feed_back(x: Tensor, taps: Tensor, y: Tensor, order: int) -> None:
    """On vectors. Only one product and one difference wait for the step before."""
    latest = float(nd.load(y, [max(order - 1, 0)]))
    for i in range(nd.opaque(x.size(0))):
        total = float(nd.load(x, [i]))
        total = minus_product(x, total, nd.load(y, [i + order]), nd.load(taps, [order]))
        for k in range(order - 1):
            total = minus_product(x, total, nd.load(y, [i + k]), nd.load(taps, [k]))
        latest = minus_product(x, total, latest, nd.load(taps, [order - 1])) if order > 0 else total
        nd.store(y, [i + order], latest)


def torchaudio___lfilter_core_loop(waveform: Tensor, a_flipped: Tensor, padded: Tensor) -> Tensor:
    """`padded` starts with the outputs from before the first sample, and receives the others."""
    check_filter_operands([waveform, a_flipped, padded])
    assert waveform.dim() == 3, "lfilter needs sizes [batch, channels, time]"
    batch, channels, samples = waveform.size()
    fits = a_flipped.dim() == 2 and a_flipped.size(0) >= channels and a_flipped.size(1) > 0
    assert fits, "lfilter needs a row of coefficients for each channel"
    sizes = [batch, channels, samples + a_flipped.size(1) - 1]
    check_same_sizes(padded.size(), sizes, "lfilter's padded output")
    for x in [waveform, a_flipped, padded]:
        assert x.is_contiguous(), "lfilter's loop needs contiguous tensors"
    for item in range(nd.opaque(batch if samples > 0 else 0)):
        for channel in range(nd.opaque(channels)):
            x, taps, y = waveform[item, channel], a_flipped[channel], padded[item, channel]
            for order in range(9):  # Unrolled, even if only the run knows the order.
                if taps.size(0) == order + 1:
                    feed_back(x, taps, y, order)
            if taps.size(0) > 9:
                feed_back(x, taps, y, taps.size(0) - 1)
    return padded


def torchaudio___lfilter(waveform: Tensor, a_coeffs: Tensor, b_coeffs: Tensor) -> Tensor:
    """The whole filter is one operator in archives from before torchaudio 2.8."""
    assert waveform.dim() == 3 and a_coeffs.dim() == 2, "lfilter needs ranks 3 and 2"
    check_same_sizes(b_coeffs.size(), a_coeffs.size(), "the numerator's coefficients")
    channels, order = a_coeffs.size(0), a_coeffs.size(1) - 1
    a, b = [nd.dense((row / a_coeffs[:, :1]).flip([1])) for row in [a_coeffs, b_coeffs]]
    delayed = torch.constant_pad_nd(waveform, [order, 0])
    forward = nd.dense(torch.conv1d(delayed, b.unsqueeze(1), groups=channels))
    padded = nd.fill(delayed.size(), 0, waveform.dtype)
    return torchaudio___lfilter_core_loop(forward, a, padded)[:, :, order:]


def torchaudio___overdrive_core_loop(
    waveform: Tensor, shaped: Tensor, last_in: Tensor, last_out: Tensor, output: Tensor
) -> Tuple[Tensor, Tensor, Tensor]:
    """Removes the offset from the shaped waveform, and mixes it with the plain one."""
    check_filter_operands([waveform, shaped, last_in, last_out, output])
    assert waveform.dim() == 2, "overdrive needs sizes [channels, time]"
    for x in [shaped, output]:
        check_same_sizes(x.size(), waveform.size(), "a waveform of overdrive")
    for x in [last_in, last_out]:
        check_same_sizes(x.size(), waveform.size()[:1], "the state of overdrive")
    for channel in range(nd.opaque(waveform.size(0))):
        before, level = float(nd.load(last_in, [channel])), float(nd.load(last_out, [channel]))
        for i in range(nd.opaque(waveform.size(1))):
            now = float(nd.load(shaped, [channel, i]))
            before, level = (
                now,
                rounded_like(output, rounded_like(output, now - before) + 0.995 * level),
            )
            nd.store(
                output, [channel, i], float(nd.load(waveform, [channel, i])) / 2 + 0.75 * level
            )
        nd.store(last_in, [channel], before)
        nd.store(last_out, [channel], level)
    return last_in, last_out, output
