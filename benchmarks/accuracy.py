"""Measures what `--precision bf16` and `--quantize` cost trained models.

usage: utils/dev run python -m benchmarks.accuracy
"""

from collections.abc import Callable
from pydoc_data.topics import topics

import torch
from torch import Tensor

import quench
from benchmarks.models import pretrained
from benchmarks.pages import table

WINDOWS, WINDOW_TOKENS = 16, 256
OPTIONS = {
    "`--precision bf16`": ("bf16", None),
    "`--quantize int8`": ("full", "int8"),
    "`--quantize int4`": ("full", "int4"),
}
Model = Callable[[Tensor], Tensor]


def column(
    model: torch.jit.ScriptModule, inputs: list[str], judge: Callable[[Model], str]
) -> list[str]:
    compiled = (
        quench.compile(model, inputs, precision=precision, quantize=quantize)
        for precision, quantize in OPTIONS.values()
    )
    return [judge(model), *map(judge, compiled)]


def perplexities() -> list[str]:
    """On the prose of Python's language reference, which every installation has."""
    tokenizer = pretrained.loaded("AutoTokenizer", "distilbert/distilgpt2")
    text = " ".join(" ".join(topics[name] for name in ["execmodel", "objects", "types"]).split())
    tokens = tokenizer(text, return_tensors="pt", verbose=False).input_ids[0]
    windows = tokens[: WINDOWS * WINDOW_TOKENS].view(WINDOWS, WINDOW_TOKENS)

    def judge(model: Model) -> str:
        losses = [
            torch.nn.functional.cross_entropy(model(window[None])[0, :-1], window[1:])
            for window in windows
        ]
        return f"{torch.stack(losses).mean().exp():.2f}"

    benchmark = pretrained.distilgpt2()
    return column(benchmark.model, benchmark.inputs, judge)


def transcripts() -> list[str]:
    benchmark = pretrained.whisper_tiny()
    sounds = [pretrained.spoken(sentence) for sentence in pretrained.SENTENCES]
    expected = [list(benchmark.model(sound)) for sound in sounds]

    def judge(model: Model) -> str:
        same = sum(list(model(x)) == tokens for x, tokens in zip(sounds, expected, strict=True))
        return f"{same} of {len(sounds)}"

    return column(benchmark.model, benchmark.inputs, judge)


def main() -> None:
    with torch.no_grad():
        rows = zip(["LibTorch, f32", *OPTIONS], perplexities(), transcripts(), strict=True)
    header = ["", "DistilGPT2's perplexity", "sentences with Whisper-tiny's own text"]
    print(table(header, [list(row) for row in rows]))


if __name__ == "__main__":
    main()
