"""A speech recogniser of the RNN-T kind, with its greedy decoding loop, at any size."""

from typing import List, NamedTuple, Optional, Tuple

import torch
from torch import Tensor, nn


class Sizes(NamedTuple):
    """The defaults are those of MLPerf's RNN-T."""

    features: int = 240
    encoder: int = 1024
    predictor: int = 320
    joint: int = 512
    symbols: int = 29


class Transducer(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.fine = nn.LSTM(sizes.features, sizes.encoder, 2)
        self.coarse = nn.LSTM(2 * sizes.encoder, sizes.encoder, 3)
        self.embedding = nn.Embedding(sizes.symbols, sizes.predictor)
        self.predictor = nn.LSTM(sizes.predictor, sizes.predictor, 2)
        self.mix = nn.Linear(sizes.encoder + sizes.predictor, sizes.joint)
        self.classify = nn.Linear(sizes.joint, sizes.symbols)
        self.blank = sizes.symbols - 1
        self.max_per_frame = 4

    def encode(self, audio: Tensor) -> Tensor:
        """Halves the frame rate between the two stacks, by joining each frame with the next."""
        frames = self.fine(audio)[0]
        following = torch.zeros_like(frames)
        following[:-1] = frames[1:]
        return self.coarse(torch.cat([frames, following], -1)[::2])[0]

    def scores(self, frame: Tensor, context: Tensor) -> Tensor:
        return self.classify(self.mix(torch.cat([frame, context], -1)).relu())

    def decode(self, frames: Tensor) -> List[int]:
        tokens: List[int] = []
        state: Optional[Tuple[Tensor, Tensor]] = None
        for frame in frames:
            for _ in range(self.max_per_frame):
                previous = torch.tensor([[tokens[-1] if len(tokens) > 0 else self.blank]])
                context, proposed = self.predictor(self.embedding(previous), state)
                token = int(self.scores(frame, context[0, 0]).argmax())
                if token == self.blank:
                    break
                tokens.append(token)
                state = proposed
        return tokens

    def forward(self, audio: Tensor, lengths: Tensor) -> List[List[int]]:
        frames = self.encode(audio)
        return [self.decode(frames[: (int(lengths[b]) + 1) // 2, b]) for b in range(len(lengths))]


@torch.no_grad()
def untrained(sizes: Sizes) -> Transducer:
    """Random weights, scaled so that the text follows the audio and has blanks in it."""
    model = Transducer(sizes).eval()
    for name, weight in model.named_parameters():
        if "weight_ih" in name:
            weight.normal_(std=3 * weight.size(1) ** -0.5)
    frames = model.encode(torch.randn(64, 1, sizes.features))
    contexts = model.predictor(model.embedding(torch.randint(model.blank, (32, 1))))[0]
    # The audio must outweigh the history, or decoding gets stuck on one symbol.
    for part, inputs, weight in [
        (slice(sizes.encoder), frames, 2),
        (slice(sizes.encoder, None), contexts, 1),
    ]:
        model.mix.weight[:, part] *= weight / (inputs @ model.mix.weight[:, part].t()).std(0).mean()
    scores = model.scores(frames, contexts)[:, 0]
    centred = scores - scores.mean(0)
    model.classify.bias -= scores.mean(0)
    model.classify.bias[model.blank] += (centred.amax(1) - centred[:, model.blank]).quantile(0.5)
    return model
