"""Operators that pair each element of a vector with each of other vectors, or with each class."""

from typing import List

import torch
from torch import Tensor

from ..core import nd
from ..core.checks import start_range_check
from ..core.sizes import check_sizes
from ..indexing.indexing import coordinates
from .reshaping import atleast_1d
from .views import along


def meshgrid__indexed(tensors: List[Tensor], indexing: str) -> List[Tensor]:
    assert len(tensors) > 0, "meshgrid needs at least one tensor"
    assert indexing in ["ij", "xy"], "meshgrid has no indexing {}".format(indexing)
    for x in tensors:
        assert x.dim() <= 1 and x.dtype == tensors[0].dtype, "meshgrid needs vectors of one dtype"
    sizes = [x.numel() for x in tensors]
    check_sizes(sizes)
    grids = [along(atleast_1d(tensors[d]), d, sizes) for d in range(len(sizes))]
    return [grid.transpose(0, 1) if indexing == "xy" and len(sizes) > 1 else grid for grid in grids]


def meshgrid(tensors: List[Tensor]) -> List[Tensor]:
    return meshgrid__indexed(tensors, "ij")


def cartesian_prod(tensors: List[Tensor]) -> Tensor:
    for x in tensors:
        assert x.dim() == 1, "cartesian_prod needs vectors, got sizes {}".format(x.size())
    if len(tensors) == 1:
        return tensors[0]
    return torch.stack(meshgrid(tensors), -1).flatten(0, -2)


def combinations(self: Tensor, r: int, with_replacement: bool) -> Tensor:
    assert self.dim() == 1, "combinations needs a vector, got sizes {}".format(self.size())
    assert r >= 0, "a combination cannot have {} elements".format(r)
    if not nd.is_known(r):
        nd.refuse("the length of a combination must be known when compiling")
    if r == 0:
        return nd.empty([0], self.dtype)
    sizes = [self.size(0) for _ in range(r)]
    check_sizes(sizes)
    places = coordinates(sizes)
    ascends = nd.fill(sizes, True, torch.bool)
    for d in range(1, r):
        ascends = ascends & (places[d - 1] < places[d] + int(with_replacement))
    return nd.dense(nd.gather(self, [ascends.nonzero()]))


def one_hot(self: Tensor, num_classes: int) -> Tensor:
    assert self.dtype == torch.int64, "one_hot needs int64 classes"
    assert self.numel() > 0 or num_classes > 0, "an empty tensor tells no number of classes"
    count = int(self.max()) + 1 if num_classes == -1 else num_classes
    check_sizes(self.size() + [count])
    fault = "a class is out of range for {} classes"
    if nd.on_gpu():
        start_range_check(self, 0, count, "AssertionError: " + fault.format(count))
    else:
        assert not bool(((self < 0) | (self >= count)).any()), fault.format(count)
    return nd.dense((self.unsqueeze(-1) == nd.iota(count)).to(torch.int64))
