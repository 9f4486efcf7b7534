"""The gradients of the operators that move elements: views, indexing and padding."""

from typing import List

import torch
from torch import Tensor

from ..core import nd
from ..core.memory_formats import in_format_of
from ..core.promotion import converted, widened
from ..core.sizes import check_same_sizes, check_spatial, element_count, wrap_dim
from ..shape.padding import pad_amounts, padded_sizes
from ..shape.views import slice__tensor
from .gradients import added_slices


def select_backward(grad_output: Tensor, input_sizes: List[int], dim: int, index: int) -> Tensor:
    result = grad_output.new_zeros(input_sizes)
    result.select(dim, index).copy_(grad_output)
    return result


def slice_backward(
    grad_output: Tensor, input_sizes: List[int], dim: int, start: int, end: int, step: int
) -> Tensor:
    result = grad_output.new_zeros(input_sizes)
    slice__tensor(result, dim, start, end, step).copy_(grad_output)
    return result


def diagonal_backward(
    grad_output: Tensor, input_sizes: List[int], offset: int, dim1: int, dim2: int
) -> Tensor:
    result = grad_output.new_zeros(input_sizes)
    result.diagonal(offset, dim1, dim2).copy_(grad_output)
    return result


def trace_backward(grad: Tensor, sizes: List[int]) -> Tensor:
    assert len(sizes) == 2, "trace needs a matrix"
    return diagonal_backward(grad, sizes, 0, 0, 1)


def unfold_backward(
    grad_in: Tensor, input_sizes: List[int], dim: int, size: int, step: int
) -> Tensor:
    model = grad_in.new_empty(input_sizes)
    check_same_sizes(grad_in.size(), model.unfold(dim, size, step).size(), "the gradient")
    if model.dim() == 0:
        return converted(grad_in.sum(), grad_in.dtype)
    d = wrap_dim(dim, model.dim())
    places = nd.iota(model.size(d)).unfold(0, size, step).flatten()
    slices = widened(grad_in).movedim(-1, d + 1).flatten(d, d + 1)
    return converted(added_slices(slices, d, places, model.size(d)), grad_in.dtype)


def index_select_backward(grad: Tensor, self_sizes: List[int], dim: int, index: Tensor) -> Tensor:
    return grad.new_zeros(self_sizes).index_add_(dim, index, grad)


def gather_backward(
    grad: Tensor, self: Tensor, dim: int, index: Tensor, sparse_grad: bool
) -> Tensor:
    if sparse_grad:
        nd.refuse("sparse gradients are not supported")
    return grad.new_zeros(self.size()).scatter_add_(dim, index, grad)


def cummaxmin_backward(grad: Tensor, input: Tensor, indices: Tensor, dim: int) -> Tensor:
    return gather_backward(grad, input, dim, indices, False)


def value_selecting_reduction_backward(
    grad: Tensor, dim: int, indices: Tensor, sizes: List[int], keepdim: bool
) -> Tensor:
    if not keepdim and len(sizes) > 0:
        grad, indices = grad.unsqueeze(dim), indices.unsqueeze(dim)
    return grad.new_zeros(sizes).scatter_(dim, indices, grad)


def masked_select_backward(grad: Tensor, input: Tensor, mask: Tensor) -> Tensor:
    sizes = torch.broadcast_tensors([input, mask])[0].size()
    return input.new_zeros(sizes).masked_scatter(mask, grad)


def masked_scatter_backward(grad_output: Tensor, mask: Tensor, sizes: List[int]) -> Tensor:
    used = grad_output.masked_select(mask)
    unused = element_count(sizes) - used.size(0)
    assert unused >= 0, "the mask chooses more elements than sizes {} hold".format(sizes)
    return torch.constant_pad_nd(used, [0, unused]).reshape(sizes)


def to_edges(grad: Tensor, x: Tensor, padding: List[int], count: int, reflect: bool) -> Tensor:
    assert len(padding) == 2 * count, "the padding needs {} values".format(2 * count)
    check_spatial(x, count, "padding")
    before, after = pad_amounts(x, padding)
    check_same_sizes(grad.size(), padded_sizes(x, before, after), "the gradient")
    g = widened(grad)
    for d in range(x.dim() - count, x.dim()):
        places, last = nd.iota(g.size(d)) - before[d], x.size(d) - 1
        if reflect:
            fits = max(before[d], after[d]) <= last
            assert fits, "the padding {} is too large to reflect sizes {}".format(padding, x.size())
            places = last - (last - places.abs()).abs()
        g = added_slices(g, d, places.clamp(0, last), x.size(d))
    return in_format_of(x, converted(g, x.dtype))


def reflection_pad1d_backward(grad_output: Tensor, self: Tensor, padding: List[int]) -> Tensor:
    return to_edges(grad_output, self, padding, 1, True)


def reflection_pad2d_backward(grad_output: Tensor, self: Tensor, padding: List[int]) -> Tensor:
    return to_edges(grad_output, self, padding, 2, True)


def reflection_pad3d_backward(grad_output: Tensor, self: Tensor, padding: List[int]) -> Tensor:
    return to_edges(grad_output, self, padding, 3, True)


def replication_pad1d_backward(grad_output: Tensor, self: Tensor, padding: List[int]) -> Tensor:
    return to_edges(grad_output, self, padding, 1, False)


def replication_pad2d_backward(grad_output: Tensor, self: Tensor, padding: List[int]) -> Tensor:
    return to_edges(grad_output, self, padding, 2, False)


def replication_pad3d_backward(grad_output: Tensor, self: Tensor, padding: List[int]) -> Tensor:
    return to_edges(grad_output, self, padding, 3, False)
