"""Sorts and selections on a GPU. Its kernels see only unsigned keys, and so know of no dtype."""

from typing import Any, List, Optional

import torch
from torch import Tensor

from ..core import nd
from ..core.promotion import converted, is_float
from ..core.sizes import surely
from ..elementwise.float_bits import bits_of


def order_keys(x: Tensor, descending: bool, nan_last: bool) -> Tensor:
    """Integers of 32 or 64 bits whose low bits, as many as an element's, rise in this order.

    The two zeros get one key, and so do all NaNs, which is the greatest or the least.
    """
    bits = 8 * x.element_size()
    dtype, least = torch.int64 if bits == 64 else torch.int32, (-1) << (bits - 1)
    greatest = least ^ -1
    if is_float(x.dtype):
        pattern = converted(bits_of(x.detach()), dtype)
        keys = torch.where(pattern < 0, -(pattern & greatest), pattern)
    elif x.dtype in [torch.bool, torch.uint8]:
        keys = converted(x, dtype) + least
    else:
        keys = converted(x, dtype)
    keys = keys ^ -int(descending)
    if is_float(x.dtype):
        keys = torch.where(x != x, greatest if nan_last else least, keys)
    return keys ^ least if bits >= 32 else keys - least


def kernel_if(needed: bool, name: str) -> str:
    """A model carries only the kernels that it may need."""
    return "" if surely(not needed) else name


def first_places(rows: Tensor, count: Optional[int], descending: bool) -> Tensor:
    """So many places of each row's stable order, or all."""
    keys, length = order_keys(rows, descending, not descending), rows.size(1)
    ranks = length <= 256  # By comparing all pairs.
    selects = count is not None and count <= 512  # The kernel's Selection::kMaxCount.
    sorts = not surely(ranks) and not surely(selects)
    suffix = "_64" if keys.dtype == torch.int64 else "_32"
    kernels = [
        kernel_if(ranks, "quench_rank" + suffix),
        kernel_if(not surely(ranks) and selects, "quench_select" + suffix),
        kernel_if(sorts, "quench_count_digits" + suffix),
        kernel_if(sorts, "quench_sort" + suffix),
    ]
    sizes = [rows.size(0), length if count is None else count]
    numbers: List[Any] = [8 * rows.element_size(), ranks, selects]
    return nd.device_call("gpu_order", kernels, [keys], numbers, sizes, torch.int64)
