"""What is read from an archive, and what is said about a file that is none."""

import io
import re
import subprocess
import sys
import zipfile
from typing import Dict, Optional

import pytest
import torch
from torch import Tensor, nn

import quench
from harness import check, refusal, script


class Varied(nn.Module):
    table: Dict[str, Optional[int]]

    def __init__(self):
        super().__init__()
        self.inner = nn.Linear(3, 2)
        grid = torch.arange(12.0).view(3, 4)
        self.corner, self.turned = grid[1:, 2:], grid.t()
        self.table, self.pair = {"a": 1, "b": None}, (0.1, 'quote " é')
        self.flags, self.bytes = torch.tensor([True, False]), torch.tensor([200], dtype=torch.uint8)

    def forward(self, x: Tensor, scale: float = float("inf")):
        for _ in range(x.size(0)):
            x = x + 1 if bool(x.sum() < scale) else x
        return (
            self.inner(x) @ self.corner,
            self.turned,
            self.table,
            self.pair,
            self.flags,
            self.bytes,
        )


def tool(*command, stdin=None):
    return subprocess.run(command, input=stdin, check=True, capture_output=True, text=True).stdout


def test_attributes_of_every_kind():
    check(Varied(), ["f32[B,3]"], (torch.randn(2, 3),), (torch.randn(3, 3), 4.0))


def test_ts_prints_and_parses_back_with_weights_and_lines(tmp_path):
    script(Varied()).save(tmp_path / "model.pt")
    text = tool("torch-to-mlir", tmp_path / "model.pt")
    again = tool("quench-opt", "--mlir-print-debuginfo", stdin=text)
    assert "test_archives.py" in again and "dense_resource" in again
    assert tool("quench-opt", stdin=again) == tool("quench-opt", stdin=text)
    specialize = ["quench-opt", "--ts-to-nd=inputs=f32[B,3]", "--nd-pipeline"]
    direct = tool("torch-to-mlir", tmp_path / "model.pt", "--input", "f32[B,3]", "--emit", "nd")
    assert tool(*specialize, stdin=text).strip() == direct.strip()


def saved_by(save):
    buffer = io.BytesIO()
    save(buffer)
    return buffer.getvalue()


def plain_zip(buffer):
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("notes/readme.txt", "hello")


def packed_for_mkldnn(buffer):
    torch.jit.save(torch.jit.optimize_for_inference(script(nn.Conv2d(2, 2, 3))), buffer)


def with_a_changed_weight(whole):
    place = whole.index(torch.arange(12.0).numpy().tobytes()) + 9
    return whole[:place] + b"\x55" + whole[place + 1 :]


BAD_FILES = {
    "is empty": lambda whole: b"",
    "is cut off": lambda whole: whole[: len(whole) // 2],
    "is cut off or damaged": lambda whole: whole[:2],
    "is damaged: the checksum of data/": with_a_changed_weight,
    "is not a TorchScript archive": lambda whole: b"\x89HDF\r\n",
    "is a safetensors file": lambda whole: b'\x80\0\0\0\0\0\0\0{"weight":',
    "has weights that are packed for MKLDNN": lambda whole: saved_by(packed_for_mkldnn),
    "is a zip file, but not": lambda whole: saved_by(plain_zip),
    "is from torch.save": lambda whole: saved_by(lambda b: torch.save(Varied().state_dict(), b)),
}


@pytest.mark.parametrize("complaint", BAD_FILES)
def test_bad_file(tmp_path, complaint):
    path = tmp_path / "model.pt"
    path.write_bytes(BAD_FILES[complaint](script(Varied()).save_to_buffer()))
    with pytest.raises(quench.CompileError, match=re.escape(f"{path} {complaint}")):
        quench.compile(path, ["f32[B,3]"])


def test_missing_file_and_folder(tmp_path):
    for path, reason in [(tmp_path / "absent.pt", "No such file"), (tmp_path, "Is a directory")]:
        with pytest.raises(quench.CompileError, match=f"cannot be read: {reason}"):
            quench.compile(path)


def test_all_unknown_operators_are_listed_with_their_lines():
    torch.library.define("quenchtest::warp", "(Tensor x, int by) -> Tensor")
    torch.library.define("quenchtest::halves", "(Tensor x) -> (Tensor, Tensor)")

    def helper(x: Tensor):
        return torch.ops.quenchtest.warp(x, 2)

    def program(x: Tensor):
        a, b = torch.ops.quenchtest.halves(helper(x) + 1)
        return torch.linalg.ldl_factor(a * b)

    here = sys._getframe().f_lineno
    message = refusal(program, ["f32[N,N]"])
    for back, name in [
        (6, "quenchtest::warp"),
        (3, "quenchtest::halves"),
        (2, "aten::linalg_ldl_factor"),
    ]:
        assert re.search(
            rf"archives.py:{here - back}:\d+: error: no definition of operator {name}\n", message
        )
    assert "    return torch.ops.quenchtest.warp(x, 2)\n           ^\nnote: called from" in message
