"""Python's ranges, and the operators on lists that are not the compiler's own."""

from typing import Any, List, Optional, Tuple

from torch import Tensor

from ..core import nd
from ..core.roles import implicit
from ..core.sizes import broadcast_sizes
from .scalars import low_32_bits


def __range_length(lo: int, hi: int, step: int) -> int:
    assert step != 0, "the step of a range must not be zero"
    # The ends of an empty range may be further apart than an integer can say.
    distance = max(hi, lo) - lo if step > 0 else lo - min(hi, lo)
    return max((distance - 1) // (step if step > 0 else -step) + 1, 0)


def __derive_index(index: int, start: int, step: int) -> int:
    return start + index * step


def slice_range(
    length: int, start: Optional[int], end: Optional[int], step: int
) -> Tuple[int, int]:
    assert step != 0, "the step of a slice must not be zero"
    low, high = (0, length) if step > 0 else (-1, length - 1)
    first, last = (low, high) if step > 0 else (high, low)
    omitted = 9223372036854775807  # As older archives spell a missing bound.
    if start is not None and start != omitted:
        first = max(start + length, low) if start < 0 else min(start, high)
    if end is not None and end != omitted:
        last = max(end + length, low) if end < 0 else min(end, high)
    return first, last


def is_short(count: int, is_virtual: bool) -> bool:
    """Whether to unroll a loop over so many items. That leaves no code for a virtual list's."""
    return nd.is_known(count) and count <= (1024 if is_virtual else 64)


def loop_count(items: List[Any]) -> int:
    return len(items) if is_short(len(items), nd.is_known(items)) else nd.opaque(len(items))


def append_slice(target: List[Any], source: List[Any], first: int, step: int, count: int) -> None:
    if is_short(count, nd.is_known(target) and nd.is_known(source)):
        for i in range(count):
            target.append(source[first + i * step])
    else:
        nd.append_items(target, source, first, step, count)


def slice__list(l: List[Any], start: Optional[int], end: Optional[int], step: int) -> List[Any]:
    first, last = slice_range(len(l), start, end, step)
    result: List[Any] = []
    append_slice(result, l, first, step, __range_length(first, last, step))
    return result


def list__copy(l: List[Any]) -> List[Any]:
    result: List[Any] = []
    extend(result, l)
    return result


def extend(self: List[Any], other: List[Any]) -> None:
    append_slice(self, other, 0, 1, len(other))


def add__lists(a: List[Any], b: List[Any]) -> List[Any]:
    result = list__copy(a)
    extend(result, b)
    return result


def add___lists(self: List[Any], b: List[Any]) -> List[Any]:
    extend(self, b)
    return self


def mul__list_first(l: List[Any], n: int) -> List[Any]:
    assert n >= 0 or len(l) == 0, "a list cannot be repeated {} times".format(n)
    result: List[Any] = []
    for _ in range(n):
        extend(result, l)
    return result


def mul__count_first(n: int, l: List[Any]) -> List[Any]:
    return mul__list_first(l, n)


def mul___list(l: List[Any], n: int) -> List[Any]:
    length = len(l)
    for _ in range(length if n <= 0 else 0):
        l.pop()
    for i in range((n - 1) * length if n > 0 else 0):
        l.append(l[i])
    return l


def select__list(list: List[Any], idx: int) -> Any:
    return list[idx]


@implicit
def check_item(name: str, container: Any, key: Any) -> None:
    """Raises where the operator would find no item under this index or key."""
    if isinstance(container, list):
        if name in ["aten::__getitem__", "aten::_set_item", "aten::pop"]:
            index, length = int(nd.as_number(key)), len(nd.as_list(container))
            if index < -length or index >= length:
                raise IndexError("list index out of range")
    elif name in ["aten::__getitem__", "aten::pop"]:
        if nd.as_str(key) not in nd.as_dict(container):
            raise KeyError("{}".format(key))


def Delete__item(self: List[Any], idx: int) -> None:
    check_item("aten::pop", self, idx)
    self.pop(idx)


def reverse__list(self: List[Any]) -> None:
    for i in range(len(self) // 2):
        front = self[i]
        self[i] = self[-1 - i]
        self[-1 - i] = front


def rangelist(n: int) -> List[int]:
    return [i for i in range(n)]


def tuple_items(value: Any) -> List[Any]:
    """TorchScript can take a tuple apart only if it is told the length, hence the ladder."""
    whole = nd.as_list(value)
    if len(whole) == 1:
        (a,) = whole
        return [a]
    if len(whole) == 2:
        a, b = whole
        return [a, b]
    if len(whole) == 3:
        a, b, c = whole
        return [a, b, c]
    if len(whole) == 4:
        a, b, c, d = whole
        return [a, b, c, d]
    if len(whole) == 5:
        a, b, c, d, e = whole
        return [a, b, c, d, e]
    if len(whole) == 6:
        a, b, c, d, e, f = whole
        return [a, b, c, d, e, f]
    if len(whole) > 6:
        nd.refuse("tuples of more than 6 items are not supported here")
    return []


# Searching


def items_equal(a: Any, b: Any) -> bool:
    if isinstance(a, Tensor):
        return bool(a == nd.as_tensor(b))
    return nd.equal(a, b)


def eq__tensor_lists(a: List[Tensor], b: List[Tensor]) -> bool:
    same = len(a) == len(b)
    for i in range(min(len(a), len(b))):
        same = same and items_equal(a[i], b[i])
    return same


def ne__tensor_lists(a: List[Tensor], b: List[Tensor]) -> bool:
    return not eq__tensor_lists(a, b)


def is_short_search(items: List[Any], item: Any) -> bool:
    return is_short(len(items), nd.is_known(items) and nd.is_known(item))


def __contains____list(l: List[Any], item: Any) -> bool:
    if not is_short_search(l, item):
        return nd.find_item(l, item) >= 0
    found = False
    for element in l:
        found = found or nd.equal(element, item)
    return found


def count__list(self: List[Any], el: Any) -> int:
    total = 0
    for i in range(len(self) if is_short_search(self, el) else nd.opaque(len(self))):
        total += int(items_equal(el, self[i]))
    return total


def index__list(self: List[Any], el: Any) -> int:
    found = -1
    if is_short_search(self, el):
        for i in range(len(self)):
            if found < 0 and items_equal(el, self[i]):
                found = i
    elif isinstance(el, Tensor):
        for i in range(nd.opaque(len(self))):
            if items_equal(el, self[i]):
                found = i
                break
    else:
        found = nd.find_item(self, el)
    if found < 0:
        raise ValueError("the item is not in the list")
    return found


def remove__list(self: List[Any], el: Any) -> None:
    self.pop(index__list(self, el))


# Sums and truths


def sum__ints(self: List[int]) -> int:
    """LibTorch adds them up in 32 bits."""
    total = 0
    for item in self:
        total += item
    return low_32_bits(total)


def sum__floats(self: List[float]) -> float:
    total = 0.0
    for item in self:
        total += item
    return total


def sum__bools(self: List[bool]) -> int:
    return self.count(True)


def is_true_item(item: Any) -> bool:
    return len(item) > 0 if isinstance(item, str) else float(nd.as_number(item)) != 0


def holds_truth(items: List[Any], truth: bool) -> bool:
    count = 0
    if is_short(len(items), nd.is_known(items)):
        for item in items:
            count += int(is_true_item(item))
        return count > 0 if truth else count < len(items)
    while count < len(items) and is_true_item(items[count]) != truth:
        count += 1
    return count < len(items)


def any__list(self: List[Any]) -> bool:
    return holds_truth(self, True)


def all__list(self: List[Any]) -> bool:
    return not holds_truth(self, False)


def _infer_size(a: List[int], b: List[int]) -> List[int]:
    return broadcast_sizes(a, b)


def broadcast_shapes(a: List[int], b: List[int]) -> List[int]:
    return broadcast_sizes(a, b)


def Size(sizes: List[int]) -> List[int]:
    return sizes


def _size_if_not_equal(self_size: List[int], other_size: List[int]) -> Optional[List[int]]:
    return None if self_size == other_size else self_size
