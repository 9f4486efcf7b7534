"""Transformers on tokens, with seeded weights."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .benchmark import Benchmark, scripted, traced


class CausalAttention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm = nn.LayerNorm(width)
        self.project_in, self.project_out = nn.Linear(width, 3 * width), nn.Linear(width, width)

    def project(self, x: Tensor) -> list[Tensor]:
        """The queries, keys and values, each as batch, head, time, channel."""
        projected = self.project_in(self.norm(x))
        by_head = projected.reshape(x.size(0), x.size(1), 3 * self.heads, -1).transpose(1, 2)
        return by_head.chunk(3, 1)

    def merge(self, mixed: Tensor) -> Tensor:
        return self.project_out(mixed.transpose(1, 2).flatten(2))

    def forward(self, x: Tensor) -> Tensor:
        queries, keys, values = self.project(x)
        return self.merge(F.scaled_dot_product_attention(queries, keys, values, is_causal=True))


def long_attention() -> Benchmark:
    """One layer of causal attention with 8 heads of 64, 4,096 tokens"""
    calls = [(torch.randn(1, 4096, 512),), (torch.randn(2, 77, 512),)]
    return scripted(CausalAttention(512, 8), ["f32[B,T,512]"], calls)


class CachedBlock(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.attention = CausalAttention(width, heads)
        expand, project = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)
        self.feed = nn.Sequential(nn.LayerNorm(width), expand, nn.GELU("tanh"), project)

    def forward(self, x: Tensor, cache: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
        """Takes the prompt with an empty cache, or one token with the keys and values before it."""
        queries, keys, values = self.attention.project(x)
        if len(cache) == 0:
            mixed = F.scaled_dot_product_attention(queries, keys, values, is_causal=True)
        else:
            keys, values = torch.cat([cache[0], keys], 2), torch.cat([cache[1], values], 2)
            mixed = F.scaled_dot_product_attention(queries, keys, values)
        x = x + self.attention.merge(mixed)
        return x + self.feed(x), [keys, values]


class Gpt(nn.Module):
    def __init__(self, vocabulary: int = 4096, width: int = 256) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocabulary, width)
        self.positions = nn.Parameter(torch.randn(512, width))
        self.blocks = nn.ModuleList(CachedBlock(width, 4) for _ in range(4))
        self.norm, self.classify = nn.LayerNorm(width), nn.Linear(width, vocabulary)

    def forward(self, prompt: Tensor, count: int) -> Tensor:
        """The `count` tokens that follow the prompt, chosen greedily."""
        caches = [torch.jit.annotate(list[Tensor], []) for _ in range(len(self.blocks))]
        generated: list[Tensor] = []
        tokens, start = prompt, 0
        for _ in range(count):
            end = start + tokens.size(1)
            x = self.embedding(tokens) + self.positions[start:end]
            for index, block in enumerate(self.blocks):
                x, cache = block(x, caches[index])
                caches[index] = cache
            tokens, start = self.classify(self.norm(x[:, -1:])).argmax(2), end
            generated.append(tokens)
        return torch.cat(generated, 1)


def small_gpt() -> Benchmark:
    """GPT of 4 layers with its decoding loop and cache, 128 tokens after a prompt of 16"""
    calls = [(torch.randint(4096, (1, length)), count) for length, count in [(16, 128), (3, 5)]]
    return Benchmark(torch.jit.script(Gpt().eval()), ["i64[1,T]", "int"], calls)


class MiniLm(nn.Module):
    """Hugging Face's BERT, with the sizes of MiniLM-L6."""

    def __init__(self) -> None:
        import transformers

        super().__init__()
        config = transformers.BertConfig(
            num_hidden_layers=6, num_attention_heads=12, hidden_size=384, intermediate_size=1536
        )
        self.encoder = transformers.BertModel(config, add_pooling_layer=False)

    def forward(self, tokens: Tensor, is_real: Tensor) -> Tensor:
        visible = (is_real != 0).unsqueeze(1).unsqueeze(1)
        return self.encoder(input_ids=tokens, attention_mask=visible)[0]


def on_sentences(lengths: list[int]) -> Benchmark:
    masks = [
        nn.utils.rnn.pad_sequence([torch.ones(n, dtype=torch.int64) for n in batch], True)
        for batch in (lengths, [7, 23, 2])
    ]
    calls = [(torch.randint_like(mask, 30522) * mask, mask) for mask in masks]
    return traced(MiniLm(), ["i64[B,T]", "i64[B,T]"], calls)


def minilm() -> Benchmark:
    """BERT of MiniLM-L6's size, traced, 128 tokens"""
    return on_sentences([128])


def minilm_batch() -> Benchmark:
    """BERT of MiniLM-L6's size, traced, 16 sentences padded to 128 tokens"""
    return on_sentences(list(range(128, 64, -4)))
