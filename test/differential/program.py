"""A program with its calls, and the module that holds many programs as its methods."""

import copy
import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any, Dict, List, Optional, Tuple

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.utils._pytree import tree_leaves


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
    example: dict[str, Any] | None = None  # The call that it is traced with, if it is.

    def parameters(self) -> list[str]:
        """A trace takes only tensors, and keeps the other arguments of its example."""
        used = [name for name in self.types if re.search(rf"(?<![.\w]){name}\b", self.body)]
        return [name for name in used if not self.example or isinstance(self.example[name], Tensor)]

    def takes_gradients(self) -> bool:
        return "requires_grad" in self.body

    def used_attributes(self) -> dict[str, Any]:
        used = re.findall(r"self\.(\w+)", self.body)
        return {name: value for name, value in self.attributes.items() if name in used}

    def source(self, name: str = "forward", body: str | None = None) -> str:
        tensor = r"\b(?:b?f|i|u|c|bool)\d*\[.*?\]"
        declared = [f"{k}: {re.sub(tensor, 'Tensor', self.types[k])}" for k in self.parameters()]
        header = f"def {name}({', '.join(['self', *declared])}):"
        return f"{header}\n{textwrap.indent(body or self.body, '    ')}\n"

    def __str__(self) -> str:
        lines = [f"# {name}: {self.types[name]}" for name in self.parameters()]
        lines += [f"# self.{key} = {brief(value)}" for key, value in self.used_attributes().items()]
        if self.example:
            lines.append(
                "# traced with " + ", ".join(f"{k}={brief(v)}" for k, v in self.example.items())
            )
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


def traced(program: Program) -> Any:
    """The function that tracing makes of the program. It returns the tensors among the results."""
    scope: dict[str, Any] = {**SCOPE}
    whole = replace(program, example=None)
    exec(whole.source(), scope)
    example = {name: copy.deepcopy((program.example or {})[name]) for name in whole.parameters()}
    saved = SimpleNamespace(**copy.deepcopy(program.attributes))

    def function(*arguments: Tensor) -> tuple[Tensor, ...]:
        given = dict(zip(program.parameters(), arguments, strict=True))
        result = scope["forward"](saved, **(example | given))
        return tuple(x for x in tree_leaves(result) if isinstance(x, Tensor))

    arguments = tuple(example[name] for name in program.parameters())
    return torch.jit.trace(function, arguments, check_trace=False)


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
    for number, program in enumerate(programs):
        scope, body = SCOPE, program.body
        if program.example:
            scope = {**SCOPE, "traced": traced(program)}
            body = f"return traced({', '.join(program.parameters())})"
        resolve = torch._jit_internal.createResolutionCallbackFromEnv(type("Scope", (), scope))
        source = re.sub(r"self\.\w+", rf"\g<0>_{number}", program.source(f"p{number}", body))
        module._c._define(module._concrete_type, source, resolve)
    return module
