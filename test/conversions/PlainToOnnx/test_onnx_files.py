"""The ends, the checks and the arithmetic of an ONNX file."""

import math
from typing import Dict, List, Optional

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from exits import check_exit, export, exported
from harness import assert_same, raises

SPECIAL = [0.0, -0.0, 1.0, -1.0, 0.3, -2.5, 1e-9, 8.0, 1000.0, math.inf, -math.inf, math.nan]


def dims(end):
    return [d.dim_param or d.dim_value or None for d in end.type.tensor_type.shape.dim]


class Streamer(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("level", torch.randn(2, 3))

    def forward(
        self,
        given: Dict[str, Tensor],
        picks: List[int],
        nothing: Optional[Tensor],
        gain: float = 2.0,
    ):
        self.level.mul_(gain)
        x = given["x"]
        return x + self.level[picks[0]], {"ends": [x[0], x[-1]], "none": nothing, "rest": x[1:]}


def test_the_ends_have_the_names_and_the_sizes_of_the_model(tmp_path):
    model, call = Streamer(), ({"x": torch.randn(4, 3)}, [1, 0], None)
    first = model.level.clone()
    graph = check_exit(
        tmp_path, model, ["{x:f32[T,3]}", "List[int]", "None"], [call] * 2, ".onnx"
    ).graph
    inputs = {end.name: dims(end) for end in graph.input}
    assert inputs == {"given.x": ["T", 3], "picks": [None], "state.level": [2, 3]}
    outputs = {end.name: dims(end) for end in graph.output}
    assert outputs == {
        "result.0": ["T", 3],
        "result.1.ends": [],
        "result.1.rest": [None, 3],
        "next.level": [2, 3],
    }
    assert graph.output[1].type.HasField("sequence_type")
    (stored,) = (x for x in graph.initializer if x.name == "state.level")
    assert (onnx.numpy_helper.to_array(stored) == first.numpy()).all()


def test_a_list_of_tensors_comes_in_as_a_sequence(tmp_path):
    def program(rows: List[Tensor]):
        return torch.cat(rows), [row * 2 for row in rows]

    rows = [torch.randn(2, 3), torch.randn(0, 3), torch.randn(1, 3)]
    got = exported(tmp_path, program, ["List[f32[?,3]]"], ".onnx")([x.numpy() for x in rows])
    assert_same([torch.from_numpy(x) for x in got], [torch.cat(rows), *(x * 2 for x in rows)])


def test_the_first_check_that_fails_names_its_node(tmp_path):
    def program(x: Tensor, count: int):
        assert x.size(0) > 1, "too short"
        y = x.view(2, -1)
        for i in range(count):
            if i == 2:
                raise ValueError("too many rounds")
        return y

    model = exported(tmp_path, program, ["f32[N]", "int"], ".onnx")
    for size, count, words in [
        (1, 9, "AssertionError: too short"),
        (4, 3, "ValueError: too many rounds"),
    ]:
        with pytest.raises(Exception, match=f"Name:'[^']*{words}'"):
            model(np.zeros(size, "float32"), np.array(count))
    assert model(np.zeros(4, "float32"), np.array(-1))[0].shape == (2, 2)


class Words(nn.Module):
    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(50, 3)
        self.register_buffer("moved", torch.randperm(50))

    def forward(self, ids: Tensor, shift: int):
        return self.table(self.moved[ids[1:]]), ids * (1 << 40) // (1 << 39) + shift


def test_int32_is_all_that_the_ends_and_the_weights_have(tmp_path):
    calls = [(torch.tensor([3, 49, 7]), 5), raises(torch.tensor([0, 50]), 0)]
    model = check_exit(tmp_path, Words(), ["i64[N]", "int"], calls, ".onnx", "--int32")
    wide = {x.name for x in model.graph.initializer if x.data_type == onnx.TensorProto.INT64}
    readers = {node.op_type for node in model.graph.node if wide & set(node.input)}
    assert readers <= {"Reshape", "Expand", "Squeeze", "Unsqueeze", "ReduceMax"}
    with pytest.raises(Exception, match="result.1 does not fit in int32"):
        model(np.array([1, 2], "int32"), np.array(2**31 - 1, "int32"))


@pytest.mark.parametrize("dtype, name", [(torch.float32, "f32"), (torch.float64, "f64")])
def test_functions_that_onnx_lacks(tmp_path, dtype, name):
    def program(x: Tensor, y: Tensor):
        small = x.clamp(-9, 9)
        logarithms = x.log1p(), x.expm1(), x.log2().floor(), x.log10().floor()
        angles = small.cos(), small.tan(), x.asin(), x.acos(), x.atan(), x.atan2(y)
        others = (
            x.erf(),
            x.tanh(),
            x.sigmoid(),
            small.sinh(),
            small.cosh(),
            x.trunc(),
            x.copysign(y),
            x.fmod(y),
        )
        extremes = x.relu(), F.relu6(x), x.maximum(y), x.amax(0), x[:, :-1].amin(1)
        return logarithms, angles, others, extremes, x.frexp(), x.nextafter(y), x.signbit()[:, :-1]

    x, y = torch.meshgrid([torch.tensor(SPECIAL, dtype=dtype)] * 2, indexing="xy")
    call = x.contiguous(), y.nan_to_num(2.0, math.inf, -math.inf).contiguous()
    check_exit(tmp_path, program, [f"{name}[N,N]"] * 2, [call], ".onnx")


@pytest.mark.parametrize(
    "dtype, name", [(torch.int64, "i64"), (torch.int8, "i8"), (torch.uint8, "u8")]
)
def test_integers_are_exact_and_wrap(tmp_path, dtype, name):
    def program(x: Tensor, y: Tensor):
        quotients = x // y, x % y, x.fmod(y), x.div(y, rounding_mode="trunc")
        shifts = x << (y & 7), x >> (y & 7), x >> 3, x ^ y
        return (
            quotients,
            shifts,
            x * y,
            x.maximum(y),
            x.sum(),
            x.min(),
            y.prod(),
            x[2:].repeat(9).max(),
        )

    most = torch.iinfo(dtype).max
    x = torch.tensor([most, most // 3, -7, 7, 2**31 + 5, -(2**33)]).to(dtype)
    y = torch.tensor([3, -1, 2, -2, 1, 5]).to(dtype)
    check_exit(tmp_path, program, [f"{name}[N]"] * 2, [(x, y)], ".onnx")


def test_tensors_without_elements(tmp_path):
    def program(x: Tensor, y: Tensor):
        fixed = x.new_ones(0, 1).expand(0, 3)
        return (
            x @ y,
            x.sum(1),
            (x > 0).any(1),
            (x > 0).all(1),
            y.sort(0)[0],
            torch.cat([fixed, fixed]),
        )

    calls = [
        (torch.randn(n, k), torch.randn(5, k, m)) for n, k, m in [(2, 0, 3), (0, 0, 0), (2, 3, 0)]
    ]
    check_exit(tmp_path, program, ["f32[N,K]", "f32[B,K,M]"], calls, ".onnx")


def takes_an_optional(x: Optional[Tensor]):
    return x is None


def gives_a_spectrum(x: Tensor):
    return torch.fft.rfft(x)


def gives_either_dtype(x: Tensor):
    return x if x.size(0) > 1 else x.long()


class KeepsTensors(nn.Module):
    def __init__(self):
        super().__init__()
        self.kept: List[Tensor] = [torch.ones(1)]

    def forward(self, x: Tensor):
        self.kept.append(x)
        return len(self.kept)


@pytest.mark.parametrize(
    "program, words",
    [
        (takes_an_optional, "give --input one of those, or None"),
        (gives_a_spectrum, "--complex-pairs"),
        (gives_either_dtype, "the type of result depends on the path"),
        (KeepsTensors(), "the attribute kept is a list"),
    ],
)
def test_ends_that_onnx_lacks_are_refused(tmp_path, program, words):
    inputs = ["Optional[f32[N]]" if program is takes_an_optional else "f32[N]"]
    done, path = export(tmp_path, program, inputs, ".onnx")
    assert done.returncode == 1 and not path.exists()
    assert words in done.stderr and "test_onnx_files.py:" in done.stderr


def test_weights_above_2_gb_lie_beside_the_file(tmp_path):
    model = nn.Embedding.from_pretrained(torch.zeros(2**21 + 1, 256))
    model.weight[-1] = last = torch.randn(256)
    done, path = export(tmp_path, model, ["i64[N]"], ".onnx")
    del model
    (tmp_path / "model.pt").unlink()
    data = path.with_name(path.name + ".data")
    try:
        assert done.returncode == 0 and path.stat().st_size < 10_000 and data.stat().st_size > 2**31
        (got,) = onnxruntime.InferenceSession(path).run(None, {"input": np.array([2**21])})
        assert (got == last.numpy()).all()
    finally:
        data.unlink(missing_ok=True)


@pytest.mark.parametrize("dtype, options", [("float32", []), ("float64", ["--float64"])])
def test_a_float_argument_is_float32_unless_asked(tmp_path, dtype, options):
    def program(x: Tensor, share: float, more: List[float], rows: List[List[float]]):
        return x * share, int(10 * share), more[1] + rows[1][0]

    types = ["f64[N]", "float", "List[float]", "List[List[float]]"]
    model = exported(tmp_path, program, types, ".onnx", *options)
    x, share, more = np.ones(2), np.array(0.7, dtype), np.array([0.1, 0.2], dtype)
    got = model(x, share, more, [more, more[1:]])
    want = program(x, share.item(), more.tolist(), [more.tolist(), more[1:].tolist()])
    assert [y.tolist() for y in got] == [want[0].tolist(), *want[1:]]


def test_factors_around_a_matmul_of_doubles_keep_their_digits(tmp_path):
    def program(x: Tensor, y: Tensor):
        return (x * 0.1) @ y, x @ (y / 3).t(), x.t() @ y * 0.7

    x, y = torch.randn(2, 3, 3, dtype=torch.float64)
    got = exported(tmp_path, program, ["f64[3,3]"] * 2, ".onnx")(x.numpy(), y.numpy())
    np.testing.assert_allclose(got, torch.stack(program(x, y)).numpy(), rtol=0, atol=1e-13)
