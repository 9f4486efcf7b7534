"""ONNX's products, convolutions, pooling and normalisation."""

import math
from typing import List, Optional, Tuple

import torch
from torch import Tensor

from ..core import nd
from ..core.sizes import element_count, surely, wrap_dim
from .numbers import integers_in


def onnx__MatMul(A: Tensor, B: Tensor) -> Tensor:
    return torch.matmul(A, B)


def onnx__Gemm(
    A: Tensor,
    B: Tensor,
    C: Optional[Tensor] = None,
    alpha: float = 1.0,
    beta: float = 1.0,
    transA: int = 0,
    transB: int = 0,
) -> Tensor:
    product = torch.mm(A.t() if transA != 0 else A, B.t() if transB != 0 else B)
    product = product if alpha == 1 else product * alpha
    return product if C is None or beta == 0 else product + (C if beta == 1 else C * beta)


def onnx__Einsum(inputs: List[Tensor], equation: str) -> Tensor:
    return torch.einsum(equation, inputs)


def or_repeated(values: Optional[List[int]], value: int, count: int) -> List[int]:
    return [value for _ in range(count)] if values is None else values


def window_padding(
    x: Tensor,
    kernel: List[int],
    strides: List[int],
    dilations: List[int],
    pads: Optional[List[int]],
    auto_pad: str,
) -> Tuple[List[int], List[int]]:
    """The amounts before and after each spatial dimension."""
    count = len(kernel)
    if auto_pad == "NOTSET" or auto_pad == "VALID":
        amounts = or_repeated(pads, 0, 2 * count)
        return amounts[:count], amounts[count:]
    smaller: List[int] = []
    larger: List[int] = []
    for d in range(count):
        total = max((kernel[d] - 1) * dilations[d] - (x.size(d + 2) - 1) % strides[d], 0)
        smaller.append(total // 2)
        larger.append(total - total // 2)
    return (smaller, larger) if auto_pad == "SAME_UPPER" else (larger, smaller)


def padded_around(x: Tensor, before: List[int], after: List[int], value: float) -> Tensor:
    pairs: List[int] = []
    for d in range(len(before)):
        pairs = [before[d], after[d]] + pairs
    return torch.constant_pad_nd(x, pairs, value)


def onnx__Conv(
    X: Tensor,
    W: Tensor,
    B: Optional[Tensor] = None,
    auto_pad: str = "NOTSET",
    dilations: Optional[List[int]] = None,
    group: int = 1,
    kernel_shape: Optional[List[int]] = None,
    pads: Optional[List[int]] = None,
    strides: Optional[List[int]] = None,
) -> Tensor:
    count = W.dim() - 2
    steps, gaps = or_repeated(strides, 1, count), or_repeated(dilations, 1, count)
    before, after = window_padding(X, W.size()[2:], steps, gaps, pads, auto_pad)
    none = or_repeated(None, 0, count)
    if surely(before == after):
        return torch.convolution(X, W, B, steps, before, gaps, False, none, group)
    x = padded_around(X, before, after, 0.0)
    return torch.convolution(x, W, B, steps, none, gaps, False, none, group)


def onnx__ConvTranspose(
    X: Tensor,
    W: Tensor,
    B: Optional[Tensor] = None,
    dilations: Optional[List[int]] = None,
    group: int = 1,
    kernel_shape: Optional[List[int]] = None,
    output_padding: Optional[List[int]] = None,
    pads: Optional[List[int]] = None,
    strides: Optional[List[int]] = None,
) -> Tensor:
    count = W.dim() - 2
    steps, gaps = or_repeated(strides, 1, count), or_repeated(dilations, 1, count)
    amounts, extra = or_repeated(pads, 0, 2 * count), or_repeated(output_padding, 0, count)
    if amounts[:count] != amounts[count:]:
        nd.refuse("the padding must be the same on both sides")
    return torch.convolution(X, W, B, steps, amounts[:count], gaps, True, extra, group)


def onnx__MaxPool(
    X: Tensor,
    kernel_shape: List[int],
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    dilations: Optional[List[int]] = None,
    pads: Optional[List[int]] = None,
    strides: Optional[List[int]] = None,
    outputs: int = 1,
) -> Tuple[Tensor, Tensor]:
    """The indices count through the whole tensor, where PyTorch's start anew in each channel."""
    count, ceil = len(kernel_shape), ceil_mode != 0
    steps, gaps = or_repeated(strides, 1, count), or_repeated(dilations, 1, count)
    before, after = window_padding(X, kernel_shape, steps, gaps, pads, auto_pad)
    x = X
    if not surely(before == after):
        if outputs > 1:
            nd.refuse("indices need the same padding on both sides")
        x, before = padded_around(X, before, after, -math.inf), or_repeated(None, 0, count)
    if count == 1:
        best, places = torch.max_pool1d_with_indices(x, kernel_shape, steps, before, gaps, ceil)
    elif count == 2:
        best, places = torch.max_pool2d_with_indices(x, kernel_shape, steps, before, gaps, ceil)
    else:
        best, places = torch.max_pool3d_with_indices(x, kernel_shape, steps, before, gaps, ceil)
    planes = nd.iota(x.size(0) * x.size(1)).view(x.size()[:2] + or_repeated(None, 1, count))
    return best, places + planes * element_count(x.size()[2:])


def onnx__AveragePool(
    X: Tensor,
    kernel_shape: List[int],
    ceil_mode: int = 0,
    count_include_pad: int = 0,
    pads: Optional[List[int]] = None,
    strides: Optional[List[int]] = None,
) -> Tensor:
    count, ceil, counts_padding = len(kernel_shape), ceil_mode != 0, count_include_pad != 0
    steps, amounts = or_repeated(strides, 1, count), or_repeated(pads, 0, 2 * count)
    if amounts[:count] != amounts[count:]:
        nd.refuse("the padding must be the same on both sides")
    if count == 1:
        return torch.avg_pool1d(X, kernel_shape, steps, amounts[:count], ceil, counts_padding)
    if count == 2:
        return torch.avg_pool2d(X, kernel_shape, steps, amounts[:count], ceil, counts_padding)
    return torch.avg_pool3d(X, kernel_shape, steps, amounts[:count], ceil, counts_padding)


def onnx__GlobalAveragePool(X: Tensor) -> Tensor:
    return X.mean([d for d in range(2, X.dim())], True)


def onnx__GlobalMaxPool(X: Tensor) -> Tensor:
    return X.amax([d for d in range(2, X.dim())], True)


def onnx__BatchNormalization(
    X: Tensor,
    scale: Tensor,
    B: Tensor,
    mean: Tensor,
    var: Tensor,
    epsilon: float = 1e-5,
    momentum: float = 0.9,
    training_mode: int = 0,
    is_test: int = 1,
    spatial: int = 1,
) -> Tensor:
    if training_mode != 0 or is_test == 0:
        nd.refuse("the model was exported in training mode")
    return torch.batch_norm(X, scale, B, mean, var, False, 0.0, epsilon, False)


def onnx__InstanceNormalization(
    input: Tensor, scale: Tensor, B: Tensor, epsilon: float = 1e-5
) -> Tensor:
    return torch.instance_norm(input, scale, B, None, None, True, 0.0, epsilon, False)


def onnx__LayerNormalization(
    X: Tensor, Scale: Tensor, B: Optional[Tensor] = None, axis: int = -1, epsilon: float = 1e-5
) -> Tensor:
    return torch.layer_norm(X, X.size()[wrap_dim(axis, X.dim()) :], Scale, B, epsilon, False)


def onnx__Dropout(
    data: Tensor, ratio: Optional[Tensor] = None, training_mode: Optional[Tensor] = None
) -> Tuple[Tensor, Tensor]:
    if training_mode is not None and integers_in(training_mode)[0] != 0:
        result, kept = torch.native_dropout(data, 0.5 if ratio is None else float(ratio), True)
        return result, kept.to(torch.bool)
    return data, nd.fill(data.size(), True, torch.bool)
