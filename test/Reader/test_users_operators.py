"""Operators that a file of TorchScript functions adds or replaces."""

from typing import List, Tuple

import pytest
import torch
import torch.nn.functional as F
from torch import Tensor

import quench
from harness import assert_same, script

# The compiler runs in a process of its own, which knows nothing of this library.
LIBRARY = torch.library.Library("own", "DEF")
LIBRARY.define("warp(Tensor x, float gain) -> Tensor")
LIBRARY.define("parts(Tensor x, int count) -> (Tensor[], int)")


def warp(x: Tensor, gain: float) -> Tensor:
    assert gain > 0, "the gain must be positive"
    return F.relu(x) * gain + torch.linalg.vector_norm(x)


def parts(x: Tensor, count: int) -> Tuple[List[Tensor], int]:
    return x.chunk(count), x.numel()


DEFINITIONS = """import torch
import torch.nn.functional as F

@torch.jit.script
def warp(x: torch.Tensor, gain: float) -> torch.Tensor:
    assert gain > 0, "the gain must be positive"
    return F.relu(x) * gain + torch.linalg.vector_norm(x)

def own__parts(x: Tensor, count: int) -> Tuple[List[Tensor], int]:
    return x.chunk(count), x.numel()
"""


def written(folder, text):
    (folder / "ops.py").write_bytes(text.encode())
    return folder / "ops.py"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_defines_operators_of_an_absent_library(tmp_path, newline):
    def program(x: Tensor, gain: float):
        pieces, count = torch.ops.own.parts(torch.ops.own.warp(x, gain), 2)
        return pieces[-1] / count

    ops = written(tmp_path, DEFINITIONS.replace("\n", newline))
    model = quench.compile(script(program), ["f32[?]"], ops=ops)
    x = torch.randn(7)
    assert_same(model(x, 0.5), parts(warp(x, 0.5), 2)[0][-1] / 7)
    with pytest.raises(quench.RunError, match=r"(?s)must be positive.*ops.py:6"):
        model(x, -1.0)


def curves(x: Tensor):
    return x.tanh(), x.clone().tanh_(), F.mish(x)


def test_a_file_replaces_an_operator_for_the_model_alone(tmp_path):
    ops = written(tmp_path, "def tanh(x: Tensor) -> Tensor:\n    return torch.tanh(x) + 1\n")
    x = torch.randn(5)
    model = quench.compile(script(curves), ["f32[?]"], ops=[ops])
    assert_same(model(x), (x.tanh() + 1, x.tanh() + 1, F.mish(x)))


def test_types_that_fit_no_overload_are_warned_of(tmp_path):
    ops = written(tmp_path, "def tanh(x: Tensor) -> int:\n    return 1\n")
    with pytest.warns(UserWarning, match=r"(?s)the types of tanh.*aten::tanh\(Tensor self\)"):
        quench.compile(script(curves), ["f32[?]"], ops=ops)


def test_a_bad_file_is_named(tmp_path):
    with pytest.raises(quench.CompileError, match=r"absent\.py cannot be read"):
        quench.compile(script(curves), ["f32[?]"], ops=tmp_path / "absent.py")
    ops = written(tmp_path, "def warp(x):\n    return y\n")
    with pytest.raises(quench.CompileError, match=r"(?s)undefined value y.*ops\.py.*line 2"):
        quench.compile(script(curves), ["f32[?]"], ops=ops)
