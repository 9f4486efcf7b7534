"""Checks the answers of the programs in this pack, and times them beside PyTorch."""

import argparse
import json
import os
import re
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import torch

from . import tasks
from .contents import Pack, Program
from .report import Report, failures
from .workers import Pool


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("only", nargs="*", help="products, memory, models, checks, or patterns for whole names")
    add("--no-peers", action="store_true", help="leave out cuBLAS and LibTorch")
    add("--no-timing", action="store_true", help="only check the answers")
    add("--json", type=Path, default=Path("figures.json"), help="where all the figures go")
    add("--kernels", type=int, default=4, help="how many of each model's to print")
    add("--jobs", type=int, default=0, help="how many processes check at once; one a core")
    add("--patience", type=float, default=45, help="the seconds after which a task has hung")
    add("--seconds", type=float, default=540, help="when to stop, and report what there is")
    return parser.parse_args()


def is_chosen(program: Program, patterns: list[str]) -> bool:
    return not patterns or any(p == program.kind or re.fullmatch(p, program.name) for p in patterns)


def tasks_of(pack: Pack, program: Program, folder: Path, peers: bool) -> Iterator[tasks.Task]:
    cases = {"models": tasks.QuenchModel, "checks": tasks.QuenchCase}
    for variant in range(len(pack.manifest.variants)):
        yield cases.get(program.kind, tasks.QuenchBenchmark)(pack, program, variant, folder)
    if peers and program.kind not in cases:
        yield tasks.PeerBenchmark(pack, program, "peer")
    elif peers and program.archive:
        yield from (tasks.PeerModel(pack, program, label) for label in ("fused", "unfused"))


def main() -> int:
    options, pack, start = parse_options(), Pack(Path(sys.argv[0])), time.monotonic()
    programs = [program for program in pack.manifest.programs if is_chosen(program, options.only)]
    if not programs:
        sys.exit(f"error: the pack has only {', '.join(p.name for p in pack.manifest.programs)}")
    # Models take longest to check, and so start first.
    programs.sort(key=lambda program: (program.kind != "models", program.kind == "checks"))
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)  # Neither threads nor a CUDA context survive a fork.
    os.environ.setdefault("CUDA_CACHE_MAXSIZE", str(4 << 30))
    peers = not options.no_peers and not options.no_timing
    seconds = {}
    with tempfile.TemporaryDirectory() as folder:
        work: list[tasks.Task] = [tasks.Ceilings(pack)]
        work += [task for each in programs for task in tasks_of(pack, each, Path(folder), peers)]
        pool = Pool(work, options.jobs, options.patience, start + options.seconds)
        try:
            for stage in ["check"] if options.no_timing else ["check", "time", "profile"]:
                begun = time.monotonic()
                if stage == "profile":
                    pool.attach_profiler()
                pool.check() if stage == "check" else pool.measure(stage)
                seconds[stage] = time.monotonic() - begun
        finally:
            pool.close()

    run: tasks.Figures = {
        "gpu": pool.figures[0].get("gpu", "no GPU"),
        "commit": pack.manifest.commit,
        "variants": {chr(ord("A") + i): text for i, text in enumerate(pack.manifest.variants)},
        "seconds": seconds,
        "programs": {},
    }
    for task, figures in zip(work, pool.figures, strict=True):
        of_kind = run["programs"].setdefault(task.program.kind, {})
        of_kind.setdefault(task.program.name, {})[task.label] = figures
    try:
        options.json.write_text(json.dumps(run, indent=1))
    finally:
        print(Report(run).text(options.kernels))
    return 1 if failures(run) else 0
