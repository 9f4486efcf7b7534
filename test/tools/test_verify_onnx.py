"""`quench verify` on an ONNX file, and the same file from Python."""

from typing import Dict, List

import numpy as np
import pytest
import torch
from torch import Tensor, nn

import quench
from commands import output_of, run
from harness import assert_same, reloaded, script


class Meter(nn.Module):
    def __init__(self, gain):
        super().__init__()
        self.gain, self.calls = gain, 0

    def forward(self, x: Tensor, extras: Dict[str, Tensor]):
        assert x.size(0) > 1, "too short"
        self.calls += 1
        places: List[int] = x.argsort().tolist()
        return {"y": x * self.gain + extras["bias"]}, places, (self.calls, 0.5, None), [x > 0]


TYPES = ["f32[N]", "{bias:f32[N]}"]
FLAGS = [f"--input={text}" for text in TYPES]


def test_verify_makes_the_file_and_carries_its_state(tmp_path):
    script(Meter(2.0)).save(tmp_path / "model.pt")
    text = output_of("quench", "verify", tmp_path / "model.pt", *FLAGS, "--target=onnx", "--int32")
    assert "both raise" in text and "call 3:" in text and text.endswith("calls match LibTorch\n")


def test_verify_finds_a_file_of_another_model(tmp_path):
    script(Meter(2.0)).save(tmp_path / "model.pt")
    quench.compile(script(Meter(3.0)), TYPES, target="onnx").save(tmp_path / "other.onnx")
    np.save(tmp_path / "x.npy", np.arange(3, dtype="float32"))
    done = run(
        "quench", "verify", "model.pt", "other.onnx", "x.npy", "{'bias': x.npy}", cwd=tmp_path
    )
    assert done.returncode == 1 and "1 of 1 calls differ" in done.stderr
    assert [line.split()[0] for line in done.stdout.splitlines() if "DIFFERS" in line] == [
        "result[0][y]"
    ]


def test_python_calls_it_with_the_models_own_values():
    scripted = script(Meter(2.0))
    model, reference = quench.compile(scripted, TYPES, target="onnx"), reloaded(scripted)
    x, extras = torch.randn(3), {"bias": torch.randn(3)}
    for _ in range(2):
        assert_same(model(x, extras=extras), reference(x, extras))
    with pytest.raises(quench.RunError, match="^AssertionError: too short$"):
        model(x[:1], {"bias": x[:1]})
    model.reset()
    result = model(x.numpy(), {"bias": x.numpy()})
    assert isinstance(result[0]["y"], np.ndarray) and result[2][0] == 1


@pytest.mark.parametrize(
    "options, words",
    [
        (["-o", "m.so", "--target=onnx"], "must end in .onnx"),
        (["-o", "m.onnx", "--quantize=int8"], "takes none of"),
        (["-o", "m.onnx", "--method=a", "--method=b"], "one method"),
        (["-o", "m.so", "--complex-pairs"], "--complex-pairs needs --target onnx"),
        (["-o", "m.so", "--float64"], "--float64 needs --target onnx"),
    ],
)
def test_options_that_do_not_go_together(options, words):
    done = run("quench", "compile", "model.pt", *options)
    assert done.returncode == 2 and words in done.stderr
