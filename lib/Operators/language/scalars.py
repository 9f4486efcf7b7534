"""The operators on Python's numbers that are not the compiler's own."""

import math
from typing import Any, Optional, Tuple

from ..core import nd
from ..core.nd import number
from ..core.roles import implicit
from ..core.sizes import surely
from .complex_numbers import complex_log_with_base, hypotenuse, is_complex_number

# Integers


def low_32_bits(i: int) -> int:
    """What C++ makes of an int64_t that it assigns to an int."""
    return (i + 0x80000000) % 0x100000000 - 0x80000000


def unsigned_shift(i: int, distance: int) -> int:
    """Shifts right by 1 to 63 bits, and fills with zeros."""
    return (i >> distance) & (0x7FFFFFFFFFFFFFFF >> (distance - 1))


def binary_digits(n: int) -> int:
    """How many the number has, if it is taken as unsigned."""
    count = 0
    while count < 64 and n >> count != 0:
        count += 1
    return count


def abs__number(a: number) -> number:
    if isinstance(a, int):
        return nd.as_number(max(a, -a))
    if is_complex_number(a):
        x, y = nd.parts(a)
        return nd.as_number(hypotenuse(x, y))
    return nd.as_number(math.fabs(nd.as_number(a)))


def gcd__ints(a: int, b: int) -> int:
    while b != 0:
        a, b = b, a % b
    return abs(a)


def factorial(a: int) -> int:
    if a < 0:
        raise ValueError("factorial() not defined for negative values")
    product = 1
    for i in range(min(a, 66)):  # From there on, the lowest 64 bits are zero.
        product *= i + 1
    return product


def truncated_quotient(a: int, b: int) -> int:
    if surely(a >= 0) and surely(b > 0):
        return a // b
    return a // b + int(a % b != 0 and (a < 0) != (b < 0))


def __round_to_zero_floordiv(a: int, b: int) -> int:
    return truncated_quotient(a, b)


# Rounding and division


def checked_integer(x: float) -> int:
    assert abs(x) <= 2.0**63, "cannot convert float {} to integer".format(x)
    return int(x)


def floor__number(a: number) -> int:
    return checked_integer(float(a) // 1.0)


def ceil__number(a: number) -> int:
    if isinstance(a, int):  # The default executor removes the call.
        return a
    return checked_integer(-(-float(a) // 1.0))


def as_float32(x: number) -> float:
    return nd.single(x)


def narrowed(x: number) -> float:
    return float(low_32_bits(x)) if isinstance(x, int) else as_float32(nd.as_number(x))


@implicit
def check_scalar(schema: str, x: Any) -> None:
    """For an operand of an operator on Scalars, which are numbers of undeclared type."""
    if schema == "aten::Int.Scalar":
        if isinstance(x, float):
            assert x >= -(2.0**31) and x <= 2.0**31 - 1, "{} does not fit in 32 bits".format(x)
    elif schema != "aten::result_type.Scalar_Scalar":
        assert not isinstance(x, bool), "the item of a bool tensor is no operand for arithmetic"
    if schema == "aten::log.Scalar_Scalar":
        assert not is_complex_number(x), "a logarithm with a base takes no complex Scalar"


@implicit
def scalar_result(x: number) -> number:
    """LibTorch narrows a function of one Scalar to 32 bits, unless it is complex."""
    if isinstance(x, int):
        return nd.as_number(low_32_bits(x))
    return nd.as_number(as_float32(x)) if isinstance(x, float) else nd.as_number(x)


def divmod__numbers(x: number, y: number) -> Tuple[Any, Any]:
    """Given an integer and a float, LibTorch narrows both to 32 bits."""
    mixed = isinstance(x, int) != isinstance(y, int)
    a, b = (narrowed(x), narrowed(y)) if mixed else (float(x), float(y))
    if b == 0:
        raise ZeroDivisionError("division or modulo by zero")
    if mixed:
        quotient = float(math.floor(as_float32(as_float32(a) / as_float32(b))))
        return quotient, a - quotient * b
    if isinstance(x, int) and isinstance(y, int):
        return x // y, x % y
    rest = math.fmod(a, b)
    if rest != 0 and (a < 0) != (b < 0):
        rest += b
    return (a - rest) / b, rest


def mathremainder(a: number, b: number) -> float:
    """The distance from the nearest multiple of b, or on a tie from the even multiple."""
    x, y = abs(float(a)), abs(float(b))
    below = math.fmod(x, y)
    above = y - below
    goes_up = below > above or (below == above and math.fmod(x, 2 * y) > y)
    return math.copysign(1.0, float(a)) * (-above if goes_up else below)


# The parts of a float


def isnan__float(a: float) -> bool:
    return a != a


def isinf__float(a: float) -> bool:
    return abs(a) == math.inf


def isfinite__float(a: float) -> bool:
    return abs(a) < math.inf


def modf(a: float) -> Tuple[float, float]:
    whole = math.copysign(abs(a) // 1.0, a)
    return math.copysign(0.0 if math.isinf(a) else a - whole, a), whole


def times_power_of_two(x: float, exponent: int) -> float:
    """In two steps, since the power alone may not be a float."""
    return x * 2.0 ** (exponent // 2) * 2.0 ** (exponent - exponent // 2)


def frexp__float(a: float) -> Tuple[float, int]:
    if a == 0 or not math.isfinite(a):
        return a, 0
    lift = 64 if abs(a) < 1 else 0  # A subnormal's bits do not hold its exponent.
    exponent = ((nd.float_bits(a * 2.0**lift) >> 52) & 0x7FF) - 1022 - lift
    return times_power_of_two(a, -exponent), exponent


def ldexp__float(x: float, i: int) -> float:
    # Starting from the fraction keeps the first step exact, so that a subnormal is rounded once.
    fraction, exponent = frexp__float(x)
    return times_power_of_two(fraction, min(max(exponent + low_32_bits(i), -2000), 2000))


# Functions


def checked_power(a: number, b: number) -> float:
    """The overload on two Scalars, which this calls, is the only one without the check."""
    if b < 0 and a == 0:
        raise ZeroDivisionError("0.0 cannot be raised to a negative power")
    return a**b


def pow__ints(a: int, b: int) -> float:
    return checked_power(a, b)


def pow__floats(a: float, b: float) -> float:
    return checked_power(a, b)


def pow__int_float(a: int, b: float) -> float:
    return checked_power(a, b)


def pow__float_int(a: float, b: int) -> float:
    return checked_power(a, b)


def log__with_base(a: number, b: number) -> number:
    if is_complex_number(a) or is_complex_number(b):
        return nd.as_number(complex_log_with_base(a, b))
    return nd.as_number(math.log(float(a)) / math.log(float(b)))


def degrees(a: number) -> float:
    return float(a) * (180 / math.pi)


def radians(a: number) -> float:
    return float(a) * (math.pi / 180)


def angle__number(a: number) -> float:
    x, y = nd.parts(a)
    if is_complex_number(a):
        return math.atan2(y, x)
    return math.pi if nd.float_bits(x) < 0 else 0.0


def stirling_terms(x: float) -> Tuple[float, float, float]:
    """For x > 0, gives z, s and p with gamma(x) = z^(z - 1/2) e^(s - z) / p."""
    z, product = x, 1.0
    for _ in range(nd.opaque(12)):  # From 12 on, the series below is exact to a float's precision.
        if z < 12:
            z, product = z + 1, product * z
    series = 0.0
    for coefficient in [-691 / 360360, 1 / 1188, -1 / 1680, 1 / 1260, -1 / 360, 1 / 12]:
        series = series / (z * z) + coefficient
    return z, series / z + math.log(2 * math.pi) / 2, product


def sine_of_half_turns(x: float) -> float:
    """sin(pi x), from the distance to the nearest integer, which is exact."""
    nearest = round(x)
    return math.sin(math.pi * (x - nearest)) * (1 - 2 * (nearest % 2))


def gamma__number(a: number) -> float:
    x = float(a)
    if x == 0 or x > 172:
        return math.copysign(math.inf, x)
    if x == x // 1.0:
        product = 1.0 if x > 0 else math.nan
        for i in range(2, int(max(x, 0.0))):
            product *= i
        return product
    z, series, product = stirling_terms(min(1 - x, 200.0) if x < 0 else x)
    root = z ** (z / 2 - 0.25)  # The whole power overflows before the result does.
    rest = root * math.exp(series) * math.exp(-z) / product
    return math.pi / sine_of_half_turns(x) / rest / root if x < 0 else rest * root


def lgamma__number(a: number) -> float:
    x = float(a)
    if x == 1 or x == 2:
        return 0.0
    if math.isinf(x) or (x <= 0 and x == x // 1.0):
        return math.inf
    z, series, product = stirling_terms(1 - x if x < 0 else x)
    result = (z - 0.5) * (math.log(z) - 1) - 0.5 + series - math.log(product)
    return math.log(math.pi) - math.log(abs(sine_of_half_turns(x))) - result if x < 0 else result


# Optionals


def _unwrap_optional(optional: Optional[Any]) -> Any:
    assert optional is not None, "unwrapping an optional that is None"
    return optional
