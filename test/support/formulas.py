"""Compares many short expressions with LibTorch, at the cost of one compilation."""

import functools
import math

import torch
import torch.nn.functional as F  # noqa: F401 (The formulas see this file's names.)

import quench
from harness import assert_same, reloaded
from printing import compile_printed, prefers_printed
from quench._example_types import type_of

FLOATS = [torch.float32, torch.float64, torch.float16, torch.bfloat16]
INTEGERS = [torch.int64, torch.int32, torch.int16, torch.int8, torch.uint8]
DTYPES = [*FLOATS, *INTEGERS, torch.bool]
EDGES = [0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 3.0, math.inf, -math.inf, math.nan]
ERRORS = (RuntimeError, IndexError, ValueError, torch.jit.Error)


def sample(*sizes, dtype=torch.float32):
    if dtype.is_floating_point:
        return (torch.randn(sizes) * 2).to(dtype)
    if dtype == torch.bool:
        return torch.rand(sizes) < 0.5
    return torch.randint(-9 if dtype.is_signed else 0, 10, sizes, dtype=dtype)


def stepped(*sizes, dtype=torch.float32):
    """A sample whose dimensions lie in memory in reverse order, with gaps."""
    whole = sample(*reversed(sizes), 2, dtype=dtype)
    return whole[..., 1].permute(list(reversed(range(len(sizes)))))


def assert_each_same(got, want, where):
    """Allows a small element only its own rounding error, where assert_same allows a sum's."""
    tolerance = max(4 * torch.finfo(want.dtype).eps, 3e-6 if want.dtype == torch.float32 else 1e-13)
    torch.testing.assert_close(
        got,
        want,
        rtol=tolerance,
        atol=4 * torch.finfo(want.dtype).tiny,
        equal_nan=True,
        msg=lambda text: f"{where}: {text}",
    )


def annotation(value):
    if isinstance(value, list):
        return f"List[{annotation(value[0])}]"
    return type(value).__name__


def listed(formulas):
    return [part.strip() for part in formulas.replace("\n", ";").split(";") if part.strip()]


def disagreement(ours, theirs, call, must_raise, same):
    our_arguments, their_arguments = (copied(list(call.values())) for _ in range(2))
    try:
        with torch.no_grad():
            want = theirs(*their_arguments)
    except ERRORS as error:
        reason = str(error).strip().splitlines()[-1]
        try:
            ours(*our_arguments)
        except quench.RunError:
            return None
        return f"must raise {reason}"
    if must_raise:
        return "LibTorch accepts it"
    try:
        same(ours(*our_arguments), want, "result")
        assert_same(our_arguments, their_arguments, "arguments")
    except (AssertionError, quench.RunError) as error:
        return " ".join(str(error).split())
    return None


def copied(value):
    if isinstance(value, list):
        return [copied(item) for item in value]
    if isinstance(value, torch.Tensor):
        return torch.empty_strided(value.shape, value.stride(), dtype=value.dtype).copy_(value)
    return value


def printed_methods(module, texts, parameters, types):
    """A printed graph is a single method, so its first argument picks the formula."""
    lines = [f"def forward(self, which: int, {parameters}) -> Any:", "  result: Any = None"]
    lines += [f"  if which == {n}:\n    result = {text}" for n, text in enumerate(texts)]
    module.define("\n".join([*lines, "  return result\n"]))
    model = compile_printed(module, ["int", *types])
    return model and {f"f{n}": functools.partial(model, n) for n in range(len(texts))}


def compare(formulas, *calls, rejected="", inputs=None, same=assert_same, **options):
    """Each formula must, on each call, give LibTorch's result, or raise if LibTorch does.

    Semicolons or lines part the formulas, and a call is a dictionary of their variables. Those in
    `rejected` must raise. With `inputs` None, all sizes are open.
    """
    texts = listed(formulas) + listed(rejected)
    parameters = ", ".join(f"{name}: {annotation(value)}" for name, value in calls[0].items())
    # Methods belong to the class, so each module needs one of its own.
    module = torch.jit.script(type("Formulas", (torch.nn.Module,), {})())
    # A method that can do nothing but raise would not compile.
    for number, text in enumerate(texts):
        header = f"def f{number}(self, {parameters}, skipped: bool = False):"
        module.define(f"{header}\n  if skipped:\n    return None\n  return {text}\n")
    types = inputs or [type_of(value) for value in calls[0].values()]
    requests = {f"f{n}": [*types, "bool"] for n in range(len(texts))}
    reference = reloaded(module)
    model = (
        prefers_printed() and not options and printed_methods(module, texts, parameters, types)
    ) or quench.compile(module, methods=requests, **options)
    faults = []
    for number, text in enumerate(texts):
        methods = model[f"f{number}"], getattr(reference, f"f{number}")
        for index, call in enumerate(calls):
            if fault := disagreement(*methods, call, number >= len(listed(formulas)), same):
                faults.append(f"{text}, call {index}: {fault}")
                break
    assert not faults, "\n".join(faults)
