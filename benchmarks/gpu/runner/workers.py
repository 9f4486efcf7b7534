"""Runs the tasks' stages in processes, so that a fault or a hang costs only the task that had it.

A task stays with the worker that checked it. If that has died, its successor checks the task again.
"""

import multiprocessing
import os
import time
from collections.abc import Sequence
from multiprocessing.connection import Connection, wait
from typing import Any

import torch

from . import timing
from .tasks import Figures, Task

# Starts the profiler, which takes a while and so is done by all workers at once.
ATTACH = "attach"


def summary(error: Exception) -> str:
    lines = [line for line in str(error).strip().splitlines() if line.strip()] or [""]
    is_traceback = "TorchScript" in lines[0]
    return f"{type(error).__name__}: {lines[-1 if is_traceback else 0][:200]}"


def context_works() -> bool:
    try:
        timing.synchronize()
    except RuntimeError:
        return False
    return True


def serve(tasks: Sequence[Task], connection: Connection) -> None:
    torch.set_grad_enabled(False)
    checked: set[int] = set()
    while True:
        index, stage = connection.recv()
        figures: Figures = {}
        try:
            if tasks[index].device == "cuda":
                torch.cuda.synchronize()  # Makes the context, which no task is to be timed for.
            if stage == ATTACH:
                with timing.traced():
                    pass
            else:
                if stage != "check" and index not in checked:
                    tasks[index].run("check")
                checked.add(index)
                figures = tasks[index].run(stage)
            timing.synchronize()
            torch.cuda.empty_cache()
        except Exception as error:
            figures = {"problem": f"{stage}: {summary(error)}", "has_failed": True}
        connection.send((figures, context_works()))


class Worker:
    def __init__(self, tasks: Sequence[Task]) -> None:
        self.tasks = tasks
        self.process: Any = None
        self.timed: list[int] = []

    def start(self, index: int, stage: str) -> None:
        if self.process is None:
            context = multiprocessing.get_context("fork")
            self.connection, theirs = context.Pipe()
            self.process = context.Process(target=serve, args=(self.tasks, theirs), daemon=True)
            self.process.start()
            theirs.close()
        self.index, self.stage, self.started = index, stage, time.monotonic()
        self.connection.send((index, stage))

    def finish(self) -> Figures:
        """Ends the process if it has no answer by now, or can no longer use the GPU."""
        problem = f"no answer in {time.monotonic() - self.started:.0f} s"
        try:
            if self.connection.poll():
                figures, is_usable = self.connection.recv()
                if not is_usable:
                    self.stop()
                return dict(figures)
        except (EOFError, ConnectionError):
            self.process.join(1)
            problem = f"crashed with status {self.process.exitcode}"
        self.stop()
        return {"problem": f"{self.stage}: {problem}", "has_failed": True}

    def stop(self) -> None:
        if self.process is not None:
            self.process.kill()
            self.process.join(5)
            self.process = None


class Pool:
    """`figures` has an entry for each task. No stage outlasts `patience`, nor any the deadline."""

    def __init__(self, tasks: Sequence[Task], jobs: int, patience: float, deadline: float) -> None:
        self.tasks, self.patience, self.deadline = tasks, patience, deadline
        self.workers = [Worker(tasks) for _ in range(jobs or len(os.sched_getaffinity(0)))]
        self.figures: list[Figures] = [{} for _ in tasks]

    def check(self) -> None:
        idle, busy = list(self.workers), list[Worker]()
        for index in range(len(self.tasks)):
            if not idle:
                idle.append(self.next_done(busy))
            if self.has_time(index, "check"):
                busy.append(worker := idle.pop())
                worker.start(index, "check")
                worker.timed += [index] * self.tasks[index].is_timed
        while busy:
            self.next_done(busy)

    def attach_profiler(self) -> None:
        busy = [w for w in self.workers if w.timed and time.monotonic() < self.deadline]
        for worker in busy:
            worker.start(worker.timed[0], ATTACH)
        while busy:
            self.next_done(busy)

    def measure(self, stage: str) -> None:
        """One task at a time, so that it has the GPU to itself."""
        owners = {index: worker for worker in self.workers for index in worker.timed}
        for index, worker in sorted(owners.items()):
            if not self.figures[index].get("has_failed") and self.has_time(index, stage):
                worker.start(index, stage)
                self.next_done([worker])

    def close(self) -> None:
        for worker in self.workers:  # All at once, as a context takes a while to end.
            if worker.process is not None:
                worker.process.kill()
        for worker in self.workers:
            worker.stop()

    def has_time(self, index: int, stage: str) -> bool:
        if time.monotonic() < self.deadline:
            return True
        self.figures[index].setdefault("problem", f"{stage}: no time was left")
        return False

    def next_done(self, busy: list[Worker]) -> Worker:
        """Takes the first worker that answers out of the list, or the oldest if its time is up."""
        limit = min(busy[0].started + self.patience, self.deadline)
        ready = wait([worker.connection for worker in busy], max(limit - time.monotonic(), 0))
        worker = next((worker for worker in busy if worker.connection in ready), busy[0])
        busy.remove(worker)
        taken, figures = time.monotonic() - worker.started, worker.finish()
        if worker.stage != ATTACH:  # Its problem will show again, in the task that it concerns.
            merge(self.figures[worker.index], figures | {"seconds": {worker.stage: taken}})
        return worker


def merge(figures: Figures, more: Figures) -> None:
    for key, value in more.items():
        if isinstance(value, dict):
            merge(figures.setdefault(key, {}), value)
        else:
            figures.setdefault(key, value)
