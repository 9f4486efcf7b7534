"""Operators that make a tensor from sizes, numbers or lists."""

from typing import Any, List, Optional

import torch
from torch import Tensor
from torch import device as Device

from ..language.lists import list__copy, loop_count
from . import nd
from .dtype_limits import check_fills, check_fits
from .memory_formats import formatted
from .nd import number
from .promotion import converted, dtype_of, dtype_or
from .sizes import check_sizes


def check_layout(layout: Optional[int]) -> None:
    if layout is not None and layout != 0:
        nd.refuse("only strided tensors are supported")


def filled(sizes: List[int], value: Any, dtype: int, layout: Optional[int]) -> Tensor:
    check_layout(layout)
    check_sizes(sizes)
    check_fills(value, dtype, sizes)
    return nd.fill(sizes, value, dtype)


def filled_like(
    x: Tensor,
    value: Any,
    dtype: Optional[int],
    layout: Optional[int],
    memory_format: Optional[int],
) -> Tensor:
    result = dtype_or(dtype, x.dtype)
    check_layout(layout)
    check_fills(value, result, x.size())
    return formatted(nd.laid_out("preserve", [x], nd.fill(x.size(), value, result)), memory_format)


def full(
    size: List[int],
    fill_value: number,
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
) -> Tensor:
    return filled(size, fill_value, dtype_or(dtype, dtype_of(fill_value)), layout)


def zeros(
    size: List[int],
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
) -> Tensor:
    return filled(size, 0, dtype_or(dtype, torch.float32), layout)


def _efficientzerotensor(
    size: List[int],
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
) -> Tensor:
    return zeros(size, dtype, layout, device, pin_memory)


def ones(
    size: List[int],
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
) -> Tensor:
    return filled(size, 1, dtype_or(dtype, torch.float32), layout)


def empty(
    size: List[int],
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
    memory_format: Optional[int],
) -> Tensor:
    return formatted(filled(size, 0, dtype_or(dtype, torch.float32), layout), memory_format)


def new_full(
    self: Tensor,
    size: List[int],
    fill_value: number,
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
) -> Tensor:
    return filled(size, fill_value, dtype_or(dtype, self.dtype), layout)


def new_zeros(
    self: Tensor,
    size: List[int],
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
) -> Tensor:
    return filled(size, 0, dtype_or(dtype, self.dtype), layout)


def new_ones(
    self: Tensor,
    size: List[int],
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
) -> Tensor:
    return filled(size, 1, dtype_or(dtype, self.dtype), layout)


def new_empty(
    self: Tensor,
    size: List[int],
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
) -> Tensor:
    return filled(size, 0, dtype_or(dtype, self.dtype), layout)


def full_like(
    self: Tensor,
    fill_value: number,
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
    memory_format: Optional[int],
) -> Tensor:
    return filled_like(self, fill_value, dtype, layout, memory_format)


def zeros_like(
    self: Tensor,
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
    memory_format: Optional[int],
) -> Tensor:
    return filled_like(self, 0, dtype, layout, memory_format)


def ones_like(
    self: Tensor,
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
    memory_format: Optional[int],
) -> Tensor:
    return filled_like(self, 1, dtype, layout, memory_format)


def empty_like(
    self: Tensor,
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
    memory_format: Optional[int],
) -> Tensor:
    return filled_like(self, 0, dtype, layout, memory_format)


def eye__oblong(
    n: int,
    m: int,
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
) -> Tensor:
    check_layout(layout)
    check_sizes([n, m])
    return nd.dense((nd.iota(n).unsqueeze(1) == nd.iota(m)).to(dtype_or(dtype, torch.float32)))


def eye__square(
    n: int,
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
) -> Tensor:
    return eye__oblong(n, n, dtype, layout, device, pin_memory)


def scalar_tensor(
    s: number,
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
) -> Tensor:
    return filled([], s, dtype_or(dtype, torch.float32), layout)


def NumToTensor(a: number) -> Tensor:
    if dtype_of(a) == torch.complex64:
        return nd.fill([], a, torch.complex128)
    return nd.fill([], a, torch.float64 if dtype_of(a) == torch.float32 else dtype_of(a))


def from_number(value: Any, dtype: Optional[int]) -> Tensor:
    """TorchScript makes a tensor of the number's default dtype first, here and for lists."""
    natural = dtype_of(value)
    if natural == torch.int64:
        return nd.fill([], value, dtype_or(dtype, natural))
    check_fits(value, natural)
    return converted(nd.fill([], value, natural), dtype_or(dtype, natural))


def as_default_dtype(value: Any) -> number:
    if isinstance(value, float):
        return nd.as_number(nd.single(value))
    return nd.as_number(value)


def from_lists(data: List[Any], dtype: Optional[int]) -> Tensor:
    depth, inside = nd.declared_nesting()
    assert inside in ["bool", "int", "float"], "a tensor cannot be made from a list of " + inside
    natural = torch.bool if inside == "bool" else torch.int64 if inside == "int" else torch.float32
    constant = nd.tensor_of_constants(data)
    if constant is not None:
        return nd.dense(converted(constant, dtype_or(dtype, natural)))
    sizes = [len(data)]
    items = list__copy(data)  # A long virtual list would be made anew for each of its items.
    for _ in range(depth - 1):
        width = len(nd.as_list(items[0])) if len(items) > 0 else 0
        inner: List[Any] = []
        for i in range(loop_count(items)):
            row = nd.as_list(items[i])
            assert len(row) == width, "the lists that make a tensor differ in length"
            inner.extend(row)
        sizes.append(width)
        items = inner
    flat = nd.empty([len(items)], dtype_or(dtype, natural))
    for i in range(loop_count(items)):
        nd.store(flat, [i], as_default_dtype(items[i]))
    return nd.reshape(flat, sizes, False)


def tensor__number(
    t: Any, dtype: Optional[int], device: Optional[Device], requires_grad: bool
) -> Tensor:
    return from_number(t, dtype).requires_grad_(requires_grad)


def tensor__lists(
    data: List[Any], dtype: Optional[int], device: Optional[Device], requires_grad: bool
) -> Tensor:
    return from_lists(data, dtype).requires_grad_(requires_grad)


def as_tensor__number(t: Any, dtype: Optional[int], device: Optional[Device]) -> Tensor:
    return from_number(t, dtype)


def as_tensor__lists(data: List[Any], dtype: Optional[int], device: Optional[Device]) -> Tensor:
    return from_lists(data, dtype)


def as_tensor__tensor(data: Tensor, dtype: Optional[int], device: Optional[Device]) -> Tensor:
    return data.to(dtype_or(dtype, data.dtype))


def _shape_as_tensor(self: Tensor) -> Tensor:
    result = nd.empty([self.dim()], torch.int64)
    for d in range(self.dim()):
        nd.store(result, [d], self.size(d))
    return result
