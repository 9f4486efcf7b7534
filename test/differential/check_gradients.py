"""Compares gradients with LibTorch's on the differentiable entries of PyTorch's operator database.

Each entry's samples are traced with dynamic sizes, and a scripted method takes the gradient of a
random weighting of their results. A wrong answer fails the run; refusals are counted.
"""

import argparse
import io
import random
import re
import sys
import unittest
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor
from torch.utils import _pytree as pytree

import quench

# Results that are random, undefined or not unique, and operators for sparse tensors or training.
LEFT_OUT = re.compile(
    r"rand|normal$|normal\.|bernoulli|rrelu|dropout|fractional_max|empty|resize|lowrank|sparse"
    r"|backward|chalf|linalg\.eig$|eigvals$|_attention_forward$"
)
# Their vectors' signs are arbitrary, so their squares are compared.
UNSIGNED = re.compile(r"svd$|eigh$")
TYPES = {
    torch.bool: "bool", torch.uint8: "u8", torch.int32: "i32", torch.int64: "i64",
    torch.float32: "f32", torch.float64: "f64", torch.complex128: "c128",
}  # fmt: skip


class Sample(torch.nn.Module):
    """Applies an operator to one sample, whose tensors are the arguments."""

    def __init__(self, op: Any, sample: Any) -> None:
        super().__init__()
        self.op = op
        self.leaves, self.tree = pytree.tree_flatten((sample.input, sample.args, sample.kwargs))
        self.tensors = [x for x in self.leaves if torch.is_tensor(x)]

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        given = iter(tensors)
        leaves = [next(given) if torch.is_tensor(x) else x for x in self.leaves]
        first, args, kwargs = pytree.tree_unflatten(leaves, self.tree)
        results = [
            y for y in pytree.tree_leaves(self.op(first, *args, **kwargs)) if y.requires_grad
        ]
        return tuple(y * y.conj() if UNSIGNED.search(self.op.name) else y for y in results)


@dataclass
class Case:
    entry: str
    module: torch.jit.ScriptModule
    arguments: list[Tensor]
    expected: list[Tensor | None]


def source_of(flags: list[bool], outputs: int, order: int) -> str:
    """For the second order, the gradient is taken of the sum of the first one's squares."""
    tensors, seeds = [f"x{i}" for i in range(len(flags))], [f"s{i}" for i in range(outputs)]
    wanted = [x for x, flag in zip(tensors, flags, strict=True) if flag]
    take = f"torch.autograd.grad({{}}, [{', '.join(wanted)}], allow_unused=True, create_graph={{}})"
    lines = [f"def forward(self, {', '.join(tensors + seeds)}):"]
    lines += [f"{x}.requires_grad_()" for x in wanted]
    lines += [f"y = self.sample({', '.join(tensors)})"]
    total = " + ".join(f"(y[{i}] * {seed}).sum().real" for i, seed in enumerate(seeds))
    if order == 2:
        lines += [f"first = {take.format(f'[{total}]', True)}", "total = x0.new_zeros([]).double()"]
        lines += [
            "for g in first:",
            "  if g is not None:",
            "    total = total + (g * g).sum().real",
        ]
        total = "total"
    return "\n  ".join([*lines, f"return {take.format(f'[{total}]', False)}\n"])


def new_module(**children: torch.jit.ScriptModule) -> Any:
    """Methods belong to the class, so each module needs one of its own."""
    module = type("Gradients", (torch.nn.Module,), {})()
    for name, child in children.items():
        module.add_module(name, child)
    return torch.jit.script(module)


def copies(tensors: list[Tensor]) -> list[Tensor]:
    return [x.detach().clone() for x in tensors]


def case_of(op: Any, sample: Any, order: int) -> Case:
    """Raises unless the sample can be traced and saved, and LibTorch can differentiate it."""
    program = Sample(op, sample)
    assert all(x.layout == torch.strided and x.dtype in TYPES for x in program.tensors)
    seeds = [torch.randn_like(y) for y in program(*program.tensors)]
    assert seeds and all(seed.dtype in TYPES for seed in seeds)
    traced = torch.jit.trace(program, tuple(program.tensors), check_trace=False)
    module = new_module(sample=traced)
    module.define(source_of([x.requires_grad for x in program.tensors], len(seeds), order))
    arguments = copies(program.tensors + seeds)
    expected = torch.jit.load(io.BytesIO(module.save_to_buffer()))(*copies(arguments))
    return Case(op.full_name, module, arguments, expected)


def cases_of(op: Any, options: argparse.Namespace) -> list[Case]:
    torch.manual_seed(options.seed)
    samples = list(op.sample_inputs("cpu", options.dtype, requires_grad=True, set_seed=False))
    random.Random(options.seed).shuffle(samples)
    samples = [sample for sample in samples if not sample.kwargs.get("dropout_p")]
    samples.sort(key=lambda s: torch.is_tensor(s.input) and s.input.numel() < 2)
    cases: list[Case] = []
    for sample in samples[: 4 * options.samples]:
        if len(cases) < options.samples:
            try:
                cases.append(case_of(op, sample, options.order))
            except Exception:
                continue
    return cases


def type_of(x: Tensor) -> str:
    return f"{TYPES[x.dtype]}[{','.join('?' if n > 1 else str(n) for n in x.shape)}]"


def fault_in(case: Case, got: list[Tensor | None]) -> str | None:
    """No gradient and a gradient of zeros count as the same."""
    for ours, theirs in zip(got, case.expected, strict=True):
        if ours is None and theirs is None:
            continue
        ours = torch.zeros_like(theirs) if ours is None else ours
        theirs = torch.zeros_like(ours) if theirs is None else theirs
        # Where LibTorch gives NaN, the derivative is not defined, or LibTorch has lost it.
        ours = torch.where(theirs.isnan(), theirs, ours) if ours.shape == theirs.shape else ours
        scale = max([1.0, *theirs[theirs.isfinite()].abs().tolist()])
        try:
            torch.testing.assert_close(ours, theirs, rtol=0, atol=2e-6 * scale, equal_nan=True)
        except AssertionError as error:
            return " ".join(str(error).split())
    return None


def outcome_of(case: Case, method: Any) -> str | None:
    return fault_in(case, method(*copies(case.arguments)))


def outcomes(
    entries: list[list[Case]], judge: Callable[[Case, Any], str | None] = outcome_of
) -> Iterator[tuple[str, str, str]]:
    """Compiles the entries together, and in halves if that fails."""
    cases = {f"case{n}": case for n, case in enumerate(sum(entries, []))}
    module = new_module(**{f"{name}_": case.module for name, case in cases.items()})
    for name, case in cases.items():
        names = ", ".join(f"x{i}" for i in range(len(case.arguments)))
        module.define(f"def {name}(self, {names}):\n  return self.{name}_({names})\n")
    try:
        methods = {name: [type_of(x) for x in case.arguments] for name, case in cases.items()}
        model = quench.compile(module, methods=methods)
    except (quench.CompileError, RuntimeError) as error:
        if len(entries) > 1:
            yield from outcomes(entries[: len(entries) // 2], judge)
            yield from outcomes(entries[len(entries) // 2 :], judge)
        else:
            reason = str(error).splitlines()[0].partition("error: ")[2]
            has_line = type(error) is not RuntimeError and re.search(r":\d+: error: ", str(error))
            yield entries[0][0].entry, "refused" if has_line else "wrong", reason or str(error)
        return
    faults: dict[str, str | None] = {}
    for name, case in cases.items():
        try:
            fault = judge(case, model[name])
        except quench.RunError as error:
            fault = str(error).splitlines()[0]
        faults[case.entry] = faults.get(case.entry) or fault
    for entry, fault in faults.items():
        yield entry, "wrong" if fault else "passed", fault or ""


def differentiable_entries(match: str, dtype: torch.dtype = torch.float64) -> list[Any]:
    warnings.filterwarnings("ignore")
    torch.set_num_threads(1)
    # PyTorch's test utilities import `expecttest` for a base class that nothing here uses.
    sys.modules.setdefault("expecttest", SimpleNamespace(TestCase=unittest.TestCase))  # type: ignore
    from torch.testing._internal.common_methods_invocations import op_db

    return [
        op
        for op in op_db
        if op.supports_autograd
        and dtype in op.supported_backward_dtypes("cpu")
        and re.search(match, op.full_name)
        and not LEFT_OUT.search(op.full_name)
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("match", nargs="?", default="", help="a regular expression for entries")
    parser.add_argument("--samples", type=int, default=2, help="for each entry")
    parser.add_argument("--order", type=int, choices=[1, 2], default=1)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--batch", type=int, default=12, help="entries in one compilation")
    parser.add_argument("--complex", action="store_true", help="in place of real samples")
    options = parser.parse_args()
    options.dtype = torch.complex128 if options.complex else torch.float64
    ops = differentiable_entries(options.match, options.dtype)
    counts: Counter[str] = Counter()
    for start in range(0, len(ops), options.batch):
        entries = [cases_of(op, options) for op in ops[start : start + options.batch]]
        if not any(entries):
            continue
        for entry, verdict, reason in outcomes([cases for cases in entries if cases]):
            counts[verdict] += 1
            if reason:
                print(f"{entry}: {verdict}: {reason[:240]}", flush=True)
    print(", ".join(f"{counts[verdict]} {verdict}" for verdict in ["passed", "refused", "wrong"]))
    return 1 if counts["wrong"] else 0


if __name__ == "__main__":
    sys.exit(main())
