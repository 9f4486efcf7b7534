"""The onnx:: operators: the exporter's logs against PyTorch, and the rest against ONNX Runtime."""

import io
import math
import re
import subprocess

import onnx
import pytest
import torch
import torch.nn.functional as F
from onnx import numpy_helper
from torch import Tensor, nn

import quench
from harness import assert_same, script
from onnx_text import run_on_onnx_runtime
from printing import compile_text

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")


def check_export(capfd, module, opset, open_axes, *inputs):
    saved = io.BytesIO()
    options = {"input_names": ["x"], "dynamic_axes": {"x": open_axes}, "opset_version": opset}
    torch.onnx.export(module, inputs[:1], saved, verbose=True, dynamo=False, **options)
    initializers = onnx.load_from_string(saved.getvalue()).graph.initializer
    weights = {each.name: numpy_helper.to_array(each) for each in initializers}
    model = compile_text(capfd.readouterr().out, weights=weights)
    with torch.no_grad():
        for x in inputs:
            assert_same(model(x), module(x))


class Vision(nn.Module):
    def __init__(self):
        super().__init__()
        self.convolve, self.same = (
            nn.Conv2d(4, 4, 3, 2, 1, groups=2),
            nn.Conv2d(4, 2, 2, padding="same"),
        )
        self.norm, self.instance = nn.BatchNorm2d(4), nn.InstanceNorm2d(4, affine=True)
        self.up, self.prelu, self.fc = (
            nn.ConvTranspose2d(4, 2, 3, 2, 1, 1),
            nn.PReLU(4),
            nn.Linear(4, 3),
        )

    def forward(self, x):
        y = self.prelu(self.convolve(self.norm(x)))
        return (
            self.same(self.instance(x)),
            self.up(y),
            self.fc(F.adaptive_avg_pool2d(y, 1).flatten(1)).log_softmax(1),
            *F.max_pool2d(x, 2, return_indices=True),
            F.avg_pool2d(x, 3, 2, 1),
            F.interpolate(x, scale_factor=1.5),
            F.interpolate(x, size=[5, 9], mode="bilinear", align_corners=True),
            F.interpolate(x, scale_factor=2, mode="bicubic"),
            F.pixel_shuffle(x, 2),
            F.pad(x, [2, 1, 0, 1], "reflect") + F.pad(x, [1, 2, 1, 0], "replicate"),
            F.pad(x, [1, -1], value=0.5),
        )


class Sequences(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm, self.gru = nn.LSTM(4, 3, bidirectional=True), nn.GRU(4, 3)
        self.rnn, self.table = nn.RNN(4, 2, nonlinearity="relu"), nn.Embedding(4, 4)
        self.norm = nn.LayerNorm(4)

    def forward(self, x):
        y, (h, c) = self.lstm(x)
        heads = self.norm(x).view(x.size(0), x.size(1) * 2, x.size(2) // 2).transpose(0, 1)
        steps = torch.arange(x.size(0))
        scores = (heads @ heads.transpose(1, 2)).masked_fill(steps[:, None] < steps, -math.inf)
        written = x.clone()
        written[1:, :, 0] = 2.0
        return (
            *(y, h, c, self.gru(x)[0], self.rnn(x)[1], scores.softmax(-1), written),
            F.gelu(self.table(x.argmax(2))),
            *x.split([1, 3], 2),
            *x.topk(2),
            x.gather(2, x.argmin(2, True)).squeeze(2),
            x[-1, :, ::2].flip(1).expand(2, -1, -1).repeat(1, 2, 1),
            x.clamp(-0.5, 1).cumsum(0).sum(1) + x.new_ones(x.size(0), 1),
        )


@pytest.mark.parametrize("opset", [11, 17])
def test_exported_layers(capfd, opset):
    images = torch.randn(2, 4, 6, 6), torch.randn(1, 4, 7, 4)
    check_export(capfd, Vision().eval(), opset, [0, 2, 3], *images)
    check_export(
        capfd, Sequences().eval(), opset, [0, 1], torch.randn(3, 2, 4), torch.randn(1, 3, 4)
    )


class Resizing(nn.Module):
    def __init__(self, options):
        super().__init__()
        self.options = options

    def forward(self, x):
        return tuple(F.interpolate(x, **each) for each in self.options)


@pytest.mark.parametrize("opset", [9, 10, 13])
def test_exported_interpolation_is_pytorchs(capfd, opset):
    kinds = [{"mode": "nearest"}, {"mode": "bilinear"}]
    amounts = [{"scale_factor": factor} for factor in (2, 0.6, 1.05)]
    if opset > 10:
        kinds.append({"mode": "bilinear", "align_corners": True})
        amounts.append({"size": (22, 9)})
    module = Resizing([kind | amount for kind in kinds for amount in amounts])
    check_export(capfd, module, opset, [2, 3], torch.randn(1, 2, 26, 11), torch.randn(1, 2, 7, 21))


class Mistyped(nn.Module):
    """The exporter prints other types for these than PyTorch gives."""

    def forward(self, x):
        return F.max_pool2d(x, 2, 2, 1, ceil_mode=True).relu(), (x > 0).cumsum(2).float()


def test_what_onnx_infers_wrongly_is_as_in_pytorch(capfd):
    check_export(capfd, Mistyped(), 13, [0], torch.randn(1, 2, 7, 5))


def test_exported_loops_and_branches(capfd):
    def program(x: Tensor):
        rows = []
        for i in range(x.size(0)):
            x = x + i if bool(x.sum() > 0) else x * 2
            rows.append(x[i])
        return torch.stack(rows)

    check_export(capfd, script(program), 13, [0], torch.ones(3, 2), -torch.ones(2, 2))


def graph_of(nodes):
    """Each node is `Kind[attributes](inputs)`, and its result is one of the graph's."""
    lines = [f"%{n} : Tensor = onnx::{node.strip()}" for n, node in enumerate(nodes.split(";"))]
    results = ", ".join(f"%{n}" for n in range(len(lines)))
    return "\n".join(["%none : Tensor? = prim::Constant()", *lines, f"return ({results})"])


FUNCTIONS = """Abs Neg Sign Reciprocal Floor Ceil Round Sqrt Exp Log Erf Sin Cos Tan Asin Acos Atan
    Sinh Cosh Tanh Asinh Acosh Atanh IsNaN IsInf Relu Sigmoid Selu HardSwish Mish Softplus
    Softsign LeakyRelu
    Elu[alpha=0.5] Celu[alpha=2.] HardSigmoid Gelu[approximate="tanh"] Size Shape[start=-1] NonZero
    Flatten[axis=0] Transpose Trilu Dropout GlobalMaxPool ReduceL1 ReduceL2 ReduceSumSquare
    ArgMax[axis=1,select_last_index=1] Cast[to=9] Einsum[equation="abc->ca"]"""
OTHERS = """Less(%x, %y); GreaterOrEqual(%x, %y); Not(%0); And(%0, %1); Or(%0, %1); Xor(%0, %2);
    Div(%i, %j); Mod(%i, %j); Mod[fmod=1](%x, %y); Min(%x, %y, %x); Max(%i, %j); Mean(%x, %y);
    Pow(%y, %i); CastLike(%x, %i); Clip(%x, %none, %half); ReduceProd[keepdims=0](%x, %last);
    ReduceMin(%x, %last); ReduceMax[keepdims=0](%x); ReduceLogSumExp(%x, %last); Gather(%y, %i);
    GatherElements(%y, %i); GatherND(%x, %i); ScatterElements[reduction="add"](%y, %i, %y);
    OneHot[axis=0](%i, %three, %pair); Range(%three, %minus, %minus); Reshape(%x, %keep);
    Slice(%x, %last, %lowest, %last, %last); Pad[mode="wrap"](%x, %two, %none, %last);
    Gemm[alpha=0.5, beta=2.](%square, %square, %y); Shape(%x); Div(%29, %j); Neg(%30);
    MaxPool[kernel_shape=[2], pads=[0, 1]](%x); Resize[mode="linear"](%x, %none, %scales);
    Unsqueeze(%x, %last); Concat[axis=3](%34, %34); GridSample[padding_mode="border"](%34, %35)"""


def test_against_onnx_runtime():
    nodes = ";".join([OTHERS, *(f"{function}(%x)" for function in FUNCTIONS.split())])
    x, y = torch.randn(2, 3, 3).round(decimals=1), torch.rand(3) + 0.5
    arguments = {"x": x, "y": y, "i": torch.tensor([-2, 0, 2]), "square": torch.randn(3, 3)}
    numbers = {"j": [-2, 3, -3], "half": 0.5, "last": [-1], "three": 3, "minus": -1, "two": [2, 1]}
    numbers |= {"keep": [0, -1], "lowest": [-99], "pair": [0.5, 2.0], "scales": [1, 1, 2.5]}
    weights = {name: torch.tensor(value).numpy() for name, value in numbers.items()}
    text = f"graph({', '.join(f'%{name} : Tensor' for name in arguments | weights)}):\n"
    text += graph_of(nodes)
    model = compile_text(text, ["f32[B,?,?]", "f32[?]", "i64[3]", "f32[N,N]"], weights=weights)
    want = run_on_onnx_runtime(text, 20, {k: v.numpy() for k, v in arguments.items()}, weights)
    for node, ours, theirs in zip(nodes.split(";"), model(*arguments.values()), want, strict=True):
        assert_same(ours, torch.from_numpy(theirs), node)


def test_corners_are_aligned_by_the_scale_in_a_node_that_is_not_the_exporters():
    attributes = 'mode="linear", coordinate_transformation_mode="align_corners"'
    text = "graph(%x : Float(1, 1, 4), %scales : Float(3)):\n"
    text += graph_of(f"Resize[{attributes}](%x, %none, %scales)")
    model = compile_text(text, weights={"scales": torch.tensor([1, 1, 0.6])})
    places = torch.arange(2) * (4 - 1) / (4 * 0.6 - 1)  # As ONNX defines them.
    assert_same(model(torch.arange(4.0).view(1, 1, 4)), places.view(1, 1, 2))


def test_top_k_gives_equal_elements_in_their_order():
    nodes = [(k, largest) for k in (0, 3, 40) for largest in (0, 1)]
    lines = [
        f"%v{n} : Tensor, %i{n} : Tensor = onnx::TopK[k={k}, axis=0, largest={largest}](%x)"
        for n, (k, largest) in enumerate(nodes)
    ]
    results = ", ".join(f"%v{n}, %i{n}" for n in range(len(nodes)))
    model = compile_text("\n".join(["graph(%x : Float(*, 3)):", *lines, f"return ({results})"]))
    x = torch.randint(4, (45, 3)).float()
    orders = [(k, x.sort(stable=True, dim=0, descending=bool(largest))) for k, largest in nodes]
    assert_same(model(x), tuple(part[:k] for k, order in orders for part in order))


UNTYPED = """graph(%x : Double(*, 6)):
  %shape : Tensor = onnx::Shape(%x)
  %0 : Tensor = onnx::Constant[value={0}]()
  %rows : Long() = onnx::Gather[axis=0](%shape, %0)
  %1 : Tensor = onnx::Constant[value={1}]()
  %columns : Long(1:1) = onnx::Gather[axis=0](%shape, %1)
  %2 : Tensor = onnx::Constant[value={2}]()
  %twice : Tensor = onnx::Mul(%rows, %2)
  %first : Tensor = onnx::Unsqueeze[axes=[0]](%twice)
  %rest : Tensor = onnx::Constant[value={-1}]()
  %sizes : Tensor = onnx::Concat[axis=0](%first, %rest)
  %y : Tensor = onnx::Reshape(%x, %sizes)
  %tenth : Tensor = onnx::Constant[value={0.1}]()
  %z : Tensor = onnx::Mul(%y, %tenth)
  return (%z, %columns, %rows)
"""


def test_a_constant_takes_its_rank_and_dtype_from_its_use():
    x = torch.randn(3, 6, dtype=torch.float64)
    assert_same(compile_text(UNTYPED)(x), (x.view(6, 3) * 0.1, torch.tensor([6]), torch.tensor(3)))


def test_sizes_stay_symbols_on_their_way_through_tensors(tmp_path):
    (tmp_path / "graph").write_text(UNTYPED.replace("%z, %columns, %rows", "%z"))
    code = subprocess.check_output(["torch-to-mlir", tmp_path / "graph", "--emit=nd"], text=True)
    assert "?x3xf64" in code and "xi64" not in code


def test_what_an_operator_does_not_take_is_refused():
    nodes = "Relu[slope=2](%x); Relu(%x, %x); Add(%x); Softmax[axis=[1]](%x); Unheard(%x)"
    with pytest.raises(quench.CompileError) as caught:
        compile_text("graph(%x : Float(3)):\n" + graph_of(nodes))
    assert re.findall("error: (.*)", str(caught.value)) == [
        "onnx::Relu is not supported with the attribute 'slope'",
        "onnx::Relu takes at most 1 inputs, not 2",
        "onnx::Add needs 'B'",
        "onnx::Softmax takes int for 'axis', not List[int]",
        "no definition of operator onnx::Unheard",
    ]


def test_a_batch_leaves_room_for_the_coordinates():
    text = "graph(%x : Float(2, 2), %i : Long(2)):\n" + graph_of("GatherND[batch_dims=1](%x, %i)")
    with pytest.raises(quench.CompileError, match="batch_dims"):
        compile_text(text)
