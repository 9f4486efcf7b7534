"""Transposed convolutions by saved weights, which are an ordinary convolution for each phase."""

import math

import pytest
import torch
from torch import Tensor, nn

import quench
from harness import assert_same, check


@pytest.mark.parametrize(
    "layer",
    [
        nn.ConvTranspose1d(6, 5, 16, 8, 4),
        nn.ConvTranspose1d(6, 20, 7, 3, 0, 2, bias=False),
        nn.ConvTranspose1d(6, 4, 3, 1, 1, 1, 2, dilation=3),
        nn.ConvTranspose1d(6, 4, 11, 2, 5, 1),
        nn.ConvTranspose2d(6, 17, 2, 2),
        nn.ConvTranspose2d(6, 9, 3, 2, 1, 1, groups=3),
        nn.ConvTranspose2d(6, 3, (4, 5), (2, 3), (1, 2), (0, 2)),
        nn.ConvTranspose2d(6, 4, 4, 2, 1).bfloat16(),
        nn.ConvTranspose3d(6, 2, (3, 2, 3), (2, 1, 3), (1, 0, 0)).double(),
        nn.utils.weight_norm(nn.ConvTranspose1d(6, 5, 4, 2, 1)),
    ],
    ids=repr,
)
def test_layers(layer):
    rank = len(layer.kernel_size)
    calls = [
        (torch.randn(batch, 6, *[size] * rank).to(layer.weight.dtype),)
        for batch, size in [(1, 1), (0, 2), (2, 3), (1, 21)]
    ]
    calls[-1][0].view(-1)[[0, 7]] = torch.tensor([math.nan, math.inf]).to(layer.weight.dtype)
    check(torch.jit.trace(layer, calls[2], check_trace=False), None, *calls)


def test_gradient():
    class Program(nn.Module):
        def __init__(self):
            super().__init__()
            self.layer = nn.ConvTranspose2d(3, 4, 3, 2, 1)

        def forward(self, x: Tensor):
            x = x.detach().requires_grad_()
            return torch.autograd.grad([self.layer(x).sin().sum()], [x])[0]

    program, x = torch.jit.script(Program()), torch.randn(2, 3, 4, 5)
    assert_same(quench.compile(program, example_inputs=(x,))(x), program(x))
