"""Compares random programs with LibTorch, and prints each one that disagrees, made small."""

import argparse
import gc
import os
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

import torch

from differential.kernels import draw_kernel
from differential.language import draw_program
from differential.networks import draw_network
from differential.shrink import shrink
from differential.trial import Outcome, Setting, trial

KINDS = {"programs": draw_program, "networks": draw_network, "kernels": draw_kernel}
BATCH = 32
# A program's seed, modulo this, says whether it may write. Those that may not share batches.
STRIDE = 4


def vector_cpus() -> list[str]:
    """One CPU for each vector width that this machine can run."""
    flags = Path("/proc/cpuinfo").read_text().split()
    needs = {"x86-64-v2": "sse4_2", "x86-64-v3": "avx2", "x86-64-v4": "avx512vl"}
    return [name for name, flag in needs.items() if flag in flags] or ["native"]


def batches(seeds: range) -> Iterator[range]:
    stride = STRIDE if len(seeds) > BATCH else 1
    for start in range(0, len(seeds), BATCH * stride):
        for offset in range(stride):
            if batch := seeds[start + offset : start + BATCH * stride : stride]:
                yield batch


def settings_for(kind: str, target: str) -> list[Setting]:
    if kind != "kernels":
        return [Setting(target), Setting(target, optimize=False), Setting(target, moves_state=True)]
    if target != "cpu":
        return [Setting(target)]
    return [Setting(cpu=cpu, threads=threads) for cpu in vector_cpus() for threads in (1, 2, 3)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=KINDS)
    parser.add_argument("--seed", type=int, default=0, help="of the first program")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--target", default="cpu")
    parser.add_argument("--no-shrink", action="store_true")
    options = parser.parse_args()
    os.environ["ONEDNN_MAX_CPU_ISA"] = "AVX512_CORE_BF16"  # With AMX, inf * inf may give NaN.
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    gc.freeze()  # Or each forked process would walk, and so copy, all of torch.

    draw = KINDS[options.kind]
    total, done = Outcome(), 0
    for seeds in batches(range(options.seed, options.seed + options.count)):
        outcome = trial([draw(seed) for seed in seeds], settings_for(options.kind, options.target))
        for fault in {fault.program.name: fault for fault in reversed(outcome.faults)}.values():
            print(fault if options.no_shrink else shrink(fault), flush=True)
        total += outcome
        done += len(seeds)
        counts = ", ".join(f"{count} {what}" for what, count in sorted(total.counts.items()))
        faulty = len({fault.program.name for fault in total.faults})
        print(f"{done} {options.kind}, {faulty} with faults; {counts}", file=sys.stderr, flush=True)
    return 1 if total.faults else 0


if __name__ == "__main__":
    sys.exit(main())
