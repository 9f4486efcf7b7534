"""Times matmuls and convolutions beside torch's MKL and oneDNN, and against the FMA peak.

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
from functools import partial
from pathlib import Path

import torch
from torch import nn

import quench

ROUNDS, SECONDS_PER_TURN = 9, 0.06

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
"""


def peak_meter(cpu: str, threads: int, folder: Path) -> Callable[[], float]:
    """Gives a function that measures floating-point operations per second on all threads."""
    library = folder / "peak.so"
    flags = ["-O3", f"-march={cpu}", "-mprefer-vector-width=512", "-shared", "-nostdlib"]
    subprocess.run(["clang", *flags, "-xc", "-", "-o", library], input=PEAK.encode(), check=True)
    spin = ctypes.CDLL(str(library)).spin
    spin.restype = ctypes.c_long
    cores = sorted(os.sched_getaffinity(0))

    def rate(index: int) -> float:
        os.sched_setaffinity(0, [cores[index % len(cores)]])
        start = time.perf_counter()
        count: int = spin(ctypes.c_long(20_000_000), (ctypes.c_float * 256)())
        return count / (time.perf_counter() - start)

    def measure() -> float:
        with ThreadPoolExecutor(threads) as pool:
            return sum(pool.map(rate, range(threads)))

    return measure


def cases() -> Iterator[tuple[str, nn.Module, torch.Tensor]]:
    matmuls = [(1024, 1024, 1024), (256, 256, 256), (2048, 2048, 2048), (1, 1024, 4096)]
    matmuls += [(16, 1024, 4096), (4096, 64, 64), (64, 16384, 64), (127, 381, 1531)]
    for m, k, n in matmuls:
        yield f"matmul {m}x{k}x{n}", nn.Linear(k, n), torch.randn(m, k)
    for channels, size, kernel, groups in [
        (64, 56, 3, 1),
        (512, 7, 3, 1),
        (96, 28, 5, 1),
        (144, 56, 3, 144),
    ]:
        layer = nn.Conv2d(channels, channels, kernel, padding="same", groups=groups)
        image = torch.randn(1, channels, size, size).to(memory_format=torch.channels_last)
        yield f"conv {kernel}x{kernel} {channels}x{size}x{size}/{groups}", layer, image


def seconds_per_call(call: Callable[[], object]) -> float:
    time.sleep(0.03)  # The other side's threads stop spinning.
    times: list[float] = []
    while sum(times) < SECONDS_PER_TURN or len(times) < 3:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "word", nargs="?", default="", help="only the cases with this in their name"
    )
    parser.add_argument("--cpu", default="native")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    print(f"{'GFLOP/s':28}{'peak':>8}{'torch':>8}{'Quench':>8}{'of peak':>9}")
    with tempfile.TemporaryDirectory() as name, torch.no_grad():
        folder = Path(name)
        peak = peak_meter(options.cpu, options.threads, folder)
        for title, layer, x in cases():
            if options.word not in title:
                continue
            scripted = torch.jit.script(layer.eval())
            quench.compile(scripted, example_inputs=(x,), cpu=options.cpu).save(folder / "model.so")
            model = quench.load(folder / "model.so", threads=options.threads)
            torch.testing.assert_close(model(x), layer(x), rtol=0, atol=1e-3)
            count = 2 * layer(x).numel() * layer.get_parameter("weight")[0].numel()
            turns = [
                (peak(), *(count / seconds_per_call(partial(side, x)) for side in (layer, model)))
                for _ in range(ROUNDS)
            ]
            highest, theirs, ours = (
                statistics.median(rates) / 1e9 for rates in zip(*turns, strict=True)
            )
            print(
                f"{title:28}{highest:8.0f}{theirs:8.0f}{ours:8.0f}{ours / highest:9.0%}", flush=True
            )


if __name__ == "__main__":
    main()
