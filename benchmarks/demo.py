"""Compiles a scripted RNN-T, checks its tokens against LibTorch's, and times both."""

import os
import statistics
import string
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch

import quench
from benchmarks.models.transducer import Sizes, untrained

ALPHABET = string.ascii_lowercase + " '"


def milliseconds(call: Callable[[], object]) -> float:
    """The median of five calls, after three in which LibTorch profiles and optimises."""
    times = []
    for _ in range(8):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times[3:])


def main() -> int:
    warnings.simplefilter("ignore", DeprecationWarning)
    os.environ["QUENCH_MODEL_CACHE"] = ""  # The compilation is timed.
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    model = untrained(Sizes())
    count = sum(weight.numel() for weight in model.parameters())
    print(f"Scripting an RNN-T of {count / 1e6:.0f} million random weights, decoding loop included")
    with tempfile.TemporaryDirectory() as folder:
        archive = Path(folder, "rnnt.pt")
        torch.jit.script(model).save(archive)
        reference = torch.jit.load(archive)
        start = time.perf_counter()
        compiled = quench.compile(archive, inputs=["f32[T,B,240]", "i64[B]"])
        print(f"Compiled in {time.perf_counter() - start:.1f} s, for any length and batch size\n")

    calls = [(torch.randn(max(n), len(n), 240), torch.tensor(n)) for n in ([200], [40, 7, 23])]
    for audio, lengths in calls:
        ours, theirs = compiled(audio, lengths), reference(audio, lengths)
        verdict = "equal" if ours == theirs else "DIFFER from"
        text = "".join(ALPHABET[token] for token in ours[0][:24])
        tokens = sum(map(len, ours))
        print(f"{lengths.tolist()} frames: {tokens} tokens {verdict} LibTorch's: {text}...")
        if ours != theirs:
            return 1

    slow, fast = (milliseconds(partial(run, *calls[0])) for run in (reference, compiled))
    print(f"\nLibTorch {slow:7.1f} ms for 200 frames, on {torch.get_num_threads()} threads")
    print(f"Quench   {fast:7.1f} ms, {slow / fast:.1f} times as fast")
    return 0


if __name__ == "__main__":
    sys.exit(main())
