"""Tells whether a disagreement is one that docs/reference/differences.md allows.

It runs the program again, and watches for an operator whose result PyTorch does not define.
"""

import contextlib
import copy
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from differential.program import Program, module_of

# What LibTorch raises when its interpreter has lost a value.
LOST_VALUE = "but got None|expected bool"
# PyTorch leaves open which tensors an operator saves, and so whether a write to one raises. The
# second is its fault in the gradient of an empty batch.
AUTOGRAD = "modified by an inplace|returned an invalid gradient"
SCATTERS = {"scatter_add_", "index_add_", "index_fill_", "index_put_"}
SUMS = {"sum", "cumsum", "cumsum_", "mm", "bmm", "mv", "dot", "addmm", "convolution", "addcmul"}


def places(tensor: Tensor) -> Tensor:
    count = tensor.untyped_storage().nbytes() // tensor.element_size()
    return torch.arange(count).as_strided(tensor.size(), tensor.stride(), tensor.storage_offset())


def overlap(target: Tensor, source: Tensor) -> bool:
    """Whether an element of the source may be written before it is read."""
    if target.untyped_storage().data_ptr() != source.untyped_storage().data_ptr():
        return False
    written, read = places(target), places(source)
    return not torch.equal(written, read) and bool(torch.isin(read, written).any())


def may_round(tensor: Tensor) -> bool:
    if not tensor.is_floating_point():
        return False
    finite = tensor[tensor.isfinite()].double()
    largest = 2**15 if tensor.element_size() > 2 else 2**7
    return bool(((finite.abs() > largest) | ((finite * 64).frac() != 0)).any())


def leaves_range(source: Tensor, dtype: torch.dtype) -> bool:
    if not source.is_floating_point() or dtype.is_floating_point or dtype == torch.bool:
        return False
    limits = torch.iinfo(dtype)
    return not bool(((source.double() >= limits.min) & (source.double() < limits.max)).all())


class Referee(TorchDispatchMode):
    def __init__(self, is_exact: bool) -> None:
        super().__init__()
        self.is_exact = is_exact
        self.excuse: str | None = None

    def __torch_dispatch__(self, operator: Any, types: Any, args: Any, kwargs: Any = None) -> Any:
        name = operator.overloadpacket.__name__
        tensors = [argument for argument in args if isinstance(argument, Tensor)]
        if name.endswith("_") and tensors[0].numel():
            if any(overlap(tensors[0], source) for source in tensors[1:]):
                self.excuse = "an input overlaps the target"
            if places(tensors[0]).unique().numel() < tensors[0].numel():
                self.excuse = "the target overlaps itself"
        earlier = self.excuse
        if name in SCATTERS:
            self.excuse = "a scatter raises part of the way"
        result = operator(*args, **(kwargs or {}))
        self.excuse = earlier
        if self.is_exact and name in SUMS and any(map(may_round, [*tensors, result])):
            self.excuse = "a sum rounds"
        if name in ("_to_copy", "copy_") and leaves_range(tensors[-1], result.dtype):
            self.excuse = "a conversion overflows"
        if name == "div" and result.is_floating_point() and not bool(tensors[-1].all()):
            self.excuse = "the sign of a zero shows"
        return result


def last_result(program: Program, context: Any = None) -> Any:
    """None if the last call raises. Python would also run the dead code that scripting drops."""
    module = module_of([replace(program, attributes=copy.deepcopy(program.attributes))])
    result = None
    for call in copy.deepcopy(program.calls):
        result = None
        recording = torch.set_grad_enabled(program.takes_gradients())
        with contextlib.suppress(Exception), recording, context or contextlib.nullcontext():
            result = module.p0(*(call[name] for name in program.parameters()))
    return result


def excuse(program: Program) -> str | None:
    last_result(program, referee := Referee(program.is_exact))
    return referee.excuse


class Rounder(TorchDispatchMode):
    """Moves each new f32 by about its last bit, as another order of the arithmetic would."""

    def __torch_dispatch__(self, operator: Any, types: Any, args: Any, kwargs: Any = None) -> Any:
        result = operator(*args, **(kwargs or {}))
        is_new = not operator.is_view and operator._schema.returns[0].alias_info is None
        if is_new and isinstance(result, Tensor) and result.dtype == torch.float32:
            result.mul_(
                1 + torch.randn(result.shape, generator=torch.Generator()) * torch.finfo().eps
            )
        return result
