"""Callers read a model's attributes, and the extra files of its archive."""

import enum
import json
from typing import Dict, List, Optional, Tuple

import pytest
import torch
from torch import Tensor, nn

import quench
from commands import ROOT, output_of
from harness import assert_same, script

FILES = {"tokens.txt": "é \x1b[2J\n*/ ${x}".encode(), "a/b.bin": b"\0\xff", "empty": b""}


class Mode(enum.Enum):
    QUIET = 1
    LOUD = 2


class Encoder(nn.Module):
    lengths: List[int]
    last: Optional[Tensor]
    ids: Dict[str, Tuple[int, List[float]]]

    def __init__(self):
        super().__init__()
        self.conv, self.mix = nn.Conv1d(1, 1, 3, padding=1), nn.Linear(40, 40)
        self.chunk_size, self.calls, self.mode = -(2**40), 0, Mode.QUIET
        self.lengths, self.last, self.notes = [7], None, ("\0é", 1 - 2j, True, float("inf"))
        self.ids = {f"w{i}": (i, [i / 3]) for i in range(200)}
        self.lanes = [torch.zeros(40), torch.arange(6).view(2, 3).t(), torch.zeros(0, 2)]
        self.cutoff = nn.Buffer(torch.tensor(5.0, dtype=torch.float64))

    def forward(self, x: Tensor):
        self.calls += 1
        self.lengths.append(len(x))
        self.last, self.mode = self.mix(x), Mode.LOUD
        self.lanes[0].add_(x[0])


NAMES = "chunk_size calls mode lengths last notes ids lanes cutoff training".split()
METHODS = {"encoder.forward": ["f32[T,40]"]}


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    path = tmp_path_factory.mktemp("attributes") / "model.pt"
    torch.jit.save(script(nn.ModuleDict({"encoder": Encoder()})), path, FILES)
    return path


def assert_same_attributes(model, reference):
    for name in NAMES:
        assert_same(getattr(model.encoder, name), getattr(reference.encoder, name), name)


@pytest.mark.parametrize("target", ["cpu", "wasm", "cuda-emulated"])
def test_they_have_their_present_values(archive, target):
    model = quench.compile(archive, methods=METHODS, target=target)
    reference, x = torch.jit.load(archive), torch.randn(2, 40)
    assert_same_attributes(model, reference)
    for each in (model, reference):
        each.encoder(x)
    assert_same_attributes(model, reference)
    assert model["encoder.conv.kernel_size"] == (3,) and quench.extra_files(model) == FILES
    assert_same(model.encoder.mix.bias, reference.encoder.mix.bias)
    assert "chunk_size" in dir(model.encoder) and not hasattr(model.encoder, "chunk")
    with pytest.raises(quench.RunError, match=r"'encoder\.mix\.weight' .* --attribute"):
        _ = model.encoder.mix.weight


def test_large_tensors_loaded_state_and_writes(archive, tmp_path):
    model, reference = quench.compile(archive, methods=METHODS), torch.jit.load(archive)
    other = quench.compile(
        archive, methods={"encoder.conv.forward": ["f32[1,T]"]}, attributes=["encoder.mix"]
    )
    assert_same(other.encoder.mix.weight, reference.encoder.mix.weight)
    for each in (model, reference):
        each.encoder(torch.ones(1, 40))
        each.encoder.lanes[0].mul_(2)
    model.state.save(tmp_path / "state")
    other.state.load(tmp_path / "state")
    for name in ("calls", "mode", "lengths", "last"):
        assert_same(other[f"encoder.{name}"], getattr(reference.encoder, name))
    assert_same_attributes(model, reference)

    with pytest.raises(RuntimeError, match="inference tensor"):
        other.encoder.cutoff.zero_()
    with pytest.raises(AttributeError, match="only the model's methods"):
        model.encoder.calls = 0
    with pytest.raises(quench.CompileError, match=r"no attribute 'encoder\.max'"):
        quench.compile(archive, methods=METHODS, attributes=["encoder.max"])


@pytest.mark.usefixtures("unsanitized")
def test_cpp_and_inspect(archive, tmp_path):
    quench.compile(archive, methods=METHODS).save(tmp_path / "model.so")
    (tmp_path / "main.cpp").write_text("""
#include "quench/quench.hpp"
#include <cstdio>
int main() {
  quench::Instance instance{quench::Model("./model.so")};
  quench::Value mode = instance.fields(instance.attribute("encoder.mode"));
  std::printf("%ld %g %ld %zu\\n", instance.attribute("encoder.chunk_size").toInt(),
              instance.attribute("encoder.cutoff").toTensor().at<double>(),
              mode.at("value").toInt(),
              instance.extraFiles().at("a/b.bin").toString().size());
  try {
    instance.attribute("encoder.calls.more");
  } catch (const quench::Error &error) {
    std::puts(error.what());
  }
}""")
    output_of("clang++", f"-I{ROOT / 'include'}", "main.cpp", "-o", "main", cwd=tmp_path)
    assert output_of("./main", cwd=tmp_path).splitlines() == [
        f"{-(2**40)} 5 1 2",
        "the model has no attribute 'encoder.calls.more'",
    ]

    paths = archive, tmp_path / "model.so"
    first, second = (json.loads(output_of("quench", "inspect", path, "--json")) for path in paths)
    assert all(first[key] == second[key] for key in ("attributes", "extra_files"))
    assert {"name": "encoder.lengths", "value": [7]} in first["attributes"]
    assert FILES["tokens.txt"].decode() in [file.get("text") for file in first["extra_files"]]
    text = output_of("quench", "inspect", archive)
    assert "  encoder.calls = 0\n" in text and "  a/b.bin: 2 bytes\n" in text and "\x1b" not in text
