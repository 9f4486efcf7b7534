"""Axes that arrive in a tensor, and so may be known only at run time.

Their number is known, and so is each result's rank. An operator goes through all its dimensions,
and asks of each whether it is meant.
"""

from typing import List, Optional

from torch import Tensor

from ..core import nd
from .numbers import integers_in


def wrapped_axis(axis: int, rank: int) -> int:
    assert axis >= -rank and axis < rank, "a tensor of rank {} has no axis {}".format(rank, axis)
    return axis + rank if axis < 0 else axis


def distinct_axes(axes: List[int], rank: int) -> List[int]:
    dims = [wrapped_axis(axis, rank) for axis in axes]
    for i in range(len(dims)):
        for j in range(i):
            assert dims[i] != dims[j], "the axes {} name one twice".format(axes)
    return dims


def axes_or_first(axes: Optional[Tensor], count: int, rank: int) -> List[int]:
    return distinct_axes([d for d in range(count)] if axes is None else integers_in(axes), rank)


def are_known(values: List[int]) -> bool:
    known = nd.is_known(values)
    if known:
        for value in values:
            known = known and nd.is_known(value)
    return known


def is_among(dim: int, dims: List[int]) -> bool:
    return sum([int(each == dim) for each in dims]) > 0


def for_each_dim(dims: List[int], values: List[int], defaults: List[int]) -> List[int]:
    """The defaults, but for the values that are given for some dimensions."""
    assert len(values) == len(dims), "{} do not fit the axes {}".format(values, dims)
    result: List[int] = []
    for d, value in enumerate(defaults):
        for i in range(len(dims)):
            value = values[i] if dims[i] == d else value
        result.append(value)
    return result


def position_without(dim: int, dims: List[int]) -> int:
    """Where a dimension comes to lie once these are gone, or -1 if it is one of them."""
    return -1 if is_among(dim, dims) else dim - sum([int(each < dim) for each in dims])


def sizes_without(sizes: List[int], dims: List[int]) -> List[int]:
    if not nd.is_known(dims):
        nd.refuse("the number of axes must be known when compiling")
    positions = [position_without(d, dims) for d in range(len(sizes))]
    return for_each_dim(positions, sizes, [1 for _ in range(len(sizes) - len(dims))])
