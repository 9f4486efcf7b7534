"""Compiles a model whose operator PyTorch gets from an extension, which Quench cannot call."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

import quench


@torch.library.custom_op("audio::mu_law", mutates_args=())
def mu_law(x: Tensor, levels: int) -> Tensor:
    """Stands for a C++ extension."""
    samples = x.numpy()
    return torch.from_numpy(np.sign(samples) * np.log1p(np.abs(samples) * (levels - 1))) / np.log(
        levels
    )


class Encoder(torch.nn.Module):
    def forward(self, samples: Tensor) -> Tensor:
        return torch.ops.audio.mu_law(samples.clamp(-1, 1), 256) * 127


scripted = torch.jit.script(Encoder())
try:
    quench.compile(scripted, inputs=["f32[T]"])
except quench.CompileError as error:
    print(f"Without a definition:\n{error}\n")

model = quench.compile(scripted, inputs=["f32[T]"], ops=Path(__file__).with_name("operators.py"))
samples = torch.linspace(-1.5, 1.5, 7)
torch.testing.assert_close(model(samples), scripted(samples))
print(f"With one: {model(samples)}")
