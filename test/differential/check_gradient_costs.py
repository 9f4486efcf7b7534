"""Checks at two sizes that a gradient's time grows as that of its forward pass.

A sample of each differentiable entry of PyTorch's operator database is enlarged in every way that
LibTorch takes: along all dimensions of one size, for each of its sizes. Elementwise entries are
left out. The times are the processor's, on one core, so the machine need not be idle.
"""

import argparse
import io
import math
import os
import sys
import time
from collections import Counter
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

import quench
from differential.check_gradients import (
    TYPES,
    Case,
    Sample,
    copies,
    differentiable_entries,
    new_module,
    outcomes,
)

ELEMENTS = [2**n for n in range(5, 16, 2)]
# Caches alone make the larger size this many times slower for each element.
MAX_EXCESS = 3.0
# Less time than this says nothing, and after more a sample grows no further.
MIN_SECONDS, MAX_SECONDS = 5e-4, 5e-3


@dataclass
class GrowingCase(Case):
    pairs: list[list[list[Tensor]]]
    """For each way of growing, the arguments at both sizes."""


def enlarged(x: Tensor, size: int, factor: int) -> Tensor:
    """Square matrices become block diagonal, and so stay regular. Offsets stay in order."""
    if x.shape == (size,) and not x.is_floating_point():
        return x.detach().repeat_interleave(factor)
    repeats = [factor if n == size else 1 for n in x.shape]
    large = x.detach().repeat(repeats)
    if x.shape[-2:] == (size, size) and x.is_floating_point():
        return large * torch.eye(factor).kron(torch.ones(size, size))
    return large


def grown_pair(sample: Any, tensors: list[Tensor], size: int) -> list[list[Tensor]]:
    """Grows them for as long as LibTorch takes them, and its results stay small."""
    growing, ladder = [x for x in tensors if size in x.shape], []
    for elements in ELEMENTS:
        roots = [(elements / max(x.numel(), 1)) ** (1 / x.shape.count(size)) for x in growing]
        larger = [enlarged(x, size, math.ceil(min(roots))) for x in tensors]
        start = time.process_time()
        try:
            with torch.jit.optimized_execution(False):
                results = sample(*copies(larger))
        except (RuntimeError, IndexError):
            break
        ladder.append(larger)
        is_slow = len(ladder) > 2 and time.process_time() - start > MAX_SECONDS
        if is_slow or sum(y.numel() for y in results) > 2 * ELEMENTS[-1]:
            break
    return ladder[-3::2] if len(ladder) > 2 and not same_sizes(ladder[-1], tensors) else []


def same_sizes(first: list[Tensor], second: list[Tensor]) -> bool:
    return [x.shape for x in first] == [x.shape for x in second]


def source_of(flags: list[bool], outputs: int) -> str:
    tensors = [f"x{i}" for i in range(len(flags))]
    wanted = [x for x, flag in zip(tensors, flags, strict=True) if flag]
    total = " + ".join(f"y[{i}].square().sum().real" for i in range(outputs))
    lines = [f"def forward(self, backward, {', '.join(tensors)}):"]
    lines += [f"{x}.requires_grad_()" for x in wanted]
    lines += [f"y = self.sample({', '.join(tensors)})", f"total = {total}"]
    lines += ["found: List[Optional[Tensor]] = []", "if bool(backward):"]
    lines += [f"  found = torch.autograd.grad([total], [{', '.join(wanted)}], allow_unused=True)"]
    return "\n  ".join([*lines, "return total, found\n"])


def case_of(op: Any, sample: Any) -> GrowingCase:
    """Raises unless the sample can be traced, and LibTorch takes it at a larger size."""
    program = Sample(op, sample)
    assert all(x.layout == torch.strided and x.dtype in TYPES for x in program.tensors)
    results = program(*program.tensors)
    assert results and all(y.dtype in TYPES for y in results)
    module = new_module(sample=torch.jit.trace(program, tuple(program.tensors), check_trace=False))
    module.define(source_of([x.requires_grad for x in program.tensors], len(results)))
    saved = torch.jit.load(io.BytesIO(module.save_to_buffer())).sample
    sizes = sorted({n for x in program.tensors for n in x.shape if n > 1})
    pairs = [pair for size in sizes if (pair := grown_pair(saved, program.tensors, size))]
    assert pairs
    return GrowingCase(op.full_name, module, [torch.tensor(True), *program.tensors], [], pairs)


def first_case(op: Any) -> list[Case]:
    torch.manual_seed(0)
    samples = list(op.sample_inputs("cpu", torch.float64, requires_grad=True, set_seed=False))
    samples = [s for s in samples if torch.is_tensor(s.input) or isinstance(s.input, list | tuple)]
    samples = [s for s in samples if not s.kwargs.get("dropout_p")]
    samples.sort(key=lambda s: -len({n for n in getattr(s.input, "shape", ()) if n > 1}))
    for sample in samples[:6]:
        try:
            return [case_of(op, sample)]
        except Exception:
            continue
    return []


def seconds(method: Any, backward: bool, tensors: list[Tensor]) -> float:
    times: list[float] = []
    while len(times) < 2 or (len(times) < 5 and sum(times) < 0.01):
        arguments = [torch.tensor(backward), *copies(tensors)]
        start = time.process_time()
        method(*arguments)
        times.append(time.process_time() - start)
    return min(times)


def excess_in(case: Any, method: Any) -> str | None:
    """A gradient has its input's sizes, and may grow as those do even where a view is taken."""
    for pair in case.pairs:
        try:
            forward = [seconds(method, False, x) for x in pair]
        except quench.RunError:  # LibTorch leaves some arguments unchecked, such as pivots.
            continue
        both = [seconds(method, True, x) for x in pair]
        elements = [
            large.numel() / max(small.numel(), 1) for small, large in zip(*pair, strict=True)
        ]
        growth = max(forward[1] / forward[0], *elements)
        if both[1] > max(MAX_EXCESS * growth * both[0], MIN_SECONDS):
            times = (" and ".join(f"{t * 1e3:.2f}" for t in row) for row in (forward, both))
            sizes = [list(x.shape) for x in pair[1]]
            return "forward {} ms, with the gradient {} ms, up to {}".format(*times, sizes)
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("match", nargs="?", default="", help="a regular expression for entries")
    parser.add_argument("--batch", type=int, default=12, help="entries in one compilation")
    options = parser.parse_args()
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    ops = [op for op in differentiable_entries(options.match) if "Ufunc" not in type(op).__name__]
    counts: Counter[str] = Counter()
    left_out: list[str] = []
    for start in range(0, len(ops), options.batch):
        batch = ops[start : start + options.batch]
        entries = [first_case(op) for op in batch]
        left_out += [op.full_name for op, cases in zip(batch, entries, strict=True) if not cases]
        if not any(entries):
            continue
        for entry, verdict, reason in outcomes([cases for cases in entries if cases], excess_in):
            counts[verdict] += 1
            if reason:
                print(f"{entry}: {verdict}: {reason[:240]}", flush=True)
    print(f"{len(left_out)} could not be enlarged:", *left_out)
    print(", ".join(f"{count} {verdict}" for verdict, count in counts.items()))
    return 1 if counts["wrong"] else 0


if __name__ == "__main__":
    sys.exit(main())
