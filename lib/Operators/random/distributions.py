"""Distributions that are a formula over uniform numbers. Most only take their shape from `self`."""

import math
from typing import Any, Optional, Tuple

import torch
from torch import Tensor

from ..core import nd
from ..core.checks import assert_all
from ..core.dtype_limits import largest_finite, significant_bits
from ..core.nd import number
from ..core.promotion import converted, is_float, part_dtype, widened
from ..core.sizes import broadcast_sizes, check_same_sizes, check_sizes
from ..core.tags import no_kernel_for
from ..elementwise.arithmetic import laid_out_like
from ..shape.views import check_broadcast
from .random_draws import (
    exponential_draws,
    inner_draws,
    integer_draws,
    normal_draws,
    random_words,
    uniform_draws,
    unit_draws,
)
from .seeded_draws import in_memory_order, paired_normals, stream_choices, stream_fractions


def in_place_of(x: Tensor, draws: Tensor) -> Tensor:
    """The draws, with the dtype and the strides of `x`."""
    return laid_out_like(x, converted(draws, x.dtype))


def row_major_like(x: Tensor) -> Tensor:
    return nd.fill(x.size(), 0, x.dtype)


def uniform(self: Tensor, from_: float, to: float, generator: Any) -> Tensor:
    largest = largest_finite(part_dtype(self.dtype))
    fits = from_ >= -largest and to <= largest and from_ <= to and to - from_ <= largest
    assert fits, "numbers cannot be uniform from {} to {} in this dtype".format(from_, to)
    return in_place_of(self, uniform_draws(self, from_, to))


def _no_grad_uniform_(tensor: Tensor, a: float, b: float, generator: Any) -> Tensor:
    return tensor.copy_(uniform(tensor, a, b, generator))


def random__between(self: Tensor, from_: int, to: Optional[int], generator: Any) -> Tensor:
    if to is not None:
        assert from_ < to, "there are no integers from {} to below {}".format(from_, to)
        return in_place_of(self, integer_draws(self, from_, to - 1))
    if from_ == -1 << 63:
        fits = self.dtype in [torch.int64, torch.float64, torch.float32, torch.bfloat16]
        assert fits or self.numel() == 0, "this dtype cannot hold random integers of 64 bits"
        return in_place_of(self, random_words(self, True))
    last = (-1 ^ (-1 << significant_bits(self.dtype))) + int(is_float(self.dtype))
    assert from_ <= last, "this dtype has no random integers from {} on".format(from_)
    return in_place_of(self, integer_draws(self, from_, last))


def random__below(self: Tensor, to: int, generator: Any) -> Tensor:
    return random__between(self, 0, to, generator)


def random__natural(self: Tensor, generator: Any) -> Tensor:
    if self.dtype == torch.int32:  # Any other range that is as wide takes words of 64 bits.
        return in_place_of(self, random_words(self, False) & ((1 << 31) - 1))
    return random__between(self, 0, None, generator)


def scaled_normal_draws(model: Tensor, mean: float, std: float) -> Tensor:
    assert std >= 0, "a standard deviation cannot be {}".format(std)
    # LibTorch moves both parts of a complex number by the mean.
    shift = nd.make_complex(mean, mean) if model.is_complex() else nd.as_number(mean)
    return in_place_of(model, normal_draws(model) * std + shift)


def normal_functional(self: Tensor, mean: float, std: float, generator: Any) -> Tensor:
    return scaled_normal_draws(self.clone() if nd.is_seeded() else self, mean, std)


def normal_(self: Tensor, mean: float, std: float, generator: Any) -> Tensor:
    return self.copy_(scaled_normal_draws(self, mean, std))


def _no_grad_normal_(tensor: Tensor, mean: float, std: float, generator: Any) -> Tensor:
    return normal_(tensor, mean, std, generator)


def normal__tensors(mean: Tensor, std: Tensor, generator: Any) -> Tensor:
    assert_all(std >= 0, "a standard deviation cannot be negative or NaN")
    draws = normal_draws(nd.fill(broadcast_sizes(mean.size(), std.size()), 0, mean.dtype))
    return nd.dense(converted(draws * std + mean, mean.dtype))


def normal__means(mean: Tensor, std: float, generator: Any) -> Tensor:
    return normal__tensors(mean, nd.fill([], std, part_dtype(widened(mean).dtype)), generator)


def normal__deviations(mean: float, std: Tensor, generator: Any) -> Tensor:
    return normal__tensors(nd.fill([], mean, std.dtype), std, generator)


def log_normal(self: Tensor, mean: float, std: float, generator: Any) -> Tensor:
    assert is_float(self.dtype), "log_normal needs a floating-point tensor"
    assert std > 0, "log_normal needs a positive deviation, got {}".format(std)
    if nd.is_seeded():
        draws = in_memory_order(paired_normals(self.numel()), self)
    else:
        draws = normal_draws(self)
    return in_place_of(self, (draws * std + mean).exp())


def exponential(self: Tensor, lambd: float, generator: Any) -> Tensor:
    assert lambd > 0, "exponential needs a positive rate, got {}".format(lambd)
    return in_place_of(self, exponential_draws(self, self.dtype) / lambd)


def cauchy(self: Tensor, median: float, sigma: float, generator: Any) -> Tensor:
    assert sigma > 0, "cauchy needs a positive scale, got {}".format(sigma)
    angle = (inner_draws(self, self.dtype) - 0.5) * math.pi
    return in_place_of(self, angle.tan() * sigma + median)


@no_kernel_for("bool", "complex")
def geometric(self: Tensor, p: float, generator: Any) -> Tensor:
    assert p > 0 and p < 1, "geometric needs a probability strictly between 0 and 1"
    waits = inner_draws(self, torch.float64).log() / math.log1p(-p)
    return in_place_of(self, waits.ceil())


def bernoulli__tensor(self: Tensor, p: Tensor, generator: Any) -> Tensor:
    assert is_float(p.dtype), "probabilities need a floating-point dtype"
    check_broadcast(p, self.size())
    assert_all((p >= 0) & (p <= 1), "a probability must be between 0 and 1")
    return in_place_of(self, unit_draws(self, widened(p).dtype) < widened(p))


def bernoulli_(self: Tensor, p: float, generator: Any) -> Tensor:
    return self.copy_(bernoulli__tensor(self, nd.fill([], p, torch.float64), generator))


def bernoulli__number(self: Tensor, p: float, generator: Any) -> Tensor:
    return bernoulli__tensor(row_major_like(self), nd.fill([], p, torch.float64), generator)


def bernoulli(self: Tensor, generator: Any) -> Tensor:
    return bernoulli__tensor(row_major_like(self), self, generator)


def seeded_multinomial(weights: Tensor, count: int, replacement: bool) -> Tensor:
    if replacement and count > 1:
        rows = widened(weights if weights.dim() == 2 else weights.unsqueeze(0))
        return stream_choices(rows, count).view(weights.size()[:-1] + [count])
    rates = weights / exponential(weights, 1.0, None)
    return rates.argmax(-1, True) if count == 1 else rates.topk(count)[1]


def multinomial(self: Tensor, num_samples: int, replacement: bool, generator: Any) -> Tensor:
    assert self.dim() in [1, 2], "multinomial needs rank 1 or 2, got sizes {}".format(self.size())
    assert is_float(self.dtype), "multinomial needs a floating-point tensor"
    choices, sizes = self.size(-1), self.size()[:-1] + [num_samples]
    fits = num_samples > 0 and choices > 0 and (replacement or num_samples <= choices)
    assert fits, "multinomial cannot draw {} of {}".format(num_samples, choices)
    check_sizes(sizes)
    assert_all((self >= 0) & (self < math.inf), "a weight is negative, infinite or NaN")
    largest = self.amax([-1], True)
    assert_all(largest > 0, "multinomial's weights cannot all be 0")
    if nd.is_seeded():
        return seeded_multinomial(self, num_samples, replacement)
    weights = converted(self, torch.float64) / largest
    if replacement or num_samples == 1:
        ends = weights.cumsum(-1)
        marks = unit_draws(nd.fill(sizes, 0, torch.float64), torch.float64) * ends.narrow(-1, -1, 1)
        return torch.searchsorted(ends, marks, right=True)
    # Events that happen at these rates come in the order of draws without replacement.
    return (weights / exponential_draws(self, torch.float64)).topk(num_samples)[1]


def random_slopes(x: Tensor, lower: float, upper: float) -> Tensor:
    """Any for a positive element, for which LibTorch draws nothing."""
    if not nd.is_seeded():
        return uniform(x, lower, upper, None)
    assert is_float(x.dtype), "rrelu needs a floating-point tensor"
    takes = (x <= 0).flatten()
    slopes = stream_fractions(int(takes.sum()), torch.float64) * (upper - lower) + lower
    dealt = nd.fill(takes.size(), 0, x.dtype).masked_scatter(takes, converted(slopes, x.dtype))
    return dealt.view(x.size())


def rrelu_with_noise_functional(
    self: Tensor, noise: Tensor, lower: number, upper: number, training: bool, generator: Any
) -> Tuple[Tensor, Tensor]:
    assert lower <= upper, "rrelu's lower slope cannot be above its upper one"
    if not training:
        return torch.leaky_relu(self, (float(lower) + float(upper)) / 2), noise.clone()
    assert self.dtype != torch.float16, "LibTorch has no kernel of rrelu in training for float16"
    check_same_sizes(noise.size(), self.size(), "rrelu's noise")
    slopes = torch.where(self <= 0, random_slopes(self, float(lower), float(upper)), 1)
    return self * slopes, slopes


def rrelu_with_noise(
    self: Tensor, noise: Tensor, lower: number, upper: number, training: bool, generator: Any
) -> Tensor:
    result, slopes = rrelu_with_noise_functional(self, noise, lower, upper, training, generator)
    if training:
        noise.copy_(slopes)
    return result


def rrelu(self: Tensor, lower: number, upper: number, training: bool, generator: Any) -> Tensor:
    return rrelu_with_noise_functional(self, self, lower, upper, training, generator)[0]
