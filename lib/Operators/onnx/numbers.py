"""The small integer tensors in which ONNX computes sizes.

Each remembers its elements, so a size that goes from Shape to Reshape stays the same symbol, and
the tensors on its way are dead code.
"""

from typing import Any, List, Optional

import torch
from torch import Tensor

from ..core import nd
from ..core.promotion import dtype_of
from ..core.roles import implicit
from ..core.sizes import broadcast_sizes, element_count, replaced
from ..language.scalars import truncated_quotient


def has_numbers(x: Tensor) -> bool:
    return nd.wraps_number(x) or nd.numbers(x) is not None


def holds_sizes(x: Tensor) -> bool:
    return has_numbers(x) and (x.dtype == torch.int64 or x.dtype == torch.bool)


def numbers_in(x: Tensor) -> List[Any]:
    """Loads those that the tensor does not remember."""
    known = nd.numbers(x)
    if known is not None:
        return known
    if x.dim() == 0:
        return nd.as_list([x.item()])
    flat = x.flatten()
    return nd.as_list([nd.load(flat, [i]) for i in range(x.numel())])


def integers_in(x: Optional[Tensor]) -> List[int]:
    none: List[int] = []
    return none if x is None else [int(nd.as_number(value)) for value in numbers_in(x)]


def remembering(values: List[Any], sizes: List[int], dtype: int) -> Tensor:
    parts = [nd.fill([1], value, dtype) for value in values]
    flat = nd.concat(parts, 0) if len(parts) > 0 else nd.empty([0], dtype)
    return nd.with_numbers(nd.reshape(flat, sizes, False), values)


def size_tensor(values: List[int], sizes: List[int], dtype: int) -> Tensor:
    return remembering(nd.as_list(values), sizes, dtype)


@implicit
def vector(values: List[Any]) -> Tensor:
    """A list that is given for a Tensor parameter, as where an input once was an attribute."""
    dtype = torch.int64
    for value in values:
        dtype = dtype_of(value)
    return remembering(values, [len(values)], dtype)


def with_numbers_of(source: Tensor, result: Tensor) -> Tensor:
    """For a result that has the source's elements in the same order."""
    return nd.with_numbers(result, numbers_in(source)) if has_numbers(source) else result


def picked_sizes(x: Tensor, dim: int, places: List[int]) -> Tensor:
    values, inner = integers_in(x), element_count(x.size()[dim + 1 :])
    picked: List[int] = []
    for outer in range(element_count(x.size()[:dim])):
        for place in places:
            first = (outer * x.size(dim) + place) * inner
            picked += values[first : first + inner]
    return size_tensor(picked, replaced(x.size(), dim, len(places)), x.dtype)


def are_sizes(a: Tensor, b: Tensor) -> bool:
    return holds_sizes(a) and holds_sizes(b) and a.dim() <= 1 and b.dim() <= 1


def stretched_sizes(x: Tensor, sizes: List[int]) -> List[int]:
    values = integers_in(x)
    return [values[i % len(values)] for i in range(element_count(sizes))]


def size_operation(operation: str, a: int, b: int) -> int:
    if operation == "+" or operation == "-":
        return a + b if operation == "+" else a - b
    if operation == "*" or operation == "/":
        return a * b if operation == "*" else truncated_quotient(a, b)
    if operation == "min" or operation == "max":
        return min(a, b) if operation == "min" else max(a, b)
    if operation == "%":
        return a % b
    return int(a == b if operation == "==" else a < b if operation == "<" else a <= b)


def on_sizes(operation: str, a: Tensor, b: Tensor) -> Tensor:
    sizes = broadcast_sizes(a.size(), b.size())
    left, right = stretched_sizes(a, sizes), stretched_sizes(b, sizes)
    values = [size_operation(operation, left[i], right[i]) for i in range(len(left))]
    return size_tensor(values, sizes, torch.bool if operation in ["==", "<", "<="] else torch.int64)
