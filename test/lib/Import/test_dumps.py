"""Printed graphs from public bug reports, which are not part of this repository."""

import json
import subprocess

import numpy as np
import pytest
import torch
from torch import nn

import quench
from commands import ROOT
from harness import assert_same
from onnx_text import run_on_onnx_runtime, typed_inputs

DUMPS = ROOT.parent / "shared" / "dumps"
pytestmark = pytest.mark.skipif(not DUMPS.is_dir(), reason="../shared/dumps is absent")


def test_returnn_equals_pytorch():
    convolutions = [nn.Conv1d(a, b, 5, padding=2) for a, b in [(9, 50), (50, 100), (100, 2)]]
    layers = nn.Sequential(convolutions[0], nn.ReLU(), convolutions[1], nn.ReLU(), convolutions[2])
    weights = layers.state_dict(prefix="model.layers.")
    model = quench.compile(DUMPS / "returnn_export_log.txt", weights=weights)
    for batch, length in [(1, 1), (3, 16), (2, 37), (0, 4)]:
        x, size = torch.randn(batch, length, 9), torch.tensor(batch, dtype=torch.int32)
        lengths = torch.full([batch], length, dtype=torch.int32)
        assert_same(model(x, size), (layers(x.mT).mT.detach(), size, lengths))


def seeded_weight(random, name, dtype, sizes):
    if dtype == np.int64:
        return np.full(sizes, 1 if name == "2460" else -1, dtype)
    if not sizes:
        return np.array(2, dtype)
    values = random.random(sizes, dtype) - 0.5
    if len(sizes) == 1:
        return 1 + values if name.endswith(("running_var", "weight")) else values / 50
    # Stronger attention makes all frames alike, and stronger convolutions magnify rounding errors.
    return values * (2 / sizes[0] if name.isdigit() else 12 / values[0].size) ** 0.5


def test_silero_equals_onnx_runtime():
    path, random = DUMPS / "silero_stt_torch_1_6.txt", np.random.default_rng(0)
    _, *inputs = typed_inputs(path.read_text()).items()
    weights = {name: seeded_weight(random, name, *type) for name, type in inputs}
    model = quench.compile(path, weights=weights)
    audio = random.standard_normal((1, 73728), np.float32)
    (want,) = run_on_onnx_runtime(path.read_text(), 10, {"input": audio}, weights)
    assert want.std(axis=1).mean() > 0.02 * want.mean(), "the weights hide the input"
    np.testing.assert_allclose(model(audio), want, rtol=1e-4)


def test_rnnt_is_inspected_up_to_its_cut():
    path = DUMPS / "rnnt_torch_1_9_cut_off.txt"
    run = subprocess.run(["quench", "inspect", path, "--json"], capture_output=True, text=True)
    counts = {each["name"]: each["count"] for each in json.loads(run.stdout)["operators"]}
    text = path.read_text()
    assert (
        counts == {name: text.count(f"= {name}(") for name in counts} and counts["aten::lstm"] == 4
    )
    cut = f"the graph is cut off: its text ends in line {len(text.splitlines())}"
    assert run.returncode == 0 and f"warning: {cut}" in run.stderr
    with pytest.raises(quench.CompileError, match=cut):
        quench.compile(path, ["f32[T,B,240]", "i64[B]"])
