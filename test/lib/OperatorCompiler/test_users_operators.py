"""Operators that a file of TorchScript functions adds or replaces."""

import json
import re
from typing import List, Tuple

import pytest
import torch
import torch.nn.functional as F
import torchvision
from torch import Tensor

import quench
from archives import rewritten
from commands import output_of
from harness import assert_same, script
from printing import compile_text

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


def warped(x: Tensor):
    return torch.ops.own.warp(x, 2.0).tanh()


@pytest.mark.parametrize(
    ("name", "result", "message"),
    [
        ("tanh", "int", r"the types of tanh.*aten::tanh\(Tensor self\)"),
        ("quantized__add", "Tensor", r"the types of quantized__add.*quantized::add\(Tensor"),
        ("tahn", "Tensor", "tahn matches no operator"),
        ("aten__tahn", "Tensor", "aten__tahn matches no operator"),
        ("own__wrap", "Tensor", "own__wrap matches no operator.*the model calls own::warp"),
    ],
)
def test_a_definition_that_matches_nothing_is_an_error(tmp_path, name, result, message):
    ops = written(tmp_path, f"def {name}(x: Tensor) -> {result}:\n    raise Exception()\n")
    with pytest.raises(quench.CompileError, match=f"(?s){message}"):
        quench.compile(script(warped), ["f32[?]"], ops=ops)


def test_a_file_wraps_an_operator_of_another_namespace(tmp_path):
    def program(boxes: Tensor, scores: Tensor):
        return torch.ops.torchvision.nms(boxes, scores, 0.5)

    text = """def torchvision__nms(boxes: Tensor, scores: Tensor, limit: float) -> Tensor:
    return torch.ops.torchvision.nms(boxes, -scores, limit)
"""
    boxes, scores = torch.rand(9, 4).cumsum(1), torch.rand(9)
    model = quench.compile(script(program), ["f32[N,4]", "f32[N]"], ops=written(tmp_path, text))
    assert_same(model(boxes, scores), torchvision.ops.nms(boxes, -scores, 0.5))


def test_a_file_wraps_an_operator_on_packed_weights(tmp_path):
    layer = script(torch.ao.nn.quantized.dynamic.Linear(3, 2))
    text = """def quantized__linear_dynamic(x: Tensor, packed: Any, narrow: bool) -> Tensor:
    return torch.ops.quantized.linear_dynamic(x, packed, narrow) + 1
"""
    x = torch.randn(4, 3)
    assert_same(quench.compile(layer, ["f32[B,3]"], ops=written(tmp_path, text))(x), layer(x) + 1)


def test_there_is_no_operator_of_an_absent_library_to_wrap(tmp_path):
    text = "def warp(x: Tensor, gain: float) -> Tensor:\n    return torch.ops.own.warp(x, gain)\n"
    with pytest.raises(quench.CompileError, match=r"ops\.py:2:.*no definition of op") as caught:
        quench.compile(script(warped), ["f32[?]"], ops=written(tmp_path, text))
    assert "--ops" not in str(caught.value)


@pytest.mark.parametrize("name", ["aten.unheard", "own._private", "norm.of__two"])
def test_the_advice_of_a_refusal_can_be_followed(tmp_path, name):
    call = {b"torch.tanh(": f"ops.{name}(".encode()}
    path = rewritten(torch.nn.Tanh(), tmp_path / "model.pt", {".py": call})
    with pytest.raises(quench.CompileError) as caught:
        quench.compile(path, ["f32[?]"])
    advised = re.search(r"define (\w+) in TorchScript.*--ops", str(caught.value))[1]
    ops = written(tmp_path, f"def {advised}(x: Tensor) -> Tensor:\n    return x + 1\n")
    assert quench.compile(path, ["f32[?]"], ops=ops)(torch.ones(1)).item() == 2
    ops = written(tmp_path, f"def {advised}(x: str) -> Tensor:\n    return torch.ones(len(x))\n")
    with pytest.raises(quench.CompileError, match="takes str for 'x', not Tensor"):
        quench.compile(path, ["f32[?]"], ops=ops)


def test_no_file_is_advised_for_a_type_that_it_cannot_name():
    text = "graph(%x : Float(2)):\n%s : Stream = own::stream(%x)\nreturn (%x)\n"
    with pytest.raises(quench.CompileError, match="no definition of operator own::s") as caught:
        compile_text(text)
    assert "--ops" not in str(caught.value)


def test_inspect_and_verify_take_a_file(tmp_path):
    def program(x: Tensor):
        pieces, count = torch.ops.own.parts(torch.ops.own.warp(x, 0.5), 2)
        return pieces[-1] * count

    path, ops = tmp_path / "model.pt", written(tmp_path, DEFINITIONS)
    script(program).save(str(path))
    summary = json.loads(output_of("quench", "inspect", path, "--ops", ops, "--json"))
    supported = {each["name"]: each["supported"] for each in summary["operators"]}
    assert supported["own::warp"] and supported["own::parts"] and "aten::relu" not in supported
    assert "1 call matches" in output_of("quench", "verify", path, "--ops", ops, "--input=f32[7]")


def test_a_bad_file_is_named(tmp_path):
    with pytest.raises(quench.CompileError, match=r"absent\.py cannot be read"):
        quench.compile(script(curves), ["f32[?]"], ops=tmp_path / "absent.py")
    ops = written(tmp_path, "def warp(x):\n    return y\n")
    with pytest.raises(quench.CompileError, match=r"(?s)undefined value y.*ops\.py.*line 2"):
        quench.compile(script(curves), ["f32[?]"], ops=ops)
