"""How the weights of a printed graph are read and bound."""

import collections
import io
import pickle
import zipfile

import numpy as np
import pytest
import torch
from torch import nn

import quench
from harness import assert_same, script
from printing import compile_text

GRAPH = """graph(%x : Float(*, 2),
      %fc.weight : Float(3, 2),
      %fc.bias : Float(3),
      %9 : Float(3)):
  %y : Tensor = onnx::Gemm[transB=1](%x, %fc.weight, %fc.bias)
  %z : Tensor = onnx::Mul(%y, %9)
  return (%z)
"""


def state_dict():
    grid, weights = torch.randn(4, 5), nn.Linear(2, 3).state_dict(prefix="fc.")
    weights.update({"fc.weight": grid[1:3, 2:].t(), "9": nn.Parameter(grid[3, :3])})
    return weights


def arrays_of(weights):
    return {name: np.asfortranarray(value.detach()) for name, value in weights.items()}


SAVERS = {
    "zip": torch.save,
    "protocol 4": lambda w, file: torch.save(w, file, pickle_protocol=4),
    "protocol 1": lambda w, file: torch.save(w, file, pickle_protocol=1),
    "big-endian npz": lambda w, file: np.savez(
        file, **{name: array.astype(">f4") for name, array in arrays_of(w).items()}
    ),
    "before 1.6": lambda w, file: torch.save(w, file, _use_new_zipfile_serialization=False),
    "compressed npz": lambda w, file: np.savez_compressed(file, **arrays_of(w)),
}


def saved(form, weights):
    buffer = io.BytesIO()
    SAVERS[form](weights, buffer)
    return buffer.getvalue()


def refused(text, inputs=None, weights=None):
    with pytest.raises(quench.CompileError) as caught:
        compile_text(text, inputs, weights=weights)
    return str(caught.value)


@pytest.mark.parametrize("form", SAVERS)
def test_each_format_is_read_whole_or_not_at_all(tmp_path, form):
    weights, path, x = state_dict(), tmp_path / "weights", torch.randn(4, 2)
    path.write_bytes(saved(form, weights))
    want = (x @ weights["fc.weight"].t() + weights["fc.bias"]) * weights["9"].detach()
    assert_same(compile_text(GRAPH, weights=path)(x), want)
    path.write_bytes(saved(form, weights)[:-30])
    assert "weights is cut off or damaged" in refused(GRAPH, weights=path)


class Reduced:
    def __init__(self, function, *arguments):
        self.call = function, arguments

    def __reduce__(self):
        return self.call


def test_weights_of_python_2_and_pytorch_0_4(tmp_path):
    """They have storages that are ranges of others, and pass OrderedDict its pairs."""

    class Pickler(pickle.Pickler):
        def persistent_id(self, value):
            if isinstance(value, range):
                part = (f"from {value.start}", value.start, len(value))
                return "storage", torch.FloatStorage, "all", "cpu", 16, part

    def parameter(first, sizes, strides):
        tensor = Reduced(torch._utils._rebuild_tensor, range(first, 16), 1, sizes, strides)
        return Reduced(nn.Parameter, tensor)

    pairs = [["fc.weight", parameter(2, (3, 2), (2, 1))], ["fc.bias", parameter(8, (3,), (1,))]]
    pairs.append(["9", parameter(11, (3,), (1,))])
    with open(path := tmp_path / "weights", "wb") as file:
        version = torch.serialization.MAGIC_NUMBER, torch.serialization.PROTOCOL_VERSION
        for value in (*version, {}, Reduced(collections.OrderedDict, pairs), ["all"]):
            Pickler(file, 2).dump(value)
        file.write(np.int64(16).tobytes() + np.arange(16, dtype=np.float32).tobytes())
    want, x = torch.load(path, weights_only=False), torch.randn(4, 2)
    want = (x @ want["fc.weight"].t() + want["fc.bias"]) * want["9"]
    assert_same(compile_text(GRAPH, weights=path)(x), want.detach())


def test_what_cannot_be_read_as_it_was_meant_is_refused(tmp_path):
    path = tmp_path / "weights"
    for weights, complaint in [
        ({"n": 2**64 + 1}, "'n', which has more than 64 bits"),
        ({("a", "b"): 1}, "a key that is neither"),
        ({"z": torch.ones(2, dtype=torch.cfloat).conj()}, "resolve_conj()"),
        ({"b": nn.Buffer(torch.ones(5))}, "left over: b, which is f32[5]"),
    ]:
        torch.save(weights, path)
        assert complaint in refused(GRAPH, weights=path)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("w.npy", "")
    assert "a method other than deflate" in refused(GRAPH, weights=path)


def test_all_that_does_not_fit_is_named_at_once():
    weights = {"fc.bias": np.zeros(4, np.float32), "9": np.zeros(3), "fc.wieght": np.zeros(1, bool)}
    assert refused(GRAPH, weights=weights).split("\nnote: ")[1:] == [
        "missing: fc.weight, which line 2 takes as f32[3,2]",
        "wrong shape or dtype: fc.bias is f32[4], but line 3 takes f32[3]",
        "wrong shape or dtype: 9 is f64[3], but line 4 takes f32[3]",
        "left over: fc.wieght, which is bool[1]",
    ]
    message = refused(GRAPH)
    assert "give them with --weights" in message and message.count("missing: ") == 3


def test_what_is_no_state_dict_is_refused(tmp_path):
    torch.save(nn.Linear(2, 3), tmp_path / "module")
    torch.save({"model": state_dict(), "epoch": 3}, tmp_path / "checkpoint")
    script(nn.ReLU()).save(tmp_path / "archive")
    assert "an object of the class Linear" in refused(GRAPH, weights=tmp_path / "module")
    assert "'model', which is neither" in refused(GRAPH, weights=tmp_path / "checkpoint")
    assert "is a TorchScript archive" in refused(GRAPH, weights=tmp_path / "archive")
    assert "expected a path or a state dict" in refused(GRAPH, weights=nn.ReLU())
    with pytest.raises(quench.CompileError, match="has its own weights"):
        quench.compile(tmp_path / "archive", ["f32[N]"], weights={})


class Stateful(nn.Module):
    def __init__(self):
        super().__init__()
        self.front = nn.Sequential(nn.Conv1d(2, 3, 1, bias=False), nn.BatchNorm1d(3))
        self.lstm, self.scale = nn.LSTM(3, 2, bidirectional=True), 0.5
        self.total = nn.Buffer(torch.ones(4))

    def forward(self, x):
        self.total += self.lstm(self.front(x).mT)[0].sum([0, 1])
        self.scale *= 2
        return self.total * self.scale


def test_attributes_come_from_the_state_dict_and_keep_their_state():
    module, x = script(Stateful()), torch.randn(2, 2, 3)
    text, weights = str(module.inlined_graph), module.state_dict()
    assert "missing: scale, which line" in refused(text, ["f32[B,2,T]"], weights)
    with pytest.warns(UserWarning, match="front.0.bias is not among the weights"):
        model = compile_text(text, ["f32[B,2,T]"], weights=weights | {"scale": 0.5})
    with torch.no_grad():
        assert_same([model(x), model(x)], [module(x), module(x)])


def test_a_traced_module_takes_its_state_dict():
    module = nn.Sequential(nn.Conv2d(2, 3, 2), nn.BatchNorm2d(3), nn.Flatten(), nn.Linear(6, 2))
    module, x = module.eval().bfloat16(), torch.randn(2, 2, 2, 3).bfloat16()
    model = compile_text(str(torch.jit.trace(module, x).inlined_graph), weights=module.state_dict())
    assert_same(model(x), module(x).detach())


def test_small_file_cannot_ask_for_much_memory(tmp_path):
    path = tmp_path / "weights"

    def refused_entry(name, contents):
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(name, contents)
        return refused(GRAPH, weights=path)

    assert "more than 2097152 values" in refused_entry("w/data.pkl", b"N" * 2**22)
    torch.save({"w" * 5000: 1}, path)
    assert "a name of more than 4096" in refused(GRAPH, weights=path)
    np.savez(path.with_suffix(".npz"), w=np.empty((0, 2**50), np.int8))
    assert "a shape that no tensor has" in refused(GRAPH, weights=path.with_suffix(".npz"))
    torch.save({"w": torch.ones(1).expand(2**30, 2**30)}, path)
    assert "cut off or damaged" in refused(GRAPH, weights=path)

    # All entries of the directory are the same large one.
    np.savez(file := io.BytesIO(), w=np.ones(4000))
    entries, mark, rest = file.getvalue().rpartition(b"PK\1\2")
    entry, end = mark + rest[:-22], rest[-22:]
    path.write_bytes(entries + entry * 2 + end[:10] + b"\2\0" + end[12:])
    assert "cut off or damaged" in refused(GRAPH, weights=path)
