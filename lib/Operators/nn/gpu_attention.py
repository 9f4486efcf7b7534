"""Attention on a GPU as one launch, whose scores never reach memory."""

from typing import Any, List, Optional

import torch
from torch import Tensor

from ..core import nd
from ..core.roles import variant_of
from ..core.sizes import surely
from ..sorting.gpu_order import kernel_if


def has_attention_kernel(query: Tensor, key: Tensor, value: Tensor) -> bool:
    """Attention among weights alone stays composed, as that is done at compile time."""
    if not nd.on_gpu() or query.dtype == torch.float64:
        return False
    if max(query.dim(), max(key.dim(), value.dim())) > 5:
        return False
    if all([nd.follows_from_weights(x) for x in [query, key, value]]):
        return False
    return max(query.size(-1), value.size(-1)) <= 128


@variant_of(has_attention_kernel, "autograd")
def differentiable_has_attention_kernel(query: Tensor, key: Tensor, value: Tensor) -> bool:
    return False


def tile_width(features: int) -> int:
    width = 128
    for narrower in [96, 64, 32]:
        width = narrower if surely(features <= narrower) else width
    return width


def attended_on_gpu(
    q: Tensor, k: Tensor, v: Tensor, mask: Optional[Tensor], is_causal: bool, factor: float
) -> Tensor:
    """All have one batch, except that the keys' and the values' heads may divide the queries'."""
    dtype = "f32" if q.dtype == torch.float32 else "f16" if q.dtype == torch.float16 else "bf16"
    width = tile_width(max(q.size(-1), v.size(-1)))
    by_rows = q.size(-2) <= 8
    kernels = [
        kernel_if(by_rows, "quench_attention_rows_" + dtype),
        kernel_if(not by_rows, "quench_attention_tiles_{}_{}".format(dtype, width)),
    ]
    inputs = [q, k, v] if mask is None else [q, k, v, mask]
    numbers: List[Any] = [factor, is_causal, by_rows, width]
    sizes = q.size()[:-1] + [v.size(-1)]
    return nd.device_call("gpu_attention", kernels, inputs, numbers, sizes, q.dtype)
