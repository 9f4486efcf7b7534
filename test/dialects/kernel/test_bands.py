"""Padded convolutions and poolings, whose input passes through scratch a band at a time."""

import pytest
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from harness import check, raises
from threads import check_on_threads

LAYERS = {
    "plain": lambda: nn.Conv2d(24, 17, 3, padding=1),
    "strided": lambda: nn.Conv2d(24, 5, (5, 2), stride=(3, 2), padding=(4, 1), dilation=(2, 1)),
    "sparse": lambda: nn.Conv2d(24, 3, 1, stride=4, padding=9),
    "grouped": lambda: nn.Conv2d(24, 18, 3, padding=(0, 2), groups=3),
    "depthwise": lambda: nn.Conv2d(24, 24, 3, stride=(2, 1), padding=1, groups=24),
    "uneven": lambda: nn.Conv2d(24, 4, (4, 2), padding="same"),
    "pooling": lambda: nn.MaxPool2d(3, 2, padding=1, ceil_mode=True),
}


@pytest.mark.parametrize("name", LAYERS)
def test_dynamic_sizes(name, tmp_path):
    layers = nn.Sequential(nn.LeakyReLU(), LAYERS[name](), nn.Tanh())
    sizes = [(0, 5, 5), (1, 3, 1), (1, 151, 67), (3, 83, 71), (301, 4, 5), (1, 3, 3001)]
    calls = [(torch.randn(n, 24, h, w),) for n, h, w in sizes]
    calls.append((torch.randn(2, 97, 59, 24).permute(0, 3, 1, 2),))
    check_on_threads(layers, ["f32[B,24,H,W]"], calls, tmp_path)


@pytest.mark.parametrize("name", ["plain", "depthwise"])
@pytest.mark.parametrize("size", [(1, 151, 67), (2, 120, 64), (1, 2, 2)])
def test_constant_sizes_channels_last(name, size, tmp_path):
    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.layer = LAYERS[name]()

        def forward(self, x: Tensor):
            y = self.layer(x.permute(0, 3, 1, 2))
            return y * torch.arange(y.size(2))[:, None] + x[:, : y.size(2), :, 0].unsqueeze(1)

    x = torch.randn(*size, 24)
    check_on_threads(Model(), ["f32[{},{},{},24]".format(*size)], [(x,)], tmp_path)


def test_long_signals_and_weights_that_are_arguments(tmp_path):
    def program(x: Tensor, w: Tensor):
        return F.conv1d(x, w, padding=40, dilation=9), F.avg_pool1d(x, 5, 2, 2)

    sizes = [(1, 1, 7), (2, 30_011, 3), (1, 9001, 1)]
    calls = [(torch.randn(n, 11, t), torch.randn(6, 11, k)) for n, t, k in sizes]
    check_on_threads(program, ["f32[B,11,T]", "f32[6,11,K]"], calls, tmp_path)
    check(program, ["f32[B,11,T]", "f32[6,11,K]"], raises(calls[0][0], torch.randn(6, 11, 10)))


def test_two_paddings_in_one_kernel_and_a_volume():
    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.volume = nn.Conv3d(4, 4, 3, padding=1)

        def forward(self, x: Tensor):
            first, second = F.max_pool3d(x, (1, 1, 3), 1, (0, 0, 1)), F.pad(x, [1, 1, 0, 0])
            both = first + F.avg_pool3d(second, (1, 1, 3), 1)
            inner = F.max_pool3d(x, (1, 3, 1), 1, (0, 1, 0))
            return both, self.volume(x) + inner, F.max_pool3d(-x, (3, 1, 1), 1, (1, 0, 0)).sum(1)

    calls = [(torch.randn(size),) for size in [(1, 4, 1, 1, 1), (2, 4, 23, 41, 37)]]
    check(Model(), ["f32[B,4,D,H,W]"], *calls)


def test_a_write_between_the_padding_and_its_reader():
    def program(x: Tensor, w: Tensor):
        padded = F.pad(x, [1, 1])
        x.zero_()
        y = F.conv1d(padded, w)
        y.copy_(F.conv1d(y, w, padding=1))
        return y

    check(program, ["f32[1,3,T]", "f32[3,3,3]"], (torch.randn(1, 3, 50_000), torch.randn(3, 3, 3)))


def test_webassembly(unsanitized):
    calls = [(torch.randn(n, 24, h, w),) for n, h, w in [(0, 5, 5), (2, 83, 71)]]
    check(LAYERS["plain"](), ["f32[B,24,H,W]"], *calls, target="wasm")
