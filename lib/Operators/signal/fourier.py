"""The transforms of torch.fft. A sign of -1 is the forward direction, and 1 the inverse."""

import math
from typing import List, Optional, Tuple

import torch
from torch import Tensor
from torch import device as Device

from ..complex.parts import from_parts, split_parts
from ..core import nd
from ..core.creation import check_layout
from ..core.promotion import converted, dtype_or, floating, is_float, is_narrow_float
from ..core.sizes import check_sizes, element_count
from ..shape.views import along, distinct_dims, origin, other_dims, rearranged, window
from .fourier_stages import counting, fourier_sums


def signal_parts(x: Tensor) -> List[Tensor]:
    """The real part, and the imaginary one if there is any."""
    assert not is_narrow_float(x.dtype), "a Fourier transform cannot take 16-bit floats"
    if not x.is_complex():
        return [converted(x, floating(x.dtype))]
    a, b = split_parts(x)
    return [a, b]


def transform_axes(
    x: Tensor, s: Optional[List[int]], dim: Optional[List[int]], hermitian: bool
) -> Tuple[List[int], List[int]]:
    """The dimensions and the signal's length along each. A Hermitian input holds half the last."""
    if dim is None:
        count = x.dim() if s is None else len(s)
        assert count <= x.dim(), "there are more lengths than dimensions to transform"
        dims = [x.dim() - count + d for d in range(count)]
    else:
        dims = distinct_dims(dim, x.dim())
    lengths = [x.size(d) for d in dims]
    if hermitian and len(dims) > 0:
        lengths[-1] = 2 * (lengths[-1] - 1)
    if s is not None:
        assert len(s) == len(dims), "a Fourier transform needs a length for each dimension"
        lengths = [lengths[i] if s[i] == -1 else s[i] for i in range(len(dims))]
    for n in lengths:
        assert n > 0, "a Fourier transform cannot have the length {}".format(n)
    batch = [x.size(d) for d in other_dims(x.dim(), dims)]
    check_sizes(batch + lengths)
    assert len(dims) == 0 or element_count(batch) > 0, (
        "a Fourier transform cannot take an empty batch"
    )
    return dims, lengths


def sole_length(n: Optional[int]) -> List[int]:
    if n is None:
        return [-1]
    assert n > 0, "a Fourier transform cannot have the length {}".format(n)
    return [n]


def first_samples(parts: List[Tensor], dim: int, count: int) -> List[Tensor]:
    """At most `count` of them, with their dimension swapped to the end."""
    return [window(x, dim, 0, min(x.size(dim), count)).transpose(dim, -1) for x in parts]


def is_own_mirror(count: int, n: int) -> Tensor:
    """These bins of a real signal's spectrum are real."""
    return (nd.iota(count) == 0) | (2 * nd.iota(count) == n)


def spectrum_along(parts: List[Tensor], dim: int, n: int, sign: int, count: int) -> List[Tensor]:
    a, b = fourier_sums(first_samples(parts, dim, n), n, sign, 2, count)
    return [a.transpose(dim, -1), b.transpose(dim, -1)]


def with_real_bins(
    z: List[Tensor], dims: List[int], lengths: List[int], zero: float
) -> List[Tensor]:
    """Of a real signal. A rounding error's sign would turn a negative bin's angle to -pi."""
    is_real = nd.fill([], True, torch.bool)
    for d, n in zip(dims, lengths):
        is_real = is_real & along(is_own_mirror(z[1].size(d), n), d, z[1].size())
    return [z[0], torch.where(is_real, zero, z[1])]


def real_signal_along(parts: List[Tensor], dim: int, n: int, sign: int) -> List[Tensor]:
    """Each bin also stands for its mirror image, with which it sums to twice a real part."""
    bins = first_samples(parts, dim, n // 2 + 1)
    lone = is_own_mirror(bins[0].size(-1), n)
    doubled = [torch.where(lone, bins[0], 2 * bins[0])]
    doubled += [torch.where(lone, 0.0, 2 * b) for b in bins[1:]]
    return [x.transpose(dim, -1) for x in fourier_sums(doubled, n, sign, 1, n)]


def finished_transform(
    source: Tensor,
    parts: List[Tensor],
    dims: List[int],
    lengths: List[int],
    sign: int,
    norm: Optional[str],
) -> Tensor:
    """Scales the sums. In LibTorch's result, the transformed dimensions lie innermost, and the
    others in the source's order."""
    mode = "backward" if norm is None else norm
    assert mode in ["backward", "forward", "ortho"], "there is no normalization {}".format(mode)
    scale = 1.0
    if mode == "ortho":
        scale = 1 / math.sqrt(element_count(lengths))
    elif (mode == "forward") == (sign < 0):
        scale = 1 / element_count(lengths)
    x = parts[0] * scale if len(parts) == 1 else from_parts(parts[0] * scale, parts[1] * scale)
    order = other_dims(x.dim(), dims) + dims
    values = rearranged(x, order)
    walks = [(d, order[d], 1) for d in range(x.dim() - len(dims))]
    batches = nd.view(source, values.size(), origin(source), walks)
    return rearranged(
        nd.laid_out("with_number", [batches], values), [order.index(d) for d in range(x.dim())]
    )


def full_transform(
    x: Tensor,
    s: Optional[List[int]],
    dim: Optional[List[int]],
    norm: Optional[str],
    sign: int,
    zero: float = 0.0,
) -> Tensor:
    dims, lengths = transform_axes(x, s, dim, False)
    z = signal_parts(x)
    for i in range(len(dims) - 1, -1, -1):
        z = spectrum_along(z, dims[i], lengths[i], sign, lengths[i])
    if len(z) == 1:
        z = [z[0], torch.zeros_like(z[0])]
    elif not x.is_complex():
        z = with_real_bins(z, dims, lengths, zero)
    return finished_transform(x, z, dims, lengths, sign, norm)


def transform_of_real(
    x: Tensor, s: Optional[List[int]], dim: Optional[List[int]], norm: Optional[str], sign: int
) -> Tensor:
    dims, lengths = transform_axes(x, s, dim, False)
    assert not x.is_complex(), "a one-sided transform needs a real tensor"
    assert len(dims) > 0, "a one-sided transform needs a dimension"
    z = spectrum_along(signal_parts(x), dims[-1], lengths[-1], sign, lengths[-1] // 2 + 1)
    for i in range(len(dims) - 1):
        z = spectrum_along(z, dims[i], lengths[i], sign, lengths[i])
    z = with_real_bins(z, dims, lengths, math.copysign(0.0, -sign))
    return finished_transform(x, z, dims, lengths, sign, norm)


def transform_to_real(
    x: Tensor, s: Optional[List[int]], dim: Optional[List[int]], norm: Optional[str], sign: int
) -> Tensor:
    dims, lengths = transform_axes(x, s, dim, True)
    assert len(dims) > 0, "a one-sided transform needs a dimension"
    z = signal_parts(x)
    for i in range(len(dims) - 1):
        z = spectrum_along(z, dims[i], lengths[i], sign, lengths[i])
    signal = real_signal_along(z, dims[-1], lengths[-1], sign)
    return finished_transform(x, signal, dims, lengths, sign, norm)


def fft_fft(self: Tensor, n: Optional[int], dim: int, norm: Optional[str]) -> Tensor:
    return full_transform(self, sole_length(n), [dim], norm, -1)


def fft_fft2(self: Tensor, s: Optional[List[int]], dim: List[int], norm: Optional[str]) -> Tensor:
    return full_transform(self, s, dim, norm, -1)


def fft_fftn(
    self: Tensor, s: Optional[List[int]], dim: Optional[List[int]], norm: Optional[str]
) -> Tensor:
    return full_transform(self, s, dim, norm, -1)


def fft_ifft(self: Tensor, n: Optional[int], dim: int, norm: Optional[str]) -> Tensor:
    """LibTorch conjugates the forward transform of a real signal, and so its zeros."""
    return full_transform(self, sole_length(n), [dim], norm, 1, math.copysign(0.0, -1.0))


def fft_ifft2(self: Tensor, s: Optional[List[int]], dim: List[int], norm: Optional[str]) -> Tensor:
    return full_transform(self, s, dim, norm, 1)


def fft_ifftn(
    self: Tensor, s: Optional[List[int]], dim: Optional[List[int]], norm: Optional[str]
) -> Tensor:
    return full_transform(self, s, dim, norm, 1)


def fft_rfft(self: Tensor, n: Optional[int], dim: int, norm: Optional[str]) -> Tensor:
    return transform_of_real(self, sole_length(n), [dim], norm, -1)


def fft_rfft2(self: Tensor, s: Optional[List[int]], dim: List[int], norm: Optional[str]) -> Tensor:
    return transform_of_real(self, s, dim, norm, -1)


def fft_rfftn(
    self: Tensor, s: Optional[List[int]], dim: Optional[List[int]], norm: Optional[str]
) -> Tensor:
    return transform_of_real(self, s, dim, norm, -1)


def fft_ihfft(self: Tensor, n: Optional[int], dim: int, norm: Optional[str]) -> Tensor:
    return transform_of_real(self, sole_length(n), [dim], norm, 1)


def fft_ihfft2(self: Tensor, s: Optional[List[int]], dim: List[int], norm: Optional[str]) -> Tensor:
    return transform_of_real(self, s, dim, norm, 1)


def fft_ihfftn(
    self: Tensor, s: Optional[List[int]], dim: Optional[List[int]], norm: Optional[str]
) -> Tensor:
    return transform_of_real(self, s, dim, norm, 1)


def fft_irfft(self: Tensor, n: Optional[int], dim: int, norm: Optional[str]) -> Tensor:
    return transform_to_real(self, sole_length(n), [dim], norm, 1)


def fft_irfft2(self: Tensor, s: Optional[List[int]], dim: List[int], norm: Optional[str]) -> Tensor:
    return transform_to_real(self, s, dim, norm, 1)


def fft_irfftn(
    self: Tensor, s: Optional[List[int]], dim: Optional[List[int]], norm: Optional[str]
) -> Tensor:
    return transform_to_real(self, s, dim, norm, 1)


def fft_hfft(self: Tensor, n: Optional[int], dim: int, norm: Optional[str]) -> Tensor:
    return transform_to_real(self, sole_length(n), [dim], norm, -1)


def fft_hfft2(self: Tensor, s: Optional[List[int]], dim: List[int], norm: Optional[str]) -> Tensor:
    return transform_to_real(self, s, dim, norm, -1)


def fft_hfftn(
    self: Tensor, s: Optional[List[int]], dim: Optional[List[int]], norm: Optional[str]
) -> Tensor:
    return transform_to_real(self, s, dim, norm, -1)


def named_norm(normalization: int, sign: int) -> str:
    """The numbers 0, 1 and 2 divide by nothing, by the length's root and by the length."""
    assert normalization in [0, 1, 2], "there is no normalization {}".format(normalization)
    if normalization == 1:
        return "ortho"
    return "forward" if (normalization == 2) == (sign < 0) else "backward"


def _fft_c2c(self: Tensor, dim: List[int], normalization: int, forward: bool) -> Tensor:
    assert self.is_complex(), "_fft_c2c needs a complex tensor"
    sign = -1 if forward else 1
    return full_transform(self, None, dim, named_norm(normalization, sign), sign)


def _fft_r2c(self: Tensor, dim: List[int], normalization: int, onesided: bool) -> Tensor:
    assert is_float(self.dtype), "_fft_r2c needs a floating-point tensor"
    if onesided:
        return transform_of_real(self, None, dim, named_norm(normalization, -1), -1)
    return full_transform(self, None, dim, named_norm(normalization, -1), -1)


def _fft_c2r(self: Tensor, dim: List[int], normalization: int, last_dim_size: int) -> Tensor:
    assert self.is_complex(), "_fft_c2r needs a complex tensor"
    lengths = [-1 for _ in dim[1:]] + sole_length(last_dim_size)
    return transform_to_real(self, lengths, dim, named_norm(normalization, 1), 1)


def fft_fftshift(self: Tensor, dim: Optional[List[int]]) -> Tensor:
    dims = other_dims(self.dim(), []) if dim is None else dim
    return self.roll([self.size(d) // 2 for d in dims], dims)


def fft_ifftshift(self: Tensor, dim: Optional[List[int]]) -> Tensor:
    dims = other_dims(self.dim(), []) if dim is None else dim
    return self.roll([(self.size(d) + 1) // 2 for d in dims], dims)


def frequencies(bins: Tensor, span: float, dtype: Optional[int], layout: Optional[int]) -> Tensor:
    result = dtype_or(dtype, torch.float32)
    check_layout(layout)
    assert is_float(result), "frequencies need a floating-point dtype"
    return converted(bins / span, result)


def fft_fftfreq(
    n: int,
    d: float,
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
) -> Tensor:
    check_sizes([n])
    bins = counting(n)
    return frequencies(torch.where(2 * bins < n, bins, bins - n), n * d, dtype, layout)


def fft_rfftfreq(
    n: int,
    d: float,
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
) -> Tensor:
    check_sizes([n])
    return frequencies(counting(n // 2 + 1), n * d, dtype, layout)
