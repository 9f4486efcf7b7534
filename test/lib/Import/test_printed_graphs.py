"""What is read from a printed graph, and what is said about one that lacks something."""

import enum
import math
import os
import re
import subprocess
import sys
from typing import Any, Dict, List, NamedTuple, Union

import pytest
import torch
import torch.nn.functional as F
from torch import Tensor, nn

import quench
from commands import ROOT
from harness import assert_same, script
from printing import compile_text

GRAPH = """graph(%x.1 : Float(*, 3, strides=[3, 1], requires_grad=0, device=cpu),
      %flag : bool):
  %2 : str = prim::Constant[value="a, b] # \\"c\\""]() # model.py:3:4
  %y : Tensor = prim::If(%flag) # model.py:4:4
    block0():
      %/net/0:out : Tensor = aten::relu(%x.1), scope: Net::/ReLU::0 # model.py:5:8
      -> (%/net/0:out)
    block1():
      -> (%x.1)
  return (%y, %2)
"""


def translated(path, text):
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return subprocess.run(["torch-to-mlir", path], capture_output=True, text=True)


def refused(text, inputs=None, **options):
    with pytest.raises(quench.CompileError) as caught:
        compile_text(text, inputs, **options)
    return str(caught.value)


def test_printed_types_are_the_default_inputs():
    model, x = compile_text(GRAPH), torch.randn(5, 3)
    assert_same(model(x, flag=True), (x.relu(), 'a, b] # "c"'))
    with pytest.raises(quench.RunError, match=r"argument 'x' of forward: expected f32\[\?,3\]"):
        model(x.t(), True)
    assert_same(compile_text(GRAPH, ["i64[N]"])(torch.arange(4), False)[0], torch.arange(4))


def test_the_way_of_saving_makes_no_difference(tmp_path):
    flat = re.sub(r"(?m)^ +", "", GRAPH)
    forms = [
        GRAPH,
        f"print(model.graph())\n```text\nExported graph: {flat}```\nwith thanks (%)",
        "\ufeff" + GRAPH.replace("\n", "\r\n").replace("  ", "\t"),
        GRAPH.replace("\n", "\r\n").encode("utf-16"),
        GRAPH.replace("  ", "\xa0\xa0").encode("utf-16-be"),
        re.sub(r"(?m)^", "> \x1b[1;32m[DUMP passes.cpp:7]\x1b[0m ", GRAPH),
    ]
    modules = [translated(tmp_path / "graph.pt", form).stdout for form in forms]
    assert "aten::relu" in modules[0]
    assert len({re.sub(r"(?m) loc\(.*?\)|^#loc.*\n", "", module) for module in modules}) == 1


def test_spellings_and_signatures_of_pytorch_1():
    text = """graph(%0 : Float(1!, 2, 5)
      %1 : Float(3:4, 2:2, 2:1, requires_grad=1, device=cuda:0)) {
      %none : Dynamic = prim::Undefined()
      %ones : int[] = prim::Constant[value=[1]]()
      %zeros : int[] = prim::Constant[value=[0]]()
      %no : bool = prim::Constant[value=0]()
      %one : int = prim::Constant[value=1]()
      %y : FloatTensor = aten::_convolution(%0, %1, %none, %ones, %zeros, %ones, %no, %zeros, %one, %no, %no, %no), scope: Net/Conv1d[conv]
      %z : Float(*, *, *) = aten::softmax(%y, %one)
      %pair : (Tensor, Tensor(*, *, *)) = prim::TupleConstruct(%y, %z)
      %last : Tensor = prim::TupleIndex[index=1](%pair)
      %sum : Float() = aten::sum(%y)
      %number : float = prim::Float(%sum)
      return (%last, %number);
    }"""  # noqa: E501
    x, weight = torch.randn(1, 2, 5), torch.randn(3, 2, 2)
    y = F.conv1d(x, weight)
    assert_same(compile_text(text)(x, weight), (y.softmax(1), float(y.sum())))


class Color(enum.Enum):
    RED = 1
    GREEN = 2


class Pair(NamedTuple):
    count: int
    values: Tensor


class Counter:
    def __init__(self, count: int):
        self.count = count


def doubled(x: Tensor):
    return x * 2


def test_the_language_survives_print():
    def program(x: Tensor, table: Dict[str, List[float]], either: Union[int, str, None], p: Pair):
        color = Color.RED if isinstance(either, int) else Color.GREEN
        counter, anything = Counter(p.count), torch.jit.annotate(Any, table["k"])
        with torch.no_grad():
            for _ in range(x.size(0)):
                counter.count += 2
        if counter.count > 100:
            raise ValueError("too many")
        fixed = (1, -0.0, 'é"\\\n\x01', None, True, 1.5 - 2e-9j, math.inf)
        chosen = x.to("cpu")[None, [0, 1]] + p.values
        return color.name, color == Color.RED, counter.count, fixed[1:], chosen, anything

    scripted = script(program)
    model = compile_text(
        str(scripted.inlined_graph),
        example_inputs=(torch.ones(2), {"k": [1.0]}, 1, (1, torch.ones(1))),
        debug=True,
    )
    call = (torch.randn(3), {"k": [0.1]}, 7, Pair(5, torch.randn(1)))
    assert_same(model(*call), scripted(*call))
    with pytest.raises(quench.RunError, match=r"ValueError: too many\n  at .*graph.txt:\d+.*\.py:"):
        model(torch.randn(60), *call[1:])


def test_a_forked_subgraph_is_called():
    def program(x: Tensor):
        return torch.jit.wait(torch.jit.fork(torch.neg, x))

    assert_same(compile_text(str(script(program).graph), ["f32[N]"])(torch.ones(2)), -torch.ones(2))


class Constants(nn.Module):
    def __init__(self, *tensors):
        super().__init__()
        self.a, self.b, self.c, self.d, self.e = tensors
        self.table, self.rows = {"a": 1.5, "b": 2.0}, [[1], [2, 3]]

    def forward(self, key: str):
        return self.a, self.b, self.c, self.d, self.e, self.table[key], self.rows[len(key)]


def frozen_text(module):
    return str(torch.jit.freeze(script(module)).graph)


def test_small_tensors_are_read_from_their_text():
    module = Constants(
        torch.tensor([[[1e-3, 2e-3]], [[0.5, -math.inf]]]),
        torch.tensor([2**63 - 1, -1, 12345]),
        torch.tensor([[True], [False]]),
        torch.tensor([[1.5 - 2j]]),
        torch.zeros(0, 2, dtype=torch.float16),
    )
    assert_same(compile_text(frozen_text(module))("b"), module("b"))


def test_lost_constants_are_refused_unless_weights_replace_them(tmp_path):
    exact = [torch.ones(1)] * 2
    module = Constants(
        torch.randn(11), torch.tensor([1, 1234567]), torch.tensor([1 / 3, 1]), *exact
    )
    text = frozen_text(module)
    lines = [n for n, line in enumerate(text.split("\n"), 1) if re.match(r" *%self.[ab] ", line)]
    pattern = r"graph.txt:(\d+):\d+: error: the printed graph does not hold the elements"
    assert list(map(int, re.findall(pattern, refused(text)))) == lines
    assert translated(tmp_path / "graph.txt", text).stdout.count("#ts.opaque") == 2
    with pytest.warns(UserWarning, match="print may have rounded this constant"):
        model = compile_text(text, weights={"a": module.a, "self.b": module.b})
    assert_same(model("a")[:2], (module.a, module.b))


def test_calls_are_refused_with_the_way_out():
    def program(x: Tensor):
        return doubled(x)

    for graph in [script(program).graph, script(nn.Sequential(nn.ReLU())).graph]:
        assert "print `inlined_graph` instead" in refused(str(graph), ["f32[N]"])


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        (
            "-> (%x.1)\n  return (%y, %2)\n",
            "-> (%x.\n```\nThanks",
            "9:13: error: the graph is cut off",
        ),
        ("    block1():", "    ...\n    block1():", "8:5: error: expected a node"),
        ("relu(%x.1)", "relu(%z)", "6:42: error: %z is not defined"),
        ("relu(%x.1)", "relu(%2)", "6:30: error: no overload of aten::relu takes (str)"),
        ("aten::relu", "mylib::warp", "6:30: error: no definition of operator mylib::warp"),
        ("-> (%x.1)", "-> ()", "8:5: error: this block must take 0 values and yield 1"),
        (": bool", ": " + "(" * 99, "a type is nested too deeply"),
        ("Float(*, 3,", "Float(*, x,", "1:23: error: expected a size"),
        ("graph(", "", "lacks the start of its graph"),
    ],
)
def test_a_mistake_is_reported_by_line(old, new, complaint):
    assert complaint in refused(GRAPH.replace(old, new))


def test_programs_give_the_same_results_from_their_printed_graphs():
    tests = [
        "test/conversions/TsToNd/Evaluator/test_control_flow.py",
        "test/lib/Operators/core/test_copies.py",
    ]
    tests += ["test/lib/Operators/language/test_items.py"]
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", *tests],
        cwd=ROOT,
        env=os.environ | {"QUENCH_TEST_PRINTED": "1"},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout[-4000:] + run.stderr[-4000:]
