"""Archives whose checksums are right, but whose contents LibTorch would trust to its cost."""

import zipfile

import pytest
import torch
from torch import Tensor, nn

import quench
from archives import rewritten
from harness import script


class Scaled(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight, self.count = nn.Parameter(torch.ones(77)), 99

    def forward(self, x: Tensor):
        return x * self.weight * self.count


ONES, COUNT = torch.ones(77).numpy().tobytes(), b"K\x63"
DAMAGE = {
    "data/0 has 8 bytes, but its tensors need 308": {"data/0": {ONES: ONES[:8]}},
    "data/0 has 0 bytes": {"data/0": None},
    "require a storage of at least 312 bytes": {"data.pkl": {b"(KMt": b"(KNt"}},
    "data.pkl is not a pickle": {"data.pkl": {b"KMtQ": b"KMt\x85Q"}},
    "is not a pickle of": {"data.pkl": {b"KMtQ": b"KM)btQ"}},
    "not a pickle of LibTorch's": {"data.pkl": {b"torch\nFloatStorage": b"other\nFloatStorage"}},
    "a damaged attribute that should be int": {"data.pkl": {COUNT: b"}"}},
    "is probably damaged": {"data.pkl": {COUNT: b"K\0" + b"\x85" * 300000}},
    "cannot be loaded by LibTorch": {".py": {b"return": b"retain"}},
    "big-endian": {"byteorder": {b"little": b"big"}},
    "is from a later PyTorch": {"/version": {b"3": b"99"}},
}


def refused(path):
    with pytest.raises(quench.CompileError) as caught:
        quench.compile(path, ["f32[N]"])
    return str(caught.value)


@pytest.mark.parametrize("complaint", DAMAGE)
def test_damage_is_named(tmp_path, complaint):
    assert complaint in refused(rewritten(Scaled(), tmp_path / "model.pt", DAMAGE[complaint]))


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_an_entry_that_is_repeated(tmp_path):
    with zipfile.ZipFile(path := rewritten(Scaled(), tmp_path / "model.pt", {}), "a") as archive:
        archive.writestr("archive/data/0", bytes(308))
    assert "two entries named data/0" in refused(path)


def test_a_model_on_the_meta_device():
    assert "on the meta device" in refused(script(Scaled().to("meta")))
