"""Runs code in a process of its own, so that its threads, output and crashes stay there."""

import contextlib
import multiprocessing
import os
import signal
import traceback
import warnings
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import torch

SECONDS_TO_EXIT = 2


class Failure(Exception):
    """A model cannot be built, converted, compiled or run."""


class WrongAnswer(Failure):
    pass


def serve(pipe: Connection, log: Path, steps: Callable[..., Iterator[Any]], *given: Any) -> None:
    with open(log, "w") as file:  # An export that fails prints its whole graph, from C++.
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    warnings.simplefilter("ignore")
    torch.set_grad_enabled(False)
    try:
        for result in steps(*given):
            pipe.send(result)
            if not pipe.recv():
                break
    except Failure as failure:
        pipe.send(failure)
    except Exception as error:
        traceback.print_exc()
        summary = str(error).strip().partition("\n")[0][:120]
        pipe.send(Failure(f"{type(error).__name__}: {summary} (see {log})"))


class Worker:
    """Runs a generator. Between its steps the process is stopped, with any threads that spin."""

    def __init__(self, log: Path, steps: Callable[..., Iterator[Any]], *given: Any) -> None:
        context = multiprocessing.get_context("forkserver")
        # Importing torchvision also registers the operators that the detectors' archives need.
        context.set_forkserver_preload(["torch", "torchvision"])
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=serve, args=(theirs, log, steps, *given))
        self.process.start()
        theirs.close()
        self.log, self.is_stopped = log, False

    def resume(self, goes_on: bool) -> None:
        assert self.process.pid
        self.is_stopped = False
        os.kill(self.process.pid, signal.SIGCONT)
        self.pipe.send(goes_on)

    def step(self) -> Any:
        """What the generator yields next."""
        assert self.process.pid
        try:
            if self.is_stopped:
                self.resume(goes_on=True)
            result = self.pipe.recv()
        except (EOFError, ConnectionError, ProcessLookupError):
            self.process.join()
            status = self.process.exitcode or 0
            cause = signal.strsignal(-status) if status < 0 else f"status {status}"
            raise Failure(f"the process ended: {cause} (see {self.log})") from None
        if isinstance(result, Failure):
            raise result
        os.kill(self.process.pid, signal.SIGSTOP)
        self.is_stopped = True
        return result

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, *_: object) -> None:
        if self.is_stopped:
            with contextlib.suppress(ConnectionError, ProcessLookupError):
                self.resume(goes_on=False)
        self.process.join(SECONDS_TO_EXIT)
        self.process.kill()
        self.process.join()
        self.pipe.close()


def single_step(function: Callable[..., Any], *given: Any) -> Iterator[Any]:
    yield function(*given)


def isolated(log: Path, function: Callable[..., Any], *given: Any) -> Any:
    with Worker(log, single_step, function, *given) as worker:
        return worker.step()
