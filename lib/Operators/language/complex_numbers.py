"""The operators on Python's complex numbers.

A zero's sign picks the side of a branch cut, so a real operand is never widened to a complex one,
and the functions work on the parts.
"""

import math
from typing import Any, List, Tuple

from torch import Tensor

from ..core import nd
from ..core.nd import number

# Making


def Complex__number(a: number) -> complex:
    x, y = nd.parts(a)
    return nd.make_complex(x, y)


def given_part(part: Any) -> float:
    return float(part) if isinstance(part, Tensor) else float(nd.as_number(part))


def Complex__parts(x: Any, y: Any) -> complex:
    return nd.make_complex(given_part(x), given_part(y))


def Complex__tensors(a: Tensor, b: Tensor) -> complex:
    return Complex__parts(a, b)


def polar__numbers(a: number, b: number) -> complex:
    return nd.make_complex(float(a) * math.cos(float(b)), float(a) * math.sin(float(b)))


def swapped_parts(z: complex) -> complex:
    """Mirrors at the diagonal, which turns an odd circular function into its hyperbolic twin."""
    x, y = nd.parts(z)
    return nd.make_complex(y, x)


# Questions


def is_complex_number(value: Any) -> bool:
    """Asked of a `number`, `isinstance` would narrow it to an int or a float, which no bool is."""
    return isinstance(value, complex)


def eq__complex(a: complex, b: complex) -> bool:
    return nd.equal(a, b)


def eq__complex_float(a: complex, b: float) -> bool:
    return a == Complex__number(b)


def eq__float_complex(a: float, b: complex) -> bool:
    return b == a


def ne__complex(a: complex, b: complex) -> bool:
    return not eq__complex(a, b)


def ne__complex_float(a: complex, b: float) -> bool:
    return not eq__complex_float(a, b)


def ne__float_complex(a: float, b: complex) -> bool:
    return b != a


def isnan__complex(a: complex) -> bool:
    x, y = nd.parts(a)
    return math.isnan(x) or math.isnan(y)


def isinf__complex(a: complex) -> bool:
    x, y = nd.parts(a)
    return math.isinf(x) or math.isinf(y)


def isfinite__complex(a: complex) -> bool:
    x, y = nd.parts(a)
    return math.isfinite(x) and math.isfinite(y)


# Arithmetic


def neg__complex(a: complex) -> complex:
    x, y = nd.parts(a)
    return nd.make_complex(-x, -y)


def add__complex(a: complex, b: complex) -> complex:
    (x, y), (u, v) = nd.parts(a), nd.parts(b)
    return nd.make_complex(x + u, y + v)


def add__complex_float(a: complex, b: float) -> complex:
    x, y = nd.parts(a)
    return nd.make_complex(x + b, y)


def add__complex_int(a: complex, b: int) -> complex:
    return a + float(b)


def add__float_complex(a: float, b: complex) -> complex:
    return b + a


def add__int_complex(a: int, b: complex) -> complex:
    return b + a


def sub__complex(a: complex, b: complex) -> complex:
    return a + -b


def sub__complex_float(a: complex, b: float) -> complex:
    return a + -b


def sub__complex_int(a: complex, b: int) -> complex:
    return a - float(b)


def sub__float_complex(a: float, b: complex) -> complex:
    return -b + a


def sub__int_complex(a: int, b: complex) -> complex:
    return -b + a


def mul__complex(a: complex, b: complex) -> complex:
    (x, y), (u, v) = nd.parts(a), nd.parts(b)
    return nd.make_complex(x * u - y * v, x * v + y * u)


def mul__complex_float(a: complex, b: float) -> complex:
    x, y = nd.parts(a)
    return nd.make_complex(x * b, y * b)


def mul__complex_int(a: complex, b: int) -> complex:
    return a * float(b)


def mul__float_complex(a: float, b: complex) -> complex:
    return b * a


def mul__int_complex(a: int, b: complex) -> complex:
    return b * a


def over_real(z: complex, divisor: float) -> complex:
    x, y = nd.parts(z)
    return nd.make_complex(x / divisor, y / divisor)


def div__complex(a: complex, b: complex) -> complex:
    """Smith's method, which squares nothing, and rounds as LibTorch's does."""
    (x, y), (u, v) = nd.parts(a), nd.parts(b)
    if u == 0 and v == 0:
        return over_real(a, 0.0)
    if abs(u) >= abs(v):
        slope = v / u
        return nd.make_complex(x + y * slope, y - x * slope) * (1 / (u + v * slope))
    slope = u / v
    return nd.make_complex(x * slope + y, y * slope - x) * (1 / (v + u * slope))


def sum__complex(self: List[complex]) -> complex:
    total = nd.make_complex(0.0, 0.0)
    for item in self:
        total = total + item
    return total


# Magnitudes


def safe_scale(x: float, y: float) -> float:
    """A power of four that brings the squares of both well into the range of floats."""
    size = abs(x) + abs(y)
    return 2.0**-600 if size > 1e150 else 2.0**600 if size < 1e-150 else 1.0


def hypotenuse(x: float, y: float) -> float:
    if math.isinf(x) or math.isinf(y):
        return math.inf
    scale = safe_scale(x, y)
    u, v = x * scale, y * scale
    return math.sqrt(u * u + v * v) / scale


def beyond_unit_circle(x: float, y: float) -> float:
    """x^2 + y^2 - 1. Near the circle, the terms that cancel are short enough to be exact."""
    u, v = round(x * 2.0**25) / 2.0**25, round(y * 2.0**25) / 2.0**25
    return (u * u + v * v - 1) + ((x - u) * (x + u) + (y - v) * (y + v))


def log_hypotenuse(x: float, y: float) -> float:
    scale = safe_scale(x, y)
    length = hypotenuse(x * scale, y * scale)
    if scale == 1 and length > 0.5 and length < 2:
        return math.log1p(beyond_unit_circle(x, y)) / 2
    return math.log(length) - math.log(scale)


# Powers and logarithms


def times_keeping_zero(size: float, factor: float) -> float:
    """A zero factor wins over a size that has overflowed."""
    return math.copysign(1.0, size) * factor if factor == 0 else size * factor


def times_exp(factor: float, x: float) -> float:
    """In three steps where e^x alone overflows, since the product may not."""
    if x > 709:
        rest = min(x - 709, 709.0)
        large = factor * math.exp(709.0) * math.exp(rest)
        return times_keeping_zero(math.exp(x - 709 - rest), large)
    return times_keeping_zero(math.exp(x), factor)


def exp__complex(a: complex) -> complex:
    x, y = nd.parts(a)
    if math.isinf(x) and not math.isfinite(y):
        return nd.make_complex(x, y - y) if x > 0 else nd.make_complex(0.0, math.copysign(0.0, y))
    return nd.make_complex(times_exp(math.cos(y), x), times_exp(math.sin(y), x))


def log__complex(a: complex) -> complex:
    x, y = nd.parts(a)
    return nd.make_complex(log_hypotenuse(x, y), math.atan2(y, x))


def log10__complex(a: complex) -> complex:
    return over_real(log__complex(a), math.log(10.0))


def complex_log_with_base(a: number, b: number) -> complex:
    """A real operand takes the real logarithm, which is NaN below zero."""
    if is_complex_number(a):
        top = log__complex(Complex__number(a))
    else:
        top = Complex__number(math.log(float(a)))
    if is_complex_number(b):
        return top / log__complex(Complex__number(b))
    return over_real(top, math.log(float(b)))


def root_parts(x: float, y: float) -> Tuple[float, float]:
    """Of the square root of x + i|y|. The smaller is a quotient, as its own sum would cancel."""
    if math.isinf(y):
        return math.inf, math.inf
    scale = safe_scale(x, y)
    larger = math.sqrt((hypotenuse(x * scale, y * scale) + abs(x * scale)) / 2) / math.sqrt(scale)
    smaller = 0.0 if larger == 0 else abs(y) / (2 * larger)
    return (smaller, larger) if x < 0 else (larger, smaller)


def sqrt__complex(a: complex) -> complex:
    x, y = nd.parts(a)
    u, v = root_parts(x, y)
    return nd.make_complex(u, math.copysign(v, y))


def pow__complex(a: complex, b: complex) -> complex:
    return exp__complex(b * log__complex(a))


def pow__complex_float(a: complex, b: float) -> complex:
    x, y = nd.parts(a)
    if y == 0 and x > 0:
        return Complex__number(x**b)
    return polar__numbers(math.exp(b * log_hypotenuse(x, y)), b * math.atan2(y, x))


def pow__float_complex(a: float, b: complex) -> complex:
    u, v = nd.parts(b)
    if a > 0:
        return polar__numbers(a**u, v * math.log(a))
    return pow__complex(Complex__number(a), b)


# Circular and hyperbolic functions


def times_cosh(factor: float, x: float) -> float:
    if abs(x) > 709:
        return times_exp(factor, abs(x) - 1) * (math.exp(1.0) / 2)
    return times_keeping_zero(math.cosh(x), factor)


def times_sinh(factor: float, x: float) -> float:
    if abs(x) > 709:
        return math.copysign(1.0, x) * times_cosh(factor, x)
    return times_keeping_zero(math.sinh(x), factor)


def sinh__complex(a: complex) -> complex:
    x, y = nd.parts(a)
    if not math.isfinite(y) and (x == 0 or math.isinf(x)):
        return nd.make_complex(x, math.nan)
    return nd.make_complex(times_sinh(math.cos(y), x), times_cosh(math.sin(y), x))


def cosh__complex(a: complex) -> complex:
    x, y = nd.parts(a)
    if not math.isfinite(y) and (x == 0 or math.isinf(x)):
        return nd.make_complex(math.nan, 0.0) if x == 0 else nd.make_complex(math.inf, math.nan)
    return nd.make_complex(times_cosh(math.cos(y), x), times_sinh(math.sin(y), x))


def tanh__complex(a: complex) -> complex:
    x, y = nd.parts(a)
    sine, cosine = math.sin(y), math.cos(y)
    if math.isinf(x) and not math.isfinite(y):
        return nd.make_complex(math.copysign(1.0, x), math.copysign(0.0, y))
    if (x == 0 and not math.isfinite(y)) or (math.isnan(x) and y == 0):
        return nd.make_complex(x, y * 0)
    if abs(x) > 350 and math.isfinite(y):
        decay = math.exp(-abs(x))
        return nd.make_complex(math.copysign(1.0, x), 4 * sine * cosine * decay * decay)
    rise = math.sinh(x)
    top = nd.make_complex(rise * math.cosh(x), sine * cosine)
    return over_real(top, rise * rise + cosine * cosine)


def sin__complex(a: complex) -> complex:
    return swapped_parts(sinh__complex(swapped_parts(a)))


def cos__complex(a: complex) -> complex:
    x, y = nd.parts(a)
    return cosh__complex(nd.make_complex(-y, x))


def tan__complex(a: complex) -> complex:
    return swapped_parts(tanh__complex(swapped_parts(a)))


# Their inverses


def arc_terms(x: float, y: float) -> Tuple[float, float]:
    """The real part of sqrt(1 - z^2), and the size of the imaginary part of asin z and acos z.

    Kahan's products of sqrt(1 + z) and sqrt(1 - z) add only terms of one sign.
    """
    if x == 0 and math.isnan(y):
        return 1.0, y
    if hypotenuse(x, y) > 1e150:
        return abs(y), log_hypotenuse(x, y) + math.log(2.0)
    (p, q), (r, s) = root_parts(1 + x, y), root_parts(1 - x, y)
    return p * r + q * s, math.asinh(p * s + q * r)


def asin__complex(a: complex) -> complex:
    x, y = nd.parts(a)
    across, height = arc_terms(x, y)
    return nd.make_complex(math.atan2(x, across), math.copysign(height, y))


def acos__complex(a: complex) -> complex:
    x, y = nd.parts(a)
    across, height = arc_terms(x, y)
    return nd.make_complex(math.atan2(across, x), math.copysign(height, -y))


def acosh__complex(a: complex) -> complex:
    x, y = nd.parts(a)
    across, height = arc_terms(x, y)
    return nd.make_complex(height, math.copysign(math.atan2(across, x), y))


def atanh__complex(a: complex) -> complex:
    x, y = nd.parts(a)
    if x == 0 and math.isnan(y):
        return a
    gap = hypotenuse(1 - abs(x), y)
    if gap > 1e150:
        size = 0.0 if math.isinf(gap) else abs(x) / gap / gap
        turn = y if math.isnan(y) else math.copysign(math.pi / 2, y)
        return nd.make_complex(math.copysign(size, x), turn)
    if gap < 1e-150:
        size = (math.log(2.0) - math.log(gap)) / 2
    else:
        size = math.log1p(4 * abs(x) / gap / gap) / 4
    turn = math.atan2(2 * y, 0.0 - beyond_unit_circle(x, y))  # Negating would make -0 at the poles.
    return nd.make_complex(math.copysign(size, x), turn / 2)


def asinh__complex(a: complex) -> complex:
    return swapped_parts(asin__complex(swapped_parts(a)))


def atan__complex(a: complex) -> complex:
    return swapped_parts(atanh__complex(swapped_parts(a)))
