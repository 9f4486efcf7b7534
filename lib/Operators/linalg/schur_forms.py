"""The QR iteration, which takes a Hessenberg matrix to its Schur form.

The matrix `h` is square, with elements up to about 1, whose one or two parts of float64 lie along a
third dimension. Further rows below it take part in each operation on columns, and so gather the
transformation. The order of the eigenvalues follows from the shifts and the tests for convergence,
which are LAPACK's.
"""

import math
from typing import Tuple

from torch import Tensor

from ..core import nd
from ..language.complex_numbers import sqrt__complex
from .rotations import plane_length


def real_at(h: Tensor, i: int, j: int) -> float:
    return float(nd.load(h, [i, j, 0]))


def complex_at(h: Tensor, i: int, j: int) -> complex:
    imaginary = float(nd.load(h, [i, j, 1])) if h.size(2) == 2 else 0.0
    return nd.make_complex(real_at(h, i, j), imaginary)


def set_real(h: Tensor, i: int, j: int, x: float) -> None:
    nd.store(h, [i, j, 0], x)


def set_complex(h: Tensor, i: int, j: int, z: complex) -> None:
    real, imaginary = nd.parts(z)
    set_real(h, i, j, real)
    if h.size(2) == 2:
        nd.store(h, [i, j, 1], imaginary)


def taxicab_length(z: complex) -> float:
    real, imaginary = nd.parts(z)
    return abs(real) + abs(imaginary)


def size_at(h: Tensor, i: int, j: int) -> float:
    return taxicab_length(complex_at(h, i, j))


def deflates_at(h: Tensor, k: int, epsilon: float) -> bool:
    """Whether the element left of the diagonal in row k is negligible, by Ahues and Tisseur."""
    z, corner = complex_at(h, k, k - 1), size_at(h, k, k)
    below = abs(z) if h.size(2) == 2 else size_at(h, k, k - 1)  # LAPACK keeps it real.
    product = taxicab_length(z * complex_at(h, k - 1, k))
    near = size_at(h, k - 1, k - 1) + corner
    if near == 0:
        near = size_at(h, k - 1, k - 2) if k > 1 else 0.0
        near += size_at(h, k + 1, k) if k + 1 < h.size(1) else 0.0
    gap = taxicab_length(complex_at(h, k - 1, k - 1) - complex_at(h, k, k))
    is_small = below <= epsilon * near and product <= max(epsilon * corner * gap, 1e-300)
    return is_small or below <= 1e-290


def next_row(h: Tensor, row: int, last: int) -> int:
    """Skips the zeros between row `last` of the square and the rows below the square."""
    return h.size(1) if row == last else row + 1


# Real matrices


def reflect_real(h: Tensor, k: int, last: int, tau: float, v1: float, v2: float) -> None:
    """Applies the reflection along (1, v1, v2) to rows and columns from k. It ends at `last`."""
    third = min(k + 2, last)  # Without a third, v2 is 0.
    for j in range(k, h.size(1)):
        x, y, z = real_at(h, k, j), real_at(h, k + 1, j), real_at(h, third, j)
        t = tau * (x + v1 * y + v2 * z)
        set_real(h, third, j, z - t * v2)
        set_real(h, k + 1, j, y - t * v1)
        set_real(h, k, j, x - t)
    i = 0
    while i < h.size(0):
        x, y, z = real_at(h, i, k), real_at(h, i, k + 1), real_at(h, i, third)
        t = tau * (x + v1 * y + v2 * z)
        set_real(h, i, third, z - t * v2)
        set_real(h, i, k + 1, y - t * v1)
        set_real(h, i, k, x - t)
        i = next_row(h, i, min(k + 3, last))


def double_shift(h: Tensor, first: int, last: int, sweeps: int) -> Tuple[float, float]:
    """The parts of a conjugate pair. Each tenth sweep takes an odd one, to break a cycle."""
    if sweeps % 10 == 0:
        end, k = (last, last - 1) if sweeps % 20 == 0 else (first, first + 1)
        size = size_at(h, k, k - 1) + size_at(h, k + 1, k)
        return real_at(h, end, end) + 0.75 * size, math.sqrt(0.4375) * size
    a, d = real_at(h, last - 1, last - 1), real_at(h, last, last)
    square = (a - d) * (a - d) / 4 + real_at(h, last - 1, last) * real_at(h, last, last - 1)
    root = math.sqrt(abs(square))
    return ((a + d) / 2, root) if square <= 0 else ((a + d) / 2 + (root if d >= a else -root), 0.0)


def first_bulge(h: Tensor, k: int, real: float, imaginary: float) -> Tuple[float, float, float]:
    """The direction of column k of the product of the two shifted matrices."""
    shifted, below = real_at(h, k, k) - real, real_at(h, k + 1, k)
    unit = abs(shifted) + imaginary + abs(below)
    x = (
        below / unit * real_at(h, k, k + 1)
        + shifted / unit * shifted
        + imaginary / unit * imaginary
    )
    y = below / unit * (shifted + real_at(h, k + 1, k + 1) - real)
    return x, y, below / unit * real_at(h, k + 2, k + 1)


def real_sweep(h: Tensor, first: int, last: int, sweeps: int, epsilon: float) -> None:
    """Francis's double step, from the last row where a bulge would not reach the column before."""
    real, imaginary = double_shift(h, first, last, sweeps)
    start, x, y, z, is_found = last - 1, 0.0, 0.0, 0.0, False
    while not is_found:
        start -= 1
        x, y, z = first_bulge(h, start, real, imaginary)
        is_found = start == first
        if not is_found:
            near = sum([size_at(h, start + d - 1, start + d - 1) for d in range(3)])
            is_found = size_at(h, start, start - 1) * (abs(y) + abs(z)) <= epsilon * abs(x) * near
    for k in range(start, last):
        if k > start:
            x, y = real_at(h, k, k - 1), real_at(h, k + 1, k - 1)
            z = real_at(h, k + 2, k - 1) if k + 2 <= last else 0.0
        if y != 0 or z != 0:
            unit = abs(x) + abs(y) + abs(z)
            image = -math.copysign(
                unit * plane_length(x / unit, plane_length(y / unit, z / unit)), x
            )
            if k > start:
                set_real(h, min(k + 2, last), k - 1, 0.0)
                set_real(h, k + 1, k - 1, 0.0)
                set_real(h, k, k - 1, image)
            elif k > first:
                set_real(h, k, k - 1, real_at(h, k, k - 1) * (x / image))
            reflect_real(h, k, last, 1 - x / image, y / (x - image), z / (x - image))


def rotate_real(h: Tensor, k: int, x: float, y: float) -> None:
    """Turns rows and columns k and k + 1 so that the direction (x, y) comes first."""
    unit = abs(x) + abs(y)
    length = unit * plane_length(x / unit, y / unit)
    c, s = x / length, y / length
    for j in range(k, h.size(1)):
        p, q = real_at(h, k, j), real_at(h, k + 1, j)
        set_real(h, k, j, c * p + s * q)
        set_real(h, k + 1, j, c * q - s * p)
    i = 0
    while i < h.size(0):
        p, q = real_at(h, i, k), real_at(h, i, k + 1)
        set_real(h, i, k, c * p + s * q)
        set_real(h, i, k + 1, c * q - s * p)
        i = next_row(h, i, k + 1)


def standardise_block(h: Tensor, k: int) -> None:
    """Makes a block of 2 by 2 triangular, or its diagonal equal if its eigenvalues are complex."""
    for _ in range(nd.opaque(2)):  # Rounding in the first turn may make them real.
        a, b = real_at(h, k, k), real_at(h, k, k + 1)
        c, d = real_at(h, k + 1, k), real_at(h, k + 1, k + 1)
        half = (a - d) / 2
        square = half * half + b * c
        if c != 0 and (square >= 0 or half != 0):
            x, y = (0.0, 1.0) if b == 0 else (half + math.copysign(math.sqrt(abs(square)), half), c)
            if square < 0:
                x = plane_length(b + c, a - d) + abs(b + c)
                y = d - a if b + c >= 0 else a - d
            rotate_real(h, k, x, y)
            if square < 0:
                set_real(h, k, k, (a + d) / 2)
                set_real(h, k + 1, k + 1, (a + d) / 2)
            else:
                set_real(h, k + 1, k, 0.0)


# Complex matrices


def single_shift(h: Tensor, first: int, last: int, sweeps: int) -> complex:
    """The eigenvalue of the last block of 2 by 2 that is nearer to its corner."""
    if sweeps % 10 == 0:
        end, k = (last, last) if sweeps % 20 == 0 else (first, first + 1)
        return complex_at(h, end, end) + 0.75 * abs(complex_at(h, k, k - 1))
    d = complex_at(h, last, last)
    half = (complex_at(h, last - 1, last - 1) - d) * 0.5
    product = complex_at(h, last - 1, last) * complex_at(h, last, last - 1)
    root = sqrt__complex(half * half + product)
    far = half + root if abs(half + root) >= abs(half - root) else half - root
    return d - product / far if abs(far) > 0 else d


def conjugate_number(z: complex) -> complex:
    real, imaginary = nd.parts(z)
    return nd.make_complex(real, -imaginary)


def may_start_at(h: Tensor, k: int, shift: complex, epsilon: float) -> bool:
    """Whether a bulge from row k would not reach the column before."""
    spill = abs(complex_at(h, k, k - 1)) * abs(complex_at(h, k + 1, k))
    near = size_at(h, k, k) + size_at(h, k + 1, k + 1)
    return spill <= epsilon * taxicab_length(complex_at(h, k, k) - shift) * near


def complex_sweep(h: Tensor, first: int, last: int, sweeps: int, epsilon: float) -> None:
    shift, start = single_shift(h, first, last, sweeps), last - 1
    while start > first and not may_start_at(h, start, shift, epsilon):
        start -= 1
    x, y = complex_at(h, start, start) - shift, complex_at(h, start + 1, start)
    for k in range(start, last):
        if k > start:
            x, y = complex_at(h, k, k - 1), complex_at(h, k + 1, k - 1)
        length = abs(nd.make_complex(abs(x), abs(y)))
        if length > 1e-300:
            c, s = x * (1 / length), y * (1 / length)
            c_bar, s_bar = conjugate_number(c), conjugate_number(s)
            for j in range(max(k - 1, first), h.size(1)):
                p, q = complex_at(h, k, j), complex_at(h, k + 1, j)
                set_complex(h, k, j, c_bar * p + s_bar * q)
                set_complex(h, k + 1, j, c * q - s * p if j >= k else nd.make_complex(0.0, 0.0))
            i = 0
            while i < h.size(0):
                p, q = complex_at(h, i, k), complex_at(h, i, k + 1)
                set_complex(h, i, k, c * p + s * q)
                set_complex(h, i, k + 1, c_bar * q - s_bar * p)
                i = next_row(h, i, min(k + 2, last))


def iterate_hessenberg(h: Tensor, epsilon: float) -> None:
    """A real matrix keeps a block of 2 by 2 for each conjugate pair."""
    last, sweeps = nd.opaque(h.size(1)) - 1, 0
    while last > 0:
        first = last
        while first > 0 and not deflates_at(h, first, epsilon):
            first -= 1
        if first > 0:
            set_complex(h, first, first - 1, nd.make_complex(0.0, 0.0))
        sweeps += 1
        assert sweeps <= 30 * max(h.size(1), 10), "the QR iteration did not converge"
        if first == last:
            last, sweeps = last - 1, 0
        elif h.size(2) == 2:
            complex_sweep(h, first, last, sweeps, epsilon)
        elif first == last - 1:
            standardise_block(h, first)
            last, sweeps = last - 2, 0
        else:
            real_sweep(h, first, last, sweeps, epsilon)
