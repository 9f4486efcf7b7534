"""Cases for the checks of other targets: the benchmarks' models, or those in a file of cases.

Such a file is like those in ../shared/accept, and is read through the harness beside it.
"""

import copy
import functools
import importlib
import io
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from benchmarks.models.benchmark import Benchmark, Factory, built
from benchmarks.models.catalog import select


@dataclass
class BenchmarkCase:
    factory: Factory
    gradients: bool = False
    as_deployed: bool = True

    @functools.cached_property
    def benchmark(self) -> Benchmark:
        return built(self.factory)

    @property
    def name(self) -> str:
        return self.factory.__name__

    @property
    def inputs(self) -> list[str]:
        return self.benchmark.inputs

    @property
    def tolerance(self) -> float:
        return self.benchmark.tolerance

    def build(self) -> tuple[bytes, list[Any]]:
        return self.benchmark.model.save_to_buffer(), self.benchmark.calls


def cases_in(path: Path, names: list[str]) -> list[Any]:
    """Each has a `name`, `inputs`, and `build()`, which gives an archive's bytes and some calls."""
    sys.path.insert(0, str(path.resolve().parent))
    return list(importlib.import_module("harness").select_cases(path, names))


def cases_named(words: list[str]) -> Iterable[Any]:
    """For a command line: `CASES.py [NAME...]`, or the names of benchmarks and suites."""
    if words and words[0].endswith(".py"):
        return cases_in(Path(words[0]), words[1:])
    try:
        return map(BenchmarkCase, select(words or ["workloads"]))
    except LookupError as error:
        sys.exit(f"error: {error}")


def answers(archive: bytes, calls: list[Any]) -> list[Any]:
    """LibTorch's results for the calls in turn, with None for one that raises."""
    module, results = torch.jit.load(io.BytesIO(archive)), []
    for arguments in calls:
        try:
            with torch.no_grad():
                results.append(copy.deepcopy(module(*copy.deepcopy(arguments))))
        except (RuntimeError, torch.jit.Error):
            results.append(None)
    return results
