"""The dtypes for which LibTorch has no CPU kernel, though an operator's definition would take them.

Only a model's own calls are held to this, so the library may build on the definitions.
"""

from typing import List

import torch
from torch import Tensor

from .promotion import category, is_narrow_float


def is_listed(name: str, names: str) -> bool:
    return " " + name + " " in " " + names + " "


def lacks_integers(name: str, is_bool: bool) -> bool:
    names = "_histogramdd_bin_edges _prelu_kernel igamma igammac max_unpool2d max_unpool3d"
    names += " special_gammainc special_gammaincc"
    if is_bool:
        names += " addcmul bucketize geometric kthvalue median nanmedian searchsorted"
        return is_listed(name, names + " threshold trace")
    return is_listed(name, names + " col2im im2col")


def lacks_16_bits(name: str) -> bool:
    names = (
        "_histogramdd_bin_edges _histogramdd_from_bin_cts _pdist_forward _sample_dirichlet"
        " _standard_gamma _upsample_bicubic2d_aa _upsample_bilinear2d_aa avg_pool3d binomial"
        " ctc_loss histogram histogramdd multi_margin_loss multilabel_margin_loss pdist"
        " special_airy_ai special_erfcx special_log_ndtr special_ndtri special_zeta"
    )
    is_family = name.startswith("special_") and ("bessel" in name or "polynomial" in name)
    return is_family or is_listed(name, names)


def lacks_complex(name: str) -> bool:
    names = "_weight_norm special_xlog1py special_xlogy unique_consecutive unique_dim"
    names += " geometric max_unpool2d max_unpool3d nanmean nansum"
    return is_listed(name, names + " unique_dim_consecutive xlogy")


def lacks_kernel(name: str, dtype: int) -> bool:
    if name.startswith("upsample_nearest") or name.startswith("_upsample_nearest"):
        return category(dtype) != 2 and dtype != torch.uint8
    if category(dtype) < 2:
        return lacks_integers(name, dtype == torch.bool)
    if category(dtype) == 3:
        return lacks_complex(name)
    return is_narrow_float(dtype) and lacks_16_bits(name)


def check_spaced_kernel(x: Tensor) -> None:
    """For a convolution that is dilated or transposed."""
    has_kernel = category(x.dtype) >= 2 or x.dtype == torch.int64 or x.size(0) == 0
    assert has_kernel, "a dilated or transposed convolution takes no integers but int64"


def implicit_check_kernel(name: str, operands: List[Tensor]) -> None:
    """An operator with nothing to do may never look for its kernel."""
    base, first = name[:-1] if name.endswith("_") else name, operands[0]
    is_missing = lacks_kernel(base, first.dtype)
    promotes = not base.startswith("max_unpool")
    for x in operands[1:]:  # Promotion may lead to a dtype that has one.
        is_alike = x.dtype == first.dtype or category(x.dtype) < category(first.dtype)
        is_missing = is_missing and (is_alike or not promotes)
    if is_missing:
        assert first.numel() == 0, "LibTorch has no kernel of {} for this dtype".format(name)
