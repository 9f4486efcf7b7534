"""The loops that write values to indexed places. They go in row-major order, so the last stays.

A reduction is "replace", "sum", "prod", "amax" or "amin".
"""

from typing import List

import torch
from torch import Tensor

from . import nd
from .complex_numbers import Complex__number, is_complex_number
from .indexing import slice_places, unscalar
from .nd import number
from .sizes import element_count, replaced
from .views import broadcast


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


def write_element(target: Tensor, at: List[int], value: number, reduction: str) -> None:
    if reduction != "replace" and target.dtype == torch.bool:
        value = combined(reduction, int(nd.load(target, at)), int(value))
    elif reduction != "replace":
        value = combined(reduction, nd.load(target, at), value)
    nd.store(target, at, value)


def row_start(row: int, sizes: List[int]) -> List[int]:
    """A row's coordinates in all dimensions but the last."""
    outer: List[int] = []
    for d in range(len(sizes) - 2, -1, -1):
        outer.insert(0, row % max(sizes[d], 1) if d > 0 else row)
        row = row // max(sizes[d], 1)
    return outer


def values_for(target: Tensor, values: Tensor, sizes: List[int]) -> Tensor:
    """A copy, as the values may overlap the target."""
    assert values.dtype == target.dtype, "the values and the tensor have different dtypes"
    return broadcast(values.clone(), sizes)


def write_places(target: Tensor, places: List[Tensor], values: Tensor, reduction: str) -> None:
    sizes = unscalar(places[0]).size()
    places = [unscalar(place) for place in places]
    source = values_for(target, values, sizes)
    for row in range(nd.opaque(element_count(sizes[:-1]))):
        outer = row_start(row, sizes)
        for column in range(nd.opaque(sizes[-1])):
            at = [int(nd.load(place, outer + [column])) for place in places]
            write_element(target, at, nd.load(source, outer + [column]), reduction)


def write_along(target: Tensor, dim: int, index: Tensor, values: Tensor, reduction: str) -> None:
    """Moves each value along one dimension. An index is checked where it is read, in one pass."""
    sizes, size = index.size(), target.size(dim)
    source = values_for(target, values, sizes)
    for row in range(nd.opaque(element_count(sizes[:-1]))):
        outer = row_start(row, sizes)
        for column in range(nd.opaque(sizes[-1])):
            here = outer + [column]
            place = int(nd.load(index, here))
            if place < 0 or place >= size:
                raise IndexError("an index is out of range for a dimension of size {}".format(size))
            write_element(target, replaced(here, dim, place), nd.load(source, here), reduction)


def combined_slices(reduction: str, old: Tensor, new: Tensor) -> Tensor:
    if reduction == "sum":
        return old + new
    if reduction == "prod":
        return old * new
    if reduction == "replace":
        return new
    return torch.maximum(old, new) if reduction == "amax" else torch.minimum(old, new)


def write_slices(target: Tensor, dim: int, index: Tensor, values: Tensor, reduction: str) -> None:
    """Takes checked indices. A kernel for each slice pays once a slice fills a few vectors."""
    if element_count(target.size()[dim + 1 :]) < 16 or target.numel() == 0:
        write_places(target, slice_places(target.size(), dim, index), values, reduction)
        return
    source = values_for(target, values, replaced(target.size(), dim, index.size(0)))
    for i in range(nd.opaque(index.size(0))):
        part = target.select(dim, int(nd.load(index, [i])))
        nd.copy(part, combined_slices(reduction, part, source.select(dim, i)))
