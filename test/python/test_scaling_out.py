"""The cache of compiled models, pickling and `fork`."""

import copy
import multiprocessing
import pickle

import pytest
import torch
from torch import Tensor, nn

import quench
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
