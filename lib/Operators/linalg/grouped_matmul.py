"""One matmul for each group of rows, of columns or of terms, as in a mixture of experts."""

from typing import Optional

import torch
from torch import Tensor

from ..core import nd
from ..core.sizes import check_same_sizes
from ..shape.views import window


def _grouped_mm(
    self: Tensor,
    mat2: Tensor,
    offs: Optional[Tensor],
    bias: Optional[Tensor],
    out_dtype: Optional[int],
) -> Tensor:
    """The offsets say where each group ends in an operand of rank 2. What no group has is zero."""
    assert self.dim() in [2, 3] and mat2.dim() in [2, 3], "grouped_mm needs ranks of 2 or 3"
    assert bias is None, "grouped_mm takes no bias"
    assert out_dtype is None or out_dtype == self.dtype, "grouped_mm keeps its operands' dtype"
    if self.dim() == 3 and mat2.dim() == 3:
        assert offs is None, "grouped_mm takes no offsets for two batches"
        return self.bmm(mat2)
    assert offs is not None, "grouped_mm needs offsets for an operand of rank 2"
    assert offs.dim() == 1 and offs.dtype == torch.int32, "the offsets must be a vector of int32"
    groups = self.size()[:-2] + mat2.size()[:-2]
    if len(groups) > 0:
        check_same_sizes(offs.size(), groups, "the offsets")
    sizes = [self.size(-2), mat2.size(-1)]
    result = nd.fill(sizes if len(groups) > 0 else offs.size() + sizes, 0, self.dtype)
    whole = sizes[0] if mat2.dim() == 3 else sizes[1] if self.dim() == 3 else self.size(1)
    assert self.size(-1) == mat2.size(-2), "sizes {} and {} cannot be multiplied".format(
        self.size(), mat2.size()
    )
    start = 0
    for group in range(nd.opaque(offs.size(0))):
        end = int(nd.load(offs, [group]))
        assert start <= end and end <= whole, "the offsets must rise, up to at most {}".format(
            whole
        )
        count = nd.as_size(end - start)
        if mat2.dim() == 3:
            nd.copy(window(result, 0, start, count), window(self, 0, start, count).mm(mat2[group]))
        elif self.dim() == 3:
            nd.copy(window(result, 1, start, count), self[group].mm(window(mat2, 1, start, count)))
        else:
            nd.copy(result[group], window(self, 1, start, count).mm(window(mat2, 0, start, count)))
        start = end
    return result


def transformers__grouped_mm_fallback(input: Tensor, weight: Tensor, offs: Tensor) -> Tensor:
    """What that library exports in place of `_grouped_mm` on a CPU."""
    return _grouped_mm(input, weight, offs.to(torch.int32), None, None)
