"""The primitives that read whole dimensions: reductions, Fourier transforms and the SVD."""

from typing import List, Optional, Tuple

import torch
from torch import Tensor

from ..core.promotion import converted, dtype_or
from ..reductions.reductions import reduced, summand


def prims__sum(
    inp: Tensor, dims: Optional[List[int]], output_dtype: Optional[int] = None
) -> Tensor:
    return reduced("sum", summand(inp, output_dtype), dims, False)


def prims__prod(
    inp: Tensor, dims: Optional[List[int]], output_dtype: Optional[int] = None
) -> Tensor:
    """It alone takes an empty list for no dimension, and not for all."""
    if dims is not None and len(dims) == 0:
        return inp.to(dtype_or(output_dtype, inp.dtype), copy=True)
    return reduced("product", summand(inp, output_dtype), dims, False)


def prims__amax(
    inp: Tensor, dims: Optional[List[int]], output_dtype: Optional[int] = None
) -> Tensor:
    return converted(
        inp.amax() if dims is None else inp.amax(dims), dtype_or(output_dtype, inp.dtype)
    )


def prims__amin(
    inp: Tensor, dims: Optional[List[int]], output_dtype: Optional[int] = None
) -> Tensor:
    return converted(
        inp.amin() if dims is None else inp.amin(dims), dtype_or(output_dtype, inp.dtype)
    )


def prims__var(
    inp: Tensor,
    dims: Optional[List[int]],
    correction: Optional[float] = 1.0,
    output_dtype: Optional[int] = None,
) -> Tensor:
    result = torch.var(inp, dims, correction=1.0 if correction is None else correction)
    return converted(result, dtype_or(output_dtype, result.dtype))


def prims__fft_c2c(self: Tensor, dim: List[int], forward: bool) -> Tensor:
    return torch._fft_c2c(self, dim, 0, forward)


def prims__fft_r2c(self: Tensor, dim: List[int], onesided: bool) -> Tensor:
    return torch._fft_r2c(self, dim, 0, onesided)


def prims__fft_c2r(self: Tensor, dim: List[int], last_dim_size: int) -> Tensor:
    return torch._fft_c2r(self, dim, 0, last_dim_size)


def prims__svd(A: Tensor, full_matrices: bool) -> Tuple[Tensor, Tensor, Tensor]:
    return torch.linalg_svd(A, full_matrices)
