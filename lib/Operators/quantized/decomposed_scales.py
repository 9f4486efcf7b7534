"""The `quantized_decomposed::` operators that choose a scale and a zero point for a tensor."""

from typing import Tuple

import torch
from torch import Tensor

from ..core import nd
from ..core.checks import assert_all
from ..core.dtype_limits import machine_epsilon
from ..core.promotion import converted, widened


def range_with_zero(x: Tensor, quant_min: int, quant_max: int) -> Tuple[Tensor, Tensor]:
    assert widened(x).dtype == torch.float32, "quantisation needs floats of at most 32 bits"
    fits = quant_min <= 0 and 0 <= quant_max and quant_min < quant_max
    assert fits, "the range from {} to {} must hold 0 and more".format(quant_min, quant_max)
    low, high = x.amin().clamp(max=0), x.amax().clamp(min=0)
    assert_all(low <= high, "a tensor that holds a NaN has no range")
    return low, high


def bounded_scale(scale: Tensor, eps: float) -> Tensor:
    return widened(scale).clamp(min=eps).reshape([1])


def quantized_decomposed__choose_qparams(
    input: Tensor, quant_min: int, quant_max: int, eps: float, dtype: int
) -> Tuple[Tensor, Tensor]:
    low, high = range_with_zero(input, quant_min, quant_max)
    scale = bounded_scale((high - low) / (quant_max - quant_min), eps)
    zero = -converted((low / scale).round(), torch.int32) + quant_min
    return converted(scale, torch.float64), converted(zero.clamp(quant_min, quant_max), torch.int64)


def quantized_decomposed__choose_qparams_symmetric(
    input: Tensor, quant_min: int, quant_max: int, eps: float, dtype: int
) -> Tuple[Tensor, Tensor]:
    low, high = range_with_zero(input, quant_min, quant_max)
    scale = bounded_scale(high.maximum(-low) / ((quant_max - quant_min) / 2), eps)
    return converted(scale, torch.float64), nd.fill(
        [1], 128 if dtype == torch.uint8 else 0, torch.int64
    )


def quantized_decomposed__choose_qparams_per_token(
    input: Tensor, dtype: int
) -> Tuple[Tensor, Tensor]:
    assert dtype == torch.int8, "tokens are quantised only to int8"
    peaks = input.abs().amax([-1], True)
    scales = (widened(peaks) if input.dtype == torch.float16 else peaks).clamp(min=1e-5) / 127
    return scales, torch.zeros_like(scales)


def quantized_decomposed__choose_qparams_per_token_asymmetric(
    input: Tensor, dtype: int
) -> Tuple[Tensor, Tensor]:
    """The range is that of int8, whatever the dtype. The end that is farther from 0 is exact."""
    low, high = input.amin([-1], True).clamp(max=0), input.amax([-1], True).clamp(min=0)
    scales = ((high - low) / 255).clamp(min=machine_epsilon(torch.float32))
    below, above = low / scales, high / scales
    zeros = torch.where((below - 128) + (above + 127) > 0, -below - 128, -above + 127)
    return converted(scales, torch.float64), converted(zeros.clamp(-128, 127).round(), torch.int64)


def quantized_decomposed___choose_qparams_per_token_asymmetric_impl(
    input: Tensor, dtype: int
) -> Tuple[Tensor, Tensor]:
    return quantized_decomposed__choose_qparams_per_token_asymmetric(input, dtype)
