"""A program with its calls, and the module that holds many programs as its methods."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Dict, List, Optional, Tuple

import torch
import torch.nn.functional as F
from torch import Tensor


@torch.jit.script
class Holder:
    def __init__(self, held: Tensor, count: int) -> None:
        self.held = held
        self.count = count

    def swap(self, other: Tensor) -> Tensor:
        earlier = self.held
        self.held = other
        self.count += 1
        return earlier


@torch.jit.script
def first_positive(tensors: List[Tensor], otherwise: Tensor) -> Tensor:
    for tensor in tensors:
        if bool((tensor > 0).any()):
            return tensor
    return otherwise


@torch.jit.script
def either(maybe: Optional[Tensor], otherwise: Tensor) -> Tensor:
    return otherwise if maybe is None else maybe


# The names that a program may use.
SCOPE = {
    "torch": torch,
    "F": F,
    "Tensor": Tensor,
    "Dict": Dict,
    "List": List,
    "Optional": Optional,
    "Tuple": Tuple,
    "Holder": Holder,
    "first_positive": first_positive,
    "either": either,
}


@dataclass(frozen=True)
class Program:
    name: str
    body: str
    types: dict[str, str]  # Of the parameters, as `--input` spells them.
    calls: list[dict[str, Any]]
    attributes: dict[str, Any]
    is_exact: bool = True  # Whether it computes with numbers that do not round.

    def parameters(self) -> list[str]:
        return [name for name in self.types if re.search(rf"(?<![.\w]){name}\b", self.body)]

    def used_attributes(self) -> dict[str, Any]:
        used = re.findall(r"self\.(\w+)", self.body)
        return {name: value for name, value in self.attributes.items() if name in used}

    def source(self, name: str = "forward") -> str:
        tensor = r"\b(?:b?f|i|u|c|bool)\d*\[.*?\]"
        declared = [f"{k}: {re.sub(tensor, 'Tensor', self.types[k])}" for k in self.parameters()]
        header = f"def {name}({', '.join(['self', *declared])}):"
        return f"{header}\n{textwrap.indent(self.body, '    ')}\n"

    def __str__(self) -> str:
        lines = [f"# {name}: {self.types[name]}" for name in self.parameters()]
        lines += [f"# self.{key} = {brief(value)}" for key, value in self.used_attributes().items()]
        for call in self.calls:
            lines.append("# call " + ", ".join(f"{k}={brief(call[k])}" for k in self.parameters()))
        return "\n".join([*lines, self.source()])


def brief(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(brief, value))}]"
    if not isinstance(value, Tensor):
        return repr(value)
    elements = f" {value.tolist()}" if 0 < value.numel() <= 12 else ""
    return f"<{str(value.dtype)[6:]} {list(value.shape)} by {list(value.stride())}{elements}>"


def module_of(programs: Sequence[Program]) -> Any:
    """Program i is the method `p<i>`, with attributes of its own."""
    attributes = {
        f"{name}_{number}": value
        for number, program in enumerate(programs)
        for name, value in program.used_attributes().items()
    }
    declared = {type(None): Optional[Tensor], list: List[Tensor]}
    annotations = {k: declared[type(v)] for k, v in attributes.items() if type(v) in declared}
    # Methods belong to the class, so each module needs one of its own.
    plain = type("Programs", (torch.nn.Module,), {"__annotations__": annotations})()
    vars(plain).update(attributes)
    module = torch.jit.script(plain.eval())
    resolve = torch._jit_internal.createResolutionCallbackFromEnv(type("Scope", (), SCOPE))
    for number, program in enumerate(programs):
        source = re.sub(r"self\.\w+", rf"\g<0>_{number}", program.source(f"p{number}"))
        module._c._define(module._concrete_type, source, resolve)
    return module
