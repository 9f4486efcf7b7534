"""Runs one model on Quench and on its peers, which take turns.

Each engine has a process of its own, which is stopped while another runs, so that no spinning
thread pool disturbs the next. A peer gets the exact sizes, and is timed if its answer is right.
"""

import contextlib
import math
import multiprocessing
import os
import signal
import statistics
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import torch

import quench

ROUNDS, SECONDS_PER_TURN, SECONDS_TO_PREPARE = 3, 0.15, 300


def leaves(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return leaves(list(value.values()))
    if isinstance(value, list | tuple):
        return [leaf for item in value for leaf in leaves(item)]
    return [value]


def error_of(got: Any, want: Any) -> float:
    """The largest difference in any result, against that result's largest magnitude."""
    if len(leaves(got)) != len(leaves(want)):
        return math.inf
    worst = 0.0
    for ours, theirs in zip(leaves(got), leaves(want), strict=True):
        if not isinstance(theirs, torch.Tensor):
            worst = worst if ours == theirs else math.inf
        elif ours.shape != theirs.shape or ours.dtype != theirs.dtype:
            return math.inf
        elif not torch.equal(ours, theirs):
            error = float((ours.double() - theirs.double()).abs().max() / theirs.abs().max())
            worst = max(worst, error if theirs.is_floating_point() and error >= 0 else math.inf)
    return worst


def libtorch(folder: Path, threads: int) -> Any:
    import torchvision  # noqa: F401 (It registers its operators.)

    return torch.jit.load(folder / "model.pt")


def frozen(folder: Path, threads: int) -> Callable[..., Any]:
    return torch.jit.optimize_for_inference(libtorch(folder, threads).eval())


def onnxruntime(folder: Path, threads: int) -> Callable[..., Any]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(str(folder / "model.onnx"), options)
    names = [each.name for each in session.get_inputs()]

    def run(*arguments: Any) -> list[torch.Tensor]:
        feed = {
            n: torch.as_tensor(x).numpy() for n, x in zip(names, leaves(arguments), strict=False)
        }
        return [torch.from_numpy(result) for result in session.run(None, feed)]

    return run


def compiled(folder: Path, threads: int) -> Callable[..., Any]:
    return quench.load(folder / "model.so", threads=threads)


ENGINES = {"Quench": compiled, "LibTorch": libtorch, "frozen": frozen, "ONNX Runtime": onnxruntime}


def serve(engine: str, folder: Path, threads: int, pipe: Connection) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    torch.set_num_threads(threads)
    torch.set_grad_enabled(False)
    call, want, tolerance = torch.load(folder / "call.pt")
    run = ENGINES[engine](folder, threads)
    for _ in range(3):  # LibTorch optimises after two profiling runs.
        got = run(*call)
    pipe.send(error_of(got, want) <= tolerance)
    # A resumed process may find all its threads on one core.
    first, *others = sorted(os.sched_getaffinity(0))[:threads]
    for thread in map(int, os.listdir("/proc/self/task")):
        os.sched_setaffinity(thread, others if others and thread != os.getpid() else [first])
    # One thread's processor time is what an idle machine would take, whatever else this one runs.
    clock = time.process_time if threads == 1 else time.perf_counter
    while pipe.recv():
        times: list[float] = []
        while len(times) < 2 or sum(times) < SECONDS_PER_TURN:
            start = clock()
            run(*call)
            times.append(clock() - start)
        pipe.send(times[1:])  # The first call has refilled the caches.


def race(folder: Path, engines: list[str], threads: int) -> dict[str, float]:
    """The median seconds of the call in the folder, for each engine that can make it."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__, "torchvision"])
    runners: dict[str, tuple[int, Connection, list[float]]] = {}
    with contextlib.ExitStack() as cleanup:
        for engine in engines:
            pipe, theirs = context.Pipe()
            process = context.Process(target=serve, args=(engine, folder, threads, theirs))
            process.start()
            cleanup.callback(process.kill)
            theirs.close()
            with contextlib.suppress(EOFError):
                if process.pid and pipe.poll(SECONDS_TO_PREPARE) and pipe.recv():
                    os.kill(process.pid, signal.SIGSTOP)
                    runners[engine] = process.pid, pipe, []
                    continue
            process.kill()
        for _ in range(ROUNDS):
            for pid, pipe, times in runners.values():
                os.kill(pid, signal.SIGCONT)
                pipe.send(True)
                times += pipe.recv()
                os.kill(pid, signal.SIGSTOP)
    return {engine: statistics.median(times) for engine, (_, _, times) in runners.items()}
