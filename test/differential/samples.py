"""Draws tensors in the layouts that callers bring."""

import math
from collections.abc import Sequence
from random import Random

import torch
from torch import Tensor

DTYPES = {
    "f32": torch.float32,
    "f64": torch.float64,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "i64": torch.int64,
    "i32": torch.int32,
    "i8": torch.int8,
    "u8": torch.uint8,
    "bool": torch.bool,
    "c64": torch.complex64,
    "c128": torch.complex128,
}


def whole_numbers(random: Random, sizes: Sequence[int], dtype: str, wild: bool = False) -> Tensor:
    """Arithmetic on these is exact in any order. A wild tensor also has NaN and infinities."""
    generator = torch.Generator().manual_seed(random.getrandbits(32))
    low, high = {"bool": (0, 2), "u8": (0, 6)}.get(dtype, (-4, 5))
    values = torch.randint(low, high, tuple(sizes), generator=generator).to(DTYPES[dtype])
    if wild and values.is_floating_point() and values.numel():
        for special in random.choices([math.nan, math.nan, math.inf, -math.inf], k=2):
            values.view(-1)[random.randrange(values.numel())] = special
    return values


def normal(random: Random, sizes: Sequence[int], dtype: str) -> Tensor:
    if not DTYPES[dtype].is_floating_point and not DTYPES[dtype].is_complex:
        return whole_numbers(random, sizes, dtype)
    generator = torch.Generator().manual_seed(random.getrandbits(32))
    return torch.randn(tuple(sizes), dtype=DTYPES[dtype], generator=generator)


def uneven(random: Random, values: Tensor) -> Tensor:
    """The values with some boxes of them masked to zero, and others scaled by many decades."""
    values = values.clone()
    for factor in random.choices([0, 0, 1e-6, 1e-3, 1e4, 1e8], k=3):
        box = values
        for d, size in enumerate(values.shape):
            if size and random.random() < (0.3 if d == 1 else 0.8):
                start = random.randrange(size)
                box = box.narrow(d, start, random.randint(1, size - start))
        box.mul_(factor)
    return values


def laid_out(random: Random, values: Tensor) -> Tensor:
    """The same elements, perhaps with the dimensions in another order, with gaps and an offset."""
    if values.dim() in (4, 5) and random.random() < 0.4:
        return values.movedim(1, -1).contiguous().movedim(-1, 1)  # Channels last.
    if random.random() < 0.45:
        return values
    order = list(reversed(range(values.dim())))
    if random.random() < 0.7:
        random.shuffle(order)
    has_gaps = random.random() < 0.5
    strides, span = [0] * values.dim(), random.choice([1, 2]) if has_gaps else 1
    for d in order:
        strides[d] = span
        span *= max(values.size(d), 1) + (has_gaps and random.random() < 0.5)
    offset = random.randrange(4)
    storage = torch.full([offset + span], 7).to(values.dtype)
    return storage.as_strided(values.size(), strides, offset).copy_(values)
