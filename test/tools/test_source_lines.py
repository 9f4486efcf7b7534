"""What an output keeps of the model's source, with and without -g."""

import os
import warnings
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import Tensor, nn

import quench
from commands import compile_to, output_of
from harness import script

TEST_FOLDER, TORCH_FOLDER = Path(__file__).parent, Path(torch.__file__).parent
SECRETS = [b"private remark", os.fsencode(TEST_FOLDER), os.fsencode(TORCH_FOLDER)]


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(3, 2)

    def forward(self, x: Tensor):
        if x.size(0) == 5:
            warnings.warn("five rows", stacklevel=1)  # A private remark.
        return self.layer(x)  # Another private remark.


@pytest.mark.parametrize(
    ("output", "options"),
    [
        ("model.so", []),
        ("model.a", []),
        ("model.wasm", []),
        ("model.so", ["--target=cuda"]),
        ("model.mlir", ["--emit=ts"]),
    ],
)
def test_only_g_keeps_folders_and_source_text(tmp_path, output, options):
    for debug in (False, True):
        flags = ["--input=f32[?,?]", *options, *["-g"] * debug]
        written = compile_to(tmp_path / output, script(Model()), *flags).read_bytes()
        assert [secret in written for secret in SECRETS] == [debug] * len(SECRETS)
        assert os.fsencode(tmp_path) not in written


def test_a_trace_and_a_printed_graph_lose_their_folders(tmp_path):
    traced = torch.jit.trace(nn.Sequential(nn.Linear(3, 2)), torch.ones(1, 3))
    assert SECRETS[2] not in compile_to(tmp_path / "traced.so", traced).read_bytes()
    (tmp_path / "graph.log").write_text(
        "graph(%x : Float(*, *)):\n"
        "  %y : Tensor = aten::mm(%x, %x) # C:\\Users\\author\\model.py:3:4\n  return (%y)\n"
    )
    output_of("quench", "compile", tmp_path / "graph.log", "-o", tmp_path / "printed.so")
    written = (tmp_path / "printed.so").read_bytes()
    assert b"graph.log:2" in written
    assert b"author" not in written and os.fsencode(tmp_path) not in written


def test_an_error_names_its_file_and_line_either_way():
    endings = {False: r"\n  at test_source_lines.py:\d+$", True: r"/test_source_lines.py:\d+: ret"}
    for debug, ending in endings.items():
        with pytest.raises(quench.RunError, match=ending):
            quench.compile(script(Model()), ["f32[?,?]"], debug=debug)(torch.ones(2, 4))


def test_a_profile_shows_the_users_line_and_not_the_layers(tmp_path):
    library = compile_to(tmp_path / "model.so", script(Model()), "--input=f32[?,3]")
    np.save(tmp_path / "x.npy", np.ones((20000, 3), np.float32))
    profile = output_of("quench", "bench", library, tmp_path / "x.npy", "--profile")
    assert "test_source_lines.py:" in profile and "linear.py" not in profile
