"""Whisper from samples to tokens as one scripted module: log-mel, encoder, and greedy decoding."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Attention(nn.Module):
    def __init__(self, trained: Any) -> None:
        super().__init__()
        self.heads: int = trained.num_heads
        self.query, self.key, self.value = trained.q_proj, trained.k_proj, trained.v_proj
        self.out = trained.out_proj

    def by_head(self, x: Tensor) -> Tensor:
        return x.unflatten(1, [self.heads, -1]).transpose(0, 1)

    def keys_and_values(self, x: Tensor) -> tuple[Tensor, Tensor]:
        return self.by_head(self.key(x)).contiguous(), self.by_head(self.value(x)).contiguous()

    def forward(self, x: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        queries = self.by_head(self.query(x))
        mixed = F.scaled_dot_product_attention(queries[None], keys[None], values[None])
        return self.out(mixed[0].transpose(0, 1).flatten(1))


def feed_forward(trained: Any) -> nn.Module:
    return nn.Sequential(trained.final_layer_norm, trained.fc1, nn.GELU(), trained.fc2)


class EncoderLayer(nn.Module):
    def __init__(self, trained: Any) -> None:
        super().__init__()
        self.norm, self.attention = trained.self_attn_layer_norm, Attention(trained.self_attn)
        self.feed = feed_forward(trained)

    def forward(self, x: Tensor) -> Tensor:
        normed = self.norm(x)
        keys, values = self.attention.keys_and_values(normed)
        x = x + self.attention(normed, keys, values)
        return x + self.feed(x)


class DecoderLayer(nn.Module):
    def __init__(self, trained: Any) -> None:
        super().__init__()
        self.own_norm, self.own = trained.self_attn_layer_norm, Attention(trained.self_attn)
        self.cross_norm = trained.encoder_attn_layer_norm
        self.cross = Attention(trained.encoder_attn)
        self.feed = feed_forward(trained)

    def forward(
        self, x: Tensor, past: tuple[Tensor, Tensor], audio: tuple[Tensor, Tensor]
    ) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        """Takes one token, and gives the cache with it added."""
        normed = self.own_norm(x)
        key, value = self.own.keys_and_values(normed)
        keys, values = torch.cat([past[0], key], 1), torch.cat([past[1], value], 1)
        x = x + self.own(normed, keys, values)
        x = x + self.cross(self.cross_norm(x), audio[0], audio[1])
        return x + self.feed(x), (keys, values)


class Transcriber(nn.Module):
    """Takes up to 30 seconds of English at 16 kHz."""

    def __init__(self, trained: Any, extractor: Any) -> None:
        super().__init__()
        encoder, decoder = trained.model.encoder, trained.model.decoder
        self.samples: int = extractor.n_samples
        self.hop: int = extractor.hop_length
        self.window = torch.hann_window(extractor.n_fft)
        self.filters = torch.tensor(extractor.mel_filters, dtype=torch.float32).t().contiguous()
        self.stem = nn.Sequential(encoder.conv1, nn.GELU(), encoder.conv2, nn.GELU())
        self.frame_positions = encoder.embed_positions.weight
        self.encoder = nn.Sequential(*map(EncoderLayer, encoder.layers), encoder.layer_norm)
        self.vocabulary, self.positions = (
            decoder.embed_tokens.weight,
            decoder.embed_positions.weight,
        )
        self.layers = nn.ModuleList(map(DecoderLayer, decoder.layers))
        self.norm = decoder.layer_norm

        rules = trained.generation_config
        self.end: int = rules.eos_token_id
        self.prompt: list[int] = [
            rules.decoder_start_token_id,
            rules.lang_to_id["<|en|>"],
            rules.task_to_id["transcribe"],
            rules.no_timestamps_token_id,
        ]
        # The first row is for the first token, and the second for all later ones.
        self.banned = torch.zeros(2, len(self.vocabulary))
        self.banned[:, rules.suppress_tokens] = -torch.inf
        self.banned[0, rules.begin_suppress_tokens] = -torch.inf

    def log_mel(self, sound: Tensor) -> Tensor:
        padded = F.pad(sound, [0, self.samples - sound.size(0)])
        size = self.window.size(0)
        spectrum = torch.stft(padded, size, self.hop, window=self.window, return_complex=True)
        levels = (self.filters @ spectrum[:, :-1].abs() ** 2).clamp(min=1e-10).log10()
        return (torch.maximum(levels, levels.max() - 8) + 4) / 4

    def forward(self, sound: Tensor) -> list[int]:
        frames = self.encoder(self.stem(self.log_mel(sound)).t() + self.frame_positions)
        audio: list[tuple[Tensor, Tensor]] = []
        for listener in self.layers:
            audio.append(listener.cross.keys_and_values(frames))
        caches = [(keys[:, :0], values[:, :0]) for keys, values in audio]

        tokens = list(self.prompt)
        for index in range(self.positions.size(0)):
            x = (self.vocabulary[tokens[index]] + self.positions[index])[None]
            grown: list[tuple[Tensor, Tensor]] = []
            for number, layer in enumerate(self.layers):
                x, cache = layer(x, caches[number], audio[number])
                grown.append(cache)
            caches = grown
            if index == len(tokens) - 1:
                scores = F.linear(self.norm(x), self.vocabulary)[0]
                token = int((scores + self.banned[int(index >= len(self.prompt))]).argmax())
                if token == self.end:
                    break
                tokens.append(token)
        return tokens[len(self.prompt) :]
