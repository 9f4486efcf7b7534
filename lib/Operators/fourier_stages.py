"""The discrete Fourier transform along the last dimension, as a few matrix products.

A complex tensor is held as *planes*: a dimension of size 2 for its real and imaginary parts. The
loops here unroll for a length that is known, and then every table is a constant.
"""

import math
from typing import List

import torch
from torch import Tensor

from . import nd
from .complex_primitives import from_parts, split_parts
from .promotion import converted, part_dtype
from .sizes import element_count, replaced, surely
from .views import along, origin, window


def counting(count: int) -> Tensor:
    return converted(nd.iota(count), torch.float64)


def cosines(steps: Tensor, period: int, dtype: int) -> Tensor:
    """cos(2 pi steps / period), for steps in float64. The angle is reduced without any error."""
    distance = (steps - (steps / period).round() * period).abs()
    return converted((period / 4 - distance) * (2 * math.pi / period), dtype).sin()


def stage_matrix(radix: int, sign: int, sizes: List[int], dtype: int) -> Tensor:
    """The transform of length `radix`. The sizes count planes and bins, then planes and samples."""
    q, k, p, j = [along(counting(sizes[d]), d, sizes) for d in range(4)]
    # Multiplying by i is a quarter turn forward, and taking the imaginary part one back.
    entries = cosines(k * j * sign + (p - q) * (radix / 4), radix, dtype)
    return nd.reshape(entries, [sizes[0] * sizes[1], sizes[2] * sizes[3]], False)


def largest_radix() -> int:
    """Past this prime, a stage's matrix costs more than a convolution by transforms."""
    return 257


def largest_factor(n: int) -> int:
    """The largest prime factor, or else some factor above the largest radix."""
    trial = 2
    while trial * trial <= n and trial <= largest_radix():
        if n % trial == 0:
            n = n // trial
        else:
            trial += 1
    return n


def next_radix(rest: int) -> int:
    """Large radices come first, as they give the later stages their width."""
    radix = rest if rest <= 64 else max(largest_factor(rest), 32)
    while rest % radix != 0:
        radix -= 1
    return nd.as_size(radix)


def zero_extended(x: Tensor, length: int) -> Tensor:
    return nd.pad(x, replaced(x.size(), x.dim() - 1, length), origin(x), 0)


def first_stage(x: Tensor, n: int, sign: int, radix: int, planes: int, bins: int) -> Tensor:
    """From [row, plane, sample] to [row, rest, plane, bin]: transforms of every rest-th sample."""
    rows, rest, taps = x.size(0), nd.as_size(n // radix), radix
    if not surely(x.size(2) == n):
        taps = nd.as_size((x.size(2) + rest - 1) // rest)
        x = zero_extended(x, taps * rest)
    walks = [(0, 0, 1), (1, 2, 1), (2, 1, 1), (3, 2, rest)]
    samples = nd.view(x, [rows, rest, x.size(1), taps], origin(x), walks)
    matrix = stage_matrix(radix, sign, [planes, bins, x.size(1), taps], x.dtype)
    walks = [(0, 1, taps), (1, 1, 1), (2, 0, 1)]
    columns = nd.view(matrix, [x.size(1), taps, planes * bins], origin(matrix), walks)
    return nd.reshape(nd.contract(samples, columns, 0), [rows, rest, planes, bins], False)


def twiddled(y: Tensor, sign: int, radix: int) -> Tensor:
    """Gives [row, rest, plane, j, k], where bin k of the j-th transform has turned by j k steps."""
    rest, done = nd.as_size(y.size(1) // radix), y.size(3)
    shape = [3, radix, done]
    quarters, j, k = [along(counting(shape[d]), d, shape) for d in range(3)]
    period = radix * done
    table = cosines(j * k * sign + (1 - quarters) * (period / 4), period, y.dtype)  # -sin, cos, sin
    sizes = [y.size(0), rest, 2, radix, done]
    walks = [(0, 0, 1), (1, 1, 1), (3, 1, rest), (4, 3, 1)]
    real, imaginary = [nd.view(y, sizes, [0, 0, plane, 0], walks) for plane in range(2)]
    return real * window(table, 0, 1, 2) + imaginary * window(table, 0, 0, 2)


def later_stage(y: Tensor, sign: int, radix: int, planes: int, bins: int) -> Tensor:
    """Merges each `radix` transforms into one, of which `bins` times their length is wanted."""
    turned = twiddled(y, sign, radix)
    rows, rest, done = turned.size(0), turned.size(1), turned.size(4)
    matrix = stage_matrix(radix, sign, [planes, bins, 2, radix], y.dtype)
    walks = [(2, 0, 1), (3, 1, radix), (4, 1, 1)]
    left = nd.view(matrix, [rows, rest, planes * bins, 2, radix], origin(matrix), walks)
    return nd.reshape(nd.contract(left, turned, 2), [rows, rest, planes, bins * done], False)


def mixed_radix(x: Tensor, n: int, sign: int, count: int, real: bool) -> Tensor:
    """Stockham's ordering of Cooley and Tukey's algorithm.

    The first stage skips what is zero and the last what is unwanted, so real data halves both.
    """
    lead, samples = x.size()[:-1], x.unsqueeze(-2)
    if x.is_complex():
        a, b = split_parts(samples)
        samples = nd.concat([a, b], x.dim() - 1)
    samples = nd.reshape(samples, [nd.as_size(element_count(lead))] + samples.size()[-2:], False)
    planes, radix = 1 if real else 2, next_radix(n)
    last = radix == n
    y = first_stage(samples, n, sign, radix, planes if last else 2, count if last else radix)
    while y.size(1) > 1:
        radix = next_radix(y.size(1))
        last = radix == y.size(1)
        bins = nd.as_size((count - 1) // y.size(3) + 1) if last else radix
        y = later_stage(y, sign, radix, planes if last else 2, bins)
    walks = [(d, 0, element_count(lead[d + 1 :])) for d in range(len(lead))] + [(len(lead), 3, 1)]
    parts = [nd.view(y, lead + [count], [0, 0, plane, 0], walks) for plane in range(planes)]
    return parts[0] if real else from_parts(parts[0], parts[1])


def chirp_convolved(x: Tensor, n: int, sign: int, count: int) -> Tensor:
    """Bluestein's algorithm: as 2 j k = j^2 + k^2 - (k - j)^2, the transform is a convolution."""
    length = 1
    while length < 2 * n - 1:
        length *= 2
    length = nd.as_size(length)
    distance = torch.minimum(nd.iota(length), length - nd.iota(length))
    squares = nd.map("rem", [distance * distance, torch.full_like(distance, 2 * n)], torch.int64)
    steps, dtype = converted(squares * sign, torch.float64), part_dtype(x.dtype)
    chirp = from_parts(cosines(steps, 2 * n, dtype), cosines(steps - n / 2, 2 * n, dtype))

    lead = x.size()[:-1]
    rows = nd.as_size(element_count(lead))
    signals = nd.reshape(x * window(chirp, 0, 0, x.size(-1)), [rows, x.size(-1)], False)
    z = nd.concat([zero_extended(signals, length), chirp.conj_physical().unsqueeze(0)], 0)
    # Between conjugates a transform is its own inverse, so one copy of the stages serves both.
    for step in range(nd.opaque(2)):
        z = mixed_radix(z, length, -1, length, False)
        if step == 0:
            z = (window(z, 0, 0, rows) * window(z, 0, rows, 1)).conj_physical()
    sums = nd.view(z, [rows, count], origin(z), [(0, 0, 1), (1, 1, 1)]).conj_physical()
    return nd.reshape(sums * window(chirp, 0, 0, count) * (1 / length), lead + [count], False)


def fourier_sums(x: Tensor, n: int, sign: int, count: int, real: bool) -> Tensor:
    """For each k below `count`, the sum of x[..., j] exp(sign 2 pi i j k / n), or its real part.

    There may be fewer than n samples, and they may be real.
    """
    if largest_factor(n) <= largest_radix():
        return mixed_radix(x, n, sign, count, real)
    sums = chirp_convolved(x, n, sign, count)
    return split_parts(sums)[0] if real else sums
