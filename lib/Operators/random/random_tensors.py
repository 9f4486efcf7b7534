"""Operators that make a random tensor from sizes.

None reads its generator, which the compiler has entered: see generators.py.
"""

from typing import Any, List, Optional

import torch
from torch import Tensor
from torch import device as Device

from ..core import nd
from ..core.creation import filled, filled_like
from ..core.dtype_limits import check_fits, significant_bits
from ..core.promotion import converted, dtype_or, is_inexact
from .distributions import normal_functional, random__between, uniform
from .random_draws import random_words, unsigned_remainder
from .seeded_draws import stream_shuffle


def blank(sizes: List[int], dtype: Optional[int], layout: Optional[int]) -> Tensor:
    """Only lends its sizes, dtype and strides to a distribution, and is never computed."""
    return filled(sizes, 0, dtype_or(dtype, torch.float32), layout)


def rand(
    size: List[int],
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
) -> Tensor:
    return uniform(blank(size, dtype, layout), 0.0, 1.0, None)


def rand__generator(
    size: List[int],
    generator: Any,
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
) -> Tensor:
    return uniform(blank(size, dtype, layout), 0.0, 1.0, None)


def rand_like(
    self: Tensor,
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
    memory_format: Optional[int],
) -> Tensor:
    return uniform(filled_like(self, 0, dtype, layout, memory_format), 0.0, 1.0, None)


def rand_like__generator(
    self: Tensor,
    generator: Any,
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
    memory_format: Optional[int],
) -> Tensor:
    return uniform(filled_like(self, 0, dtype, layout, memory_format), 0.0, 1.0, None)


def randn(
    size: List[int],
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
) -> Tensor:
    return normal_functional(blank(size, dtype, layout), 0.0, 1.0, None)


def randn__generator(
    size: List[int],
    generator: Any,
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
) -> Tensor:
    return normal_functional(blank(size, dtype, layout), 0.0, 1.0, None)


def randn_like(
    self: Tensor,
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
    memory_format: Optional[int],
) -> Tensor:
    return normal_functional(filled_like(self, 0, dtype, layout, memory_format), 0.0, 1.0, None)


def randn_like__generator(
    self: Tensor,
    generator: Any,
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
    memory_format: Optional[int],
) -> Tensor:
    return normal_functional(filled_like(self, 0, dtype, layout, memory_format), 0.0, 1.0, None)


def normal__sized(
    mean: float,
    std: float,
    size: List[int],
    generator: Any,
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
) -> Tensor:
    return normal_functional(blank(size, dtype, layout), mean, std, None)


def randint__below(
    high: int,
    size: List[int],
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
) -> Tensor:
    return random__between(blank(size, dtype, layout), 0, high, None)


def randint__below_generator(
    high: int,
    size: List[int],
    generator: Any,
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
) -> Tensor:
    return random__between(blank(size, dtype, layout), 0, high, None)


def randint__between(
    low: int,
    high: int,
    size: List[int],
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
) -> Tensor:
    return random__between(blank(size, dtype, layout), low, high, None)


def randint__between_generator(
    low: int,
    high: int,
    size: List[int],
    generator: Any,
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
) -> Tensor:
    return random__between(blank(size, dtype, layout), low, high, None)


def randint_like__below(
    self: Tensor,
    high: int,
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
    memory_format: Optional[int],
) -> Tensor:
    return random__between(filled_like(self, 0, dtype, layout, memory_format), 0, high, None)


def randint_like__below_generator(
    self: Tensor,
    high: int,
    generator: Any,
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
    memory_format: Optional[int],
) -> Tensor:
    return random__between(filled_like(self, 0, dtype, layout, memory_format), 0, high, None)


def randint_like__between(
    self: Tensor,
    low: int,
    high: int,
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
    memory_format: Optional[int],
) -> Tensor:
    return random__between(filled_like(self, 0, dtype, layout, memory_format), low, high, None)


def randint_like__between_generator(
    self: Tensor,
    low: int,
    high: int,
    generator: Any,
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
    memory_format: Optional[int],
) -> Tensor:
    return random__between(filled_like(self, 0, dtype, layout, memory_format), low, high, None)


def randint_like__tensor(
    self: Tensor,
    high: Tensor,
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
    memory_format: Optional[int],
) -> Tensor:
    return random__between(filled_like(self, 0, dtype, layout, memory_format), 0, int(high), None)


def randint_like__tensor_generator(
    self: Tensor,
    high: Tensor,
    generator: Any,
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
    memory_format: Optional[int],
) -> Tensor:
    return random__between(filled_like(self, 0, dtype, layout, memory_format), 0, int(high), None)


def shuffled_range(n: int, dtype: int, layout: Optional[int]) -> Tensor:
    """Fisher and Yates's shuffle, which gives each new number the place of an earlier one."""
    assert dtype != torch.bool, "a permutation cannot be of bools"
    order = filled([n], 0, torch.int64, layout)
    check_fits(max(n - 1, 0), dtype)
    exact = not is_inexact(dtype) or n - 1 <= 1 << significant_bits(dtype)
    assert exact, "the dtype cannot tell {} numbers apart".format(n)
    if nd.is_seeded() and n < (1 << 32) // 20:
        nd.copy(order, nd.iota(n))
        stream_shuffle(order)
        return converted(order, dtype)
    places = unsigned_remainder(random_words(order, True), nd.iota(n) + 1)
    for i in range(nd.opaque(n)):
        place = int(nd.load(places, [i]))
        nd.store(order, [i], nd.load(order, [place]))
        nd.store(order, [place], i)
    return converted(order, dtype)


def randperm(
    n: int,
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
) -> Tensor:
    return shuffled_range(n, dtype_or(dtype, torch.int64), layout)


def randperm__generator(
    n: int,
    generator: Any,
    dtype: Optional[int],
    layout: Optional[int],
    device: Optional[Device],
    pin_memory: Optional[bool],
) -> Tensor:
    return shuffled_range(n, dtype_or(dtype, torch.int64), layout)
