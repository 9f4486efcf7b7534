"""Zip files as other writers make them, and as `quench run` does."""

import io
import zipfile

import numpy as np
import pytest
import torch
from torch import Tensor, nn

import quench
from commands import compile_to, output_of
from harness import assert_same, script
from printing import compile_text

IDENTITY = "graph(%w : Float(3)):\nreturn (%w)\n"


def test_checksums_may_be_left_at_zero(tmp_path):
    layer, x = nn.Linear(3, 2), torch.randn(3)
    torch.serialization.set_crc32_options(False)
    try:
        torch.save({"w": x}, tmp_path / "w.pt")
    finally:
        torch.serialization.set_crc32_options(True)
    assert {entry.CRC for entry in zipfile.ZipFile(tmp_path / "w.pt").infolist()} == {0}
    assert_same(compile_text(IDENTITY, weights=tmp_path / "w.pt")(), x)

    saved = script(layer).save_to_buffer()
    for entry in zipfile.ZipFile(io.BytesIO(saved)).infolist():
        saved = saved.replace(entry.CRC.to_bytes(4, "little"), bytes(4))
    (tmp_path / "m.pt").write_bytes(saved)
    assert_same(quench.compile(tmp_path / "m.pt", ["f32[3]"])(x), layer(x).detach())


def test_a_changed_weight_is_noticed(tmp_path):
    weight, saved = torch.randn(3), io.BytesIO()
    torch.save({"w": weight}, saved)
    (tmp_path / "w.pt").write_bytes(saved.getvalue().replace(weight.numpy().tobytes(), bytes(12)))
    with pytest.raises(quench.CompileError, match="the checksum of data/0 is wrong"):
        compile_text(IDENTITY, weights=tmp_path / "w.pt")


def test_results_have_no_date_and_may_be_empty(tmp_path):
    def repeated(count: int) -> list[Tensor]:
        return [torch.arange(40000) + each for each in range(count)]

    library = compile_to(tmp_path / "m.so", script(repeated))
    for count in (0, 2):
        output_of("quench", "run", library, count, "-o", path := tmp_path / f"{count}.npz")
        assert_same([torch.from_numpy(each) for each in np.load(path).values()], repeated(count))
    assert {each.date_time for each in zipfile.ZipFile(path).infolist()} == {(1980, 1, 1, 0, 0, 0)}
