"""Compares many small expressions with LibTorch's, for the price of one compilation."""

import math
import typing

import pytest
import torch

import quench
from harness import compiled, reloaded

NAMES = {"math": math, "torch": torch, "Tensor": torch.Tensor, **vars(typing)}


def scripted(source):
    """The function `program` of a TorchScript source text."""
    unit = torch._C.CompilationUnit()
    unit.define(source, NAMES.get)
    return unit.program


def selecting(parameters, expressions):
    """A source whose first argument picks an expression. Statements and "; " may precede one."""
    lines = [f"def program(which: int, {parameters}) -> Any:", "  result: Any = None"]
    for which, expression in enumerate(expressions):
        *statements, value = expression.split("; ")
        lines.append(f"  if which == {which}:")
        lines += [f"    {line}" for line in [*statements, f"result = {value}"]]
    return "\n".join([*lines, "  return result\n"])


def outcome(program, errors, *arguments):
    try:
        return program(*arguments)
    except errors:
        return "an error"


def check_expressions(parameters, expressions, calls, tolerance=0.0):
    """On every call, each expression must fail on both sides, or agree.

    Without a tolerance, floats must agree in every bit.
    """
    program = scripted(selecting(parameters, expressions))
    calls = list(calls)
    model = compiled(program, None, len(calls[0]) + 1, example_inputs=(0, *calls[0]))
    reference = reloaded(program)
    differences = []
    for which, expression in enumerate(expressions):
        for call in calls:
            want = outcome(reference, (RuntimeError, torch.jit.Error), which, *call)
            got = outcome(model, quench.RunError, which, *call)
            if tolerance and isinstance(want, float):
                same = got == pytest.approx(want, rel=tolerance, abs=1e-320, nan_ok=True)
            else:
                same = repr(got) == repr(want)
            if not same:
                differences.append(f"{expression} on {call}: {got}, expected {want}")
    assert not differences, "\n".join(differences[:20])


def check_folded(expressions):
    """Each expression is a constant that the compiler must find, or it meets an undefined call."""
    lines = ["def program():"]
    for expression in expressions:
        value = reloaded(scripted(f"def program():\n  return {expression}\n"))()
        lines.append(f"  if {expression} != {value!r}:\n    torch.save(0, 'unreachable')")
    quench.compile(scripted("\n".join([*lines, "  return 0\n"])), [])
