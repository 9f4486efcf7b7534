"""Numbers read from text and written as text, and formatting with `%`."""

import math
from typing import Any, List, Tuple

from ..core import nd
from ..core.roles import without_schema
from .characters import c_whitespace
from .lists import tuple_items
from .scalars import as_float32, frexp__float, unsigned_shift
from .strings import bytes_of, substring


def Int__str(a: str) -> int:
    """White space may lead the number, but not follow it."""
    signed = a.lstrip(c_whitespace())
    negative = signed.startswith("-")
    digits = substring(signed, int(negative or signed.startswith("+")), len(signed))
    if not digits.isdigit():
        raise ValueError("invalid literal for int() with base 10: '{}'".format(a))
    # The negative integers reach one further, so the digits are gathered among them.
    value, lowest = 0, -9223372036854775807 - int(negative)
    for code in bytes_of(digits):
        digit = code - ord("0")
        if value < -922337203685477580 or value * 10 < lowest + digit:
            raise ValueError("'{}' is out of range for int()".format(a))
        value = value * 10 - digit
    return value if negative else -value


def spells_zero(text: str) -> bool:
    exponent = "p" if "x" in text else "e"
    return len(text.partition(exponent)[0].strip(c_whitespace() + "+-.0x")) == 0


def Float__str(a: str) -> float:
    if nd.is_known(a) and a in ["inf", "-inf", "nan"]:  # These must stay constants.
        return math.nan if a == "nan" else math.inf if a == "inf" else -math.inf
    value, length = nd.parse_float(a)
    if length == 0 or length < len(a):
        raise ValueError("could not convert string to float: '{}'".format(a))
    if math.isinf(value) or abs(value) < 2.2250738585072014e-308:
        text = a.lower()
        if "inf" not in text and not spells_zero(text):
            raise ValueError("'{}' is out of range for float()".format(a))
    return value


def in_binary_base(i: int, bits: int, prefix: str) -> str:
    """Each digit stands for so many bits."""
    codes: List[int] = []
    rest = abs(i)
    while rest != 0 or len(codes) == 0:
        codes.append(nd.byte_at("0123456789abcdef", rest & ((1 << bits) - 1)))
        rest = unsigned_shift(rest, bits)  # The lowest integer is its own absolute value.
    return ("-" if i < 0 else "") + prefix + nd.from_bytes(codes[::-1])


def hex__int(i: int) -> str:
    return in_binary_base(i, 4, "0x")


def oct__int(i: int) -> str:
    return in_binary_base(i, 3, "0o")


def bin__int(i: int) -> str:
    return in_binary_base(i, 1, "0b")


def multiply_digits(digits: List[int], factor: int, addend: int) -> None:
    """Decimal digits are kept with the least significant first."""
    carry = addend
    for i in range(len(digits)):
        carry += digits[i] * factor
        digits[i] = carry % 10
        carry = carry // 10
    while carry > 0:
        digits.append(carry % 10)
        carry = carry // 10


def exact_digits(x: float) -> Tuple[List[int], int]:
    """The digits of a finite float32 that is not negative, and how many follow the point."""
    fraction, exponent = frexp__float(x)
    digits: List[int] = []
    multiply_digits(digits, 1, int(fraction * 2.0**24))
    for _ in range(abs(exponent - 24)):
        multiply_digits(digits, 2 if exponent > 24 else 5, 0)
    return digits, max(24 - exponent, 0)


def rounded_digits(digits: List[int], dropped: int) -> str:
    """Drops so many digits, rounding ties to even, or else appends as many zeros."""
    padded = [0] * max(-dropped, 0) + digits + [0] * max(dropped + 1 - len(digits), 0)
    kept = padded[max(dropped, 0) :]
    if dropped > 0:
        is_tie = padded[dropped - 1] == 5 and not any(padded[: dropped - 1])
        multiply_digits(kept, 1, kept[0] % 2 if is_tie else int(padded[dropped - 1] >= 5))
    return nd.from_bytes([ord("0") + digit for digit in kept[::-1]])


def with_six_decimals(x: float, scientific: bool) -> str:
    sign = "-" if nd.float_bits(x) < 0 else ""
    if not math.isfinite(x):
        return sign + ("nan" if math.isnan(x) else "inf")
    digits, decimals = exact_digits(abs(x))
    text = rounded_digits(digits, len(digits) - 7 if scientific else decimals - 6).zfill(7)
    if not scientific:
        return sign + text[:-6] + "." + text[-6:]
    # Rounding up may have made an eighth digit.
    power = 0 if x == 0 else len(digits) - decimals + len(text) - 8
    suffix = ("e-" if power < 0 else "e+") + str(abs(power)).zfill(2)
    return sign + text[0] + "." + text[1:7] + suffix


def percent_number(key: str, value: Any) -> str:
    """LibTorch narrows a float to 32 bits before it prints it, for %e and %f."""
    if key == "d" or key == "i":
        if isinstance(value, float):
            return str(int(value) if abs(value) < 2.0**31 else -2147483648)
        return str(value)
    text = with_six_decimals(as_float32(nd.as_number(value)), key == "e" or key == "E")
    return text.upper() if key == "E" else text


def percent_field(key: str, value: Any) -> str:
    if key == "s":
        return str(value)
    if key == "c":
        if isinstance(value, int):
            return chr(value % 256)
        if isinstance(value, str) and len(value) == 1:
            return value
        raise TypeError("%c requires an int or a character")
    if key not in "dieEfF":
        raise ValueError("the specifier %{} is not supported in TorchScript".format(key))
    if not isinstance(value, (int, float)):
        raise TypeError("%{} requires a number".format(key))
    return percent_number(key, value)


@without_schema("aten::percentFormat")
def percentFormat(self: str, values: Any) -> str:
    """The schema is variadic, so no function can match it by the names of its arguments."""
    fields = tuple_items(values) if isinstance(values, tuple) else [values]
    parts: List[str] = []
    first, used, place = 0, 0, self.find("%")
    while place >= 0:
        assert place + 1 < len(self), "incomplete format specifier"
        parts.append(substring(self, first, place))
        if self[place + 1] == "%":
            parts.append("%")
        else:
            assert used < len(fields), "too few arguments for the format string"
            parts.append(percent_field(self[place + 1], fields[used]))
            used += 1
        first = place + 2
        place = self.find("%", first)
    assert used == len(fields), "too many arguments for the format string"
    text = ""
    for part in parts:
        text += part
    return text + substring(self, first, len(self))
