"""Operators that put tensors side by side."""

from typing import List, Optional

import torch
from torch import Tensor

from ..core import nd
from ..core.creation import filled
from ..core.memory_formats import has_formats
from ..core.promotion import converted, promote_types
from ..core.sizes import check_same_sizes, replaced, surely, wrap_dim
from ..core.tags import takes_quantized
from .reshaping import atleast_1d, atleast_2d, atleast_3d
from .splitting import horizontal_dim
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


def format_sample(models: List[Tensor], rank: int) -> Tensor:
    """A small tensor that is channels last if all models are."""
    return nd.laid_out("all_channels_last", models, nd.empty([2 for _ in range(rank)], torch.uint8))


def models_of_all(tensors: List[Tensor], model: Tensor) -> List[Tensor]:
    if nd.is_known(tensors):
        return tensors
    sample = format_sample([model], model.dim())
    for x in tensors:
        sample = format_sample([sample, x], model.dim())
    return [sample]


def joined_layout(
    tensors: List[Tensor], model: Tensor, dim: int, stacked: Optional[List[Tensor]], values: Tensor
) -> Tensor:
    """LibTorch stacks along any dimension but the last by viewing a concatenation."""
    if stacked is None or dim == model.dim() - 1:
        if not has_formats(model):
            return values
        return nd.laid_out("all_channels_last", models_of_all(tensors, model), values)
    if model.dim() not in [5, 6]:
        return values
    sizes = values.size()
    room = nd.empty(sizes[:dim] + [sizes[dim] * sizes[dim + 1]] + sizes[dim + 2 :], values.dtype)
    whole = nd.laid_out("all_channels_last", models_of_all(stacked, model.select(dim, 0)), room)
    return nd.laid_out("preserve", [whole.unflatten(dim, sizes[dim : dim + 2])], values)


def joined_at_run_time(
    tensors: List[Tensor], model: Tensor, dim: int, typed: Tensor, stacked: Optional[List[Tensor]]
) -> Tensor:
    d = wrap_dim(dim, model.dim())
    total = 0
    for x in tensors:
        total += joined_length(x, model, d)
    room = nd.empty(replaced(model.size(), d, total), typed.dtype)
    result = joined_layout(tensors, model, d, stacked, room)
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


def joined(tensors: List[Tensor], dim: int, stacked: Optional[List[Tensor]]) -> Tensor:
    assert len(tensors) > 0, "cat needs at least one tensor"
    model = tensors[0]
    typed = with_common_dtype(model, model)
    for x in tensors:
        assert x.dim() > 0, "cat cannot take a tensor of rank 0"
        typed = with_common_dtype(typed, x)
        if x.dim() > model.dim():
            model = x
    if not nd.is_known(tensors):
        return joined_at_run_time(tensors, model, dim, typed, stacked)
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
    return joined_layout(tensors, model, d, stacked, nd.concat(parts, d))


@takes_quantized("move", "list")
def cat(tensors: List[Tensor], dim: int) -> Tensor:
    return joined(tensors, dim, None)


@takes_quantized("move", "list")
def concat(tensors: List[Tensor], dim: int) -> Tensor:
    return cat(tensors, dim)


@takes_quantized("move", "list")
def stack(tensors: List[Tensor], dim: int) -> Tensor:
    assert len(tensors) > 0, "stack needs at least one tensor"
    for x in tensors:
        assert x.dim() == tensors[0].dim(), "stack needs tensors of one rank"
    return joined([x.unsqueeze(dim) for x in tensors], dim, tensors)


def _stack(tensors: List[Tensor], dim: int) -> Tensor:
    return stack(tensors, dim)


def concatenate(tensors: List[Tensor], dim: int) -> Tensor:
    return cat(tensors, dim)


def hstack(tensors: List[Tensor]) -> Tensor:
    assert len(tensors) > 0, "hstack needs at least one tensor"
    parts = [atleast_1d(x) for x in tensors]
    return cat(parts, horizontal_dim(parts[0]))


def vstack(tensors: List[Tensor]) -> Tensor:
    return cat([atleast_2d(x) for x in tensors], 0)


def row_stack(tensors: List[Tensor]) -> Tensor:
    return vstack(tensors)


def dstack(tensors: List[Tensor]) -> Tensor:
    return cat([atleast_3d(x) for x in tensors], 2)


def column_stack(tensors: List[Tensor]) -> Tensor:
    return cat([atleast_2d(x).t() if x.dim() < 2 else x for x in tensors], 1)


def chunk_rows(x: Tensor, dim: int, count: int) -> Tensor:
    """Pads a dimension to a multiple of the count, and flattens each chunk with all behind it."""
    assert x.numel() > 0, "_chunk_cat cannot take an empty tensor"
    d = wrap_dim(dim, x.dim())
    padded = torch.constant_pad_nd(
        x.flatten(d).unflatten(d, [x.size(d), -1]), [0, 0, 0, -x.size(d) % count]
    )
    return padded.reshape(x.size()[:d] + [count, -1])


def _chunk_cat(tensors: List[Tensor], dim: int, num_chunks: int) -> Tensor:
    assert num_chunks > 0, "_chunk_cat needs a positive number of chunks"
    for x in tensors:
        assert x.dtype == tensors[0].dtype, "_chunk_cat needs tensors of one dtype"
        assert dim >= 0 or x.dim() == tensors[0].dim(), "a negative dimension needs equal ranks"
    return cat([chunk_rows(x, dim, num_chunks) for x in tensors], -1)


def block_diag(tensors: List[Tensor]) -> Tensor:
    if len(tensors) == 0:
        return nd.empty([1, 0], torch.float32)
    blocks = [atleast_2d(x) for x in tensors]
    typed = with_common_dtype(blocks[0], blocks[0])
    height, width = 0, 0
    for x in blocks:
        assert x.dim() == 2, "a block has at most 2 dimensions, got sizes {}".format(x.size())
        typed = with_common_dtype(typed, x)
        height, width = height + x.size(0), width + x.size(1)
    result = filled([height, width], 0, typed.dtype, None)
    top, left = 0, 0
    for x in blocks:
        window(window(result, 0, top, x.size(0)), 1, left, x.size(1)).copy_(x)
        top, left = top + x.size(0), left + x.size(1)
    return result


def pad_sequence(
    sequences: List[Tensor], batch_first: bool, padding_value: float, padding_side: str
) -> Tensor:
    assert len(sequences) > 0, "pad_sequence needs at least one sequence"
    assert padding_side in ["left", "right"], "sequences are padded on the left or on the right"
    longest = 0
    for x in sequences:
        longest = max(longest, x.size(0))
    count, first = len(sequences), sequences[0]
    outer = [count if batch_first else longest, longest if batch_first else count]
    result = filled(outer + first.size()[1:], padding_value, first.dtype, None)
    rows = result if batch_first else result.transpose(0, 1)
    for i, x in enumerate(sequences):
        start = longest - x.size(0) if padding_side == "left" else 0
        window(rows[i], 0, start, x.size(0)).copy_(x)
    return result
