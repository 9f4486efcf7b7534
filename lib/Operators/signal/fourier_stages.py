"""The discrete Fourier transform along the last dimension, as a few matrix products.

A complex tensor is held as *planes*: a dimension of size 2 for its real and imaginary parts. The
loops here unroll for a length that is known, and then every table is a constant. Otherwise the
instance keeps the tables of the last few lengths.
"""

import math
from typing import List

import torch
from torch import Tensor

from ..core import nd
from ..core.promotion import converted
from ..core.sizes import element_count, replaced
from ..shape.views import along, box, origin, window


def counting(count: int) -> Tensor:
    return converted(nd.iota(count), torch.float64)


def cosines(steps: Tensor, period: int, dtype: int) -> Tensor:
    """cos(2 pi steps / period), for steps in float64. The angle is reduced without any error."""
    distance = (steps - (steps / period).round() * period).abs()
    angles = converted((period / 4 - distance) * (2 * math.pi / period), dtype)
    return nd.table(nd.map("sin", [angles], dtype))


def phasors(steps: Tensor, period: int, dtype: int) -> Tensor:
    """Three planes: -sin, cos and sin. The last two are the number, the first two i times it."""
    quarters = along(counting(3), 0, [3] + steps.size())
    return cosines(steps + (1 - quarters) * (period / 4), period, dtype)


def times_phasors(y: Tensor, table: Tensor) -> Tensor:
    """The complex product. The table's dimensions match the last of `y`, from its planes on."""
    d = y.dim() - table.dim()
    result = window(y, d, 0, 1) * window(table, 0, 1, 2)
    return result if y.size(d) == 1 else result + window(y, d, 1, 1) * window(table, 0, 0, 2)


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
    """The first radix is the later stages' width, so it is whole vectors, or else large."""
    if rest <= 64:
        return nd.as_size(rest)
    step = 16 if rest % 16 == 0 else 8 if rest % 8 == 0 else 1
    radix = 32 if step > 1 else max(largest_factor(rest), 32)
    while rest % radix != 0:
        radix -= step
    return nd.as_size(radix)


def zero_extended(x: Tensor, length: int) -> Tensor:
    return nd.pad(x, replaced(x.size(), x.dim() - 1, length), origin(x), 0)


def first_stage(x: Tensor, n: int, sign: int, radix: int, planes: int, bins: int) -> Tensor:
    """From [row, plane, sample] to [row, rest, plane, bin]: transforms of every rest-th sample."""
    rows, rest = x.size(0), nd.as_size(n // radix)
    taps = nd.as_size((x.size(2) + rest - 1) // rest)
    if x.size(2) < taps * rest:
        x = zero_extended(x, taps * rest)
    walks = [(0, 0, 1), (1, 2, 1), (2, 1, 1), (3, 2, rest)]
    samples = nd.view(x, [rows, rest, x.size(1), taps], origin(x), walks)
    matrix = stage_matrix(radix, sign, [planes, bins, x.size(1), taps], x.dtype)
    walks = [(0, 1, taps), (1, 1, 1), (2, 0, 1)]
    columns = nd.view(matrix, [x.size(1), taps, planes * bins], origin(matrix), walks)
    return nd.reshape(nd.contract(samples, columns, 0), [rows, rest, planes, bins], False)


def later_stage(y: Tensor, sign: int, radix: int, planes: int, bins: int) -> Tensor:
    """Merges each `radix` transforms into one, of which `bins` times their length is wanted."""
    rows, rest, done = y.size(0), nd.as_size(y.size(1) // radix), y.size(3)
    walks = [(0, 0, 1), (1, 1, 1), (2, 2, 1), (3, 1, rest), (4, 3, 1)]
    groups = nd.view(y, [rows, rest, 2, radix, done], origin(y), walks)
    twiddles = phasors(counting(radix).outer(counting(done)) * sign, radix * done, y.dtype)
    matrix = stage_matrix(radix, sign, [planes, bins, 2, radix], y.dtype)
    walks = [(2, 0, 1), (3, 1, radix), (4, 1, 1)]
    left = nd.view(matrix, [rows, rest, planes * bins, 2, radix], origin(matrix), walks)
    merged = nd.contract(left, times_phasors(groups, twiddles), 2)
    return nd.reshape(merged, [rows, rest, planes, bins * done], False)


def mixed_radix(x: Tensor, n: int, sign: int, planes: int, count: int) -> Tensor:
    """Stockham's ordering of Cooley and Tukey's algorithm, on [row, plane, sample].

    The first stage skips what is zero and the last what is unwanted, so real data halves both.
    """
    radix = next_radix(n)
    last = radix == n
    y = first_stage(x, n, sign, radix, planes if last else 2, count if last else radix)
    while y.size(1) > 1:
        radix = next_radix(y.size(1))
        last = radix == y.size(1)
        bins = nd.as_size((count - 1) // y.size(3) + 1) if last else radix
        y = later_stage(y, sign, radix, planes if last else 2, bins)
    return nd.view(y, [x.size(0), planes, count], origin(y), [(0, 0, 1), (1, 2, 1), (2, 3, 1)])


def chirp(length: int, n: int, sign: int, dtype: int) -> Tensor:
    """exp(sign pi i j^2 / n), where j is the distance from 0 around a circle of this length."""
    j = torch.minimum(nd.iota(length), length - nd.iota(length))
    squares = nd.map("rem", [j * j, nd.fill([length], 2 * n, torch.int64)], torch.int64)
    return phasors(converted(squares, torch.float64) * sign, 2 * n, dtype)


def with_filter_row(x: Tensor, table: Tensor) -> Tensor:
    """Multiplies the signals by the chirp, and appends the chirp's conjugate as one more row."""
    signals = zero_extended(times_phasors(x, window(table, 1, 0, x.size(2))), table.size(1))
    conjugate = nd.concat([window(table, 0, 1, 1), window(table, 0, 0, 1)], 0)
    return nd.concat([signals, conjugate.unsqueeze(0)], 0)


def first_bins(y: Tensor, rows: int, count: int) -> Tensor:
    """After a loop, this also restores the knowledge that there are two planes."""
    return box(y, origin(y), [rows, 2, count])


def times_filter_row(spectra: Tensor) -> Tensor:
    rows, length = spectra.size(0) - 1, spectra.size(2)
    response = nd.view(spectra, [2, length], [rows, 0, 0], [(0, 1, 1), (1, 2, 1)]) / length
    table = nd.concat([-window(response, 0, 1, 1), response], 0)
    return times_phasors(first_bins(spectra, rows, length), table)


def any_length(x: Tensor, n: int, sign: int, planes: int, count: int) -> Tensor:
    """A length with a large prime takes Bluestein's way: as 2 j k = j^2 + k^2 - (k - j)^2, its
    transform is a convolution with a chirp, which is done by transforms of a power of two.

    Both ways pass through one loop, so that an unknown length emits the stages only once.
    """
    direct = largest_factor(n) <= largest_radix()
    length, y, table = n, x, nd.empty([3, 0], x.dtype)
    if not direct:
        length = 1
        while length < 2 * n - 1:
            length *= 2
        table = chirp(nd.as_size(length), n, sign, x.dtype)
        y = with_filter_row(x, table)
    for step in range(1 if direct else 2):
        if step == 1:
            y = times_filter_row(y)
        wanted = count if direct or step == 1 else length
        y = mixed_radix(y, length, sign * (1 - 2 * step), planes if direct else 2, wanted)
    return (
        y if direct else times_phasors(first_bins(y, x.size(0), count), window(table, 1, 0, count))
    )


def fourier_sums(parts: List[Tensor], n: int, sign: int, planes: int, count: int) -> List[Tensor]:
    """For each k below `count`, the sum of x[..., j] exp(sign 2 pi i j k / n).

    Takes the real and perhaps the imaginary part of at most n samples, and gives `planes` parts.
    """
    lead, given = parts[0].size()[:-1], parts[0].size(-1)
    stacked = nd.concat([part.unsqueeze(-2) for part in parts], len(lead))
    x = nd.reshape(stacked, [nd.as_size(element_count(lead)), len(parts), given], False)
    y = any_length(x, n, sign, planes, count)
    walks = [(d, 0, element_count(lead[d + 1 :])) for d in range(len(lead))] + [(len(lead), 2, 1)]
    return [nd.view(y, lead + [count], [0, plane, 0], walks) for plane in range(planes)]
