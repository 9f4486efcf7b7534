"""Operators that put tensors side by side."""

from typing import List

from torch import Tensor

from . import nd
from .promotion import converted, promote_types
from .sizes import check_same_sizes, replaced, surely, wrap_dim
from .views import window


def is_placeholder(x: Tensor) -> bool:
    """For old programs' sake, an empty vector joins tensors of any sizes."""
    return x.dim() == 1 and x.size(0) == 0


def check_joins(x: Tensor, model: Tensor, dim: int) -> None:
    assert x.dim() == model.dim(), "cat got ranks {} and {}".format(model.dim(), x.dim())
    check_same_sizes(x.size(), replaced(model.size(), dim, x.size(dim)), "cat")


def with_common_dtype(a: Tensor, b: Tensor) -> Tensor:
    """A dtype that a run-time loop decides stays known to each use if a tensor carries it."""
    return nd.empty([0], promote_types(a.dtype, b.dtype))


def joined_at_run_time(tensors: List[Tensor], model: Tensor, dim: int, typed: Tensor) -> Tensor:
    d = wrap_dim(dim, model.dim())
    total = 0
    for x in tensors:
        total += joined_length(x, model, d)
    result = nd.empty(replaced(model.size(), d, total), typed.dtype)
    start = 0
    for x in tensors:
        start += place(x, result, d, start)
    return result


def joined_length(x: Tensor, model: Tensor, dim: int) -> int:
    if x.dim() != model.dim() and is_placeholder(x):
        return 0
    check_joins(x, model, dim)
    return x.size(dim)


def place(x: Tensor, result: Tensor, dim: int, start: int) -> int:
    if x.dim() != result.dim():
        return 0
    check_joins(x, result, dim)
    nd.copy(window(result, dim, start, x.size(dim)), converted(x, result.dtype))
    return x.size(dim)


def cat(tensors: List[Tensor], dim: int) -> Tensor:
    assert len(tensors) > 0, "cat needs at least one tensor"
    model = tensors[0]
    typed = with_common_dtype(model, model)
    for x in tensors:
        assert x.dim() > 0, "cat cannot take a tensor of rank 0"
        typed = with_common_dtype(typed, x)
        if x.dim() > model.dim():
            model = x
    if not nd.is_known(tensors):
        return joined_at_run_time(tensors, model, dim, typed)
    if surely(model.dim() == 1) and dim != 0 and dim != -1:
        for x in tensors:
            assert is_placeholder(x), "dimension {} is out of range for rank 1".format(dim)
        return nd.empty([0], typed.dtype)
    d = wrap_dim(dim, model.dim())
    parts: List[Tensor] = []
    for x in tensors:
        joined_length(x, model, d)
        if x.dim() == model.dim():
            parts.append(converted(x, typed.dtype))
    return nd.concat(parts, d)


def concat(tensors: List[Tensor], dim: int) -> Tensor:
    return cat(tensors, dim)


def stack(tensors: List[Tensor], dim: int) -> Tensor:
    assert len(tensors) > 0, "stack needs at least one tensor"
    for x in tensors:
        assert x.dim() == tensors[0].dim(), "stack needs tensors of one rank"
    return cat([x.unsqueeze(dim) for x in tensors], dim)


def concatenate(tensors: List[Tensor], dim: int) -> Tensor:
    return cat(tensors, dim)


def hstack(tensors: List[Tensor]) -> Tensor:
    assert len(tensors) > 0, "hstack needs at least one tensor"
    parts = [x.unsqueeze(0) if x.dim() == 0 else x for x in tensors]
    return cat(parts, 0 if parts[0].dim() == 1 else 1)


def vstack(tensors: List[Tensor]) -> Tensor:
    return cat([x.reshape([1, x.numel()]) if x.dim() < 2 else x for x in tensors], 0)
