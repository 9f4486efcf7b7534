"""Times trained models from .pt2 and ONNX files, each beside the engine that its format comes with.

usage: python -m benchmarks.imported [NAME...] [--threads N] [--seconds S]
"""

import argparse
import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import torch
from huggingface_hub import hf_hub_download

import quench
from benchmarks.cache import cache_folder
from benchmarks.measurement import ROUNDS, WARM_UP_CALLS, pin_threads
from benchmarks.workers import Worker, isolated

Call = Callable[[], Any]
LANGUAGE_MODELS = {"smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct"}
LANGUAGE_MODELS["distilgpt2"] = "distilbert/distilgpt2"
PROMPT = "The lighthouse keeper climbed the stairs one last time, and from the top he could see"
NEW_TOKENS = 48
VOICE = "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
PHONEMES = "ðə lˈaɪthaʊs kˈiːpɚ klˈaɪmd ðə stˈɛɹz wˈʌn lˈæst tˈaɪm."  # noqa: RUF001


class Step(torch.nn.Module):
    """Takes new tokens and the cache, and gives the next token's scores and the longer cache."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: torch.Tensor, past: tuple[Any, ...]) -> Any:
        from transformers import DynamicCache

        cache = DynamicCache(past)
        scores = self.model(ids, past_key_values=cache, logits_to_keep=1).logits[:, -1]
        return scores, tuple((layer.keys, layer.values) for layer in cache.layers)


def generate(step: Callable[..., Any], prompt: torch.Tensor, past: Any) -> list[int]:
    tokens, ids = [], prompt
    for _ in range(NEW_TOKENS):
        scores, past = step(ids, past)
        ids = scores.argmax(-1, keepdim=True)
        tokens.append(int(ids))
    return tokens


def export_language_model(name: str, folder: Path) -> None:
    """Saves the program, AOTInductor's package, and the tokens that PyTorch generates."""
    from transformers import AutoModelForCausalLM, AutoTokenizer

    model = AutoModelForCausalLM.from_pretrained(LANGUAGE_MODELS[name], dtype=torch.float32).eval()
    ids = torch.tensor([AutoTokenizer.from_pretrained(LANGUAGE_MODELS[name]).encode(PROMPT)])
    with torch.no_grad():
        cache = model(ids[:, :3]).past_key_values
        past = tuple((x.keys.contiguous(), x.values.contiguous()) for x in cache.layers)
        lengths = [
            {1: torch.export.Dim.DYNAMIC},
            (({2: torch.export.Dim("past")},) * 2,) * len(past),
        ]
        program = torch.export.export(Step(model), (ids[:, 3:], past), dynamic_shapes=lengths)
        torch.export.save(program, folder / "model.pt2")
        with torch._inductor.config.patch(freezing=True):
            torch._inductor.aoti_compile_and_package(program, package_path=f"{folder}/aoti.pt2")
        torch.save((ids[:, 3:], past, generate(Step(model), ids[:, 3:], past)), folder / "call.pt")


def language_model(engine: str, folder: Path, threads: int) -> Call:
    prompt, past, tokens = torch.load(folder / "call.pt")
    if engine == "Quench":
        step = quench.jit.load(folder / "model.pt2", threads=threads)
    else:
        torch.set_num_threads(threads)
        step = torch._inductor.aoti_load_package(f"{folder}/aoti.pt2")
    if (own := generate(step, prompt, past)) != tokens:
        raise ValueError(f"generates {own}, and PyTorch {tokens}")
    return lambda: generate(step, prompt, past)


def minilm(name: str = "model") -> tuple[str, dict[str, Any]]:
    ids = np.random.default_rng(0).integers(1000, 20000, (1, 128))
    feed = dict(input_ids=ids, attention_mask=np.ones_like(ids), token_type_ids=ids * 0)
    return hf_hub_download("Xenova/all-MiniLM-L6-v2", f"onnx/{name}.onnx"), feed


def piper() -> tuple[str, dict[str, Any]]:
    """The scales are of the noise, of the length, and of the noise in the durations."""
    table = json.loads(Path(hf_hub_download(VOICE[0], f"{VOICE[1]}.json")).read_bytes())
    ids = [table["phoneme_id_map"][sign][0] for sign in f"^_{'_'.join(PHONEMES)}_$"]
    feed = dict(input=np.array([ids]), input_lengths=np.array([len(ids)]))
    return hf_hub_download(*VOICE), feed | dict(scales=np.array([0, 1, 0], np.float32))


ONNX_MODELS = {"minilm": minilm, "piper": piper}


def onnx_model(engine: str, name: str, threads: int) -> Call:
    import onnxruntime

    path, feed = ONNX_MODELS[name]()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1 if engine == "Quench" else threads
    session = onnxruntime.InferenceSession(path, options)
    if engine != "Quench":
        return lambda: session.run(None, feed)
    model, (want,) = quench.jit.load(path, threads=threads), session.run(None, feed)
    np.testing.assert_allclose(model(**feed), want, 0, 2e-4 * abs(want).max(), strict=True)
    return lambda: model(**feed)


def turns(make: Callable[..., Call], threads: int, seconds: float, *which: Any) -> Iterator[Any]:
    torch.set_num_threads(1)
    call = make(*which, threads)
    for _ in range(WARM_UP_CALLS):
        call()
    pin_threads(threads)
    yield None
    while True:
        times: list[float] = []
        end = time.perf_counter() + seconds / ROUNDS
        while len(times) < 2 or time.perf_counter() < end:
            start = time.perf_counter()
            call()
            times.append(time.perf_counter() - start)
        yield times[1:]


def race(name: str, threads: int, seconds: float) -> str:
    (folder := cache_folder() / f"imported-{name}").mkdir(parents=True, exist_ok=True)
    if name in LANGUAGE_MODELS and not (folder / "call.pt").exists():
        isolated(folder / "export.log", export_language_model, name, folder)
    make: Any = onnx_model if name in ONNX_MODELS else language_model
    peer, which = ("ONNX Runtime", name) if name in ONNX_MODELS else ("AOTInductor", folder)
    with ExitStack() as stack:
        workers = []
        for engine in (peer, "Quench"):
            log = folder / f"{engine}.log"
            worker = Worker(log, turns, make, threads, seconds, engine, which)
            workers.append(stack.enter_context(worker))
            worker.step()
        rounds = [[worker.step() for worker in workers] for _ in range(ROUNDS)]
    theirs, ours = (1e3 * np.median(np.concatenate(each)) for each in zip(*rounds, strict=True))
    return f"| `{name}` | {peer} | {theirs:.1f} | {ours:.1f} | {theirs / ours:.2f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[*LANGUAGE_MODELS, *ONNX_MODELS])
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--seconds", type=float, default=3.0)
    options = parser.parse_args()
    print(
        "| model | peer | its time, ms | Quench, ms | speed-up |\n| --- | --- | --: | --: | --: |"
    )
    for name in options.names:
        print(race(name, options.threads, options.seconds), flush=True)


if __name__ == "__main__":
    main()
