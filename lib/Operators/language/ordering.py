"""The order of strings, tuples and lists: comparisons, extremes and sorting."""

from typing import Any, List

from torch import Tensor

from ..core import nd
from .lists import items_equal, list__copy, tuple_items


def compare_strings(a: str, b: str) -> int:
    """Negative, zero or positive, as `a` comes before, with or after `b`."""
    i, shared = 0, min(len(a), len(b))
    while i < shared and nd.byte_at(a, i) == nd.byte_at(b, i):
        i += 1
    return nd.byte_at(a, i) - nd.byte_at(b, i) if i < shared else len(a) - len(b)


def lt__str(a: str, b: str) -> bool:
    return compare_strings(a, b) < 0


def le__str(a: str, b: str) -> bool:
    return compare_strings(a, b) <= 0


def gt__str(a: str, b: str) -> bool:
    return compare_strings(a, b) > 0


def ge__str(a: str, b: str) -> bool:
    return compare_strings(a, b) >= 0


def tuple_leaves(value: Any) -> List[Any]:
    """What is left, in order, when every tuple is replaced by its items."""
    leaves: List[Any] = []
    pending = [value]
    while len(pending) > 0:
        item = pending.pop(0)
        if isinstance(item, tuple):
            pending = tuple_items(item) + pending
        else:
            leaves.append(item)
    return leaves


def leaf_precedes(a: Any, b: Any) -> bool:
    if isinstance(a, str):
        return a < nd.as_str(b)
    if isinstance(a, Tensor):
        return bool(a < nd.as_tensor(b))
    if not isinstance(a, (bool, int, float)):
        return nd.less_by_method(a, b)
    return nd.as_number(a) < nd.as_number(b)


def sequence_precedes(a: List[Any], b: List[Any]) -> bool:
    verdict, tied = len(a) < len(b), True
    for i in range(min(len(a), len(b))):
        if tied and not items_equal(a[i], b[i]):
            verdict, tied = leaf_precedes(a[i], b[i]), False
    return verdict


def item_precedes(a: Any, b: Any) -> bool:
    if isinstance(a, tuple):
        return sequence_precedes(tuple_leaves(a), tuple_leaves(b))
    return leaf_precedes(a, b)


def min__of_lists(l: List[Any], r: List[Any]) -> List[Any]:
    return l if sequence_precedes(l, r) else r


def max__of_lists(l: List[Any], r: List[Any]) -> List[Any]:
    return l if sequence_precedes(r, l) else r


def extreme_item(items: List[Any], greatest: bool) -> Any:
    if len(items) == 0:
        raise ValueError("an empty list has no minimum or maximum")
    best = items[0]
    for i in range(1, len(items)):
        item = items[i]
        if isinstance(item, int):
            # Without a branch, the compiler keeps track of what it knows about sizes.
            other = int(nd.as_number(best))
            best = max(other, item) if greatest else min(other, item)
        elif leaf_precedes(best, item) if greatest else leaf_precedes(item, best):
            best = item
    return best


def min__item(self: List[Any]) -> Any:
    return extreme_item(self, False)


def max__item(self: List[Any]) -> Any:
    return extreme_item(self, True)


def is_constant_list(items: List[Any]) -> bool:
    if not nd.is_known(items):
        return False
    constant = True
    for item in items:
        constant = constant and nd.is_known(item)
    return constant


def merged_sorted_runs(items: List[Any], count: int, width: int, reverse: bool) -> List[Any]:
    """Merges each two neighbouring sorted runs of `width` items. On a tie the left run wins."""
    merged: List[Any] = []
    left, middle, right, end = 0, 0, 0, 0
    for place in range(count):
        if place == end:
            middle, end = min(place + width, count), min(place + 2 * width, count)
            left, right = place, middle
        takes_right = left == middle
        if left < middle and right < end:
            first, second = (left, right) if reverse else (right, left)
            takes_right = item_precedes(items[first], items[second])
        merged.append(items[right if takes_right else left])
        left, right = left + int(not takes_right), right + int(takes_right)
    return merged


def merge_sorted(items: List[Any], reverse: bool) -> List[Any]:
    # Unrolling pays only where the compiler can decide every comparison.
    folds = nd.is_known(reverse) and is_constant_list(items)
    count = len(items) if folds else nd.opaque(len(items))
    result, width = list__copy(items), 1
    while width < count:
        result = merged_sorted_runs(result, count, width, reverse)
        width *= 2
    return result


def sorted__values(input: List[Any]) -> List[Any]:
    return merge_sorted(input, False)


def sorted__tuples(self: List[Any]) -> List[Any]:
    return merge_sorted(self, False)


def sort__list(self: List[Any], reverse: bool) -> None:
    for i, item in enumerate(merge_sorted(self, reverse)):
        self[i] = item
