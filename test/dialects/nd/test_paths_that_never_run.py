"""Static sizes may contradict each other where a check has failed. The verifiers must allow it."""

import pytest
import torch
from torch import Tensor

import quench
from harness import assert_same, check, raises, script


def gradient_into_a_branch_that_a_check_rules_out(a: Tensor, b: Tensor, first: bool):
    a, b = a.detach().requires_grad_(), b.detach().requires_grad_()
    y = (a * a).reshape(4) if first else b * b
    assert y.size(0) == 3
    return torch.autograd.grad([(y.exp() * b).sum()], [a, b], allow_unused=True)[1]


def test_a_gradient_flows_into_a_branch_that_a_later_check_rules_out():
    a, b = torch.rand(2, 2), torch.rand(3)
    program = gradient_into_a_branch_that_a_check_rules_out
    model = quench.compile(script(program), ["f32[2,2]", "f32[3]", "bool"])
    assert_same(model(a, b, False), program(a, b, False))
    with pytest.raises(quench.RunError, match="AssertionError"):
        model(a, b, True)


def concat_whose_checks_contradict(x: Tensor, joins: bool):
    if joins:
        square = x.new_ones(2, x.size(0) * x.size(0), x.size(0))
        return torch.cat([square, x.new_ones(1, 7, 3)]).sum()
    return x.sum()


def test_a_later_check_contradicts_an_earlier_one():
    x = torch.rand(3)
    check(concat_whose_checks_contradict, ["f32[T]", "bool"], (x, False), raises(x, True))
