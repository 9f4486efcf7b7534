"""The reader of ONNX files: its graphs, its tensors, and how it refuses damage."""

import json

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import numpy_helper

import quench
from commands import output_of, run

LINEAR = "g (float[N,3] x) => (float[N,2] y) { y = MatMul(x, w) }"
RANDOM = np.random.default_rng(0)


def parsed(text, opset=18, **initializers):
    header = f'<ir_version: 10, opset_import: ["": {opset}, "my": 1]>'
    model = onnx.parser.parse_model(header + text)
    for name, array in initializers.items():
        model.graph.initializer.append(numpy_helper.from_array(array, name))
    return model


def written(folder, model):
    (path := folder / "m.onnx").write_bytes(model.SerializeToString())
    return path


def floats(*sizes):
    return RANDOM.standard_normal(sizes, np.float32)


def compare(path, *calls):
    model, session = quench.compile(path), onnxruntime.InferenceSession(path)
    for call in calls:
        feed = {end.name: value for end, value in zip(session.get_inputs(), call, strict=True)}
        got, want = model(**feed), session.run(None, feed)
        for ours, theirs in zip(got if len(want) > 1 else [got], want, strict=True):
            np.testing.assert_allclose(
                np.asarray(ours), np.asarray(theirs), 1e-5, 1e-6, strict=True
            )


def test_branches_and_loops_read_outer_values(tmp_path):
    text = """g (float[N] x, int64 n) => (float[?] last, float[?,?] all) {
      go = Constant<value = bool {1}>()
      last, all = Loop(n, go, x) <body = b (int64 i, bool c, float[?] v)
          => (bool again, float[?] next, float[?] each) {
        total = ReduceSum<keepdims = 0>(v)
        limit = Constant<value_float = 40.0>()
        again = Less(total, limit)
        zero = Constant<value_int = 0>()
        first = Equal(i, zero)
        next = If(first) <then_branch = t () => (float[?] a) { a = Abs(x) },
                          else_branch = e () => (float[?] d) { d = Add(v, v) }>
        each = Mul(next, x)
      }>
    }"""
    path = written(tmp_path, parsed(text))
    compare(path, *((floats(5), np.array(n)) for n in (0, 1, 3, 100)))


def test_a_scan_with_axes_and_directions(tmp_path):
    text = """g (float[2] start, float[2,T] x, float[T,2] y) => (float[2] end, float[2,T] all) {
      end, all = Scan(start, x, y) <num_scan_inputs = 2, scan_input_axes = [-1, 0],
          scan_input_directions = [0, 1], scan_output_axes = [1], scan_output_directions = [1],
          body = b (float[2] s, float[2] a, float[2] c) => (float[2] next, float[2] each) {
        product = Mul(s, a)
        next = Add(product, c)
        each = Neg(next)
      }>
    }"""
    compare(
        written(tmp_path, parsed(text)), *((floats(2), floats(2, n), floats(n, 2)) for n in (1, 7))
    )


def test_functions_take_attributes_defaults_and_missing_inputs(tmp_path):
    text = """g (float[N] x) => (float[N] y) {
      a = my.leak<slope = 0.3>(x)
      b = my.leak(a)
      y = my.bound(b)
    }
    <domain: "my", opset_import: ["": 18]> leak <slope: float = 0.5> (x) => (y) {
      y = LeakyRelu<alpha: float = @slope>(x)
    }
    <domain: "my", opset_import: ["": 18, "my": 1]> bound (x, low) => (y) {
      z = my.leak(x)
      y = Clip(z, low)
    }"""
    x = floats(9)
    got = quench.compile(written(tmp_path, parsed(text)))(x)
    np.testing.assert_allclose(got, np.where(x > 0, x, x * 0.3 * 0.5 * 0.5), 1e-6)


def test_unsorted_and_unused_nodes_and_typed_fields(tmp_path):
    text = """g (float[2] x, float[2] w) => (float[2] y)
        <float[2] w = {1, 2}, int8[2] k = {-3, 4}, string unused = {"a"}> {
      y = Add(scaled, real)
      nothing = my.Unknown(unused)
      real = Cast<to = 1>(k)
      scaled = Mul(x, w)
    }"""
    x = floats(2)
    got = quench.compile(written(tmp_path, parsed(text)))(x)
    np.testing.assert_allclose(got, x * [1, 2] + [-3, 4], 1e-6)


def test_an_output_is_row_major_and_shares_no_memory(tmp_path):
    text = """g (float[2,3] x) => (float[2,3] same, float[3,2] turned, float[3,2] weight) {
      same = Identity(x)
      turned = Transpose(x)
      weight = Identity(w)
    }"""
    model, x = quench.compile(written(tmp_path, parsed(text, w=(w := floats(3, 2))))), floats(2, 3)
    for _ in range(2):
        for result, want in zip(model(x), (x, x.T, w), strict=True):
            np.testing.assert_array_equal(result, want)
            assert result.flags.c_contiguous and not np.shares_memory(result, x)
            result += 1


def test_any_name_serves_for_an_input_and_a_size(tmp_path):
    model = parsed("g (float[A,B] x, float[C] y) => (float[?,?] z) { z = Add(x, y) }")
    for end, name in zip(model.graph.input, ['past.0 */\n"key"', "past.0.*/_key"], strict=True):
        index = list(model.graph.node[0].input).index(end.name)
        end.name = model.graph.node[0].input[index] = name
        for dim in end.type.tensor_type.shape.dim:
            dim.dim_param = "n + 1"
    compare(path := written(tmp_path, model), (floats(2, 3), floats(3)))
    output_of("quench", "compile", path, "-o", tmp_path / "m.a")
    output_of("clang", "-fsyntax-only", "-xc", tmp_path / "m.h")


def with_external_data(folder, location="m.data"):
    model = parsed(LINEAR, w=floats(3, 2))
    (folder / "m.data").write_bytes(b"skip" + model.graph.initializer[0].raw_data)
    onnx.external_data_helper.set_external_data(model.graph.initializer[0], location, offset=4)
    model.graph.initializer[0].ClearField("raw_data")
    return written(folder, model)


def test_the_cache_sees_a_change_of_external_data(tmp_path, monkeypatch):
    monkeypatch.setenv("QUENCH_MODEL_CACHE", str(tmp_path / "cache"))
    path, x = with_external_data(tmp_path), floats(4, 3)
    compare(path, (x,))
    (tmp_path / "m.data").write_bytes(b"skip" + (w := floats(3, 2)).tobytes())
    quench.compile(path)
    monkeypatch.setattr("quench._compiler._run", None)
    np.testing.assert_allclose(quench.jit.load(path)(x), x @ w, 1e-5)


def test_external_data_comes_only_from_beside_the_file(tmp_path):
    (inner := tmp_path / "inner").mkdir()
    with_external_data(tmp_path)
    (inner / "link").symlink_to("../m.data")
    for location, cause in [
        ("../m.data", "is not beside it"),
        (str(tmp_path / "m.data"), "is not beside it"),
        ("link", "links to a file that is not beside it"),
        ("missing", "keep the two files together"),
    ]:
        with pytest.raises(quench.CompileError, match=cause):
            quench.compile(with_external_data(inner, location))
    # The cache of a hub links both into another folder.
    for name in ("m.onnx", "m.data"):
        (inner / name).unlink()
        (inner / name).symlink_to(f"../{name}")
    listing = json.loads(output_of("quench", "inspect", "--brief", "--json", inner / "m.onnx"))
    assert listing["other_files"] == [str(inner / "m.data")]
    (tmp_path / "m.data").write_bytes(bytes(20))
    with pytest.raises(quench.CompileError, match=r"needs more data than m\.data has"):
        quench.compile(inner / "m.onnx")


def test_the_output_does_not_overwrite_external_data(tmp_path):
    path = with_external_data(tmp_path, "w.so")
    data = (tmp_path / "m.data").rename(tmp_path / "w.so").read_bytes()
    done = run("quench", "compile", path, "-o", tmp_path / "w.so")
    assert done.returncode != 0 and "would overwrite" in done.stderr
    assert (tmp_path / "w.so").read_bytes() == data


def of_nodes(nodes, opset=18):
    return parsed("g (float[2] x) => (float[2] y) { " + nodes, opset).SerializeToString()


def with_short_tensor():
    model = parsed(LINEAR, w=floats(3, 2))
    model.graph.initializer[0].raw_data = bytes(8)
    return model.SerializeToString()


def doubling_functions():
    header = '<domain: "my", opset_import: ["my": 1]>'
    calls = (
        f"{header} f{n} (x) => (y) {{ t = my.f{n + 1}(x) y = my.f{n + 1}(t) }}" for n in range(40)
    )
    return of_nodes("y = my.f0(x) }" + "".join(calls))


DAMAGE = {
    "is cut off or damaged": lambda: of_nodes("y = Relu(x) }")[:-9],
    "has opset 99 of ai.onnx": lambda: of_nodes("y = Relu(x) }", 99),
    "nothing defines the value 'z'": lambda: of_nodes("y = Relu(z) }"),
    "depends on itself": lambda: of_nodes("y = Relu(z) z = Relu(y) }"),
    "'y' is defined twice": lambda: of_nodes("y = Relu(x) y = Abs(x) }"),
    "the Add node that gives 'y' has too few inputs": lambda: of_nodes("y = Add(x) }"),
    "the If node that gives 'y' lacks its then_branch": lambda: of_nodes("y = If(x) }"),
    "'w' has 8 bytes, where its sizes need 24": with_short_tensor,
    "more than 64 deep": lambda: of_nodes(
        'y = my.f(x) } <domain: "my"> f (x) => (y) { y = my.f(x) }'
    ),
    "more than 262144 nodes": doubling_functions,
    "m.onnx:2:1: error: no definition of operator my::Warp\n    y = Warp(z)": lambda: of_nodes(
        "z = Relu(x) y = my.Warp(z) }"
    ),
    "a tensor of the type uint32 is not supported": lambda: of_nodes(
        "k = Constant<value = uint32[2] {1, 2}>() y = Cast<to = 1>(k) }"
    ),
    "the input 'x' has the type string": lambda: parsed(
        "g (string[2] x) => (string[2] y) { y = Identity(x) }"
    ).SerializeToString(),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_damage_is_refused_by_its_cause(cause, tmp_path):
    (tmp_path / "m.onnx").write_bytes(DAMAGE[cause]())
    done = run("quench", "compile", tmp_path / "m.onnx", "-o", tmp_path / "m.so")
    assert done.returncode == 1 and cause in done.stderr, done.stderr


def test_ops_defines_another_domain(tmp_path):
    (tmp_path / "m.onnx").write_bytes(of_nodes("y = my.Warp<by = 3>(x) }"))
    (ops := tmp_path / "ops.py").write_text("def Warp(x: Tensor, by: int):\n    return x * by\n")
    x = floats(2)
    np.testing.assert_array_equal(quench.compile(tmp_path / "m.onnx", ops=ops)(x), x * 3)


def test_inspect_and_verify(tmp_path):
    path = written(tmp_path, parsed(LINEAR, w=floats(3, 2)))
    listing = output_of("quench", "inspect", path)
    for part in ("verdict: compiles", "kind: ONNX file", "forward(x: f32[N,3])", "onnx::MatMul"):
        assert part in listing
    assert "4 calls match ONNX Runtime" in output_of("quench", "verify", path)
    (ops := tmp_path / "ops.py").write_text(
        "def MatMul(a: Tensor, b: Tensor):\n    return -a @ b\n"
    )
    done = run("quench", "verify", path, "--ops", ops)
    assert done.returncode == 1 and "differ from ONNX Runtime" in done.stderr


def test_a_printed_log_takes_its_exact_constants_and_weights_from_its_file(tmp_path):
    text = """g (float[2,3] x) => (float[2,2] y) {
      k = Constant<value = float {0.99999}>()
      z = MatMul(x, w)
      y = Sub(z, k)
    }"""
    (log := tmp_path / "export.log").write_text("""graph(%x : Float(2, 3), %w : Float(3, 2)):
      %k : Float() = onnx::Constant[value={1}]()
      %z : Float(2, 2) = onnx::MatMul(%x, %w)
      %y : Float(2, 2) = onnx::Sub(%z, %k)
      return (%y)
    """)
    path, x = written(tmp_path, parsed(text, w=floats(3, 2))), np.zeros((2, 3), np.float32)
    got = quench.compile(log, weights=path)(x)
    np.testing.assert_array_equal(got, np.full((2, 2), -0.99999, np.float32))
