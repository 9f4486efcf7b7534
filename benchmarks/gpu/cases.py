"""Reads files of cases like those in ../shared/accept, through the harness beside them."""

import copy
import importlib
import io
import sys
from pathlib import Path
from typing import Any

import torch


def harness_of(path: Path) -> Any:
    sys.path.insert(0, str(path.resolve().parent))
    return importlib.import_module("harness")


def cases_in(path: Path, names: list[str]) -> list[Any]:
    """Each has a `name`, `inputs`, and `build()`, which gives an archive's bytes and some calls."""
    return list(harness_of(path).select_cases(path, names))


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
