"""ONNX's slices, gathers and scatters."""

from typing import List, Optional

import torch
from torch import Tensor

from ..core import nd
from ..core.promotion import converted, promote_types
from ..core.sizes import surely, wrap_dim
from ..shape.views import along
from .numbers import holds_sizes, integers_in, picked_sizes, with_numbers_of


def onnx_sliced(x: Tensor, dim: int, start: int, end: int, step: int) -> Tensor:
    size, back = x.size(dim), int(step < 0)
    assert step != 0, "a slice cannot have the step 0"
    if step > 0 and not holds_sizes(x):
        return torch.slice(x, dim, start, end, step)
    first = min(max(start + size if start < 0 else start, 0), size - back)
    last = min(max(end + size if end < 0 else end, -back), size - back)
    if holds_sizes(x) and nd.is_known(first) and nd.is_known(last) and nd.is_known(step):
        return picked_sizes(x, dim, [place for place in range(first, last, step)])
    if step > 0:
        return torch.slice(x, dim, first, last, step)
    return torch.slice(x.flip([dim]), dim, size - 1 - first, size - 1 - last, -step)


def onnx__Slice(
    data: Tensor,
    starts: Tensor,
    ends: Tensor,
    axes: Optional[Tensor] = None,
    steps: Optional[Tensor] = None,
) -> Tensor:
    firsts, lasts, dims, strides = (
        integers_in(starts),
        integers_in(ends),
        integers_in(axes),
        integers_in(steps),
    )
    for i in range(len(firsts)):
        dim = wrap_dim(i if axes is None else dims[i], data.dim())
        data = onnx_sliced(data, dim, firsts[i], lasts[i], 1 if steps is None else strides[i])
    return data


def onnx__Gather(data: Tensor, indices: Tensor, axis: int = 0) -> Tensor:
    dim, size = wrap_dim(axis, data.dim()), data.size(axis)
    if holds_sizes(data) and holds_sizes(indices):
        places, are_inside = integers_in(indices), True
        for place in places:
            are_inside = are_inside and nd.is_known(place) and surely(abs(2 * place + 1) < 2 * size)
        if are_inside:
            picked = picked_sizes(data, dim, [place % size for place in places])
            sizes = data.size()[:dim] + indices.size() + data.size()[dim + 1 :]
            return with_numbers_of(picked, picked.reshape(sizes))
    if indices.dim() == 0:
        return data.select(dim, integers_in(indices)[0])
    chosen: List[Optional[Tensor]] = []
    for d in range(dim + 1):
        chosen.append(indices if d == dim else None)
    return torch.index(data, chosen)


def from_either_end(indices: Tensor, size: int) -> Tensor:
    return converted(torch.where(indices < 0, indices + size, indices), torch.int64)


def onnx__GatherElements(data: Tensor, indices: Tensor, axis: int = 0) -> Tensor:
    return data.gather(axis, from_either_end(indices, data.size(axis)))


def index_columns(indices: Tensor, batch_dims: int) -> List[Optional[Tensor]]:
    """An index tensor for each leading dimension, from coordinates along the last."""
    assert batch_dims >= 0 and batch_dims < indices.dim(), "batch_dims exceeds the indices' rank"
    columns: List[Optional[Tensor]] = []
    for d in range(batch_dims):
        columns.append(along(nd.iota(indices.size(d)), d, indices.size()[:-1]))
    for k in range(indices.size(-1)):
        columns.append(indices.select(-1, k))
    return columns


def onnx__GatherND(data: Tensor, indices: Tensor, batch_dims: int = 0) -> Tensor:
    return torch.index(data, index_columns(indices, batch_dims))


def onnx__ScatterND(
    data: Tensor, indices: Tensor, updates: Tensor, reduction: str = "none"
) -> Tensor:
    if reduction != "none" and reduction != "add":
        nd.refuse("the reduction {} is not supported".format(reduction))
    target = converted(data, promote_types(data.dtype, updates.dtype))
    return torch.index_put(target, index_columns(indices, 0), updates, reduction == "add")


def onnx__ScatterElements(
    data: Tensor, indices: Tensor, updates: Tensor, axis: int = 0, reduction: str = "none"
) -> Tensor:
    target = converted(data, promote_types(data.dtype, updates.dtype))
    places = from_either_end(indices, data.size(axis))
    if reduction == "none":
        return target.scatter(axis, places, updates)
    names = {"add": "sum", "mul": "prod", "max": "amax", "min": "amin"}
    return target.scatter_reduce(axis, places, updates, names[reduction])


def onnx__Scatter(data: Tensor, indices: Tensor, updates: Tensor, axis: int = 0) -> Tensor:
    return onnx__ScatterElements(data, indices, updates, axis)


def onnx__OneHot(indices: Tensor, depth: Tensor, values: Tensor, axis: int = -1) -> Tensor:
    count = integers_in(depth)[0]
    is_hot = from_either_end(indices, count).unsqueeze(-1) == torch.arange(count)
    return torch.where(is_hot, values[1], values[0]).movedim(-1, axis)
