"""Archives and state dicts that were unpacked and zipped again, as people's tools do it."""

import io
import subprocess
import zipfile

import pytest
import torch
from torch import nn

import quench
from harness import assert_same, script
from printing import compile_text

FINDER = {"__MACOSX/._m": b"x", "__MACOSX/m/._data.pkl": b"x", ".DS_Store": b"x", "m/data/": b""}
WAYS = {
    "Finder": (lambda name: f"m/{name}", FINDER | {"m/code/.DS_Store": b"x", "m/._data.pkl": b"x"}),
    "from inside": (lambda name: name, {}),
    "with a dot": (lambda name: f"./{name}", {}),
    "among other files": (lambda name: f"runs/m/{name}", {"notes.txt": b"x", "runs/version": b"9"}),
    "PowerShell": (lambda name: f"m/{name}".replace("/", "\\"), {"m\\data\\": b""}),
}


def zipped(path, saved, rename, others=(), method=zipfile.ZIP_DEFLATED):
    source = zipfile.ZipFile(io.BytesIO(saved))
    with zipfile.ZipFile(path, "w", method) as target:
        for name, data in dict(others).items():
            target.writestr(name, data)
        for name in sorted(source.namelist(), reverse=True):
            if new := rename(name.split("/", 1)[1]):
                target.writestr(new, source.read(name))
    return path


@pytest.mark.parametrize("way", WAYS)
def test_an_archive_gives_the_same_results(tmp_path, way):
    layer, x = nn.Linear(3, 2), torch.randn(4, 3)
    saved = torch.jit.trace(layer, x).save_to_buffer()
    model = quench.compile(zipped(tmp_path / "m.pt", saved, *WAYS[way]))  # Typed by its example.
    assert_same(model(x), layer(x).detach())


def test_verify_reads_it_too(tmp_path):
    path = zipped(tmp_path / "m.pt", script(nn.Linear(3, 2)).save_to_buffer(), *WAYS["from inside"])
    subprocess.run(["quench", "verify", path, "--input", "f32[2,3]"], check=True)


@pytest.mark.parametrize("way", ["Finder", "from inside"])
def test_a_state_dict_gives_the_same_results(tmp_path, way):
    weight, saved = torch.randn(3), io.BytesIO()
    torch.save({"w": weight}, saved)
    path = zipped(tmp_path / "w.pt", saved.getvalue(), *WAYS[way])
    model = compile_text("graph(%w : Float(3)):\nreturn (%w)\n", weights=path)
    assert_same(model(), weight)


MISHAPS = {
    "lacks .data/version": (lambda name: "version" not in name and f"m/{name}",),
    "holds several folders": (lambda name: f"m/{name}", {"n/data.pkl": b"x"}),
    "holds m.pt; unpack it": (lambda name: None, {"m.pt": b"x", "__MACOSX/._m.pt": b"x"}),
    "other than deflate": (lambda name: f"m/{name}", {}, zipfile.ZIP_BZIP2),
}


@pytest.mark.parametrize("complaint", MISHAPS)
def test_what_cannot_be_read_is_explained(tmp_path, complaint):
    path = zipped(tmp_path / "m.zip", script(nn.ReLU()).save_to_buffer(), *MISHAPS[complaint])
    with pytest.raises(quench.CompileError, match=complaint):
        quench.compile(path, ["f32[N]"])
