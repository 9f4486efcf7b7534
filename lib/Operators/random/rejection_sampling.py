"""Distributions whose elements each take as many random numbers as they happen to need.

The methods are those of LibTorch, and draw in its order, so that a seeded model gets its numbers.
"""

import math
from typing import Any

import torch
from torch import Tensor

from ..core import nd
from ..core.dtype_limits import significant_bits
from ..core.promotion import converted, is_float
from ..core.sizes import broadcast_sizes
from ..core.tags import no_kernel_for
from ..quantized.tensors import single
from ..shape.views import broadcast


def unit_draw() -> float:
    """From 0 to below 1."""
    word = nd.stream_word() if nd.is_seeded() else nd.random_key()
    return (word & ((1 << 53) - 1)) * 0.5**53


def normal_draw() -> float:
    spare = nd.exchange_spare_normal(math.nan)
    if spare == spare:
        return spare
    angle = 2 * math.pi * unit_draw()
    radius = math.sqrt(-2 * math.log1p(-unit_draw()))
    nd.exchange_spare_normal(radius * math.sin(angle))
    return radius * math.cos(angle)


def gamma_draw(shape: float) -> float:
    """Marsaglia and Tsang's method (2000), which reaches a shape below 1 from the next one up."""
    scale = math.exp(math.log1p(-unit_draw()) / shape) if shape < 1 else 1.0
    d = (shape + 1 if shape < 1 else shape) - 1 / 3
    cube, rejected = 1.0, True
    while rejected:
        x = normal_draw()
        root = 1 + x / math.sqrt(9 * d)
        cube = root * root * root
        if root > 0:
            rejected = math.log1p(-unit_draw()) > x * x / 2 + d * (1 - cube + math.log(cube))
    return scale * d * cube


def poisson_draw(rate: float) -> float:
    """Small rates count arrivals; others take Hörmann's transformed rejection (1993)."""
    count = 0.0
    if rate == 0 or rate > 1e30:  # The deviation is lost in rounding.
        return rate
    if rate < 10:
        product = unit_draw() * math.exp(rate)
        while product > 1:
            product *= unit_draw()
            count += 1
        return count
    b = 0.931 + 2.53 * math.sqrt(rate)
    a = 0.02483 * b - 0.059
    accepted = False
    while not accepted:
        u, v = unit_draw() - 0.5, unit_draw()
        margin = 0.5 - math.fabs(u)
        place = (2 * a / margin + b) * u + rate + 0.43
        count = place - place % 1.0
        accepted = margin >= 0.07 and v <= 0.9277 - 3.6224 / (b - 2)
        if not accepted and count >= 0 and (margin >= 0.013 or v <= margin):
            hat = (1.1239 + 1.1328 / (b - 3.4)) / (a / (margin * margin) + b)
            accepted = math.log(v * hat) <= count * math.log(rate) - rate - math.lgamma(count + 1)
    return count


def rare_successes(trials: float, p: float) -> float:
    """Counts the geometric waits that fit into the trials."""
    count, spent = -1.0, 0.0
    while spent <= trials:
        spent -= (math.log(unit_draw()) / -math.log1p(-p)) // 1.0
        count += 1
    return count


def log_factorial_ratio(a: float, b: float) -> float:
    """The logarithm of a! / b!. For large numbers, Stirling's series avoids the cancellation."""
    if min(a, b) < 1e5:
        return math.lgamma(a + 1) - math.lgamma(b + 1)
    return (b + 0.5) * math.log1p((a - b) / b) + (a - b) * (math.log(a) - 1) + (1 / a - 1 / b) / 12


def frequent_successes(trials: float, p: float) -> float:
    """Hörmann's transformed rejection (1993), for a mean of at least 10 and a p up to a half."""
    deviation, mode = math.sqrt(trials * p * (1 - p)), (trials + 1) * p // 1.0
    b = 1.15 + 2.53 * deviation
    a = 0.0248 * b + 0.01 * p - 0.0873
    count, accepted = 0.0, False
    while not accepted:
        u, v = unit_draw() - 0.5, unit_draw()
        margin = 0.5 - math.fabs(u)
        count = ((2 * a / margin + b) * u + trials * p + 0.5) // 1.0
        if count >= 0 and count <= trials:
            hat = (2.83 + 5.1 / b) * deviation / (a / (margin * margin) + b)
            odds = log_factorial_ratio(mode, count) + (count - mode) * math.log(p / (1 - p))
            odds += log_factorial_ratio(trials - mode, trials - count)
            accepted = (margin >= 0.07 and v <= 0.92 - 4.2 / b) or not math.log(v * hat) > odds
    return count


def binomial_draw(trials: float, p: float, dtype: int) -> float:
    if trials <= 0 or p <= 0:
        return 0.0
    if p >= 1:
        return trials
    if not trials * p < math.inf:
        return math.nan
    rarer = min(p, 1 - p)
    mean = single(trials * rarer) if dtype == torch.float32 else trials * rarer
    count = frequent_successes(trials, rarer) if mean >= 10 else rare_successes(trials, rarer)
    return count if p <= 0.5 else trials - count


def drawn_each(distribution: str, first: Tensor, second: Tensor) -> Tensor:
    """A float64 draw for each element of the parameters. Only the binomial has a second one."""
    assert is_float(first.dtype), "{} needs a floating-point tensor".format(distribution)
    firsts, seconds = first.flatten(), second.flatten()
    draws = nd.empty(firsts.size(), torch.float64)
    for i in range(nd.opaque(draws.size(0))):
        x = float(nd.load(firsts, [i]))
        if distribution == "binomial":
            nd.store(draws, [i], binomial_draw(x, float(nd.load(seconds, [i])), first.dtype))
        elif distribution == "poisson":
            assert x >= 0, "a Poisson rate cannot be {}".format(x)
            nd.store(draws, [i], poisson_draw(x))
        else:
            nd.store(draws, [i], gamma_draw(x) if x > 0 else 0.0)
    return nd.reshape(draws, first.size(), False)


def poisson(self: Tensor, generator: Any) -> Tensor:
    return converted(drawn_each("poisson", self, self), self.dtype)


@no_kernel_for("half")
def binomial(count: Tensor, prob: Tensor, generator: Any) -> Tensor:
    assert count.dtype == prob.dtype, "binomial needs tensors of one dtype"
    sizes = broadcast_sizes(count.size(), prob.size())
    draws = drawn_each("binomial", broadcast(count, sizes), broadcast(prob, sizes))
    return converted(draws, count.dtype)


def above_zero(x: Tensor, dtype: int) -> Tensor:
    """Rounds to the dtype, but not below its smallest normal number."""
    exponent = 1022 if dtype == torch.float64 else 14 if dtype == torch.float16 else 126
    return converted(x.clamp_min(0.5**exponent), dtype)


@no_kernel_for("half")
def _standard_gamma(self: Tensor, generator: Any) -> Tensor:
    return above_zero(drawn_each("gamma", self, self), self.dtype)


@no_kernel_for("half")
def _sample_dirichlet(self: Tensor, generator: Any) -> Tensor:
    draws = above_zero(drawn_each("gamma", self, self), torch.float64)
    shares = draws / draws.sum([-1], True)
    return above_zero(shares.clamp_max(1 - 0.5 ** significant_bits(self.dtype)), self.dtype)
