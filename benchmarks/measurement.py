"""Compiles one model, checks each engine's answer, and times the engines in turns."""

import contextlib
import os
import resource
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

import quench
from benchmarks.cache import Files, model_files
from benchmarks.converters import convert
from benchmarks.engines import ENGINES
from benchmarks.models.benchmark import Factory
from benchmarks.results import DIFFERS, FAILS, Measurement, Timing
from benchmarks.workers import Failure, Worker, WrongAnswer, isolated

ROUNDS = 5
# LibTorch profiles a graph before it optimises it, so its third call is the first typical one.
WARM_UP_CALLS = 3


@dataclass(frozen=True)
class Options:
    cache: Path
    threads: int
    seconds: float  # For each engine, over all rounds.
    precision: str = "full"
    engines: tuple[str, ...] = tuple(ENGINES)


def compile_library(files: Files, precision: str) -> float:
    """Gives the seconds that it took."""
    command = ["quench", "compile", str(files.archive), "-o", str(files.library)]
    command += [f"--precision={precision}", *(f"--input={t}" for t in files.reference().inputs)]
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        raise Failure(f"quench compile failed:\n{done.stderr}")
    return time.perf_counter() - start


def check_library(files: Files, threads: int) -> float:
    """Gives the largest error. One library serves all calls, where a peer gets only the first."""
    model, reference = quench.load(files.library, threads=threads), files.reference()
    return max(reference.check(model(*call), index) for index, call in enumerate(reference.calls))


def peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def pin_threads(count: int) -> None:
    """Gives the calling thread a core of its own: a resumed process may have all threads on one."""
    first, *others = sorted(os.sched_getaffinity(0))[:count]
    for thread in map(int, os.listdir("/proc/self/task")):
        with contextlib.suppress(ProcessLookupError):  # It has just ended.
            os.sched_setaffinity(thread, others if others and thread != os.getpid() else [first])


def turns(engine: str, files: Files, options: Options) -> Iterator[int | list[float]]:
    """Yields the bytes that the engine needed for a right answer, and then each turn's times."""
    torch.set_num_threads(1)  # For the comparison, which must leave no pool beside the engine's.
    reference = files.reference()
    before = peak_bytes()
    call = ENGINES[engine](files, options.threads, reference.calls[0])
    for _ in range(WARM_UP_CALLS - 1):
        call()
    answer, growth = call(), peak_bytes() - before
    reference.check(answer)
    pin_threads(options.threads)
    yield growth
    while True:
        times: list[float] = []
        end = time.perf_counter() + options.seconds / ROUNDS
        while not times or time.perf_counter() < end:
            start = time.perf_counter()
            call()
            times.append(time.perf_counter() - start)
        yield times[1:] or times  # The first call refills the caches, which a long one dwarfs.


def rounded(value: float) -> float:
    return float(f"{value:.4g}")


def race(engines: list[str], files: Files, options: Options) -> dict[str, Timing | str]:
    """Each engine's timing, or why it has none."""
    outcomes: dict[str, Timing | str] = {}
    workers: dict[str, tuple[Worker, int]] = {}
    with contextlib.ExitStack() as stack:
        for engine in engines:
            worker = stack.enter_context(Worker(files.log(engine), turns, engine, files, options))
            try:
                workers[engine] = worker, worker.step()
            except Failure as failure:
                if engine in ("Quench", "LibTorch"):
                    raise
                print(f"  {engine}: {failure}", flush=True)
                outcomes[engine] = DIFFERS if isinstance(failure, WrongAnswer) else FAILS
        times: dict[str, list[float]] = {engine: [] for engine in workers}
        for _ in range(ROUNDS):
            for engine, (worker, _) in workers.items():
                times[engine] += worker.step()
    for engine, (_, growth) in workers.items():
        low, median, high = map(rounded, 1e3 * np.quantile(times[engine], [0.25, 0.5, 0.75]))
        outcomes[engine] = Timing(median, low, high, len(times[engine]), rounded(growth / 1e6))
    return outcomes


def measure(factory: Factory, options: Options) -> Measurement:
    """Raises `Failure` unless Quench compiles the model and gives LibTorch's answers."""
    files = model_files(factory, options.cache)
    try:
        compile_seconds = compile_library(files, options.precision)
        library_bytes = files.library.stat().st_size
        error = isolated(files.log("check"), check_library, files, options.threads)
        obstacles = {engine: convert(engine, factory, files) for engine in options.engines}
        timings = race([e for e in options.engines if not obstacles[e]], files, options)
    finally:
        files.library.unlink(missing_ok=True)
    return Measurement(
        description=factory.__doc__ or "",
        error=rounded(error),
        compile_seconds=rounded(compile_seconds),
        archive_mb=rounded(files.archive.stat().st_size / 1e6),
        library_mb=rounded(library_bytes / 1e6),
        engines={engine: obstacles[engine] or timings[engine] for engine in options.engines},
    )
