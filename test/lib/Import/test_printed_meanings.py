"""A printed graph gives what it gave where it was printed, or says why it may not."""

import warnings

import pytest
import torch
from torch import Tensor

import quench
from harness import assert_same, script
from printing import compile_text, with_version

A, B = torch.tensor([7, -7, 1]), torch.tensor([2, 2, -3])
TRUNCATED = torch.div(A, B, rounding_mode="trunc")


def division(result, sign="", kind="div"):
    nodes = f"{sign}\n%c : {result} = aten::{kind}(%a, %b)"
    return f"graph(%a : Long(3), %b : Long(3)):\n{nodes}\nreturn (%c)\n"


EARLY, UP_TO_1_8 = "%n : Tensor? = prim::None()", "%n : None = prim::Constant()"
FROM_1_9 = "%n : NoneType = prim::Constant()"


@pytest.mark.parametrize(
    ("text", "want"),
    [
        (division("Long(3)"), TRUNCATED),
        (division("Long(3)", kind="div_"), TRUNCATED),
        (division("Tensor", EARLY), TRUNCATED),
        (division("Tensor", UP_TO_1_8, "floor_divide"), TRUNCATED),
        (division("Float(3)", UP_TO_1_8), A / B),
        (division("Tensor", FROM_1_9), A / B),
        (division("Tensor", "%n : Long(3) = aten::div(%b, %b)"), TRUNCATED),
        (division("Tensor", "%n : Long(3, strides=[1], device=cpu) = aten::neg(%b)"), A / B),
        (division("Tensor") + "PyTorch version: 1.4.0", TRUNCATED),
        (division("Tensor") + "PyTorch version: 1.7.1+cu110", A / B),
        (division("Tensor", EARLY) + "PyTorch version: 2.1", TRUNCATED),
        (division("Tensor", kind="floor_divide") + "PyTorch version: 1.12.1", TRUNCATED),
        (division("Tensor", kind="floor_divide") + "PyTorch version: 1.13", A // B),
    ],
)
def test_integers_are_divided_as_that_version_did(text, want):
    assert_same(compile_text(text)(A.clone(), B), want)


@pytest.mark.parametrize("sign", ["", UP_TO_1_8])
def test_a_division_of_integers_in_an_unclear_version_is_refused(sign):
    text = division("Tensor", sign)
    with pytest.raises(quench.CompileError, match=r"txt:3:.*div of integers truncated"):
        compile_text(text)
    assert_same(compile_text(text, ["f32[3]", "i64[3]"])(A.float(), B), A / B)


def test_floor_divide_in_an_unclear_version_raises_where_the_meanings_differ():
    model = compile_text(division("Long(3)", FROM_1_9, "floor_divide"))
    assert_same(model(A.abs(), B.abs()), A.abs() // B.abs())
    with pytest.raises(quench.RunError, match="floor_divide truncated up to"):
        model(A, B)


def test_full_in_an_unclear_version_follows_its_printed_dtype():
    text = """graph(%n : int):
    %no : None = prim::Constant()
    %sizes : int[] = prim::ListConstruct(%n)
    %y : {} = aten::full(%sizes, %n, %no, %no, %no, %no)
    return (%y)"""
    assert_same(compile_text(text.format("Float(*)"))(2), torch.full([2], 2.0))
    assert_same(compile_text(text.format("Long(*)"))(2), torch.full([2], 2))
    with pytest.raises(quench.CompileError, match="does not hold its version"):
        compile_text(text.format("Tensor"))


def test_full_gives_floats_in_an_early_version():
    text = """graph(%self : ClassType<Net>, %n : int):
    %no : None = prim::Constant()
    %sizes : int[] = prim::ListConstruct(%n)
    %y : Tensor = aten::full(%sizes, %n, %no, %no, %no, %no)
    return (%y)"""
    assert_same(compile_text(text)(2), torch.full([2], 2.0))


def test_a_traced_number_has_no_say_in_the_dtype():
    def program(x: Tensor):
        return x / 255.0, x // 2.0, x.sum().int() // 2, x * torch.tensor(0.5, dtype=torch.float64)

    assert_same(compile_text(with_version(torch.jit.trace(program, A).graph))(A), program(A))


TYPED = """graph(%x : Float(*, 3), %pair : (Float(2), int)):
%y : Float(*, 3) = aten::relu(%x)
%z : Tensor = aten::sum(%y)
return (%z)
"""


@pytest.mark.parametrize("printed", ["Float(*, 4)", "Float(*, 3, 1)", "Double(*, 3)"])
@pytest.mark.parametrize("inputs", [None, ["f32[5,3]"], ["f32[?,3]", "Tuple[f32[?],int]"]])
def test_a_value_that_contradicts_its_printed_type_is_refused(printed, inputs):
    with pytest.raises(quench.CompileError, match=r"txt:2:.*printed as f..\[.*comes out as f32\["):
        compile_text(TYPED.replace("%y : Float(*, 3)", f"%y : {printed}"), inputs)


def test_an_onnx_result_that_contradicts_its_printed_type_is_refused():
    text = "graph(%x : Float(2, 3)):\n%y : Float(2, 3) = onnx::Transpose(%x)\nreturn (%y)\n"
    with pytest.raises(quench.CompileError, match=r"as f32\[2,3\], but comes out as f32\[3,2\]"):
        compile_text(text)


@pytest.mark.parametrize("given", ["f32[5,4]", "f64[2,3]", "f32[?,?]", "f32[7]"])
def test_printed_types_hold_only_for_the_printed_arguments(given):
    def program(x: Tensor):
        return x.squeeze().relu() + x.size(0)

    x = {"f64[2,3]": torch.randn(2, 3).double(), "f32[7]": torch.randn(7)}.get(given)
    x = torch.randn(5, 4) if x is None else x
    text = str(torch.jit.trace(program, torch.ones(2, 3)).graph)
    assert_same(compile_text(text, [given])(x), program(x))


def is_doubted(nodes):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        compile_text(f"graph(%x : Float(2), %i : Long(2)):\n{nodes}\nreturn (%y)\n")
    return any("may have rounded" in str(each.message) for each in caught)


CONSTANTS = {
    "%y : Float() = prim::Constant[value={1}]()": True,
    "%y : Float(2) = prim::Constant[value= 0.5000  1.0000 [ CPUFloatType{2} ]]()": True,
    "%y : float = prim::Constant[value=0.1]()": True,
    "%y : Tensor = onnx::LeakyRelu[alpha=0.333333](%x)": True,
    "%c : Tensor = onnx::Constant[value={1}]()\n%y : Tensor = onnx::Add(%x, %c)": True,
    "%c : Tensor = onnx::Constant[value={1}]()\n%y : Tensor = onnx::Add(%i, %c)": False,
    "%y : Float() = prim::Constant[value={0}]()": False,
    "%y : Half() = prim::Constant[value={0.333252}]()": False,
    "%y : Float(2) = prim::Constant[value= 1  2 [ CPUFloatType{2} ]]()": False,
}


@pytest.mark.parametrize("nodes", CONSTANTS)
def test_each_float_that_print_may_have_rounded_is_warned_of(nodes):
    assert is_doubted(nodes) == CONSTANTS[nodes]


@pytest.mark.filterwarnings("error::UserWarning")
def test_numbers_that_are_printed_whole_are_not_warned_of():
    def program():
        return 0.1, 0.5, 1.0, 1e-7, 1 - 1e-7, 1e30, 1e10, -2.5e-300, [0.25, 0.3]

    assert_same(compile_text(str(script(program).graph))(), program())
