"""No front end has checked a printed graph, so one that makes no sense must be refused."""

import pytest
import torch

import quench
from harness import assert_same
from printing import compile_text

START = """graph(%x : Float(*, 3), %n : int, %flag : bool):
%one : int = prim::Constant[value=1]()
"""
MISTYPED = "4:\\d+: error: this value is declared as"
MISTAKES = {
    "operator's result": (
        "%t : Tensor = aten::relu(%x)\n%i : Tensor = aten::dim(%t)\n%y : Tensor = aten::relu(%i)",
        f"{MISTYPED} Tensor",
    ),
    "None in a constant": (
        "%t : Tensor = aten::relu(%x)\n%s : str[] = prim::Constant[value=[None]]()\n"
        "%y : str = aten::__getitem__(%s, %n)",
        rf"{MISTYPED} List\[str\]",
    ),
    "branch's result": (
        "%t : Tensor = aten::relu(%x)\n%a : (int, int) = prim::If(%flag)\nblock0():\n-> (%n)\n"
        "block1():\n-> (%t)\n%y : int, %z : int = prim::TupleUnpack(%a)",
        rf"{MISTYPED} Tuple\[int, int\]",
    ),
    "write through a cast": (
        "%t : Tensor = aten::relu(%x)\n%a : Tensor[] = prim::ListConstruct()\n"
        "%b : int[] = prim::unchecked_cast(%a)\n= aten::insert(%b, %n, %n)\n"
        "%y : Tensor = aten::cat(%a, %one)",
        rf"{MISTYPED} List\[Tensor\]",
    ),
    "ONNX tensor printed as a number": (
        "%i : int = onnx::Relu(%x)\n%y : bool = aten::__not__(%i)",
        r"no overload of aten::__not__ takes \(Tensor\)",
    ),
    "loop's condition": (
        "%y : Tensor = prim::Loop(%n, %flag, %x)\nblock0(%i : int, %c : Tensor):\n-> (%c, %c)",
        "prim::Loop does not take",
    ),
    "message": ("= prim::RaiseException(%x)", "prim::RaiseException does not take"),
    "attribute": (
        '%y : Tensor = prim::ConstantChunk[chunks=1, dim="a"](%x)',
        "expected a constant",
    ),
    "field of an enum": (
        '%e : Enum<a.B> = prim::Constant[value=a.B.C]()\n%y : int = prim::GetAttr[name="z"](%e)',
        "this value is no object",
    ),
    "index of no module": ("%y : Any = prim::ModuleContainerIndex(%x, %n)", "is no ModuleList"),
    "any arguments": ("%y : int[] = prim::tolist(%n, %x, %x)", "prim::tolist takes int for"),
    "overload's name": ("%y : Tensor = aten::add.Tensor(%n, %n, %x)", "expected an operator"),
    "primitive": ("%y : Tensor = nd::load(%x)", "no definition of operator nd::load"),
    "library's own": ("%y : Tensor = aten::vector(%x)", "no definition of operator aten::vector"),
    "sign among elements": (
        "%y : Float(2) = prim::Constant[value= 1 ? [ CPUFloatType{2} ]]()",
        "expected a number",
    ),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_refusal(name):
    lines, complaint = MISTAKES[name]
    with pytest.raises(quench.CompileError, match=complaint):
        compile_text(f"{START}{lines}\nreturn ({'%y' if '%y' in lines else '%x'})\n")


def test_containers_that_hold_themselves():
    lines = """%a : Any[] = prim::ListConstruct(%n)
    %b : Any[] = prim::ListConstruct(%n)
    %c : Any[] = aten::append(%a, %a)
    %d : Any[] = aten::append(%b, %b)
    %either : Any[] = prim::If(%flag)
      block0():
        -> (%a)
      block1():
        -> (%b)
    %y : int = aten::len(%either)
    return (%y)"""
    assert_same(compile_text(START + lines)(torch.ones(1, 3), 5, True), 2)
