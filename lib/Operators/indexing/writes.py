"""Writes values to indexed places. Of those for one place, the last in row-major order stays.

A reduction is "replace", "sum", "prod", "amax" or "amin".
"""

from typing import List

import torch
from torch import Tensor

from ..complex.parts import split_parts
from ..core import nd
from ..core.dtype_limits import check_fits
from ..core.nd import number
from ..core.promotion import converted, is_inexact, part_dtype
from ..core.sizes import element_count
from ..language.complex_numbers import Complex__number, is_complex_number
from ..shape.reshaping import atleast_1d
from ..shape.views import broadcast
from .indexing import checked_index, coordinates, slice_places


def combined(reduction: str, old: number, new: number) -> number:
    if is_complex_number(new):
        assert reduction == "sum" or reduction == "prod", "complex numbers have no order"
        a, b = Complex__number(old), Complex__number(new)
        return nd.as_number(a + b if reduction == "sum" else a * b)
    if reduction == "sum":
        return old + new
    if reduction == "prod":
        return old * new
    return new if new != new or (new > old if reduction == "amax" else new < old) else old


def values_for(target: Tensor, values: Tensor, sizes: List[int]) -> Tensor:
    """A copy, as the values may overlap the target."""
    assert values.dtype == target.dtype, "the values and the tensor have different dtypes"
    return broadcast(values.clone(), sizes)


def last_values(target: Tensor, places: List[Tensor], values: Tensor) -> Tensor:
    """Gives each write the value of the last one to its place, so that their order is no matter."""
    sizes = values.size()
    turns = nd.reshape(nd.iota(nd.as_size(element_count(sizes))), sizes, False)
    last = nd.empty(target.size(), torch.int64)
    nd.scatter(last, places, nd.fill(sizes, 0, torch.int64), "replace")
    nd.scatter(last, places, turns, "amax")
    return nd.gather(values.flatten(), [nd.gather(last, places)])


def add_at(target: Tensor, places: List[Tensor], values: Tensor) -> None:
    if not target.is_complex():
        nd.scatter(target, places, values, "sum")
        return
    parts, (x, y) = nd.reinterpret(target, part_dtype(target.dtype)), split_parts(values)
    nd.scatter(parts.select(-1, 0), places, x, "sum")
    nd.scatter(parts.select(-1, 1), places, y, "sum")


def reduce_complex(target: Tensor, places: List[Tensor], values: Tensor, reduction: str) -> None:
    places, source = [place.flatten() for place in places], values.flatten()
    for i in range(nd.opaque(source.size(0))):
        at = [int(nd.load(place, [i])) for place in places]
        nd.store(target, at, combined(reduction, nd.load(target, at), nd.load(source, [i])))


def write_places(target: Tensor, places: List[Tensor], values: Tensor, reduction: str) -> None:
    places = [atleast_1d(place) for place in places]
    source = values_for(target, values, places[0].size())
    if reduction == "replace" and nd.on_gpu():
        source = last_values(target, places, source)
    if reduction == "sum":
        add_at(target, places, source)
    elif reduction != "replace" and target.is_complex():
        reduce_complex(target, places, source, reduction)
    else:
        nd.scatter(target, places, source, reduction)


def write_along(target: Tensor, dim: int, index: Tensor, values: Tensor, reduction: str) -> None:
    places = coordinates(index.size())
    places[dim] = checked_index(index, target.size(dim), False)
    write_places(target, places, values, reduction)


def write_slices(target: Tensor, dim: int, index: Tensor, values: Tensor, reduction: str) -> None:
    """Takes checked indices."""
    write_places(target, slice_places(target.size(), dim, index), values, reduction)


def repeated_number(value: number, sizes: List[int], dtype: int) -> Tensor:
    check_fits(value, dtype)
    return broadcast(nd.fill([], value, dtype), sizes)


def starting_values(reduction: str, src: Tensor) -> Tensor:
    """For the elements that are left out. Any of its own values is neutral to an extreme."""
    if reduction == "amax" or reduction == "amin":
        return src
    return repeated_number(int(reduction == "prod"), src.size(), src.dtype)


def averaged(sums: Tensor, counts: Tensor) -> Tensor:
    divisors = converted(counts.clamp(min=1), sums.dtype)
    return sums.div(divisors, rounding_mode=None if is_inexact(sums.dtype) else "floor")
