"""What derivatives.py does, for functions with poles, whose definitions take a detour there."""

import math
from typing import List, Optional

import torch
from torch import Tensor

from ..core import nd
from ..core.nd import number
from ..core.promotion import converted, widened
from ..core.roles import gradient_rule, variant_of
from ..elementwise.arithmetic import surely_equals
from ..elementwise.functions import acosh, as_real, logit, special_entr
from ..elementwise.powers import pow__number
from ..special.error_functions import erfinv, special_ndtri
from ..special.gamma_functions import digamma, lgamma__tensor
from .derivatives import differentiated_as, with_slope


@variant_of(pow__number, "autograd")
def differentiable_pow__number(self: Tensor, exponent: number) -> Tensor:
    y = pow__number(self, exponent)
    if surely_equals(exponent, -2.0):
        inverse = self.reciprocal()
        return differentiated_as(y, inverse * inverse)
    return y


@variant_of(acosh, "autograd")
def differentiable_acosh(self: Tensor) -> Tensor:
    x = as_real(self)
    slope = (x + 1).rsqrt() * (x - 1).rsqrt() if x.is_complex() else (x * x - 1).rsqrt()
    return with_slope(acosh(self), self, slope)


@variant_of(logit, "autograd")
def differentiable_logit(self: Tensor, eps: Optional[float]) -> Tensor:
    if eps is not None and eps > 0:
        return logit(self, eps)
    x = as_real(self)
    outside = math.nan if eps is None or eps < 0 else 0.0
    slope = torch.where((x < 0) | (x > 1), outside, (x * (1 - x)).reciprocal())
    return with_slope(logit(self, eps), self, slope)


@variant_of(special_entr, "autograd")
def differentiable_special_entr(self: Tensor) -> Tensor:
    return with_slope(special_entr(self), self, -(as_real(self).log() + 1))


@variant_of(erfinv, "autograd")
def differentiable_erfinv(self: Tensor) -> Tensor:
    return nd.declared("erfinv", [erfinv(self)], [self])[0]


@gradient_rule("erfinv")
def erfinv_gradients(
    given: List[Tensor], results: List[Tensor], inputs: List[Tensor]
) -> List[Tensor]:
    slope = widened(results[0]).square().exp() * (math.sqrt(math.pi) / 2)
    return [converted(given[0] * slope, inputs[0].dtype)]


@variant_of(special_ndtri, "autograd")
def differentiable_special_ndtri(self: Tensor) -> Tensor:
    return nd.declared("ndtri", [special_ndtri(self)], [self])[0]


@gradient_rule("ndtri")
def ndtri_gradients(
    given: List[Tensor], results: List[Tensor], inputs: List[Tensor]
) -> List[Tensor]:
    slope = (widened(results[0]).square() / 2).exp() * math.sqrt(2 * math.pi)
    return [converted(given[0] * slope, inputs[0].dtype)]


@variant_of(lgamma__tensor, "autograd")
def differentiable_lgamma__tensor(self: Tensor) -> Tensor:
    return nd.declared("lgamma", [lgamma__tensor(self)], [self])[0]


@gradient_rule("lgamma")
def lgamma_gradients(
    given: List[Tensor], results: List[Tensor], inputs: List[Tensor]
) -> List[Tensor]:
    return [given[0] * inputs[0].digamma()]


@variant_of(digamma, "autograd")
def differentiable_digamma(self: Tensor) -> Tensor:
    return nd.declared("digamma", [digamma(self)], [self])[0]


@gradient_rule("digamma")
def digamma_gradients(
    given: List[Tensor], results: List[Tensor], inputs: List[Tensor]
) -> List[Tensor]:
    return [given[0] * torch.polygamma(1, inputs[0])]
