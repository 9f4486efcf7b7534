"""Operators that read the elements which indices or masks name.

They describe these by *places*: an int64 tensor for each dimension, as nd.gather takes them.
"""

from typing import List, Optional, Tuple

import torch
from torch import Tensor

from ..core import nd
from ..core.checks import start_range_check
from ..core.nd import number
from ..core.promotion import converted
from ..core.sizes import broadcast_sizes, check_sizes, element_count, replaced, wrap_dim
from ..core.tags import saves, takes_quantized
from ..shape.reshaping import atleast_1d
from ..shape.views import along, broadcast, origin, other_dims, rearranged


def coordinates(sizes: List[int]) -> List[Tensor]:
    """The places at which each element is itself."""
    return [along(nd.iota(sizes[d]), d, sizes) for d in range(len(sizes))]


def spread(x: Tensor, first: int, sizes: List[int]) -> Tensor:
    """Broadcasts a tensor whose dimensions stand for those from `first` on."""
    dims = [d - first if d >= first and d < first + x.dim() else -1 for d in range(len(sizes))]
    return broadcast(rearranged(x, dims), sizes)


def index_fault(size: int) -> str:
    return "an index is out of range for a dimension of size {}".format(size)


def kept_below(index: Tensor, size: int) -> Tensor:
    """Lets kernels use an index whose check is still under way."""
    return torch.where((index < 0) | (index >= size), 0, index)


def checked_index(index: Tensor, size: int, wraps: bool, used: bool = True) -> Tensor:
    """Gives a copy, so that no later write can undo the check."""
    fits = index.dtype in [torch.int32, torch.int64] or index.numel() == 0
    assert fits, "indices must be int32 or int64"
    given = converted(index, torch.int64)
    if nd.on_gpu():
        if used and index.dtype in [torch.int32, torch.int64]:
            fault = "IndexError: " + index_fault(size)
            start_range_check(index, -size if wraps else 0, size, fault)
        return kept_below(torch.where(given < 0, given + size, given) if wraps else given, size)
    if bool(((given < (-size if wraps else 0)) | (given >= size)).any()) and used:
        raise IndexError(index_fault(size))
    place = nd.map("cast", [index], torch.int64)
    return torch.where(place < 0, place + size, place) if wraps else place


def unravelled(offsets: Tensor, sizes: List[int]) -> List[Tensor]:
    """The places of elements that are counted in row-major order."""
    places: List[Tensor] = []
    for d in range(len(sizes) - 1, 0, -1):
        size = nd.fill(offsets.size(), max(sizes[d], 1), torch.int64)
        places.insert(0, nd.map("rem", [offsets, size], torch.int64))
        offsets = nd.map("div", [offsets, size], torch.int64)
    return [offsets] + places


def nonzero_offsets(x: Tensor) -> Tensor:
    chosen = converted(x, torch.bool).flatten()
    total = nd.as_size(int(chosen.sum()))
    # Storing always, with one element to spare, avoids a branch that cannot be predicted.
    offsets = nd.empty([total + 1], torch.int64)
    if nd.on_gpu():
        places = torch.where(chosen, chosen.cumsum(0) - 1, total)
        nd.scatter(offsets, [places], nd.iota(chosen.size(0)), "replace")
    else:
        count = 0
        for i in range(nd.opaque(chosen.size(0))):
            nd.store(offsets, [count], i)
            count += int(nd.load(chosen, [i]))
    return nd.view(offsets, [total], [0], [(0, 0, 1)])


def nonzero_numpy(self: Tensor) -> List[Tensor]:
    return unravelled(nonzero_offsets(self), self.size())


def where__places(condition: Tensor) -> List[Tensor]:
    return nonzero_numpy(condition)


def nonzero(self: Tensor) -> Tensor:
    if self.dim() == 0:
        return nd.empty([nonzero_offsets(self).size(0), 0], torch.int64)
    return torch.stack(nonzero_numpy(self)).t()  # Column-major, as LibTorch's is.


def argwhere(self: Tensor) -> Tensor:
    return nonzero(self)


def nonzero_static(self: Tensor, size: int, fill_value: int) -> Tensor:
    check_sizes([size, self.dim()])
    return nd.pad(nonzero(self)[:size], [size, self.dim()], [0, 0], fill_value)


def masked_select(self: Tensor, mask: Tensor) -> Tensor:
    assert mask.dtype == torch.bool, "masked_select needs a mask of bools"
    sizes = broadcast_sizes(atleast_1d(self).size(), mask.size())
    return nd.gather(broadcast(self, sizes), nonzero_numpy(broadcast(mask, sizes)))


def is_mask(index: Tensor) -> bool:
    return index.dtype == torch.bool or index.dtype == torch.uint8


def check_mask(x: Tensor, mask: Tensor, first: int) -> None:
    if mask.size() != x.size()[first : first + mask.dim()]:
        raise IndexError(
            "a mask of sizes {} does not fit dimension {} of {}".format(
                mask.size(), first, x.size()
            )
        )


def index_tensors(x: Tensor, indices: List[Optional[Tensor]]) -> Tuple[List[int], List[Tensor]]:
    """The dimensions that are indexed, and an integer tensor for each."""
    if not nd.is_known(indices):
        nd.refuse("the number and the ranks of index tensors must be known when compiling")
    dims: List[int] = []
    tensors: List[Tensor] = []
    d = 0
    for index in indices:
        if index is None:
            d += 1
        elif is_mask(index):
            check_mask(x, index, d)
            dims += [d + e for e in range(index.dim())]
            tensors += nonzero_numpy(index)[: index.dim()]  # A mask of rank 0 is ignored.
            d += index.dim()
        else:
            assert index.dtype in [torch.int32, torch.int64], "indices must be integers or masks"
            dims.append(d)
            tensors.append(index)
            d += 1
    if max(d, len(indices)) > x.dim():
        raise IndexError("too many indices for a tensor of rank {}".format(x.dim()))
    assert len(dims) > 0 or x.numel() == 0, "indexing needs at least one index tensor"
    return dims, tensors


def first_indexed(dims: List[int]) -> int:
    """The indices' dimensions replace the indexed ones if these are adjacent, and else lead."""
    return dims[0] if dims[-1] - dims[0] == len(dims) - 1 else 0


def indexed_places(x: Tensor, dims: List[int], tensors: List[Tensor]) -> List[Tensor]:
    if len(dims) == 0:
        return coordinates(x.size())
    common: List[int] = []
    for index in tensors:
        common = broadcast_sizes(common, index.size())
    first = first_indexed(dims)
    sizes = x.size()[:first] + common
    for d in range(first, x.dim()):
        if d not in dims:
            sizes.append(x.size(d))

    whole = coordinates(sizes)
    places = whole[:first] + whole[first + len(common) :]
    for i in range(len(dims)):
        d, index = dims[i], tensors[i]
        used = element_count(common) > 0 and (x.size(d) == 0 or element_count(sizes) > 0)
        place = checked_index(index, x.size(d), True, used)
        places.insert(d, spread(place, first + len(common) - index.dim(), sizes))
    return places


def index_model(index: Tensor, first: int, end: int, sizes: List[int]) -> Tensor:
    """Spreads an index as LibTorch's reshape does, whose strides at sizes of 1 break ties."""
    x = broadcast(index, sizes[first:end])
    if x.dim() == 0:
        return broadcast(x, sizes)
    walks = [(d, 0, x.size(0) * int(sizes[d] == 1)) for d in range(first)]
    walks += [(first + d, d, 1) for d in range(x.dim())]
    walks += [(d, x.dim() - 1, int(sizes[d] == 1)) for d in range(end, len(sizes))]
    return nd.view(x, sizes, origin(x), walks)


def stride_models(
    x: Tensor, dims: List[int], tensors: List[Tensor], sizes: List[int]
) -> List[Tensor]:
    """LibTorch lays the result out as an operator on the dimensions left and the indices would."""
    left, first = other_dims(x.dim(), dims), first_indexed(dims)
    end = first + len(sizes) - len(left)
    order = left[:first] + [-1] * (end - first) + left[first:]
    models = [index_model(index, first, end, sizes) for index in tensors]
    return [broadcast(rearranged(x, order), sizes)] + models


@takes_quantized("move")
def index__tensors(self: Tensor, indices: List[Optional[Tensor]]) -> Tensor:
    dims, tensors = index_tensors(self, indices)
    values = nd.gather(self, indexed_places(self, dims, tensors))
    if len(dims) == 0 or values.dim() < 2:
        return values
    return nd.map("like", stride_models(self, dims, tensors, values.size()) + [values], self.dtype)


def _unsafe_index(self: Tensor, indices: List[Optional[Tensor]]) -> Tensor:
    return index__tensors(self, indices)


def clamped_indices(x: Tensor, indices: List[Optional[Tensor]]) -> List[Optional[Tensor]]:
    clamped: List[Optional[Tensor]] = []
    for d, index in enumerate(indices):
        if index is not None:
            assert not is_mask(index), "indices must be int32 or int64"
            index = index.clamp(-x.size(d), x.size(d) - 1)
        clamped.append(index)
    return clamped


def _unsafe_masked_index(
    self: Tensor, mask: Tensor, indices: List[Optional[Tensor]], fill: number
) -> Tensor:
    x = self
    if self.numel() == 0:
        sizes = self.size()
        for d, index in enumerate(indices):
            sizes[d] = sizes[d] if index is None else max(sizes[d], 1)
        x = self.new_full(sizes, fill)
    return index__tensors(x, clamped_indices(self, indices)).masked_fill(mask.logical_not(), fill)


def slice_places(sizes: List[int], dim: int, index: Tensor) -> List[Tensor]:
    """The places of the slices that a checked vector of indices names."""
    chosen = replaced(sizes, dim, index.size(0))
    places = coordinates(chosen)
    places[dim] = along(index, dim, chosen)
    return places


def index_vector(index: Tensor, size: int, wraps: bool) -> Tensor:
    if index.dim() > 1:
        raise IndexError("the index must be a vector, got sizes {}".format(index.size()))
    assert index.dtype in [torch.int32, torch.int64], "indices must be int32 or int64"
    return checked_index(atleast_1d(index), size, wraps)


@saves(self="index")
@takes_quantized("move")
def index_select(self: Tensor, dim: int, index: Tensor) -> Tensor:
    x, d = atleast_1d(self), wrap_dim(dim, self.dim())
    result = nd.gather(x, slice_places(x.size(), d, index_vector(index, x.size(d), False)))
    return result.view(self.size()) if self.dim() == 0 else result


def check_index_sizes(x: Tensor, dim: int, index: Tensor) -> None:
    """For gather and scatter, with tensors of one rank above 0."""
    for d in range(x.dim()):
        fits = d == dim or index.size(d) <= x.size(d) or index.numel() == 0
        assert fits, "an index of sizes {} exceeds sizes {}".format(index.size(), x.size())


def elements_along(x: Tensor, dim: int, indices: Tensor) -> Tensor:
    """A gather by indices that need no check."""
    if x.dim() == 0:
        return x.clone()
    places = coordinates(indices.size())
    places[wrap_dim(dim, x.dim())] = indices
    return nd.gather(x, places)


@saves(self="index")
def gather(self: Tensor, dim: int, index: Tensor, sparse_grad: bool) -> Tensor:
    x, d = atleast_1d(self), wrap_dim(dim, self.dim())
    if atleast_1d(index).dim() != x.dim():
        assert index.numel() == 0, "gather needs an index of rank {}".format(self.dim())
        return nd.empty(index.size(), self.dtype)
    check_index_sizes(x, d, atleast_1d(index))
    places = coordinates(atleast_1d(index).size())
    places[d] = checked_index(atleast_1d(index), x.size(d), False)
    result = nd.gather(x, places)
    return result.select(0, 0) if index.dim() == 0 else result


def take_along_dim(self: Tensor, indices: Tensor, dim: Optional[int]) -> Tensor:
    assert indices.dtype == torch.int64, "take_along_dim needs int64 indices"
    if dim is None:
        return self.flatten().gather(0, indices.flatten())
    assert indices.dim() == self.dim(), "take_along_dim needs indices of rank {}".format(self.dim())
    d, size = wrap_dim(dim, self.dim()), self.size(dim)
    sizes = broadcast_sizes(replaced(self.size(), d, 1), indices.size())
    assert size > 0 or indices.numel() == 0, "nothing can be taken from an empty dimension"
    index = broadcast(indices % max(size, 1), sizes)
    return broadcast(self, replaced(sizes, d, size)).gather(d, index)


def take(self: Tensor, index: Tensor) -> Tensor:
    assert index.dtype == torch.int64, "take needs int64 indices"
    return nd.gather(self.flatten(), [checked_index(index, self.numel(), True)])
