"""The layers that `optimize_for_mobile` packs for XNNPACK, each with a clamp of its result.

A packed weight is a tuple of the arguments that it was packed from.
"""

from typing import Any, List, Optional

import torch
from torch import Tensor

from ..core.memory_formats import in_format_of
from ..core.nd import PackedClampedConvolution, PackedClampedLinear, PackedClampedTransposed, number


def xnnpack_result(y: Tensor, low: Optional[number], high: Optional[number]) -> Tensor:
    assert y.dtype == torch.float32, "XNNPACK needs tensors of float32"
    return y if low is None and high is None else y.clamp(low, high)


def xnnpack_images(x: Tensor) -> Tensor:
    assert x.dim() == 4, "XNNPACK convolves tensors of rank 4, not {}".format(x.dim())
    return x


def xnnpack_bias(bias: Optional[Tensor]) -> Optional[Tensor]:
    return None if bias is None else bias.clone()


def prepacked__linear_clamp_prepack(
    weight: Tensor, bias: Optional[Tensor], low: Optional[number], high: Optional[number]
) -> Any:
    return weight.clone(), xnnpack_bias(bias), low, high


def prepacked__linear_clamp_run(x: Tensor, packed: PackedClampedLinear) -> Tensor:
    weight, bias, low, high = packed
    return xnnpack_result(torch.nn.functional.linear(x, weight, bias), low, high)


def prepacked__conv2d_clamp_prepack(
    weight: Tensor,
    bias: Optional[Tensor],
    stride: List[int],
    padding: List[int],
    dilation: List[int],
    groups: int,
    low: Optional[number],
    high: Optional[number],
) -> Any:
    return weight.clone(), xnnpack_bias(bias), stride, padding, dilation, groups, low, high


def prepacked__conv2d_clamp_run(x: Tensor, packed: PackedClampedConvolution) -> Tensor:
    weight, bias, stride, padding, dilation, groups, low, high = packed
    y = torch.conv2d(xnnpack_images(x), weight, bias, stride, padding, dilation, groups)
    return in_format_of(x, xnnpack_result(y, low, high))


def prepacked__conv2d_transpose_clamp_prepack(
    weight: Tensor,
    bias: Optional[Tensor],
    stride: List[int],
    padding: List[int],
    extra: List[int],
    dilation: List[int],
    groups: int,
    low: Optional[number],
    high: Optional[number],
) -> Any:
    return weight.clone(), xnnpack_bias(bias), stride, padding, extra, dilation, groups, low, high


def prepacked__conv2d_transpose_clamp_run(x: Tensor, packed: PackedClampedTransposed) -> Tensor:
    weight, bias, stride, padding, extra, dilation, groups, low, high = packed
    images = xnnpack_images(x)
    y = torch.conv_transpose2d(images, weight, bias, stride, padding, extra, groups, dilation)
    return in_format_of(x, xnnpack_result(y, low, high))
