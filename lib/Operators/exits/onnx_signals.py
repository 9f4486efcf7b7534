"""Interpolation and the short-time Fourier transform, as ONNX's Resize and STFT."""

import math
from typing import List, Optional

import torch
from torch import Tensor

from ..core import nd
from ..core.roles import variant_of
from ..core.sizes import surely
from ..nn.interpolation import resized
from ..nn.resampling import whole_factor
from ..signal.fourier import with_real_bins
from ..signal.spectrograms import framed_spectra
from .whole import are_known, has_onnx_kernels, instead_of, one


def picks_alike(size: int, count: int) -> bool:
    """For the nearest element, LibTorch multiplies by a rounded ratio and ONNX divides by one."""
    alike = are_known([size, count])
    if alike:
        step, scale = nd.single(size / count), nd.single(count / size)
        for i in range(count):
            alike = alike and int(nd.single(i * step)) == int(nd.single(i / scale))
    return alike


@variant_of(resized, "onnx")
def onnx_resized(
    x: Tensor, size: List[int], scales: List[Optional[float]], mode: str, align_corners: bool
) -> Tensor:
    y = resized(x, size, scales, mode, align_corners)
    fits = has_onnx_kernels(x) and mode in ["nearest", "linear", "cubic"]
    fits = fits and nd.is_known(align_corners)
    for d in range(len(scales)):
        own, count, scale = x.size(d + 2), y.size(d + 2), scales[d]
        is_whole = whole_factor(own, count, scale) > 0
        # Resize places its samples by the sizes, which a given scale may not be the ratio of.
        follows_sizes = scale is None or surely(align_corners) or surely(own * scale == count)
        fits = fits and (
            is_whole or follows_sizes and (mode != "nearest" or picks_alike(own, count))
        )
    if not fits:
        return y
    places = (
        "asymmetric" if mode == "nearest" else "align_corners" if align_corners else "half_pixel"
    )
    options = (
        ("mode", mode),
        ("coordinate_transformation_mode", places),
        ("nearest_mode", "floor"),
    )
    return instead_of(y, one("Resize", (x, None, None, y.size()), options, y))


@variant_of(framed_spectra, "onnx")
def onnx_framed_spectra(x: Tensor, weights: Tensor, hop: int, norm: str, onesided: bool) -> Tensor:
    """For other lengths than powers of two, ONNX Runtime keeps only four digits."""
    y, n = framed_spectra(x, weights, hop, norm, onesided), weights.size(0)
    is_real = x.dtype == torch.float32 and weights.dtype == x.dtype
    if not (is_real and surely(n & (n - 1) == 0) and surely(n > 1) and nd.is_known(onesided)):
        return y
    rows = x if x.dim() == 2 else x.unsqueeze(0)
    model = nd.empty([rows.size(0)] + y.size()[-2:] + [2], x.dtype)
    pairs = one("STFT", (rows.unsqueeze(-1), hop, weights), (("onesided", int(onesided)),), model)
    pairs = pairs / math.sqrt(n) if norm == "ortho" else pairs
    real, imaginary = with_real_bins(
        (pairs if x.dim() == 2 else pairs[0]).unbind(-1), [y.dim() - 1], [n], 0.0
    )
    return torch.complex(real, imaginary)
