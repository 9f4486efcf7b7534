"""What the gallery needs to know of a model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Exhibit:
    model: Any  # A ScriptModule.
    inputs: list[str]  # The types that it is compiled for.
    calls: list[tuple[Any, ...]]  # All are compared, and the first is timed.
    tolerance: float = 1e-4  # Of each result's largest magnitude. Integers must be equal.
    original: Any = None  # What to export to ONNX, if not `model`.


# Each file of the gallery has a list `EXHIBITS` of these. A function's name is its model's.
Factory = Callable[[], Exhibit]
