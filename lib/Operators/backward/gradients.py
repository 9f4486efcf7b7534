"""What the backward operators share: their operands' checks, and the gradients that they give."""

from typing import List

from torch import Tensor

from ..core import nd
from ..core.promotion import converted, is_float, widened
from ..core.sizes import check_same_sizes, replaced
from ..indexing.writes import write_slices


def incoming(grad: Tensor, sizes: List[int]) -> Tensor:
    """The gradient of a result of these sizes, in the dtype to compute in."""
    assert is_float(grad.dtype), "a gradient must be of floats"
    check_same_sizes(grad.size(), sizes, "the gradient")
    return widened(grad)


def if_wanted(is_wanted: bool, gradient: Tensor, dtype: int) -> Tensor:
    """One that an `output_mask` leaves out is undefined in LibTorch, and here empty."""
    return converted(gradient, dtype) if is_wanted else nd.empty([0], dtype)


def added_slices(g: Tensor, dim: int, places: Tensor, size: int) -> Tensor:
    """The gradient of picking slices from `size` of them. The places must be in range."""
    total = nd.fill(replaced(g.size(), dim, size), 0, g.dtype)
    write_slices(total, dim, places, g, "sum")
    return total
