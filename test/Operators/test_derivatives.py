"""Derivatives at the points where an operator's definition changes from one formula to another."""

import torch
import torch.nn.functional as F
import torchvision
from torch import Tensor

import quench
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
