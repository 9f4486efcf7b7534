"""Matrix products."""

from typing import List, Optional

import torch
from torch import Tensor

from ..core import nd
from ..core.nd import number
from ..core.promotion import converted, is_inexact, is_narrow_float, widened
from ..core.sizes import broadcast_sizes, check_same_sizes, surely
from ..core.tags import saves, saves_if_batched, takes_mkldnn
from ..shape.views import broadcast, check_broadcast, origin


def contracted(left: Tensor, right: Tensor, batch: int) -> Tensor:
    """nd.contract for every dtype. A 16-bit result is left in float32, for the caller to round."""
    assert left.dtype == right.dtype, "the factors of a product have different dtypes"
    if left.dtype == torch.bool:
        # LibTorch has no kernel for bools, and needs none for an empty factor.
        assert left.numel() == 0 or right.numel() == 0, "products are not defined on bools"
        rows = left.size()[: left.dim() - (right.dim() - batch - 1)]
        return nd.fill(rows + [right.size(-1)], False, torch.bool)
    x, y = widened(left), widened(right)
    if is_inexact(x.dtype) and not surely(y.size(-1) == 1):
        return nd.contract(x, y, batch)
    # A single column would leave most of a register tile idle.
    depth = y.dim() - batch - 1
    column = x.dim() - depth
    sizes = x.size()[:column] + [y.size(-1)] + x.size()[column:]
    x_walks = [(d if d < column else d + 1, d, 1) for d in range(x.dim())]
    y_walks = [(d if d < batch else d + column + 1 - batch, d, 1) for d in range(y.dim() - 1)]
    spread_x = nd.view(x, sizes, origin(x), x_walks)
    spread_y = nd.view(y, sizes, origin(y), y_walks + [(column, y.dim() - 1, 1)])
    return nd.reduce("sum", nd.map("mul", [spread_x, spread_y], x.dtype), depth)


def wide_product(a: Tensor, b: Tensor) -> Tensor:
    assert a.dim() > 0 and b.dim() > 0, "a product needs tensors of rank 1 or more"
    matrix = b.unsqueeze(1) if b.dim() == 1 else b
    fits = a.size(-1) == matrix.size(-2)
    assert fits, "sizes {} and {} cannot be multiplied".format(a.size(), b.size())
    if b.dim() <= 2:
        result = contracted(a, matrix, 0)
        return result.select(-1, 0) if b.dim() == 1 else result
    batch: List[int] = broadcast_sizes(a.size()[:-2], b.size()[:-2])
    left = broadcast(a, batch + a.size()[-2:])
    # Matrices of `a` that meet the same one of `b` are just more rows.
    while b.dim() > 2 and a.dim() > 1 and surely(b.size(-3) == 1):
        b = b.select(-3, 0)
        batch = batch[: 0 if b.dim() == 2 else -1]
    return contracted(left, broadcast(b, batch + b.size()[-2:]), len(batch))


@saves(self="other", other="self")
@saves_if_batched(self="copy", other="copy")
def matmul(self: Tensor, other: Tensor) -> Tensor:
    return converted(wide_product(self, other), self.dtype)


@saves(self="mat2", mat2="self")
def mm(self: Tensor, mat2: Tensor) -> Tensor:
    assert self.dim() == 2 and mat2.dim() == 2, "mm needs two matrices"
    return matmul(self, mat2)


@saves(self="mat2", mat2="self")
def bmm(self: Tensor, mat2: Tensor) -> Tensor:
    assert self.dim() == 3 and mat2.dim() == 3, "bmm needs two tensors of rank 3"
    assert self.size(0) == mat2.size(0), "bmm needs batches of one size"
    return matmul(self, mat2)


@saves(self="vec", vec="self")
def mv(self: Tensor, vec: Tensor) -> Tensor:
    assert self.dim() == 2 and vec.dim() == 1, "mv needs a matrix and a vector"
    return matmul(self, vec)


@saves(self="tensor", tensor="self")
def dot(self: Tensor, tensor: Tensor) -> Tensor:
    assert self.dim() == 1 and tensor.dim() == 1, "dot needs two vectors"
    return matmul(self, tensor)


def outer(self: Tensor, vec2: Tensor) -> Tensor:
    assert self.dim() == 1 and vec2.dim() == 1, "outer needs two vectors"
    return self.unsqueeze(1) * vec2


def added_product(x: Tensor, product: Tensor, beta: number, alpha: number) -> Tensor:
    """Takes a widened product. A beta of 0 drops `x`, and the NaNs in it."""
    is_real = nd.parts(alpha)[1] == 0 and nd.parts(beta)[1] == 0
    assert is_real or x.is_complex(), "alpha and beta must be real for real tensors"
    check_broadcast(x, product.size())
    result = product
    if not surely(nd.parts(alpha)[0] == 1 and is_real):
        result = result * nd.fill([], alpha, result.dtype)
    if nd.parts(beta)[0] != 0 or nd.parts(beta)[1] != 0:
        result = result + widened(x) * nd.fill([], beta, result.dtype)
    return converted(result, x.dtype)


def unless_skipped(product: Tensor, alpha: number, is_blas: bool) -> Tensor:
    """With an alpha of 0, the BLAS leaves out the product and its NaNs."""
    is_skipped = nd.parts(alpha)[0] == 0 and nd.parts(alpha)[1] == 0 and is_blas
    if surely(not is_skipped):
        return product
    return torch.where(nd.fill([], is_skipped, torch.bool), 0, product)


def added_matmul(x: Tensor, a: Tensor, b: Tensor, beta: number, alpha: number) -> Tensor:
    assert x.dtype == a.dtype, "a product and what is added to it have different dtypes"
    # LibTorch's own loops take 16-bit floats, complex vectors, and batches of small matrices.
    is_small = a.dim() == 3 and a.size(1) * a.size(2) * b.size(2) < 400
    is_own = is_narrow_float(x.dtype) or (x.is_complex() and b.dim() == 1) or is_small
    return added_product(x, unless_skipped(wide_product(a, b), alpha, not is_own), beta, alpha)


@saves(mat1="mat2", mat2="mat1")
def addmm(self: Tensor, mat1: Tensor, mat2: Tensor, beta: number, alpha: number) -> Tensor:
    assert mat1.dim() == 2 and mat2.dim() == 2, "addmm needs two matrices"
    return added_matmul(self, mat1, mat2, beta, alpha)


def _addmm_activation(
    self: Tensor, mat1: Tensor, mat2: Tensor, beta: number, alpha: number, use_gelu: bool
) -> Tensor:
    y = addmm(self, mat1, mat2, beta, alpha)
    return torch.gelu(y) if use_gelu else y.relu()


def _weight_int8pack_mm(self: Tensor, mat2: Tensor, scales: Tensor) -> Tensor:
    assert self.is_floating_point() and mat2.dtype == torch.int8, "expected floats times int8"
    check_same_sizes(scales.size(), mat2.size()[:1], "the scales")
    x = widened(self)
    return converted(mm(x, converted(mat2, x.dtype).t()) * widened(scales), self.dtype)


def addmv(self: Tensor, mat: Tensor, vec: Tensor, beta: number, alpha: number) -> Tensor:
    assert mat.dim() == 2 and vec.dim() == 1, "addmv needs a matrix and a vector"
    return added_matmul(self, mat, vec, beta, alpha)


def baddbmm(self: Tensor, batch1: Tensor, batch2: Tensor, beta: number, alpha: number) -> Tensor:
    assert batch1.dim() == 3 and batch2.dim() == 3, "baddbmm needs two tensors of rank 3"
    assert batch1.size(0) == batch2.size(0), "baddbmm needs batches of one size"
    return added_matmul(self, batch1, batch2, beta, alpha)


@saves(input="weight", weight="input")
@saves_if_batched(input="weight", weight="copy")
@takes_mkldnn
def linear(input: Tensor, weight: Tensor, bias: Optional[Tensor]) -> Tensor:
    result = wide_product(input, weight.t())
    if bias is not None:
        assert bias.dtype == input.dtype, "the bias and the input have different dtypes"
        check_broadcast(bias, result.size())
        result = result + broadcast(bias, result.size())
    return converted(result, input.dtype)


def bilinear(input1: Tensor, input2: Tensor, weight: Tensor, bias: Optional[Tensor]) -> Tensor:
    assert weight.dim() == 3, "a bilinear layer's weight needs rank 3"
    assert input1.dtype == weight.dtype, "the input and the weight have different dtypes"
    check_same_sizes(input1.size(), input2.size()[:-1] + [weight.size(1)], "the first input")
    halves = wide_product(input2, weight.flatten(0, 1).t()).unflatten(-1, weight.size()[:2])
    result = nd.reduce("sum", halves * widened(input1).unsqueeze(-2), 1)
    if bias is not None:
        check_same_sizes(bias.size(), [weight.size(0)], "a bilinear layer's bias")
        result = result + widened(bias)
    return nd.dense(converted(result, input1.dtype))
