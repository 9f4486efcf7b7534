"""Types with which no call can succeed are refused, with the error that a call would give."""

import re
from typing import Optional

import pytest
import torch
from torch import Tensor, nn

import quench
from harness import assert_same, check, raises, refusal, script


def projected(x, weight):
    return x @ weight


def stepwise(x, weight):
    for _ in range(100):
        x = x @ weight
    return x


def either(x, weight):
    if x.sum() > 0:
        return x @ weight
    raise ValueError("no positive sum")


@pytest.mark.parametrize("program", [projected, stepwise, either])
@pytest.mark.parametrize("x", [torch.ones(2, 5), torch.ones(2, 3, dtype=torch.float64)])
def test_the_error_has_the_message_and_the_line(program, x):
    with pytest.raises(quench.RunError) as caught:
        quench.compile(script(program), ["Union[f32[2,?],f64[2,?]]", "f32[3,3]"])(
            x, torch.ones(3, 3)
        )
    given = "f32[2,5]" if x.dtype == torch.float32 else "f64[2,3]"
    message = refusal(program, [given, "f32[3,3]"])
    assert f"every call of forward raises: {str(caught.value).splitlines()[0]}\n" in message
    assert re.search(r"test_certain_errors.py:\d+:\d+: error.*\n.*x @ weight", message)


def test_what_only_the_run_knows_is_left_open():
    def program(x: Tensor):
        if x.dim() != 3:
            raise ValueError("{} is no clip".format(x.size()))
        return x

    assert "raises: ValueError: [?, 4] is no clip" in refusal(program, ["f32[B,4]"])


def test_a_loop_that_may_not_run_is_no_reason():
    def program(x, n: int):
        for _ in range(n):
            x = x @ x
        return x

    check(program, ["f32[2,3]", "int"], (torch.ones(2, 3), 0), raises(torch.ones(2, 3), 1))


class Session(nn.Module):
    level: Optional[Tensor]

    def __init__(self):
        super().__init__()
        self.level = None

    def forward(self, x: Tensor):
        level = self.level
        assert level is not None, "call start first"
        return x + level

    @torch.jit.export
    def start(self):
        self.level = torch.ones(3)

    @torch.jit.export
    def abstract(self) -> int:
        raise NotImplementedError("a subclass has this")


def test_methods_that_come_along_may_raise_and_may_prepare_the_state():
    model = quench.compile(script(Session()), ["f32[3]"])
    with pytest.raises(quench.RunError, match="a subclass has this"):
        model.abstract()
    model.start()
    assert_same(model(torch.ones(3)), torch.full([3], 2.0))


def test_each_method_that_is_asked_for_counts():
    with pytest.raises(quench.CompileError, match="every call of abstract raises: NotImpl"):
        quench.compile(script(Session()), methods={"forward": ["f32[3]"], "abstract": []})
