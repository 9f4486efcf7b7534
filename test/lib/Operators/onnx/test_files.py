"""What the onnx package's cases leave out: old opsets, dynamic sizes and odd attributes."""

import subprocess

import numpy as np
import onnx
import onnx.parser
import pytest
import torch
from torch import randn

import quench
from harness import assert_same

LOWEST, HIGHEST = -(2**63), 2**63 - 1


def weights(*sizes):
    return (randn(*sizes) / 2).numpy()


def integers(dtype, *sizes):
    limits = torch.iinfo(dtype)
    return torch.randint(limits.min, limits.max + 1, sizes, dtype=dtype)


def test_operands_before_opset_7(run_nodes):
    x, y = randn(2, 3, 3), randn(3)
    nodes = [(kind, [x, y], {"broadcast": 1, "axis": 1}) for kind in ("Sub", "Div", "Greater")]
    nodes += [
        ("Mul", [x, y], {"broadcast": 1}),
        ("Pad", [y], {"paddings": [1, 0], "value": 2.0}),
        ("Reshape", [x], {"shape": [0, -1]}),
        ("Tile", [x, 2, 1], {}),
        ("Concat", [x, x], {}),
        ("Upsample", [x[None]], {"height_scale": 2.0, "width_scale": 1.0}),
    ]
    column, twice = y[:, None], x.repeat(1, 2, 1)
    want = x - column, x / column, x > column, x * y, torch.cat([torch.tensor([2.0]), y])
    want += x.flatten(1), twice, twice, x[None].repeat_interleave(2, 2)
    assert_same(run_nodes(1, nodes), want)


def test_opset_9(check_nodes):
    x = randn(2, 3, 4, 5)
    statistics = [weights(3), weights(3), weights(3), abs(weights(3))]
    nodes = [(kind, [x], {}) for kind in ("Softmax", "LogSoftmax", "Hardmax", "Clip", "Dropout")]
    nodes += [
        ("Softmax", [x], {"axis": 2}),
        ("Clip", [x], {"min": -0.5}),
        ("Pad", [x], {"pads": [0, 0, 1, -1, 0, 1, 0, 2], "value": 1.5}),
        ("Slice", [x], {"starts": [1, -3], "ends": [HIGHEST, -1], "axes": [3, 1]}),
        ("TopK", [x], {"k": 2, "axis": 1, "outputs": 2}),
        ("Split", [x], {"split": [1, 3], "axis": 2, "outputs": 2}),
        ("Upsample", [x, [1, 1, 2, 1.5]], {"mode": "linear"}),
        ("Upsample", [randn(1, 8, 3, 2), [1, 1, 2, 3.0]], {}),
        ("BatchNormalization", [x, *statistics], {}),
        ("LRN", [x], {"size": 3, "alpha": 0.5}),
        ("GlobalLpPool", [x], {"p": 3}),
        ("MaxRoiPool", [x, [[1, 0, 1, 4, 3.0]]], {"pooled_shape": [2, 2]}),
    ]
    check_nodes(9, nodes, is_dynamic=True)


def test_opset_10(check_nodes):
    x, boxes = randn(2, 3, 5, 7), [[0.3, 1, 4.5, 3.2], [-2, 0, 9, 2], [2, 2, 2, 2]]
    nodes = [("Resize", [x, [1, 1, 0.7, 2.5]], {"mode": mode}) for mode in ("nearest", "linear")]
    nodes += [
        ("RoiAlign", [x, boxes, [1, 0, 1]], {"mode": mode, "output_height": 2, "output_width": 3})
        for mode in ("avg", "max")
    ]
    check_nodes(10, nodes)


def test_groups_share_a_scale_in_opset_18(check_nodes):
    inputs = [randn(2, 6, 3), weights(2), weights(2)]
    check_nodes(18, [("GroupNormalization", inputs, {"num_groups": 2})])


def test_resizing(check_nodes):
    x, many = randn(1, 2, 5, 7), randn(2, 8, 3, 4)

    def node(x, mode, transformation, scales=None, sizes=None, **options):
        options |= {"mode": mode, "coordinate_transformation_mode": transformation}
        return "Resize", [x, None, scales, sizes], options

    nodes = [
        node(many, "nearest", "half_pixel", [1, 1, 2, 3.0]),
        node(many, "nearest", "asymmetric", sizes=[2, 8, 7, 3], nearest_mode="floor"),
        node(many, "linear", "pytorch_half_pixel", sizes=[2, 8, 1, 9]),
        node(x, "linear", "half_pixel", [1, 1, 1.1, 2], nearest_mode="floor"),
        node(x, "linear", "half_pixel", [1, 1, 1.1, 1.1]),
        node(x, "linear", "align_corners", [1, 1, 1.5, 0.6]),
        node(x, "cubic", "align_corners", sizes=[1, 2, 9, 4], exclude_outside=1),
        node(x, "linear", "half_pixel_symmetric", [0.3, 0.7], axes=[3, 2], antialias=1),
        node(integers(torch.int8, 1, 2, 5, 7), "nearest", "align_corners", sizes=[1, 2, 4, 9]),
    ]
    check_nodes(19, nodes, is_dynamic=True)


def test_windows(check_nodes):
    x, uneven = randn(2, 4, 7, 6), {"strides": [2, 3], "pads": [0, 2, 1, 0]}
    pool, w, b = uneven | {"kernel_shape": [2, 3], "ceil_mode": 1}, weights(4, 2, 2, 3), weights(4)
    largest = torch.nn.functional.max_pool2d(randn(1, 1, 5, 5), 2, return_indices=True)
    same = {"strides": [2, 2], "auto_pad": "SAME_LOWER"}
    nodes = [
        ("MaxPool", [x], pool | {"storage_order": 1, "outputs": 2}),
        ("MaxPool", [integers(torch.int8, 1, 2, 7, 6)], pool),
        ("MaxPool", [x], same | {"kernel_shape": [3, 3]}),
        ("AveragePool", [x], pool | {"count_include_pad": 1}),
        ("AveragePool", [x], pool | {"dilations": [2, 1]}),
        ("MaxUnpool", [*largest, [1, 1, 5, 5]], {"kernel_shape": [2, 2], "strides": [2, 2]}),
        ("LpPool", [x], pool | {"p": 3}),
        ("Conv", [x, w, b], same | {"group": 2}),
        ("ConvTranspose", [x, w, b], uneven | {"group": 2, "output_padding": [1, 0]}),
        ("ConvTranspose", [x, w], same),
        ("ConvTranspose", [x, w], {"strides": [2, 2], "output_shape": [13, 12]}),
    ]
    check_nodes(19, nodes, is_dynamic=True)


def recurrent_node(kind, direction, *others, **options):
    count, rows = 1 + (direction == "bidirectional"), {"LSTM": 12, "GRU": 9, "RNN": 3}[kind]
    parameters = [weights(count, rows, 2), weights(count, rows, 3), weights(count, 2 * rows)]
    options |= {"direction": direction, "hidden_size": 3, "outputs": 2 + (kind == "LSTM")}
    return kind, [randn(5, 4, 2), *parameters, *others], options


def test_recurrent_layers(check_nodes):
    lengths, state = torch.tensor([5, 0, 3, 1]).int(), randn(2, 4, 3)
    functions = {"activations": ["HardSigmoid", "ScaledTanh", "Softsign"]}
    functions |= {"activation_alpha": [0.3, 0.8], "activation_beta": [0.4, 1.5]}
    nodes = [
        recurrent_node("LSTM", "bidirectional", lengths, state, -state, weights(2, 9), clip=0.6),
        recurrent_node("LSTM", "reverse", input_forget=1, **functions),
        recurrent_node("GRU", "bidirectional", lengths, state),
        recurrent_node("GRU", "forward", linear_before_reset=1),
        recurrent_node("RNN", "bidirectional", activations=["Relu", "Tanh"]),
    ]
    check_nodes(14, nodes, is_dynamic=True)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.int8])
def test_integer_layers(check_nodes, dtype):
    """ONNX Runtime saturates sums of two products on some processors, so the weights are small."""
    a, x, zero = integers(dtype, 2, 3, 301), integers(dtype, 2, 6, 5, 4), integers(dtype, 1)[0]

    def small(*sizes):
        return (integers(dtype, *sizes) // 4).numpy()

    window, scales = {"pads": [1, 0, 0, 2], "strides": [1, 2]}, abs(weights(4)) / 50
    bias = np.array([900, -70, 0, 3], np.int32)
    nodes = [
        ("MatMulInteger", [a, small(301, 5), zero, small(5)], {}),
        ("MatMulInteger", [a, small(2, 301, 2)], {}),
        ("QLinearMatMul", [a, 0.013, zero, small(301, 4), scales, small(4), 1.7, zero], {}),
        ("QuantizeLinear", [randn(3, 4), scales, small(4)], {}),
        ("DequantizeLinear", [x, scales, small(4)], {"axis": -1}),
    ]
    for group in (1, 2):
        w, options = small(4, 6 // group, 3, 3), window | {"group": group}
        nodes += [
            ("ConvInteger", [x, w, zero, small(1)], options),
            ("QLinearConv", [x, 0.03, zero, w, scales, small(1), 0.9, zero, bias], options),
        ]
    check_nodes(13, nodes, is_dynamic=True)


def test_axes_that_the_run_gives(check_nodes):
    x, axes, steps = randn(3, 4, 5), torch.tensor([-1, 0]), torch.tensor([-2, 2])
    nodes = [
        ("ReduceMean", [x, axes], {"keepdims": 0}),
        ("ReduceLogSumExp", [x, axes], {}),
        ("Unsqueeze", [x, axes], {}),
        ("Squeeze", [randn(1, 4, 1), axes], {}),
        ("Slice", [x, [HIGHEST, 0], [LOWEST, 9], axes, steps], {}),
        ("Pad", [x, [1, 2, 3, 0], None, axes], {"mode": "reflect"}),
        ("CumSum", [x, axes[1]], {"exclusive": 1, "reverse": 1}),
    ]
    check_nodes(18, nodes, is_dynamic=True)


def test_integers_and_empty_tensors(check_nodes):
    whole, empty = torch.randint(-9, 9, (3, 4)).int(), randn(2, 0, 3)
    nodes = [(f"Reduce{kind}", [whole, [1]], {}) for kind in ("Mean", "L2", "Prod", "Max")]
    nodes += [(f"Reduce{kind}", [empty, [1]], {}) for kind in ("Sum", "Min", "LogSumExp")]
    nodes += [
        ("Pow", [whole.long() * 1001, 2.0], {}),
        ("Unique", [whole.long() // 4], {"axis": 1, "sorted": 0, "outputs": 4}),
        ("Unique", [empty], {"outputs": 4}),
        ("Slice", [empty, [-1], [LOWEST], [1], [-1]], {}),
        ("CumSum", [empty, 1], {"exclusive": 1}),
        ("Softmax", [empty], {}),
        ("Hardmax", [empty], {"axis": 1}),
        ("Div", [[1.0, 0.0, -1.0], 0.0], {}),
        ("Cast", [[HIGHEST, 2**31 + 5]], {"to": onnx.TensorProto.INT32}),
        ("Pad", [whole, [0, -2, 0, 3]], {"mode": "wrap"}),
        ("NonMaxSuppression", [randn(1, 0, 4), randn(1, 2, 0), [3]], {}),
    ]
    check_nodes(19, nodes, is_dynamic=True)


def test_random_numbers_have_their_distributions(run_nodes):
    x = torch.full((10000,), 0.25)
    nodes = [
        ("RandomUniform", [], {"shape": [10000], "low": 2.0, "high": 4.0}),
        ("RandomUniformLike", [x], {"dtype": onnx.TensorProto.DOUBLE, "low": -1.0}),
        ("RandomNormal", [], {"shape": [10000], "mean": 1.0, "scale": 0.5, "seed": 3.0}),
        ("RandomNormalLike", [x], {}),
        ("Bernoulli", [x], {}),
        ("Multinomial", [torch.tensor([[1.0, 3.0]]).log()], {"sample_size": 10000}),
        ("Dropout", [x, 0.2, True], {}),
    ]
    moments = [
        (3, 0.577),
        (0, 0.577),
        (1, 0.5),
        (0, 1),
        (0.25, 0.433),
        (0.75, 0.433),
        (0.25, 0.125),
    ]
    for draws, wanted in zip(run_nodes(22, nodes), moments, strict=True):
        found = float(draws.double().mean()), float(draws.double().std())
        assert found == pytest.approx(wanted, abs=0.05 * wanted[1])


@pytest.mark.parametrize(
    ("node", "complaint"),
    [
        (("GatherND", [randn(2, 2), torch.tensor([[2, 0]])], {}), "out of range"),
        (("ReverseSequence", [randn(2, 1), torch.tensor([3])], {}), "out of range"),
        (
            ("TensorScatter", [randn(1, 3, 2), randn(1, 2, 2), torch.tensor([2])], {}),
            "out of range",
        ),
        (("Unsqueeze", [randn(2), torch.tensor([0, -3])], {}), "twice"),
        (("Conv", [randn(1, 1, 4), weights(1, 1, 2)], {"strides": [0]}), "not positive"),
        (("MaxPool", [randn(1, 1, 4)], {"kernel_shape": [2], "pads": [1]}), "needs 2 values"),
    ],
    ids=lambda value: value[0] if isinstance(value, tuple) else "",
)
def test_bad_indices_and_attributes_are_errors(run_nodes, node, complaint):
    with pytest.raises(Exception, match=complaint):
        run_nodes(24, [node])


def saved_graph(folder, text):
    onnx.save(
        onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : 18]> {text}'),
        folder / "graph.onnx",
    )
    return folder / "graph.onnx"


def test_sizes_stay_symbols_through_int32_and_floats(tmp_path):
    path = saved_graph(
        tmp_path,
        """graph (float[N, 6] x) => (float[N, 2, 3] y)
        <int32[1] one = {1}, float[1] part = {0.4}, int64[1] rest = {-1}, int64[1] once = {1}> {
          shape = Shape(x)
          narrow = Cast<to = 6>(shape)
          rows, columns = Split<num_outputs = 2>(narrow)
          same = Mul(rows, one)
          wide = Cast<to = 7>(same)
          positive = Abs(wide)
          first = Expand(positive, once)
          real = Cast<to = 1>(columns)
          scaled = Mul(real, part)
          rounded = Floor(scaled)
          second = Cast<to = 7>(rounded)
          sizes = Concat<axis = 0>(first, second, rest)
          y = Reshape(x, sizes)
        }""",
    )
    code = subprocess.check_output(["torch-to-mlir", path, "--emit=nd"], text=True)
    assert "?x2x3xf32" in code and "xi64" not in code and "xi32" not in code


def test_a_computed_size_of_0_is_not_taken_for_empty(tmp_path):
    path = saved_graph(
        tmp_path,
        """graph (float[A, B] x, float[N] like, int64[1] given) => (float[?, ?] y, float[?, ?] z)
        <int64[1] zero = {0}, int64[1] rest = {-1}> {
          size = Shape(like)
          computed = Concat<axis = 0>(size, zero)
          y = Reshape(x, computed)
          loaded = Concat<axis = 0>(given, rest)
          z = Reshape(x, loaded)
        }""",
    )
    model, x, zero = quench.compile(path), randn(3, 2), torch.tensor([0])
    assert_same(model(x, randn(3), zero), (x, x))
    with pytest.raises(Exception, match="computed size for Reshape is 0"):
        model(randn(3, 0), randn(0), zero)
