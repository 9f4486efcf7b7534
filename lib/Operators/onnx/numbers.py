"""The small tensors in which ONNX computes sizes.

Each remembers its elements, so a size that goes from Shape to Reshape stays the same symbol, and
the tensors on its way are dead code. Arithmetic on floats is followed only for constants.
"""

import math
from typing import Any, List, Optional

import torch
from torch import Tensor

from ..core import nd
from ..core.nd import number
from ..core.promotion import common_dtype, dtype_of
from ..core.roles import implicit
from ..core.sizes import broadcast_sizes, element_count, replaced, surely
from ..language.scalars import truncated_quotient


def has_numbers(x: Tensor) -> bool:
    return nd.wraps_number(x) or nd.numbers(x) is not None


def holds_sizes(x: Tensor) -> bool:
    return has_numbers(x) and x.dtype in [torch.int64, torch.int32, torch.bool]


def holds_scales(x: Tensor) -> bool:
    """Whether the elements are constants of float32, all far from overflow."""
    holds = nd.numbers(x) is not None and not nd.wraps_number(x) and x.dtype == torch.float32
    if holds:
        for value in floats_in(x):
            holds = holds and surely(abs(value) < 2.0**62)
    return holds


def is_short(count: int) -> bool:
    """Whether so many elements are worth remembering."""
    return nd.is_known(count) and count <= 32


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


def floats_in(x: Optional[Tensor]) -> List[float]:
    none: List[float] = []
    return none if x is None else [float(nd.as_number(value)) for value in numbers_in(x)]


def sole_number(x: Tensor) -> number:
    assert x.numel() == 1, "expected one number, got a tensor of sizes {}".format(x.size())
    return nd.as_number(numbers_in(x)[0])


def sole_int(x: Tensor) -> int:
    return int(sole_number(x))


def remembering(values: List[Any], sizes: List[int], dtype: int) -> Tensor:
    parts = [nd.fill([1], value, dtype) for value in values]
    flat = nd.concat(parts, 0) if len(parts) > 0 else nd.empty([0], dtype)
    return nd.with_numbers(nd.reshape(flat, sizes, False), values)


def in_32_bits(value: int) -> int:
    """A constant wraps around. Any other must fit, as it could not stay the same symbol."""
    if nd.is_known(value):
        return ((value & 0xFFFFFFFF) ^ 0x80000000) - 0x80000000
    assert value >= -0x80000000 and value < 0x80000000, "{} overflows int32".format(value)
    return value


def size_tensor(values: List[int], sizes: List[int], dtype: int) -> Tensor:
    held = [in_32_bits(value) for value in values] if dtype == torch.int32 else values
    return remembering(nd.as_list(held), sizes, dtype)


def scale_tensor(values: List[float], sizes: List[int]) -> Tensor:
    return remembering(nd.as_list([nd.single(value) for value in values]), sizes, torch.float32)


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


def picked_numbers(x: Tensor, dim: int, places: List[int]) -> Tensor:
    values, inner = numbers_in(x), element_count(x.size()[dim + 1 :])
    picked: List[Any] = []
    for outer in range(element_count(x.size()[:dim])):
        for place in places:
            first = (outer * x.size(dim) + place) * inner
            picked += values[first : first + inner]
    return remembering(picked, replaced(x.size(), dim, len(places)), x.dtype)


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
    if operation in ["==", "<", "<="]:
        return size_tensor(values, sizes, torch.bool)
    return size_tensor(values, sizes, common_dtype([a, b]))


def are_scales(a: Tensor, b: Tensor) -> bool:
    return holds_scales(a) and holds_scales(b) and a.dim() <= 1 and b.dim() <= 1


def scale_operation(operation: str, a: float, b: float) -> float:
    if operation == "+" or operation == "-":
        return a + b if operation == "+" else a - b
    return a * b if operation == "*" else a / b


def on_scales(operation: str, a: Tensor, b: Tensor) -> Tensor:
    sizes, left, right = broadcast_sizes(a.size(), b.size()), floats_in(a), floats_in(b)
    values = [
        scale_operation(operation, left[i % len(left)], right[i % len(right)])
        for i in range(element_count(sizes))
    ]
    return scale_tensor(values, sizes)


def rounded_scales(x: Tensor, is_up: bool) -> Tensor:
    """A zero keeps the sign of what was rounded."""
    values = [
        math.copysign(float(math.ceil(value) if is_up else math.floor(value)), value)
        for value in floats_in(x)
    ]
    return scale_tensor(values, x.size())
