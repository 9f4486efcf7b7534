"""Python's functions of numbers, with which an exported graph and its guards compute sizes."""

import math

from ..core import nd
from ..core.nd import number


def sym__add(a: number, b: number) -> number:
    return a + b


def sym__sub(a: number, b: number) -> number:
    return a - b


def sym__mul(a: number, b: number) -> number:
    return a * b


def sym__floordiv(a: number, b: number) -> number:
    return a // b


def sym__mod(a: number, b: number) -> number:
    return a % b


def sym__truediv(a: number, b: number) -> float:
    assert float(b) != 0, "division by zero"
    return float(a) / float(b)


def sym__pow(a: number, b: number) -> number:
    if isinstance(a, float) or isinstance(b, float) or int(b) < 0:
        return float(a) ** float(b)
    power = 1
    for _ in range(int(b)):
        power *= int(a)
    return power


def sym__neg(a: number) -> number:
    return -a


def sym__pos(a: number) -> number:
    return a


def sym__abs(a: number) -> number:
    return abs(a)


def sym__eq(a: number, b: number) -> bool:
    return a == b


def sym__ne(a: number, b: number) -> bool:
    return a != b


def sym__lt(a: number, b: number) -> bool:
    return a < b


def sym__le(a: number, b: number) -> bool:
    return a <= b


def sym__gt(a: number, b: number) -> bool:
    return a > b


def sym__ge(a: number, b: number) -> bool:
    return a >= b


def sym__and(a: number, b: number) -> number:
    if isinstance(a, bool) and isinstance(b, bool):
        return nd.as_number(bool(a) and bool(b))
    return int(a) & int(b)


def sym__or(a: number, b: number) -> number:
    if isinstance(a, bool) and isinstance(b, bool):
        return nd.as_number(bool(a) or bool(b))
    return int(a) | int(b)


def sym__not(a: number) -> bool:
    return not bool(a)


def sym__lshift(a: number, b: number) -> int:
    return int(a) << int(b)


def sym__rshift(a: number, b: number) -> int:
    return int(a) >> int(b)


def sym__max(a: number, b: number) -> number:
    if isinstance(a, float) or isinstance(b, float):
        return max(float(a), float(b))
    return max(int(a), int(b))


def sym__min(a: number, b: number) -> number:
    if isinstance(a, float) or isinstance(b, float):
        return min(float(a), float(b))
    return min(int(a), int(b))


def sym__ite(condition: number, a: number, b: number) -> number:
    return a if bool(condition) else b


def sym__bool(a: number) -> bool:
    return bool(a)


def sym__int(a: number) -> int:
    return int(a)


def sym__float(a: number) -> float:
    return float(a)


def sym__trunc(a: number) -> int:
    return int(a)


def sym__floor(a: number) -> int:
    return math.floor(float(a)) if isinstance(a, float) else int(a)


def sym__ceil(a: number) -> int:
    return math.ceil(float(a)) if isinstance(a, float) else int(a)


def sym__round(a: number) -> int:
    return int(round(float(a))) if isinstance(a, float) else int(a)


def sym__sqrt(a: number) -> float:
    assert float(a) >= 0, "a negative number has no square root"
    return math.sqrt(float(a))
