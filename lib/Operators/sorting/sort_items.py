"""The buffer that sorting and selecting work in: one *item*, a key and a place, for each element.

Keys are integers in the order of the elements, so no algorithm knows of dtypes, NaN or direction.
"""

from typing import Tuple

import torch
from torch import Tensor

from ..core import nd
from ..core.promotion import is_float
from ..core.sizes import element_count
from ..shape.reshaping import atleast_1d


def dim_as_rows(x: Tensor, dim: int) -> Tensor:
    """A matrix with a row for each line along the dimension."""
    lines = atleast_1d(x).movedim(dim, -1)
    return nd.reshape(lines, [nd.as_size(element_count(lines.size()[:-1])), lines.size(-1)], False)


def rows_as_dim(rows: Tensor, x: Tensor, dim: int) -> Tensor:
    """Undoes dim_as_rows(x, dim), for rows of any length."""
    if x.dim() == 0:
        return rows[0, 0]
    sizes = x.movedim(dim, -1).size()[:-1] + [rows.size(1)]
    return nd.reshape(rows, sizes, False).movedim(-1, dim)


def new_items(count: int) -> Tensor:
    return nd.empty([count, 2], torch.int64)


def item_key(items: Tensor, i: int) -> int:
    return int(nd.load(items, [i, 0]))


def item_place(items: Tensor, i: int) -> int:
    return int(nd.load(items, [i, 1]))


def load_item(items: Tensor, i: int) -> Tuple[int, int]:
    return item_key(items, i), item_place(items, i)


def store_item(items: Tensor, i: int, item: Tuple[int, int]) -> None:
    nd.store(items, [i, 0], item[0])
    nd.store(items, [i, 1], item[1])


def swap_items(items: Tensor, i: int, j: int) -> None:
    a, b = load_item(items, i), load_item(items, j)
    store_item(items, i, b)
    store_item(items, j, a)


def element_key(rows: Tensor, row: int, i: int) -> int:
    """The two zeros get one key, and all NaNs the largest."""
    element = nd.load(rows, [row, i])
    if not is_float(rows.dtype):
        return int(element)
    bits = nd.float_bits(element)
    size = bits & 0x7FFFFFFFFFFFFFFF
    return 0x7FF8000000000000 if element != element else -size if bits < 0 else size


def fill_items(items: Tensor, rows: Tensor, row: int, descending: bool) -> None:
    for i in range(nd.opaque(rows.size(1))):
        store_item(items, i, (element_key(rows, row, i) ^ -int(descending), i))
