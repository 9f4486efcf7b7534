"""The gradients of the nonlinearities, of softmax and of dropout."""

import math
from typing import Optional, Tuple

import torch
from torch import Tensor

from ..core import nd
from ..core.nd import number
from ..core.promotion import common_dtype, converted, widened
from ..core.sizes import check_same_sizes, replaced, wrap_dim
from ..core.tags import no_kernel_for, pointwise
from ..nn.activations import activation_input
from .gradients import incoming


def times_slope(grad: Tensor, x: Tensor, slope: Tensor) -> Tensor:
    return converted(widened(grad) * slope, common_dtype([grad, x]))


def unless_flat(grad: Tensor, x: Tensor, is_flat: Tensor) -> Tensor:
    """Unlike a product with 0, this also stops a gradient that is not finite."""
    return converted(torch.where(is_flat, 0, grad), common_dtype([grad, x]))


@no_kernel_for("bool")
def threshold_backward(grad_output: Tensor, self: Tensor, threshold: number) -> Tensor:
    x = widened(converted(self, common_dtype([grad_output, self])))
    return unless_flat(grad_output, self, x <= nd.fill([], threshold, x.dtype))


@pointwise
def hardtanh_backward(
    grad_output: Tensor, self: Tensor, min_val: number, max_val: number
) -> Tensor:
    x = activation_input(self)
    return unless_flat(grad_output, self, (x <= min_val) | (x >= max_val))


@pointwise
def hardshrink_backward(grad_out: Tensor, self: Tensor, lambd: number) -> Tensor:
    return unless_flat(grad_out, self, self.abs() <= lambd)


@pointwise
def softshrink_backward(grad_output: Tensor, self: Tensor, lambd: number) -> Tensor:
    return hardshrink_backward(grad_output, self, lambd)


@pointwise
def hardsigmoid_backward(grad_output: Tensor, self: Tensor) -> Tensor:
    return unless_flat(grad_output * nd.single(1 / 6), self, ~(activation_input(self).abs() < 3))


@pointwise
def hardswish_backward(grad_output: Tensor, self: Tensor) -> Tensor:
    x = activation_input(self)
    rising = times_slope(grad_output, self, torch.where(x < 3, x / 3 + 0.5, 1))
    return unless_flat(rising, self, x <= -3)


def leaky_relu_backward(
    grad_output: Tensor, self: Tensor, negative_slope: number, self_is_result: bool
) -> Tensor:
    assert not self_is_result or negative_slope >= 0, "a negative slope hides the input's sign"
    x = activation_input(self)
    return times_slope(grad_output, self, torch.where(x > 0, torch.ones_like(x), negative_slope))


def rrelu_with_noise_backward(
    grad_output: Tensor,
    self: Tensor,
    noise: Tensor,
    lower: number,
    upper: number,
    training: bool,
    self_is_result: bool,
) -> Tensor:
    if training:
        return noise * grad_output
    return leaky_relu_backward(grad_output, self, (float(lower) + float(upper)) / 2, self_is_result)


def _prelu_kernel_backward(
    grad_output: Tensor, self: Tensor, weight: Tensor
) -> Tuple[Tensor, Tensor]:
    """The weight's gradient is not yet summed to the weight's sizes."""
    g, x, slopes = torch.broadcast_tensors([grad_output, self, weight])
    return torch.where(x > 0, g, g * slopes), torch.where(x > 0, 0, g * x)


@pointwise
def elu_backward(
    grad_output: Tensor,
    alpha: number,
    scale: number,
    input_scale: number,
    is_result: bool,
    self_or_result: Tensor,
) -> Tensor:
    assert not is_result or alpha >= 0, "a negative alpha hides the input's sign"
    x, depth = activation_input(self_or_result), alpha * scale
    height = x + depth if is_result else (x * input_scale).exp() * depth
    return times_slope(
        grad_output, self_or_result, torch.where(x <= 0, height * input_scale, scale)
    )


@pointwise
def gelu_backward(grad_output: Tensor, self: Tensor, approximate: str) -> Tensor:
    x, gain = activation_input(self), math.sqrt(2 / math.pi)
    if approximate == "tanh":
        curve = ((x + x**3 * 0.044715) * gain).tanh()
        rise = (1 - curve * curve) * (x * x * (3 * 0.044715) + 1)
    else:
        assert approximate == "none", "gelu's approximation must be 'none' or 'tanh'"
        curve, rise = (x * math.sqrt(0.5)).erf(), (x * x * -0.5).exp()
    return times_slope(grad_output, self, (curve + 1 + x * rise * gain) * 0.5)


@pointwise
def silu_backward(grad_output: Tensor, self: Tensor) -> Tensor:
    x = activation_input(self)
    gate = x.sigmoid()
    return times_slope(grad_output, self, gate * (x * (1 - gate) + 1))


@pointwise
def mish_backward(grad_output: Tensor, self: Tensor) -> Tensor:
    x = activation_input(self)
    gate = x.exp().log1p().tanh()
    return times_slope(grad_output, self, gate + x * x.sigmoid() * (1 - gate * gate))


@pointwise
def softplus_backward(grad_output: Tensor, self: Tensor, beta: number, threshold: number) -> Tensor:
    x = activation_input(self) * beta
    return times_slope(grad_output, self, torch.where(x > threshold, 1, x.sigmoid()))


@no_kernel_for("bool", "integer")
@pointwise
def sigmoid_backward(grad_output: Tensor, output: Tensor) -> Tensor:
    y = widened(output)
    return times_slope(grad_output, output, ((1 - y) * y).conj())


@no_kernel_for("bool", "integer")
@pointwise
def tanh_backward(grad_output: Tensor, output: Tensor) -> Tensor:
    y = widened(output)
    return times_slope(grad_output, output, (1 - y * y).conj())


def log_sigmoid_backward(grad_output: Tensor, self: Tensor, buffer: Tensor) -> Tensor:
    return times_slope(grad_output, self, (-activation_input(self)).sigmoid())


@pointwise
def logit_backward(grad_output: Tensor, self: Tensor, eps: Optional[float]) -> Tensor:
    x = activation_input(self)
    steep = times_slope(grad_output, self, (x * (1 - x)).reciprocal())
    if eps is None or eps < 0:
        return torch.where((x < 0) | (x > 1), math.nan, steep)
    margin = nd.fill([], eps, x.dtype)
    return torch.where((x < margin) | (x > 1 - margin), 0, steep)


def glu_backward(grad_output: Tensor, self: Tensor, dim: int) -> Tensor:
    assert self.size(dim) % 2 == 0, "glu cannot halve the size {}".format(self.size(dim))
    x, d, half = activation_input(self), wrap_dim(dim, self.dim()), self.size(dim) // 2
    gate = x.narrow(d, half, half).sigmoid()
    passed = incoming(grad_output, replaced(x.size(), d, half)) * gate
    halves = [passed, passed * x.narrow(d, 0, half) * (1 - gate)]
    return converted(nd.concat(halves, d), self.dtype)


def _softmax_backward_data(
    grad_output: Tensor, output: Tensor, dim: int, input_dtype: int
) -> Tensor:
    g, y = incoming(grad_output, output.size()), widened(output)
    return nd.dense(converted(y * (g - (g * y).sum([dim], True)), input_dtype))


def _log_softmax_backward_data(
    grad_output: Tensor, output: Tensor, dim: int, input_dtype: int
) -> Tensor:
    g = incoming(grad_output, output.size())
    return nd.dense(converted(g - widened(output).exp() * g.sum([dim], True), input_dtype))


def native_dropout_backward(grad_output: Tensor, mask: Tensor, scale: float) -> Tensor:
    return grad_output * mask * scale


def fake_quantize_per_tensor_affine_cachemask_backward(grad: Tensor, mask: Tensor) -> Tensor:
    assert mask.dtype == torch.bool, "the mask must be of bools"
    check_same_sizes(mask.size(), grad.size(), "the mask")
    return grad * mask


def fake_quantize_per_channel_affine_cachemask_backward(grad: Tensor, mask: Tensor) -> Tensor:
    return fake_quantize_per_tensor_affine_cachemask_backward(grad, mask)
