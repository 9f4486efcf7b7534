"""The cache of compiled models, pickling and `fork`."""

import copy
import multiprocessing
import pickle
from pathlib import Path

import pytest
import torch
from torch import Tensor, nn

import quench
from commands import ROOT
from harness import script
from quench import _cache, _compiler


class Summer(nn.Module):
    def __init__(self, scale):
        super().__init__()
        self.weight = nn.Parameter(torch.full((256, 256), scale))
        self.total = 0.0

    def forward(self, x: Tensor):
        self.total += float((x @ self.weight)[0, 0])
        return self.total


X = torch.ones(64, 256)


@pytest.fixture
def compilations(tmp_path, monkeypatch):
    monkeypatch.setenv("QUENCH_MODEL_CACHE", str(tmp_path / "cache"))
    commands, run = [], _compiler._run
    monkeypatch.setattr(_compiler, "_run", lambda command: commands.append(command) or run(command))
    return commands


def test_the_cache_goes_by_contents_and_options(compilations, tmp_path, monkeypatch):
    def result(scale, name, inputs="f32[B,256]"):
        (tmp_path / name).write_bytes(archives[scale])
        return quench.compile(tmp_path / name, [inputs])(X), len(compilations)

    archives = {scale: script(Summer(scale)).save_to_buffer() for scale in (1.0, 2.0)}
    assert [result(1.0, "a.pt"), result(1.0, "b.pt"), result(2.0, "a.pt")] == [
        (256, 1),
        (256, 1),
        (512, 2),
    ]
    for entry in (tmp_path / "cache").glob("*.model"):
        size = entry.stat().st_size
        entry.write_bytes(b"damaged")
    assert [result(1.0, "a.pt"), result(1.0, "a.pt")] == [(256, 3), (256, 3)]

    monkeypatch.setattr(_cache, "MOST_BYTES", size * 3 // 2)
    assert result(1.0, "a.pt", "f32[64,256]") == (256, 4)
    assert len(list((tmp_path / "cache").glob("*.model"))) == 1
    monkeypatch.setenv("QUENCH_MODEL_CACHE", str(tmp_path / "a.pt" / "no folder"))
    assert result(1.0, "a.pt") == (256, 5)


@pytest.mark.parametrize("kind", ["model", "weights", "ops"])
@pytest.mark.parametrize("change", ["replaced", "put back", "relinked and back"])
def test_the_cache_keeps_nothing_of_a_file_that_changed_meanwhile(
    compilations, tmp_path, monkeypatch, kind, change
):
    def swap():
        if change == "relinked and back":
            link.with_name("new").symlink_to(
                "first" if link.readlink().name == "other" else "other"
            )
            link.with_name("new").replace(link)
        else:
            for source, target in [("first", "new"), ("other", "first"), ("new", "other")]:
                (tmp_path / source).replace(tmp_path / target)

    def run(command):
        if is_changing:
            swap()
        Path(command[-1]).write_bytes((ROOT / "test/fixtures/0.3.so").read_bytes())
        if is_changing and change != "replaced":
            swap()
        return ""

    for name in ("first", "other", "steady"):
        (tmp_path / name).write_text(name)
    (link := tmp_path / "latest").symlink_to("first")
    files = dict.fromkeys(["model", "weights", "ops"], tmp_path / "steady") | {kind: link}
    monkeypatch.setattr(_compiler, "_run", run)
    for is_changing in (True, False):
        quench.compile(**files)
        assert any(tmp_path.glob("cache/*.model")) != is_changing


def test_a_module_that_is_scripted_again_is_found(compilations):
    assert [quench.compile(script(Summer(1.0)), ["f32[B,256]"])(X) for _ in range(2)] == [256, 256]
    assert len(compilations) == 1


def test_pickles_copies_and_forks_go_on_from_the_state():
    model = quench.compile(script(Summer(1.0)), ["f32[B,256]"])
    assert model(X) == 256  # This starts its threads, which a fork leaves behind.
    for twin in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        assert [twin(X), twin.instance()(X)] == [512, 256]

    context = multiprocessing.get_context("fork")
    results = context.SimpleQueue()
    child = context.Process(target=lambda: results.put([model(X), model.instance()(X)]))
    child.start()
    child.join(60)
    assert child.exitcode == 0 and results.get() == [512, 256]
    assert model(X) == 512
