"""ONNX's operators that make tensors, of given or of random numbers.

A seed is ignored: ONNX names no generator, and so promises no particular numbers.
"""

import math
from typing import List, Optional, Tuple

import torch
from torch import Tensor

from ..core import nd
from ..core.promotion import converted, is_inexact, widened
from ..core.sizes import check_sizes, element_count
from .casts import onnx_dtype, onnx_dtype_or
from .numbers import holds_sizes, integers_in, is_short, size_tensor, sole_int, sole_number


def onnx__Constant(value: Tensor) -> Tensor:
    return value


def onnx__ConstantOfShape(input: Tensor, value: Optional[Tensor] = None) -> Tensor:
    sizes = integers_in(input)
    check_sizes(sizes)
    if value is None:
        return nd.fill(sizes, 0, torch.float32)
    if holds_sizes(value) and len(sizes) <= 1 and is_short(element_count(sizes)):
        return size_tensor([sole_int(value)] * element_count(sizes), sizes, value.dtype)
    return nd.fill(sizes, sole_number(value), value.dtype)


def onnx__Range(start: Tensor, limit: Tensor, delta: Tensor, stash_type: int = 1) -> Tensor:
    bounds = [sole_number(x) for x in [start, limit, delta]]
    assert float(bounds[2]) != 0, "a range cannot have the step 0"
    if is_inexact(start.dtype):
        first, last, step = [float(n) for n in bounds]
        count = max(math.ceil((last - first) / step), 0)
        check_sizes([count])
        return converted(converted(nd.iota(count), torch.float64) * step + first, start.dtype)
    begin, end, stride = [int(n) for n in bounds]
    count = max(-((begin - end) // stride), 0)
    check_sizes([count])
    result = converted(nd.iota(count) * stride + begin, start.dtype)
    if holds_sizes(start) and is_short(count):
        return nd.with_numbers(result, nd.as_list([begin + i * stride for i in range(count)]))
    return result


def onnx__Trilu(input: Tensor, k: Optional[Tensor] = None, upper: int = 1) -> Tensor:
    diagonal = 0 if k is None else sole_int(k)
    return input.triu(diagonal) if upper != 0 else input.tril(diagonal)


def onnx__EyeLike(input: Tensor, dtype: Optional[int] = None, k: int = 0) -> Tensor:
    assert input.dim() == 2, "EyeLike needs a matrix, got sizes {}".format(input.size())
    distances = nd.iota(input.size(1)) - nd.iota(input.size(0)).unsqueeze(1)
    return converted(distances == k, onnx_dtype_or(dtype, input.dtype))


def onnx__RandomUniform(
    shape: List[int], dtype: int = 1, high: float = 1.0, low: float = 0.0, seed: float = 0.0
) -> Tensor:
    return torch.empty(shape, dtype=onnx_dtype(dtype)).uniform_(low, high)


def onnx__RandomUniformLike(
    input: Tensor,
    dtype: Optional[int] = None,
    high: float = 1.0,
    low: float = 0.0,
    seed: float = 0.0,
) -> Tensor:
    return nd.empty(input.size(), onnx_dtype_or(dtype, input.dtype)).uniform_(low, high)


def onnx__RandomNormal(
    shape: List[int], dtype: int = 1, mean: float = 0.0, scale: float = 1.0, seed: float = 0.0
) -> Tensor:
    return torch.randn(shape, dtype=onnx_dtype(dtype)) * scale + mean


def onnx__RandomNormalLike(
    input: Tensor,
    dtype: Optional[int] = None,
    mean: float = 0.0,
    scale: float = 1.0,
    seed: float = 0.0,
) -> Tensor:
    return torch.randn(input.size(), dtype=onnx_dtype_or(dtype, input.dtype)) * scale + mean


def onnx__Bernoulli(input: Tensor, dtype: Optional[int] = None, seed: float = 0.0) -> Tensor:
    return converted(torch.rand_like(widened(input)) < input, onnx_dtype_or(dtype, input.dtype))


def onnx__Multinomial(
    input: Tensor, dtype: int = 6, sample_size: int = 1, seed: float = 0.0
) -> Tensor:
    assert input.dim() == 2, "Multinomial needs a matrix, got sizes {}".format(input.size())
    return converted(widened(input).softmax(1).multinomial(sample_size, True), onnx_dtype(dtype))


def onnx__Dropout(
    data: Tensor,
    ratio: Optional[Tensor] = None,
    training_mode: Optional[Tensor] = None,
    is_test: int = 1,
    seed: int = 0,
    opset: int = 0,
) -> Tuple[Tensor, Tensor]:
    if is_test == 0:
        nd.refuse("the model was exported in training mode")
    if training_mode is not None and sole_int(training_mode) != 0:
        result, kept = torch.native_dropout(data, 0.5 if ratio is None else float(ratio), True)
        return result, kept.to(torch.bool)
    return data, nd.fill(data.size(), 1, data.dtype if opset > 0 and opset < 10 else torch.bool)
