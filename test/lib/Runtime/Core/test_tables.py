"""The tables that an instance keeps from call to call."""

import torch
from torch import Tensor

from harness import check


def test_lengths_that_come_back_and_more_than_are_kept():
    def spectra(x: Tensor):
        return torch.fft.rfft(x), torch.fft.ifft(x)

    lengths = [96, 97, 96, 1009, 4096, 97, *range(100, 200), 96, 1009]
    model = check(spectra, ["f32[N]"], *[(torch.randn(n),) for n in lengths])
    assert model.state.memory_in_use() < 1000
