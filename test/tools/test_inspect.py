"""`quench inspect`."""

import json
import subprocess
from typing import List

import torch
from torch import Tensor, nn

import quench
from harness import script


class Program(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.history, self.calls = nn.Linear(3, 2), [0], 0
        self.inner, self.total = nn.Linear(2, 2), nn.Buffer(torch.zeros(2))

    def forward(self, x: Tensor, sizes: List[int], keep: bool = False):
        self.history.append(len(sizes))
        self.total[:1].add_(1)
        self.calls += 1
        if keep:
            torch.save(x, "x.pt")
        return self.inner(self.first(x).relu()).relu()


def inspected(*arguments):
    return subprocess.run(["quench", "inspect", *arguments], capture_output=True, text=True)


def test_an_archive(tmp_path):
    script(Program()).save(tmp_path / "model.pt")
    summary = json.loads(inspected(tmp_path / "model.pt", "--json").stdout)
    assert summary["parameters"] == sum(each.numel() for each in Program().parameters())
    assert {each["name"] for each in summary["state"]} == {"history", "total", "calls"}
    assert {"name": "aten::relu", "count": 2, "supported": True} in summary["operators"]
    assert [each["name"] for each in summary["operators"] if not each["supported"]] == [
        "aten::save"
    ]
    text = inspected(tmp_path / "model.pt").stdout
    assert "  forward(x: Tensor, sizes: List[int], keep: bool = ...) -> Tensor\n" in text
    assert "  history: List[int]\n" in text and " 1  aten::save  (unsupported)\n" in text


def test_a_printed_graph_that_is_cut_off(tmp_path):
    (tmp_path / "log").write_text("""graph(%x : Float(*, 2), %fc.weight : Float(2, 3)):
      %c : Float(4, 5) = onnx::Constant[value=<Tensor>]()
      %y : Tensor = onnx::If(%x)
        block0():
          %z : Tensor = onnx::Unheard(%x, %fc.weight)
          %w : Flo""")
    run = inspected(tmp_path / "log", "--json")
    summary = json.loads(run.stdout)
    assert run.returncode == 0 and "log:6:18: warning: the graph is cut off" in run.stderr
    assert summary["methods"][0]["arguments"] == [
        {"name": "x", "type": "f32[?,2]", "default": False}
    ]
    assert summary["weights"] == [{"name": "fc.weight", "type": "f32[2,3]"}]
    assert summary["parameters"] == 26 and summary["lacks"][0]["lines"] == [2]
    assert [each["supported"] for each in summary["operators"]] == [True, True, False]


def test_a_compiled_model_and_a_file_that_is_none(tmp_path):
    quench.compile(script(nn.ReLU()), ["f32[B,3]"]).save(tmp_path / "model.so")
    assert "  forward(input: f32[B,3])\n" in inspected(tmp_path / "model.so").stdout
    run = inspected(tmp_path / "absent")
    assert (run.returncode, run.stdout) == (1, "") and "cannot be read" in run.stderr
