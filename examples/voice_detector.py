"""Saves a small streaming voice detector for the other examples: `python voice_detector.py OUT.pt`.

It has the signature of Silero VAD, whose `silero_vad.jit` can take its place in each of them.
"""

import sys

import torch
from torch import Tensor, nn


class VoiceDetector(nn.Module):
    """Takes a loud spectrum with peaks for a voice, and smooths its verdict over time."""

    def __init__(self) -> None:
        super().__init__()
        self.level = torch.zeros(0)

    def forward(self, chunk: Tensor, rate: int) -> Tensor:
        if rate != 16000:
            raise ValueError(f"the sample rate must be 16000, not {rate}")
        windowed = chunk * torch.hann_window(chunk.size(1))
        power = torch.fft.rfft(windowed).abs().square() + 1e-8
        flatness = power.log().mean(1, True).exp() / power.mean(1, True)
        loudness = 10 * (chunk.square().mean(1, True) + 1e-10).log10()
        score = torch.sigmoid(loudness + 45) * torch.sigmoid(40 * (0.25 - flatness))
        if self.level.size(0) != chunk.size(0):
            self.level = torch.zeros_like(score)
        self.level = torch.lerp(self.level, score, 0.5)
        return self.level


if __name__ == "__main__":
    torch.jit.script(VoiceDetector()).save(sys.argv[1])
