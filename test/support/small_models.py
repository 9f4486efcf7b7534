"""Small forms of the benchmark's models, each with its types and some calls."""

import math
from typing import List, Optional, Tuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from benchmarks.models.transducer import Sizes, untrained
from harness import raises


def transducer():
    calls = [(torch.randn(max(n), len(n), 12), torch.tensor(n)) for n in ([14], [5, 2, 4], [1])]
    return untrained(Sizes(12, 24, 16, 20, 7)), ["f32[T,B,12]", "i64[B]"], calls


class SpeechToText(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("basis", torch.randn(18, 1, 16))
        self.widen = nn.Sequential(nn.Conv1d(9, 32, 7, 2, 3), nn.BatchNorm1d(32))
        self.grouped = nn.Conv1d(32, 32, 7, padding=3, groups=4)
        self.gate = nn.Sequential(nn.Conv1d(32, 6, 1), nn.SiLU(), nn.Conv1d(6, 32, 1), nn.Sigmoid())
        self.decoder = nn.TransformerEncoderLayer(32, 2, 24)

    def forward(self, audio: Tensor):
        spectrum = F.conv1d(F.pad(audio[:, None], (8, 8), mode="reflect"), self.basis, stride=8)
        x = self.widen(torch.log1p(torch.hypot(spectrum[:, :9], spectrum[:, 9:])))
        y = self.grouped(x).relu_()
        return self.decoder((x + y * self.gate(y.mean(2, True))).permute(2, 0, 1)).softmax(2)


def speech_to_text():
    return SpeechToText(), ["f32[B,S]"], [(torch.randn(1, 400),), (torch.randn(2, 91),)]


class Vocoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Sequential(
            nn.Conv1d(10, 24, 7, padding=3), nn.Conv1d(24, 24, 7, padding=3, groups=24)
        )
        self.head = nn.Sequential(nn.LayerNorm(24), nn.Linear(24, 40), nn.GELU(), nn.Linear(40, 66))
        self.register_buffer("window", torch.hann_window(64))

    def forward(self, mels: Tensor):
        size, phase = self.head(self.embed(mels).transpose(1, 2)).transpose(1, 2).chunk(2, 1)
        assert size.isfinite().all(), "the spectrum is not finite"
        return torch.istft(size.exp() * (phase.cos() + 1j * phase.sin()), 64, 16, 64, self.window)


def vocoder():
    calls = [
        (torch.randn(1, 10, 30),),
        raises(torch.full((1, 10, 4), math.nan)),
        (torch.randn(2, 10, 3),),
    ]
    return Vocoder(), ["f32[B,10,T]"], calls


def vision():
    """A block each of ResNet-50 and MobileNetV2."""
    from torchvision.models.mobilenetv2 import InvertedResidual
    from torchvision.models.resnet import Bottleneck

    stem = [nn.Conv2d(3, 16, 7, 2, 3), nn.BatchNorm2d(16), nn.ReLU(), nn.MaxPool2d(3, 2, 1)]
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(24, 10)]
    model = nn.Sequential(*stem, Bottleneck(16, 4), InvertedResidual(16, 24, 2, 3), *head)
    return model, ["f32[B,3,32,32]"], [(torch.randn(n, 3, 32, 32),) for n in (1, 3)]


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.tokens, self.norm = nn.Embedding(40, 32), nn.LayerNorm(32)
        self.qkv, self.head = nn.Linear(32, 96), nn.Linear(32, 40)


class SentenceEncoder(Attention):
    def forward(self, ids: Tensor, mask: Tensor):
        x = self.tokens(ids)
        q, k, v = self.qkv(x).unflatten(2, (3, 4, 8)).permute(2, 0, 3, 1, 4).unbind()
        mixed = F.scaled_dot_product_attention(q, k, v, mask[:, None, None] > 0)
        return F.gelu(self.head(self.norm(x + mixed.transpose(1, 2).flatten(2))))


def sentence_encoder():
    ids, mask = torch.randint(40, (2, 19)), (torch.arange(19) < torch.tensor([[19], [4]])).long()
    return SentenceEncoder(), ["i64[B,T]", "i64[B,T]"], [raises(ids + 39, mask), (ids, mask)]


class TextGenerator(Attention):
    def forward(self, fresh: Tensor, limit: int):
        past: Optional[Tuple[Tensor, Tensor]] = None
        text: List[int] = fresh.tolist()
        while len(text) < limit:
            x = self.tokens(fresh)
            q, k, v = self.qkv(self.norm(x)).view(-1, 3, 4, 8).permute(1, 2, 0, 3).unbind()
            if past is not None:
                k, v = torch.cat([past[0], k], 1), torch.cat([past[1], v], 1)
            mixed = F.scaled_dot_product_attention(q, k, v, is_causal=past is None)
            past = k, v
            fresh = self.head(x + mixed.transpose(0, 1).flatten(1))[-1:].argmax(-1)
            text.append(int(fresh))
        return text


def text_generator():
    return TextGenerator(), ["i64[T]", "int"], [(torch.randint(40, (n,)), 24) for n in (11, 1)]


ALL = [transducer, speech_to_text, vocoder, vision, sentence_encoder, text_generator]
