"""What derivatives.py does, for complex functions and Fourier transforms.

The gradient of x + iy is that of x plus i times that of y. So the gradient through an analytic
function is multiplied by the conjugate of its derivative.
"""

from typing import List

import torch
from torch import Tensor

from ..complex.complex_primitives import complex_map
from ..complex.complex_tensors import conj_physical, polar__tensor
from ..complex.parts import from_parts, split_parts
from ..core import nd
from ..core.roles import gradient_rule, implicit, variant_of
from ..elementwise.functions import sgn
from ..shape.views import box, broadcast, origin
from ..signal.fourier_stages import fourier_sums
from .derivatives import differentiated_as
from .gradient_rules import unary_gradient


@variant_of(complex_map, "autograd")
def differentiable_complex_map(function: str, inputs: List[Tensor]) -> Tensor:
    """The definitions treat the axes apart, where a derivative across them would be lost."""
    y = complex_map(function, inputs)
    if function in ["add", "sub", "mul", "neg", "eq", "ne"]:
        return y
    return nd.declared("complex_map:" + function, [y], inputs)[0]


def complex_power_gradients(g: Tensor, z: Tensor, w: Tensor, y: Tensor) -> List[Tensor]:
    slope = torch.where(w == 1, 1, w * z ** (w - 1))
    across, height = split_parts(w)
    is_flat = (z == 0) & (height == 0) & (across >= 0)
    return [torch.where(w == 0, 0, g * slope), g * torch.where(is_flat, 0, y * z.log())]


@gradient_rule("complex_map")
def complex_map_gradients(
    given: List[Tensor], results: List[Tensor], inputs: List[Tensor], function: str
) -> List[Tensor]:
    g, y = conj_physical(given[0]), results[0]
    z = [box(x, origin(g), g.size()) for x in inputs]
    if function == "abs":
        return [g * z[0].sgn()]
    if function == "div":
        conjugates = [g / z[1], -g * (y / z[1])]
    elif function == "pow":
        conjugates = complex_power_gradients(g, z[0], z[1], y)
    else:
        conjugates = [unary_gradient(function, g, z[0], y)]
    return [conj_physical(each) for each in conjugates]


@variant_of(sgn, "autograd")
def differentiable_sgn(self: Tensor) -> Tensor:
    y = sgn(self)
    return differentiated_as(y, torch.where(self == 0, 0, y)) if self.is_complex() else y


@variant_of(polar__tensor, "autograd")
def differentiable_polar__tensor(abs: Tensor, angle: Tensor) -> Tensor:
    z = polar__tensor(abs, angle)
    return nd.declared("polar", [z], [broadcast(x, z.size()) for x in [abs, angle]])[0]


@gradient_rule("polar")
def polar_gradients(
    given: List[Tensor], results: List[Tensor], inputs: List[Tensor]
) -> List[Tensor]:
    """LibTorch takes the direction from the result, so there is none at a length of 0."""
    g, z = conj_physical(given[0]), results[0]
    return [split_parts(g * z.sgn())[0], -split_parts(g * z)[1]]


@implicit
def parts_gradient(g: Tensor) -> Tensor:
    """Through the view of a complex tensor as its parts, or the other way round."""
    if g.is_complex():
        x, y = split_parts(g)
        return nd.concat([x.unsqueeze(-1), y.unsqueeze(-1)], g.dim())
    return from_parts(g.select(-1, 0), g.select(-1, 1))


@variant_of(fourier_sums, "autograd")
def differentiable_fourier_sums(
    parts: List[Tensor], n: int, sign: int, planes: int, count: int
) -> List[Tensor]:
    """The last input only carries the length."""
    sums = fourier_sums(parts, n, sign, planes, count)
    inputs = parts + [nd.empty([nd.as_size(n)], torch.bool)]
    return nd.declared("fourier:" + ("forward" if sign < 0 else "inverse"), sums, inputs)


@gradient_rule("fourier")
def fourier_gradients(
    given: List[Tensor], results: List[Tensor], inputs: List[Tensor], direction: str
) -> List[Tensor]:
    """The adjoint of a transform is the one in the other direction."""
    sign = 1 if direction == "forward" else -1
    return fourier_sums(given, inputs[-1].size(0), sign, len(inputs) - 1, inputs[0].size(-1))
