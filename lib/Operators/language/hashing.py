"""Python's `hash`, with the values that LibTorch gets from the GNU C++ library."""

from typing import Any, List, Optional

from ..core import nd
from .lists import tuple_items
from .scalars import unsigned_shift
from .strings import bytes_of


def murmur_hash(codes: List[int]) -> int:
    """MurmurHash64A."""
    multiplier = -4132994306676758123  # 0xC6A4A7935BD1E995, which is too large for a literal.
    state = 0xC70F6907 ^ (len(codes) * multiplier)
    for first in range(0, len(codes), 8):
        word = 0
        for i in range(min(len(codes) - first, 8)):
            word |= codes[first + i] << (8 * i)
        if first + 8 <= len(codes):
            word *= multiplier
            word = (word ^ unsigned_shift(word, 47)) * multiplier
        state = (state ^ word) * multiplier
    state = (state ^ unsigned_shift(state, 47)) * multiplier
    return state ^ unsigned_shift(state, 47)


def leaf_hash(value: Optional[Any]) -> int:
    if value is None:
        return 0
    if isinstance(value, str):
        return murmur_hash(bytes_of(value))
    if isinstance(value, float):
        bits = nd.float_bits(value)
        return 0 if value == 0 else murmur_hash([(bits >> (8 * i)) & 0xFF for i in range(8)])
    if not isinstance(value, (bool, int)):
        nd.refuse("only None, numbers, strings and flat tuples of them can be hashed")
    return int(nd.as_number(value))


def hash__value(value: Any) -> int:
    if not isinstance(value, tuple):
        return leaf_hash(value)
    seed = 0
    for item in tuple_items(value):
        seed ^= leaf_hash(item) + 2654435769 + (seed << 6) + unsigned_shift(seed, 2)
    return seed
