"""Times single layers beside LibTorch, and against the FMA peak or the memory's bandwidth.

usage: utils/dev run python -m benchmarks.kernels [--cpu NAME] [--threads N] [WORD]
"""

import argparse
import ctypes
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
from torch import nn

import quench
from benchmarks.pages import table

ROUNDS, SECONDS_PER_TURN = 7, 0.06

# Twelve independent sums keep two FMA units busy.
PEAK = """
#ifdef __AVX512F__
typedef float Vector __attribute__((vector_size(64), aligned(4)));
#else
typedef float Vector __attribute__((vector_size(32), aligned(4)));
#endif
long spin(long steps, Vector *sums) {
  Vector s[12], factor = sums[12];
  for (int i = 0; i < 12; ++i) s[i] = sums[i];
  for (long step = 0; step < steps; ++step)
    for (int i = 0; i < 12; ++i) s[i] = s[i] * factor + factor;
  for (int i = 0; i < 12; ++i) sums[i] = s[i];
  return steps * 12 * 2 * sizeof(Vector) / sizeof(float);
}
long stream(long count, Vector *from) {
  Vector s[4] = {0};
  for (long i = 0; i < count / sizeof(Vector); i += 4)
    for (int j = 0; j < 4; ++j) {
      __builtin_prefetch(from + i + j + 32);
      s[j] += from[i + j];
    }
  from[0] = s[0] + s[1] + s[2] + s[3];
  return count;
}
"""
STREAMED_BYTES = 256 << 20  # Several times a last-level cache.


@dataclass(frozen=True)
class Case:
    title: str
    layer: nn.Module
    x: torch.Tensor
    operations: int = 0  # By default, those of a layer with one weight.
    weight_bits: float = 0  # If given, the case is bound by reading weights of this width.
    quantize: str | None = None


class Attention(nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return nn.functional.scaled_dot_product_attention(x, x, x)


def limit_meter(cpu: str, threads: int, folder: Path) -> Callable[[bool], float]:
    """Gives a function that measures operations, or else bytes, per second on all threads."""
    library = folder / "peak.so"
    flags = ["-O3", f"-march={cpu}", "-mprefer-vector-width=512", "-shared", "-nostdlib"]
    subprocess.run(["clang", *flags, "-xc", "-", "-o", library], input=PEAK.encode(), check=True)
    loops = ctypes.CDLL(str(library))
    loops.spin.restype = loops.stream.restype = ctypes.c_long
    cores = sorted(os.sched_getaffinity(0))
    buffers = torch.ones(threads, STREAMED_BYTES // 4)

    def rate(reads: bool, index: int) -> float:
        os.sched_setaffinity(0, [cores[index % len(cores)]])
        start = time.perf_counter()
        if reads:
            memory = ctypes.c_void_p(buffers[index].data_ptr())
            count: int = sum(loops.stream(ctypes.c_long(STREAMED_BYTES), memory) for _ in range(4))
        else:
            count = loops.spin(ctypes.c_long(20_000_000), (ctypes.c_float * 256)())
        return count / (time.perf_counter() - start)

    def measure(reads: bool) -> float:
        with ThreadPoolExecutor(threads) as pool:
            return sum(pool.map(partial(rate, reads), range(threads)))

    return measure


def cases() -> Iterator[Case]:
    matmuls = [(1024, 1024, 1024), (128, 384, 1536), (4096, 64, 64), (64, 16384, 64)]
    for m, k, n in matmuls:
        yield Case(f"linear {m}×{k}×{n}", nn.Linear(k, n), torch.randn(m, k))
    x = torch.randn(1024, 1024).bfloat16()
    yield Case("linear 1024×1024×1024, bf16", nn.Linear(1024, 1024).bfloat16(), x)
    for channels, size, kernel, groups in [
        (64, 56, 3, 1),
        (512, 7, 3, 1),
        (144, 56, 3, 144),
        (96, 56, 7, 96),
    ]:
        layer = nn.Conv2d(channels, channels, kernel, padding="same", groups=groups)
        image = torch.randn(1, channels, size, size)
        kind = "depthwise" if groups > 1 else "convolution"
        title = f"{kind} {kernel}×{kernel} of {channels}×{size}×{size}"
        yield Case(title, layer, image)
        yield Case("the same, channels last", layer, image.to(memory_format=torch.channels_last))
    widen, x = nn.ConvTranspose1d(64, 32, 16, 8, 4), torch.randn(1, 64, 1600)
    yield Case("transposed convolution, stride 8", widen, x, 2 * 1600 * 64 * 32 * 16)
    x = torch.randn(1, 4, 3000, 64)
    yield Case("attention, 4 heads of 64, 3,000 tokens", Attention(), x, 4 * 3000 * x.numel())
    large, x = nn.Linear(4096, 49152), torch.randn(1, 4096)
    yield Case("linear 1×4096×49152", large, x, weight_bits=32)
    for width, bits in [("int8", 8.5), ("int4", 4.5)]:
        yield Case(f"the same, `--quantize {width}`", large, x, weight_bits=bits, quantize=width)


def seconds_per_call(call: Callable[[], object]) -> float:
    time.sleep(0.03)  # The other side's threads stop spinning.
    times: list[float] = []
    while sum(times) < SECONDS_PER_TURN or len(times) < 3:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def row_of(
    case: Case, cpu: str, threads: int, folder: Path, limit: Callable[[bool], float]
) -> list[str]:
    layer, x, reads = case.layer.eval(), case.x, case.weight_bits > 0
    types = [f"{'bf16' if x.dtype == torch.bfloat16 else 'f32'}{list(x.shape)}"]
    compiled = quench.compile(torch.jit.script(layer), types, cpu=cpu, quantize=case.quantize)
    compiled.save(folder / "model.so")
    model = quench.load(folder / "model.so", threads=threads)
    is_exact = x.dtype == torch.float32 and not case.quantize
    torch.testing.assert_close(model(x), layer(x), rtol=0, atol=1e-3 if is_exact else 0.3)
    amount: float = case.operations
    if not amount:
        weights = layer(x).numel() * layer.get_parameter("weight")[0].numel()
        amount = weights * (case.weight_bits / 8 if reads else 2)
    turns = [
        (limit(reads), *(amount / seconds_per_call(partial(side, x)) for side in (layer, model)))
        for _ in range(ROUNDS)
    ]
    highest, theirs, ours = (statistics.median(rates) for rates in zip(*turns, strict=True))
    rate = f"{ours / 1e9:.0f} {'GB/s' if reads else 'GFLOP/s'}"
    return [case.title, rate, f"{ours / highest:.0%}", f"{ours / theirs:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "word", nargs="?", default="", help="only the cases with this in their name"
    )
    parser.add_argument("--cpu", default="native")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    with tempfile.TemporaryDirectory() as name, torch.no_grad():
        limit = limit_meter(options.cpu, options.threads, Path(name))
        chosen = (case for case in cases() if options.word in case.title)
        rows = [row_of(case, options.cpu, options.threads, Path(name), limit) for case in chosen]
    print(table(["kernel", "rate", "share of the limit", "speed-up over LibTorch"], rows))


if __name__ == "__main__":
    main()
