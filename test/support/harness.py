"""Compares compiled programs with LibTorch, on the default executor that users get."""

import copy
import io

import pytest
import torch

import quench
from closeness import wrong_elements
from printing import compile_printed, prefers_printed

TOLERANCE = {torch.float16: 4e-3, torch.bfloat16: 2e-2, torch.float64: 1e-11}


def script(program):
    if isinstance(program, torch.jit.ScriptModule | torch.jit.ScriptFunction):
        return program
    return torch.jit.script(program.eval() if isinstance(program, torch.nn.Module) else program)


def reloaded(scripted):
    """The reference is the saved program, as the compiler sees it, with state of its own."""
    return torch.jit.load(io.BytesIO(scripted.save_to_buffer()))


def compiled(scripted, inputs, given, **options):
    """With QUENCH_TEST_PRINTED, compiles the printed graph if that holds all the program's data.

    It never holds other methods, nor the defaults of the arguments after the `given` ones.
    """
    if prefers_printed() and "methods" not in options:
        saved = reloaded(scripted)
        is_alone = saved._c._method_names() == ["forward"]
        if is_alone and given == len(saved.forward.schema.arguments) - 1:
            if model := compile_printed(saved, inputs, **options):
                return model
    return quench.compile(scripted, inputs, **options)


def assert_same(got, want, where="result"):
    if isinstance(want, torch.Tensor):
        assert isinstance(got, torch.Tensor), f"{where}: {got!r}, expected a tensor"
        types = [f"{x.dtype} {list(x.shape)}" for x in (got, want)]
        assert types[0] == types[1], f"{where}: {types[0]}, expected {types[1]}"
        wrong = wrong_elements(got, want, TOLERANCE.get(want.dtype.to_real(), 2e-5), 1e-3)
        assert not wrong.any(), (
            f"{where}: {got[wrong][:4].tolist()} at {wrong.nonzero()[:4].tolist()},"
            f" expected {want[wrong][:4].tolist()}"
        )
    elif isinstance(want, dict):
        assert_same(list(got.items()), list(want.items()), where)
    elif isinstance(want, list | tuple):
        assert isinstance(got, list if isinstance(want, list) else tuple), f"{where}: {got!r}"
        assert len(got) == len(want), f"{where}: {got!r}, expected {want!r}"
        for index, (ours, theirs) in enumerate(zip(got, want, strict=True)):
            assert_same(ours, theirs, f"{where}[{index}]")
    else:
        inexact = isinstance(want, float | complex)
        expected = pytest.approx(want, rel=1e-5, nan_ok=True) if inexact else want
        assert type(got) is type(want) and got == expected, f"{where}: {got!r}, expected {want!r}"


class raises(tuple):
    """The arguments of a call that both LibTorch and Quench must reject."""

    def __new__(cls, *arguments):
        return super().__new__(cls, arguments)


def check(program, inputs, *calls, **options):
    """Compiles a function or module once, makes each call in turn on both, and returns the model.

    With `inputs` None, the dtypes and ranks are the first call's and all sizes are open. If all
    calls must raise, the compiler may say so instead, and the result is None.
    """
    scripted = script(program)
    examples = tuple(calls[0]) if inputs is None else None
    given = min(map(len, calls), default=0)
    try:
        model = compiled(scripted, inputs, given, example_inputs=examples, **options)
    except quench.CompileError as error:
        all_raise = calls and all(isinstance(call, raises) for call in calls)
        if not all_raise or "every call of forward raises" not in str(error):
            raise
        model = None
    reference = reloaded(scripted)
    for number, call in enumerate(calls):
        ours, theirs = copy.deepcopy(tuple(call)), copy.deepcopy(tuple(call))
        with torch.no_grad():
            if isinstance(call, raises):
                with pytest.raises((RuntimeError, IndexError, ValueError, torch.jit.Error)):
                    reference(*theirs)
                if model is None:
                    continue
                with pytest.raises(quench.RunError):
                    model(*ours)
            else:
                assert_same(model(*ours), reference(*theirs), f"call {number}")
        assert_same(ours, theirs, f"arguments after call {number}")
    return model


def refusal(program, inputs):
    """The message with which the compiler refuses the program."""
    with pytest.raises(quench.CompileError) as caught:
        quench.compile(script(program), inputs)
    return str(caught.value)
