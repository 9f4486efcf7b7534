"""Models of speech, with seeded weights."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .benchmark import Benchmark, scripted, traced
from .transducer import Sizes, untrained


def rnnt() -> Benchmark:
    """RNN-T of MLPerf's size with its greedy decoding loop, 200 frames"""
    sizes = Sizes()
    calls = [
        (torch.randn(max(lengths), len(lengths), sizes.features), torch.tensor(lengths))
        for lengths in ([200], [40, 7, 23])
    ]
    types = [f"f32[T,B,{sizes.features}]", "i64[B]"]
    return Benchmark(torch.jit.script(untrained(sizes)), types, calls)


class FrameClassifier(nn.Module):
    """So small that the cost of a call and of each operator's dispatch decides its time."""

    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Conv1d(9, 50, 5, padding=2)
        self.second = nn.Conv1d(50, 100, 5, padding=2)
        self.classify = nn.Conv1d(100, 2, 5, padding=2)

    def forward(self, frames: Tensor) -> Tensor:
        hidden = self.second(self.first(frames.transpose(1, 2)).relu()).relu()
        return self.classify(hidden).transpose(1, 2)


def frame_classifier() -> Benchmark:
    """Three small convolutions, 3 sequences of 16 frames"""
    calls = [(torch.randn(3, 16, 9),), (torch.randn(5, 101, 9),)]
    return scripted(FrameClassifier(), ["f32[B,T,9]"], calls)


class LogSpectrum(nn.Module):
    """An STFT written as a convolution, as models for export have it, with its mean taken out."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.bins, self.hop = size // 2 + 1, size // 2
        angles = torch.outer(torch.arange(self.bins), torch.arange(size)) * (2 * torch.pi / size)
        waves = torch.cat([angles.cos(), angles.sin()]) * torch.hann_window(size)
        self.waves = nn.Parameter(waves[:, None])

    def forward(self, sound: Tensor) -> Tensor:
        padded = F.pad(sound[:, None], [self.hop, self.hop], mode="reflect")
        real, imaginary = F.conv1d(padded, self.waves, stride=self.hop).split(self.bins, 1)
        levels = (real * real + imaginary * imaginary + 1e-3).log()
        return levels - levels.mean([1, 2], keepdim=True)


class SqueezeExcitation(nn.Module):
    """A residual block whose channels are weighted by their means over time."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.temporal = nn.Conv1d(width, width, 7, padding=3, groups=8)
        self.squeeze = nn.Conv1d(width, width // 5, 1)
        self.excite = nn.Conv1d(width // 5, width, 1)
        self.pointwise = nn.Conv1d(width, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        features = F.relu(self.temporal(x))
        weights = self.excite(F.silu(self.squeeze(features.mean(-1, keepdim=True)))).sigmoid()
        return x + F.relu(self.pointwise(features * weights))


class Recogniser(nn.Module):
    """From samples to the probabilities of word pieces, for CTC decoding."""

    def __init__(self, width: int = 512, pieces: int = 999) -> None:
        super().__init__()
        spectrum = LogSpectrum(320)
        self.convolutions = nn.Sequential(spectrum)
        for stage in range(3):
            channels, groups = (width, 8) if stage else (spectrum.bins, 1)
            halve = nn.Conv1d(channels, width, 7, stride=2, padding=3, groups=groups)
            blocks = [SqueezeExcitation(width) for _ in range(10)]
            self.convolutions.extend([halve, nn.BatchNorm1d(width), *blocks])
        layers = [nn.TransformerEncoderLayer(width, 2, dim_feedforward=width) for _ in range(16)]
        self.transformer = nn.Sequential(*layers)
        self.classify = nn.Linear(width, pieces)

    def forward(self, sound: Tensor) -> Tensor:
        frames = self.transformer(self.convolutions(sound).permute(2, 0, 1))
        return self.classify(frames.transpose(0, 1)).softmax(-1)


def speech_to_text() -> Benchmark:
    """30 convolutional blocks and 16 transformer layers, traced, 4.6 s of audio"""
    return traced(Recogniser(), ["f32[B,S]"], [(torch.randn(1, 73728),), (torch.randn(2, 16001),)])


class ConvNeXtBlock(nn.Module):
    """Takes and gives batch, time, channels."""

    def __init__(self, width: int, gain: float) -> None:
        super().__init__()
        self.temporal = nn.Conv1d(width, width, 7, padding=3, groups=width)
        self.norm = nn.LayerNorm(width)
        self.expand, self.project = nn.Linear(width, 3 * width), nn.Linear(3 * width, width)
        self.gain = nn.Parameter(gain * (0.5 + torch.rand(width)))

    def forward(self, x: Tensor) -> Tensor:
        mixed = self.norm(self.temporal(x.transpose(1, 2)).transpose(1, 2))
        return x + self.gain * self.project(F.gelu(self.expand(mixed)))


class Vocoder(nn.Module):
    """Predicts a complex spectrum from mel frames, and inverts it."""

    def __init__(self, mels: int = 100, width: int = 512, size: int = 1024) -> None:
        super().__init__()
        self.size, self.hop = size, size // 4
        self.stem = nn.Conv1d(mels, width, 7, padding=3)
        blocks = [ConvNeXtBlock(width, 1 / 8) for _ in range(8)]
        self.body = nn.Sequential(*blocks, nn.LayerNorm(width), nn.Linear(width, size + 2))
        self.window = nn.Parameter(torch.hann_window(size))

    def forward(self, mels: Tensor) -> Tensor:
        levels, angles = self.body(self.stem(mels).transpose(1, 2)).transpose(1, 2).chunk(2, 1)
        radii = levels.exp().clamp(max=100.0)
        # OpenVINO converts this spelling, and not `torch.complex`.
        spectrum = radii * (angles.cos() + 1j * angles.sin())
        return torch.istft(spectrum, self.size, self.hop, self.size, self.window)


def vocoder() -> Benchmark:
    """ConvNeXt vocoder of Vocos's size with its inverse STFT, 256 frames"""
    calls = [(torch.randn(1, 100, 256),), (torch.randn(3, 100, 21),)]
    return scripted(Vocoder(), ["f32[B,100,T]"], calls)
