"""Derivatives at the points where an operator's definition changes from one formula to another."""

import math

import torch
import torch.nn.functional as F
import torchvision
from torch import Tensor

import quench
from formulas import listed
from harness import assert_same, script


def slope(y: Tensor, x: Tensor) -> Tensor:
    found = torch.autograd.grad([y.sum()], [x], create_graph=True)[0]
    assert found is not None
    return found


def compare_gradients(program, *arguments):
    model = quench.compile(script(program), example_inputs=arguments)
    assert_same(model(*arguments), [each.detach() for each in program(*arguments)])


def test_smooth_functions_at_zero():
    def program(x: Tensor, y: Tensor):
        x.requires_grad_()
        smooth = [x.erfc(), torch.special.erfcx(x), torch.special.log_ndtr(x)]
        smooth += [F.huber_loss(x, y * 0), F.smooth_l1_loss(x, y * 0)]
        smooth.append(F.binary_cross_entropy(x.sigmoid(), x.cos()))
        kinked = [x.xlogy(y), torch.special.xlog1py(x, y), x.atan2(x)]
        second = [slope(slope(each, x), x) for each in smooth]
        return [slope(each, x) for each in smooth + kinked] + second

    compare_gradients(program, torch.tensor([0.0, 0.5, -0.25]), torch.tensor([2.0, 0.5, 3.0]))


def test_a_certain_prediction_that_is_wrong():
    def program(p: Tensor, y: Tensor):
        losses = F.binary_cross_entropy(p.requires_grad_(), y, reduction="none")
        return [slope(losses, p).asinh()]

    compare_gradients(program, torch.tensor([0.0, 1, 0, 0.3]), torch.tensor([1.0, 0, 0, 0.5]))


def test_samples_that_fall_on_a_pixel():
    def program(x: Tensor, grid: Tensor, offsets: Tensor, weight: Tensor):
        sampled = F.grid_sample(x, grid.requires_grad_(), "bilinear", "border", True)
        shifted = torchvision.ops.deform_conv2d(x, offsets.requires_grad_(), weight)
        return [slope(sampled, grid), slope(shifted, offsets)]

    grid = F.affine_grid(torch.eye(2, 3)[None], [1, 1, 3, 5], align_corners=True)
    x, weight = torch.randn(1, 1, 3, 5), torch.randn(1, 1, 2, 2)
    compare_gradients(program, x, grid, torch.zeros(1, 8, 2, 4), weight)


def test_poles_and_points_outside_the_domain():
    def program(x: Tensor, y: Tensor, seed: Tensor):
        x.requires_grad_()
        results = [x.rsqrt(), 1 / x, x**0.5, x**-0.5, x**-1, x**-2, x.hypot(y), y.fmod(x)]
        results += [y.remainder(x), y.addcdiv(y, x), x.logit(), x.acosh(), x.erfinv(), x.lgamma()]
        results += [x.abs().digamma(), torch.special.ndtri(x), torch.special.entr(x)]
        return [slope(each * seed, x) for each in results]

    points = torch.tensor([-2, -1, -0.3, 0, 0.3, 1, 2])
    ends = torch.tensor([0.0, 1.0])
    compare_gradients(program, *[x.clone() for x in torch.cartesian_prod(points, ends, ends).t()])


def test_second_derivatives_of_functions_with_poles():
    def program(x: Tensor):
        x.requires_grad_()
        results = [x**-2, x.logit(), (x + 1).acosh(), x.erfinv(), x.lgamma(), x.digamma()]
        results += [torch.special.ndtri(x), torch.special.entr(x)]
        return [slope(slope(each, x), x) for each in results]

    compare_gradients(program, torch.tensor([0.1, 0.4, 0.8]))


PIECEWISE = """
x.clamp(-2, 3); x.clamp(min=0); x.clamp_max(1); x.clamp(y - 1, y + 1)
y.clamp(min=x); y.clamp(max=x)
x.relu(); F.hardtanh(x); F.relu6(x); F.leaky_relu(x); F.elu(x); F.threshold(x, 0.5, 2.0); x.abs()
F.hardshrink(x); F.softshrink(x); F.hardsigmoid(x); x.maximum(y); y.minimum(x); x.fmax(y); y.fmin(x)
x.nan_to_num(); x.max(); x.min(); x.max(0)[0]; x.nansum(); x.sign(); F.prelu(x, y[:1])
"""


def test_piecewise_functions_at_nan_and_the_infinities():
    module = torch.jit.script(type("Piecewise", (torch.nn.Module,), {})())
    slopes = ", ".join(f"slope({text}, x)" for text in listed(PIECEWISE))
    module.define(f"def forward(self, x, y):\n  x.requires_grad_()\n  return [{slopes}]\n")
    x, y = torch.tensor([math.nan, math.inf, -math.inf, 0.75]), torch.full([4], 0.25)
    got, want = quench.compile(module, example_inputs=(x, y))(x, y), module(x, y)
    wrong = [
        f"{text}: {ours}, expected {theirs}"
        for text, ours, theirs in zip(listed(PIECEWISE), got, want, strict=True)
        if not torch.allclose(ours, theirs, equal_nan=True)
    ]
    assert not wrong, "\n".join(wrong)


def test_segments_bags_and_the_parts_of_a_float():
    def program(x: Tensor, lengths: Tensor):
        x.requires_grad_()
        kinds = ["sum", "mean", "max", "prod"]
        results = [torch.segment_reduce(x, kind, lengths=lengths, initial=0.5) for kind in kinds]
        rows, offsets = torch.tensor([0, 2, 2, 1, 4]), lengths.cumsum(0) - lengths
        results.append(F.embedding_bag(rows, x, offsets, mode="sum", per_sample_weights=x[:, 0]))
        results += [torch.frexp(x)[0], x.nextafter(x.flip(0))]
        return [slope(each.exp(), x) for each in results]

    x = torch.tensor([[1.0, 0.2], [1.0, -3.0], [0.0, 2.0], [0.7, 1.5], [-1.0, 0.1]])
    compare_gradients(program, x, torch.tensor([2, 0, 3]))
