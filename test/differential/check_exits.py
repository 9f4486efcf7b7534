"""Compares the ONNX files and the plain linalg of random programs with LibTorch.

An exit's arguments are row-major and distinct, its Optionals have the first call's type, and the
calls end with the first that raises. A refusal is counted, and is no fault.
"""

import argparse
import copy
import gc
import multiprocessing
import re
import sys
import tempfile
import warnings
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

import quench
from commands import run
from differential.find_faults import KINDS
from differential.program import Program, module_of
from differential.referee import AUTOGRAD, LOST_VALUE, Rounder, excuse
from differential.trial import TOLERANCE, depends_on, disagreement, effects
from exits import LinalgModel, leaves, linalg_leaves, without_sign


def as_exported(program: Program) -> tuple[Program, list[str]]:
    first, types = program.calls[0], dict(program.types)
    for name, text in types.items():
        if optional := re.fullmatch(r"Optional\[(.*)\]", text):
            types[name] = "None" if first[name] is None else optional[1]
    calls = [
        tree_map_only(Tensor, lambda x: x.clone(memory_format=torch.contiguous_format), call)
        for call in program.calls
        if all((call[name] is None) == (first[name] is None) for name in types)
    ]
    return replace(program, calls=calls), [types[name] for name in program.parameters()]


def on_linalg(archive: Path, types: list[str]) -> Any:
    path = archive.with_suffix(".mlir")
    flags = ["--emit=linalg", "--method=p0", *(f"--input={text}" for text in types)]
    done = run("quench", "compile", archive, "-o", path, *flags)
    if done.returncode == 1:
        raise quench.CompileError(done.stderr)
    assert done.returncode == 0, done.stderr
    return LinalgModel(path)


def compare(drawn: Program, kind: str, folder: Path) -> tuple[str, str]:
    """How it has ended, and the details of a fault."""
    program, types = as_exported(drawn)
    archive = folder / "program.pt"
    module_of([replace(program, attributes=copy.deepcopy(program.attributes))]).save(str(archive))
    references = {is_optimised: torch.jit.load(archive).p0 for is_optimised in (True, False)}
    try:
        if kind == "onnx":
            model = quench.compile(
                archive, methods={"p0": types}, target=kind, complex_pairs=True, float64=True
            )
        else:
            model = on_linalg(archive, types)
    except quench.CompileError as error:
        return "refused: " + re.sub(r".*error: ", "", re.split(r"\n(?!.*error: )", str(error))[0])[
            :60
        ], ""
    tolerance = 1e-6 if program.is_exact else TOLERANCE
    for number, call in enumerate(program.calls):
        # LibTorch's optimiser drops dead code that would raise, and has derivatives of its own.
        expected = []
        for is_optimised, reference in references.items():
            with torch.jit.optimized_execution(is_optimised):
                expected.append(effects(reference, program, call))
        want, _, message = expected[0]
        if "bf16" in str(types) + getattr(model, "text", "") or "bfloat16" in str(want):
            return "with bf16 at their ends, which NumPy lacks", ""
        if kind == "onnx":
            ours = effects(model, program, call)
        elif any(theirs[2] for theirs in expected):  # A failed check would end this process.
            break
        else:
            named = model(*(call[name] for name in program.parameters()), method="p0")
            ours = [torch.from_numpy(x) for x in linalg_leaves(named, want)], [], None
            expected = [(list(map(without_sign, leaves(x[0]))), [], None) for x in expected]
        faults = [
            disagreement((ours[0], [], ours[2]), (x[0], [], x[2]), tolerance) for x in expected
        ]
        found = all(faults) and faults[0]
        shown = replace(program, calls=program.calls[: number + 1])
        if found and not (
            re.search(f"{LOST_VALUE}|{AUTOGRAD}|a leaf Variable", message or "")
            or excuse(shown)
            or (not program.is_exact and depends_on(Rounder, shown, TOLERANCE / 4))
        ):
            return "faults", f"{found}\n{replace(shown, calls=shown.calls[-1:])}"
        if found or ((message or ours[2]) and program.used_attributes()):
            break
    return "agree", ""


def trial(family: str, seed: int, kind: str) -> tuple[str, str]:
    try:
        program = KINDS[family](seed)
        module_of([replace(program, attributes=copy.deepcopy(program.attributes))])
    except RuntimeError:
        return "that TorchScript rejects", ""
    with tempfile.TemporaryDirectory() as folder:
        try:
            return compare(program, kind, Path(folder))
        except Exception as error:
            return "faults", f"{type(error).__name__}: {str(error)[:1500]}\n{program.source()}"


def check(family: str, seeds: range, kind: str) -> Counter[str]:
    counts: Counter[str] = Counter()
    for seed in seeds:
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
            try:
                outcome, details = pool.submit(trial, family, seed, kind).result()
            except BrokenProcessPool:
                outcome, details = "faults", "the exported model has crashed"
        counts[outcome] += 1
        if details:
            print(f"seed {seed}: {details}", flush=True)
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("family", choices=KINDS)
    parser.add_argument("exit", choices=["onnx", "linalg"])
    parser.add_argument("--seed", type=int, default=0, help="of the first program")
    parser.add_argument("--count", type=int, default=200)
    options = parser.parse_args()
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    gc.freeze()
    counts = check(options.family, range(options.seed, options.seed + options.count), options.exit)
    print("\n".join(f"{count} {what}" for what, count in counts.most_common()))
    return 1 if counts["faults"] else 0


if __name__ == "__main__":
    sys.exit(main())
