"""Rounding to what a quantised tensor could hold, as in quantisation-aware training."""

from typing import Tuple

import torch
from torch import Tensor

from ..core import nd
from ..core.promotion import converted, widened
from ..core.sizes import wrap_dim
from ..shape.views import along
from .tensors import check_channels


def fake_quantized(x: Tensor, scale: Tensor, zero: Tensor, low: int, high: int) -> Tensor:
    assert x.is_floating_point(), "fake quantisation needs a floating-point tensor"
    assert low <= high, "quant_min must not exceed quant_max"
    whole = ((widened(x) * scale.reciprocal()).round() + zero).nan_to_num(float(low))
    return converted(converted(whole.clamp(low, high) - zero, scale.dtype) * scale, x.dtype)


def fake_quantize_per_tensor_affine(
    self: Tensor, scale: float, zero_point: int, quant_min: int, quant_max: int
) -> Tensor:
    assert zero_point >= quant_min and zero_point <= quant_max, "the zero point is out of range"
    step, zero = nd.fill([], scale, torch.float32), nd.fill([], zero_point, torch.float32)
    return fake_quantized(self, step, zero, quant_min, quant_max)


def fake_quantize_per_tensor_affine__by_tensors(
    self: Tensor, scale: Tensor, zero_point: Tensor, quant_min: int, quant_max: int
) -> Tensor:
    step, zero = [converted(x.reshape([]), torch.float32) for x in [scale, zero_point]]
    return fake_quantized(self, step, zero, quant_min, quant_max)


def fake_quantize_per_channel_affine(
    self: Tensor, scale: Tensor, zero_point: Tensor, axis: int, quant_min: int, quant_max: int
) -> Tensor:
    axis = check_channels(self, scale, zero_point, axis)
    step, zero = [
        along(converted(x, torch.float32), axis, self.size()) for x in [scale, zero_point]
    ]
    return fake_quantized(self, step, zero, quant_min, quant_max)


def unclamped(x: Tensor, scale: Tensor, zero: Tensor, low: int, high: int) -> Tensor:
    """Where the gradient passes."""
    whole = (widened(x) * converted(scale, torch.float32).reciprocal()).round() + zero
    return (whole >= low) & (whole <= high)


def fake_quantize_per_tensor_affine_cachemask(
    self: Tensor, scale: float, zero_point: int, quant_min: int, quant_max: int
) -> Tuple[Tensor, Tensor]:
    y = fake_quantize_per_tensor_affine(self, scale, zero_point, quant_min, quant_max)
    step, zero = nd.fill([], scale, torch.float32), nd.fill([], zero_point, torch.float32)
    return y, unclamped(self, step, zero, quant_min, quant_max)


def _fake_quantize_per_tensor_affine_cachemask_tensor_qparams(
    self: Tensor,
    scale: Tensor,
    zero_point: Tensor,
    fake_quant_enabled: Tensor,
    quant_min: int,
    quant_max: int,
) -> Tuple[Tensor, Tensor]:
    y = fake_quantize_per_tensor_affine__by_tensors(self, scale, zero_point, quant_min, quant_max)
    mask = unclamped(self, scale.reshape([]), zero_point.reshape([]), quant_min, quant_max)
    is_off = fake_quant_enabled.reshape([]) == 0
    return torch.where(is_off, self, y), mask | is_off


def fake_quantize_per_channel_affine_cachemask(
    self: Tensor, scale: Tensor, zero_point: Tensor, axis: int, quant_min: int, quant_max: int
) -> Tuple[Tensor, Tensor]:
    y = fake_quantize_per_channel_affine(self, scale, zero_point, axis, quant_min, quant_max)
    step, zero = [along(x, wrap_dim(axis, self.dim()), self.size()) for x in [scale, zero_point]]
    return y, unclamped(self, step, zero, quant_min, quant_max)


def fused_moving_avg_obs_fake_quant(
    self: Tensor,
    observer_on: Tensor,
    fake_quant_on: Tensor,
    running_min: Tensor,
    running_max: Tensor,
    scale: Tensor,
    zero_point: Tensor,
    averaging_const: float,
    quant_min: int,
    quant_max: int,
    ch_axis: int,
    per_row_fake_quant: bool,
    symmetric_quant: bool,
) -> Tensor:
    assert not bool(observer_on), "an observer is still on; convert the model, or disable_observer"
    if not bool(fake_quant_on):
        return self.clone()
    if per_row_fake_quant:
        return fake_quantize_per_channel_affine(
            self, scale, zero_point, ch_axis, quant_min, quant_max
        )
    return fake_quantize_per_tensor_affine__by_tensors(
        self, scale, zero_point, quant_min, quant_max
    )
