"""Operators that look elements up in a sequence or a set."""

from typing import Optional

import torch
from torch import Tensor

from ..core import nd
from ..core.promotion import common_dtype, converted, widened
from ..core.sizes import check_same_sizes
from ..core.tags import no_kernel_for
from ..shape.reshaping import atleast_1d
from .sort_items import dim_as_rows


def bisected(sequences: Tensor, values: Tensor, right: bool) -> Tensor:
    """Where each of a row of values belongs in the same row of sequences. NaN goes last."""
    result = nd.empty(values.size(), torch.int64)
    for row in range(nd.opaque(values.size(0))):
        for i in range(nd.opaque(values.size(1))):
            value = nd.load(values, [row, i])
            low, high = 0, nd.opaque(sequences.size(1))
            while low < high:
                middle = (low + high) >> 1
                element = nd.load(sequences, [row, middle])
                is_before = element > value if right else element >= value
                low, high = (low, middle) if is_before else (middle + 1, high)
            nd.store(result, [row, i], low)
    return result


def comparable(x: Tensor, dtype: int) -> Tensor:
    assert not x.is_complex(), "complex numbers have no order"
    return converted(x, torch.uint8) if dtype == torch.bool else widened(converted(x, dtype))


@no_kernel_for("bool")
def searchsorted(
    sorted_sequence: Tensor,
    self: Tensor,
    out_int32: bool,
    right: bool,
    side: Optional[str],
    sorter: Optional[Tensor],
) -> Tensor:
    if side is not None:
        assert side == "left" or side == "right", "the side must be 'left' or 'right'"
        assert side == "right" or not right, "side='left' contradicts right=True"
        right = side == "right"
    assert sorted_sequence.dim() > 0, "the sorted sequence cannot be of rank 0"
    dtype = common_dtype([sorted_sequence, self])
    sequences, values = comparable(sorted_sequence, dtype), comparable(self, dtype)
    if sorter is not None:
        assert sorter.dtype == torch.int64, "the sorter must be int64"
        check_same_sizes(sorter.size(), sequences.size(), "the sorter")
        sequences = sequences.gather(-1, sorter)
    if sequences.dim() == 1:
        values = values.flatten()
    else:
        leading = atleast_1d(values).size()[:-1]
        check_same_sizes(leading, sequences.size()[:-1], "all but the values' last dimension")
    places = bisected(dim_as_rows(sequences, -1), dim_as_rows(values, -1), right)
    return converted(places.view(self.size()), torch.int32 if out_int32 else torch.int64)


@no_kernel_for("bool")
def bucketize(self: Tensor, boundaries: Tensor, out_int32: bool, right: bool) -> Tensor:
    assert boundaries.dim() == 1, "the boundaries must be a vector"
    return searchsorted(boundaries, self, out_int32, right, None, None)


def is_among(x: Tensor, members: Tensor) -> Tensor:
    if members.numel() <= 32:
        return (x.unsqueeze(-1) == members).any(-1)
    ordered = members.sort(stable=True)[0]
    # The NaNs at the end would mislead the search.
    count = nd.as_size(max(int((ordered == ordered).sum()), 1))
    places = torch.bucketize(x, ordered[:count]).clamp_max(count - 1)
    return nd.gather(ordered, [places]) == x


def isin(elements: Tensor, test_elements: Tensor, assume_unique: bool, invert: bool) -> Tensor:
    for x in [elements, test_elements]:
        assert x.dtype != torch.bool and not x.is_complex(), "isin needs real numbers"
    dtype = common_dtype([elements, test_elements])
    found = is_among(comparable(elements, dtype), comparable(test_elements, dtype).flatten())
    return nd.dense(~found if invert else found)


def isin__one_member(
    elements: Tensor, test_element: Tensor, assume_unique: bool, invert: bool
) -> Tensor:
    return isin(elements, test_element, assume_unique, invert)


def isin__one_element(
    element: Tensor, test_elements: Tensor, assume_unique: bool, invert: bool
) -> Tensor:
    return isin(element, test_elements, assume_unique, invert)
