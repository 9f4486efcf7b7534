"""ONNX's slices, gathers and scatters."""

from typing import List, Optional

import torch
from torch import Tensor

from ..core import nd
from ..core.checks import assert_all
from ..core.promotion import converted, promote_types
from ..core.sizes import check_same_sizes, replaced, surely, wrap_dim
from ..indexing.indexing import (
    checked_index,
    coordinates,
    index_tensors,
    indexed_places,
    nonzero_offsets,
    slice_places,
)
from ..indexing.writes import write_places
from ..shape.views import along, check_broadcast
from .axes import are_known, axes_or_first, for_each_dim, is_among, wrapped_axis
from .numbers import (
    holds_scales,
    holds_sizes,
    integers_in,
    picked_numbers,
    sole_int,
    with_numbers_of,
)


def onnx_sliced(x: Tensor, dim: int, start: int, end: int, step: int) -> Tensor:
    size, back, remembers = x.size(dim), int(step < 0), holds_sizes(x) or holds_scales(x)
    assert step != 0, "a slice cannot have the step 0"
    step = min(max(step, -(1 << 48)), 1 << 48)
    if surely(step > 0) and not remembers:
        return torch.slice(x, dim, start, end, step)
    first = min(max(start + size if start < 0 else start, 0), size - back)
    last = min(max(end + size if end < 0 else end, -back), size - back)
    if remembers and are_known([first, last, step]):
        return picked_numbers(x, dim, [place for place in range(first, last, step)])
    if surely(step > 0):
        return torch.slice(x, dim, first, last, step)
    if surely(step < 0):
        return torch.slice(x.flip([dim]), dim, size - 1 - first, size - 1 - last, -step)
    count = nd.as_size(max(-((first - last) // step), 0))
    return nd.gather(x, slice_places(x.size(), dim, nd.iota(count) * step + first))


def onnx__Slice(
    data: Tensor,
    starts: Tensor,
    ends: Tensor,
    axes: Optional[Tensor] = None,
    steps: Optional[Tensor] = None,
) -> Tensor:
    dims = axes_or_first(axes, starts.numel(), data.dim())
    ones = [1 for _ in data.size()]
    firsts = for_each_dim(dims, integers_in(starts), [0 for _ in ones])
    lasts = for_each_dim(dims, integers_in(ends), data.size())
    strides = ones if steps is None else for_each_dim(dims, integers_in(steps), ones)
    for d in range(data.dim()):
        if not surely(not is_among(d, dims)):
            data = onnx_sliced(data, d, firsts[d], lasts[d], strides[d])
    return data


def check_indices(indices: Tensor) -> None:
    assert indices.dtype in [torch.int32, torch.int64], "indices must be int32 or int64"


def onnx__Gather(data: Tensor, indices: Tensor, axis: int = 0) -> Tensor:
    dim, size = wrap_dim(axis, data.dim()), data.size(axis)
    check_indices(indices)
    if (holds_sizes(data) or holds_scales(data)) and holds_sizes(indices):
        places, are_inside = integers_in(indices), True
        for place in places:
            are_inside = are_inside and nd.is_known(place) and surely(abs(2 * place + 1) < 2 * size)
        if are_inside:
            picked = picked_numbers(data, dim, [place % size for place in places])
            sizes = data.size()[:dim] + indices.size() + data.size()[dim + 1 :]
            return with_numbers_of(picked, picked.reshape(sizes))
    if indices.dim() == 0:
        return data.select(dim, integers_in(indices)[0])
    chosen: List[Optional[Tensor]] = []
    for d in range(dim + 1):
        chosen.append(indices if d == dim else None)
    return torch.index(data, chosen)


def from_either_end(indices: Tensor, size: int) -> Tensor:
    places = converted(indices, torch.int64)
    return torch.where(places < 0, places + size, places)


def onnx__GatherElements(data: Tensor, indices: Tensor, axis: int = 0) -> Tensor:
    return data.gather(axis, from_either_end(indices, data.size(axis)))


def index_columns(indices: Tensor, batch_dims: int) -> List[Optional[Tensor]]:
    """An index tensor for each leading dimension, from coordinates along the last."""
    assert batch_dims >= 0 and batch_dims < indices.dim(), "batch_dims exceeds the indices' rank"
    check_indices(indices)
    columns: List[Optional[Tensor]] = []
    for d in range(batch_dims):
        columns.append(along(nd.iota(indices.size(d)), d, indices.size()[:-1]))
    for k in range(indices.size(-1)):
        columns.append(indices.select(-1, k))
    return columns


def onnx__GatherND(data: Tensor, indices: Tensor, batch_dims: int = 0) -> Tensor:
    columns = index_columns(indices, batch_dims)
    check_same_sizes(indices.size()[:batch_dims], data.size()[:batch_dims], "the indices' batch")
    return torch.index(data, columns)


def reduction_named(name: str) -> str:
    names = ["none", "add", "mul", "max", "min"]
    if name not in names:
        nd.refuse("the reduction {} is not supported".format(name))
    return ["replace", "sum", "prod", "amax", "amin"][names.index(name)]


def onnx__ScatterND(
    data: Tensor, indices: Tensor, updates: Tensor, reduction: str = "none"
) -> Tensor:
    target = converted(data, promote_types(data.dtype, updates.dtype))
    if reduction == "none" or reduction == "add":
        return torch.index_put(target, index_columns(indices, 0), updates, reduction == "add")
    dims, columns = index_tensors(target, index_columns(indices, 0))
    result, places = target.clone(), indexed_places(target, dims, columns)
    check_broadcast(updates, places[0].size())
    write_places(result, places, updates, reduction_named(reduction))
    return result


def onnx__ScatterElements(
    data: Tensor, indices: Tensor, updates: Tensor, axis: int = 0, reduction: str = "none"
) -> Tensor:
    target = converted(data, promote_types(data.dtype, updates.dtype))
    places = from_either_end(indices, data.size(axis))
    if reduction == "none":
        return target.scatter(axis, places, updates)
    return target.scatter_reduce(axis, places, updates, reduction_named(reduction))


def onnx__Scatter(data: Tensor, indices: Tensor, updates: Tensor, axis: int = 0) -> Tensor:
    return onnx__ScatterElements(data, indices, updates, axis)


def onnx__OneHot(indices: Tensor, depth: Tensor, values: Tensor, axis: int = -1) -> Tensor:
    count = sole_int(depth)
    assert values.numel() == 2, "OneHot needs two values"
    is_hot = from_either_end(indices, count).unsqueeze(-1) == torch.arange(count)
    return torch.where(is_hot, values[1], values[0]).movedim(-1, axis)


def onnx__TensorScatter(
    past_cache: Tensor,
    update: Tensor,
    write_indices: Optional[Tensor] = None,
    axis: int = -2,
    mode: str = "linear",
) -> Tensor:
    dim, sizes = wrapped_axis(axis, past_cache.dim()), update.size()
    room = past_cache.size(dim)
    assert dim > 0 and mode in ["linear", "circular"], "TensorScatter has no such axis or mode"
    check_same_sizes(replaced(sizes, dim, room), past_cache.size(), "the update")
    steps = nd.iota(sizes[dim]).expand([sizes[0], sizes[dim]])
    if write_indices is not None:
        check_same_sizes(write_indices.size(), sizes[:1], "the indices")
        steps = steps + write_indices.unsqueeze(1)
    steps = checked_index(steps % max(room, 1) if mode == "circular" else steps, room, False)
    result, places = past_cache.clone(), coordinates(sizes)
    places[dim] = nd.view(steps, sizes, [0, 0], [(0, 0, 1), (dim, 1, 1)])
    write_places(result, places, update, "replace")
    return result


def check_lengths(lengths: Tensor, batch: int, steps: int) -> None:
    check_same_sizes(lengths.size(), [batch], "the sequences' lengths")
    assert_all((lengths >= 0) & (lengths <= steps), "a sequence's length is out of range")


def onnx__ReverseSequence(
    input: Tensor, sequence_lens: Tensor, batch_axis: int = 1, time_axis: int = 0
) -> Tensor:
    assert time_axis in [0, 1] and batch_axis == 1 - time_axis, (
        "time and batch must be axes 0 and 1"
    )
    check_lengths(sequence_lens, input.size(batch_axis), input.size(time_axis))
    places = coordinates(input.size())
    lengths = converted(sequence_lens, torch.int64).clamp(0, input.size(time_axis))
    ends, steps = along(lengths, batch_axis, input.size()), places[time_axis]
    places[time_axis] = torch.where(steps < ends, ends - 1 - steps, steps)
    return nd.gather(input, places)


def onnx__Compress(input: Tensor, condition: Tensor, axis: Optional[int] = None) -> Tensor:
    assert condition.dim() == 1, "Compress needs a vector of conditions"
    chosen = nonzero_offsets(condition)
    return (
        input.flatten().index_select(0, chosen)
        if axis is None
        else input.index_select(axis, chosen)
    )
