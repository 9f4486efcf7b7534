"""The layers of com.microsoft into which ONNX Runtime's optimiser fuses several nodes."""

from typing import List, Optional, Tuple

import torch
from torch import Tensor

from ...core import nd
from ...core.promotion import converted, widened
from ...core.sizes import check_same_sizes
from ...linalg.matmul import wide_product
from ...nn.normalisation import mean_and_variance
from ...shape.views import check_broadcast
from ..matmul import onnx__Gemm, times
from ..nn.activations import onnx__Swish
from ..nn.cells import activated, activation_list
from ..nn.convolution import onnx__Conv
from ..nn.normalisation import onnx__RMSNormalization


def plus(x: Tensor, bias: Optional[Tensor]) -> Tensor:
    if bias is None:
        return x
    check_broadcast(bias, x.size())
    return x + bias


def com_microsoft__Gelu(X: Tensor) -> Tensor:
    return torch.gelu(X)


def com_microsoft__BiasGelu(A: Tensor, B: Tensor) -> Tensor:
    return torch.gelu(plus(A, B))


def com_microsoft__FastGelu(X: Tensor, bias: Optional[Tensor] = None) -> Tensor:
    return torch.gelu(plus(X, bias), approximate="tanh")


def com_microsoft__QuickGelu(X: Tensor, alpha: float = 1.702) -> Tensor:
    return onnx__Swish(X, alpha)


def as_factor(x: Tensor, turns_batch: int, turns: int) -> Tensor:
    moved = x.movedim(0, -2) if turns_batch != 0 else x
    return moved.transpose(-2, -1) if turns != 0 and x.dim() > 1 else moved


def com_microsoft__FusedMatMul(
    A: Tensor,
    B: Tensor,
    alpha: float = 1.0,
    transA: int = 0,
    transB: int = 0,
    transBatchA: int = 0,
    transBatchB: int = 0,
) -> Tensor:
    product = wide_product(as_factor(A, transBatchA, transA), as_factor(B, transBatchB, transB))
    return converted(times(product, alpha), A.dtype)


def fused_activation(x: Tensor, name: str, parameters: List[float]) -> Tensor:
    if name == "Clip":
        return x.clamp(parameters[0], parameters[1])
    return (
        x
        if name == ""
        else activated(x, activation_list([name], parameters, parameters[1:])[0], None)
    )


def com_microsoft__FusedGemm(
    A: Tensor,
    B: Tensor,
    C: Optional[Tensor] = None,
    activation: str = "",
    activation_alpha: Optional[float] = None,
    activation_beta: Optional[float] = None,
    alpha: float = 1.0,
    beta: float = 1.0,
    transA: int = 0,
    transB: int = 0,
) -> Tensor:
    y = onnx__Gemm(A, B, C, alpha, beta, transA, transB)
    alphas = None if activation_alpha is None else [activation_alpha]
    betas = None if activation_beta is None else [activation_beta]
    return activated(y, activation_list([activation], alphas, betas)[0], None)


def com_microsoft__FusedConv(
    X: Tensor,
    W: Tensor,
    B: Optional[Tensor] = None,
    Z: Optional[Tensor] = None,
    activation: str = "",
    activation_params: Optional[List[float]] = None,
    auto_pad: str = "NOTSET",
    dilations: Optional[List[int]] = None,
    group: int = 1,
    kernel_shape: Optional[List[int]] = None,
    pads: Optional[List[int]] = None,
    strides: Optional[List[int]] = None,
) -> Tensor:
    y = plus(onnx__Conv(X, W, B, auto_pad, dilations, group, kernel_shape, pads, strides), Z)
    none: List[float] = []
    return fused_activation(y, activation, none if activation_params is None else activation_params)


def onnx__SimplifiedLayerNormalization(
    X: Tensor, scale: Tensor, axis: int = -1, epsilon: float = 1e-5, stash_type: int = 1
) -> Tensor:
    """ONNX Runtime has put this into the standard domain."""
    return onnx__RMSNormalization(X, scale, axis, epsilon, stash_type)


def com_microsoft__SkipLayerNormalization(
    input: Tensor,
    skip: Tensor,
    gamma: Tensor,
    beta: Optional[Tensor] = None,
    bias: Optional[Tensor] = None,
    epsilon: float = 1e-12,
) -> Tuple[Tensor, Tensor, Tensor, Tensor]:
    x = plus(plus(widened(input), skip), bias)
    y = torch.layer_norm(x, [x.size(-1)], gamma, beta, epsilon, False)
    mean, variance = mean_and_variance(x, [-1])
    return converted(y, input.dtype), mean, (variance + epsilon).rsqrt(), converted(x, input.dtype)


def com_microsoft__SkipSimplifiedLayerNormalization(
    input: Tensor,
    skip: Tensor,
    gamma: Tensor,
    bias: Optional[Tensor] = None,
    epsilon: float = 1e-12,
) -> Tuple[Tensor, Tensor, Tensor, Tensor]:
    x = plus(plus(widened(input), skip), bias)
    y = converted(torch.rms_norm(x, [x.size(-1)], gamma, epsilon), input.dtype)
    factor = ((x * x).mean([-1], True) + epsilon).rsqrt()
    return y, torch.zeros_like(factor), factor, converted(x, input.dtype)


def com_microsoft__EmbedLayerNormalization(
    input_ids: Tensor,
    segment_ids: Optional[Tensor],
    word_embedding: Tensor,
    position_embedding: Tensor,
    segment_embedding: Optional[Tensor],
    gamma: Tensor,
    beta: Tensor,
    mask: Optional[Tensor] = None,
    position_ids: Optional[Tensor] = None,
    epsilon: float = 1e-12,
    mask_index_type: int = 1,
) -> Tuple[Tensor, Tensor, Tensor]:
    assert input_ids.dim() == 2, "the tokens need a batch and steps"
    positions = nd.iota(input_ids.size(1)) if position_ids is None else position_ids
    x = widened(torch.embedding(word_embedding, input_ids))
    x = plus(x, torch.embedding(position_embedding, positions))
    if segment_ids is not None and segment_embedding is not None:
        x = plus(x, torch.embedding(segment_embedding, segment_ids))
    lengths = nd.fill([x.size(0)], 0, torch.int32)
    if mask is not None:
        check_same_sizes(mask.size(), input_ids.size(), "the mask")
        lengths = (mask == 1).sum([1], dtype=torch.int32)
    y = torch.layer_norm(x, [x.size(2)], gamma, beta, epsilon, False)
    return converted(y, word_embedding.dtype), lengths, converted(x, word_embedding.dtype)
