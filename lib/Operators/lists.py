"""Python's ranges, and the operators on lists that are not the compiler's own."""

from typing import Any, List, Optional, Tuple

from . import nd


def __range_length(lo: int, hi: int, step: int) -> int:
    assert step != 0, "the step of a range must not be zero"
    if step > 0:
        return max((hi - lo - 1) // step + 1, 0)
    return max((lo - hi - 1) // -step + 1, 0)


def __derive_index(index: int, start: int, step: int) -> int:
    return start + index * step


def slice_range(
    length: int, start: Optional[int], end: Optional[int], step: int
) -> Tuple[int, int]:
    assert step != 0, "the step of a slice must not be zero"
    low, high = (0, length) if step > 0 else (-1, length - 1)
    first, last = (low, high) if step > 0 else (high, low)
    if start is not None:
        first = max(start + length, low) if start < 0 else min(start, high)
    if end is not None:
        last = max(end + length, low) if end < 0 else min(end, high)
    return first, last


def slice__list(l: List[Any], start: Optional[int], end: Optional[int], step: int) -> List[Any]:
    first, last = slice_range(len(l), start, end, step)
    return [l[i] for i in range(first, last, step)]


def list__copy(l: List[Any]) -> List[Any]:
    return [item for item in l]


def copy__list(self: List[Any]) -> List[Any]:
    return list__copy(self)


def extend(self: List[Any], other: List[Any]) -> None:
    for i in range(len(other)):
        self.append(other[i])


def add__lists(a: List[Any], b: List[Any]) -> List[Any]:
    result = list__copy(a)
    extend(result, b)
    return result


def add___lists(self: List[Any], b: List[Any]) -> List[Any]:
    extend(self, b)
    return self


def mul__list_first(l: List[Any], n: int) -> List[Any]:
    result: List[Any] = []
    for _ in range(n):
        extend(result, l)
    return result


def mul__count_first(n: int, l: List[Any]) -> List[Any]:
    return mul__list_first(l, n)


def __contains____list(l: List[Any], item: Any) -> bool:
    found = False
    for element in l:
        found = found or nd.equal(element, item)
    return found
