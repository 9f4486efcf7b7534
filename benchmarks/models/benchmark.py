"""What the runner needs to know of a model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch


@dataclass(frozen=True)
class Benchmark:
    model: Any  # A ScriptModule.
    inputs: list[str]  # The types that it is compiled for.
    calls: list[tuple[Any, ...]]  # All are compared, and the first is timed.
    tolerance: float = 1e-4  # Of each result's largest magnitude. Integers must be equal.
    # The Python module, which exports to ONNX more often than `model` does. The export traces it,
    # so a model whose control flow depends on its inputs' values must leave this out.
    original: Any = None


# A factory's name is its model's, and its docstring describes the timed call in the tables.
Factory = Callable[[], Benchmark]


def built(factory: Factory) -> Benchmark:
    """With the same weights and inputs each time."""
    torch.manual_seed(0)
    with torch.no_grad():
        return factory()


def scripted(
    module: Any, inputs: list[str], calls: list[tuple[Any, ...]], tolerance: float = 1e-4
) -> Benchmark:
    return Benchmark(torch.jit.script(module.eval()), inputs, calls, tolerance, module)


def traced(
    module: Any, inputs: list[str], calls: list[tuple[Any, ...]], tolerance: float = 1e-4
) -> Benchmark:
    trace = torch.jit.trace(module.eval(), calls[0], check_trace=False)
    for call in calls[1:]:  # A trace may hold only for its own sizes.
        torch.testing.assert_close(trace(*call), module(*call), rtol=1e-3, atol=1e-3)
    return Benchmark(trace, inputs, calls, tolerance, module)
