"""The runner, on tiny models. OpenVINO is left out, as it is not in the environment."""

import dataclasses
import importlib
import math
import multiprocessing
import signal
import sys
import time

import psutil
import pytest
import torch

from benchmarks.answers import error_of
from benchmarks.cache import fingerprint
from benchmarks.measurement import ROUNDS, Options, measure
from benchmarks.models.catalog import SUITES, select
from benchmarks.results import CANNOT_CONVERT, DIFFERS
from benchmarks.workers import Failure, Worker, WrongAnswer, isolated
from commands import run

# The workers import a factory by name, so these have a file of their own.
MODELS = '''
import os, pathlib, torch
from benchmarks.models.benchmark import scripted

def benchmark(module):
    with open(pathlib.Path(__file__).with_name("builds"), "a") as builds:
        builds.write(".")
    return scripted(module, ["f32[B,5]"], [(torch.randn(3, 5),), (torch.randn(7, 5),)])

def linear():
    """A linear layer"""
    return benchmark(torch.nn.Linear(5, 3))

class Digamma(torch.nn.Module):
    def forward(self, x):
        return (x.abs() + 2).digamma()

def digamma():
    return benchmark(Digamma())

class NoiseInLargeBatches(torch.nn.Module):
    def forward(self, x):
        return x + torch.rand_like(x) if x.size(0) > 3 else x + 1

def noise():
    return benchmark(NoiseInLargeBatches())

def pids():
    while True:
        yield os.getpid()
'''
ENGINES = "LibTorch", "frozen", "ONNX Runtime", "Quench"


@pytest.fixture
def tiny(tmp_path, monkeypatch, unsanitized):
    (tmp_path / "tiny_models.py").write_text(MODELS)
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module("tiny_models")
    del sys.modules["tiny_models"]
    assert not multiprocessing.active_children()


@pytest.fixture
def options(tmp_path):
    return Options(tmp_path / "cache", threads=1, seconds=0.001, engines=ENGINES)


def test_each_engine_is_timed_and_the_model_is_built_only_for_the_first_run(
    tiny, options, tmp_path
):
    model = measure(tiny.linear, options)
    assert model.description == "A linear layer" and model.error < 1e-5
    assert tuple(model.timings) == ENGINES
    for timing in model.timings.values():
        assert timing.calls >= ROUNDS
        assert timing.first_quartile_ms <= timing.median_ms <= timing.third_quartile_ms
    builds = (tmp_path / "builds").read_text()
    assert tuple(measure(tiny.linear, options).timings) == ENGINES
    assert (tmp_path / "builds").read_text() == builds


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_peer_with_a_wrong_answer_is_not_timed(tiny, options):
    options = dataclasses.replace(options, engines=("ONNX Runtime", "Quench"))
    measure(tiny.linear, options)
    other = torch.nn.Linear(5, 3, bias=False), (torch.ones(3, 5),)
    torch.onnx.export(*other, options.cache / "linear/model.onnx", dynamo=False)
    assert measure(tiny.linear, options).engines["ONNX Runtime"] == DIFFERS


def test_a_peer_that_lacks_an_operator_is_not_timed(tiny, options):
    model = measure(tiny.digamma, options)
    assert model.engines["ONNX Runtime"] == CANNOT_CONVERT and "Quench" in model.timings


def test_quench_must_also_be_right_on_the_calls_that_are_not_timed(tiny, options):
    with pytest.raises(WrongAnswer, match="call 1"):
        measure(tiny.noise, options)


def is_stopped(process):
    time.sleep(0.01)
    return process.status() == psutil.STATUS_STOPPED


def test_a_worker_is_stopped_between_its_steps(tiny, tmp_path):
    with Worker(tmp_path / "log", tiny.pids) as worker:
        process = psutil.Process(worker.step())
        assert any(is_stopped(process) for _ in range(3000))  # The signal may be on its way.
        assert worker.step() == process.pid
    assert not process.is_running()


def test_a_crash_and_an_exception_are_failures(tmp_path):
    with pytest.raises(Failure, match="the process ended: Killed"):
        isolated(tmp_path / "log", signal.raise_signal, signal.SIGKILL)
    with pytest.raises(Failure, match="ValueError: math domain error"):
        isolated(tmp_path / "log", math.sqrt, -1)


def test_the_cache_follows_a_models_code_and_not_its_comments(tiny, tmp_path):
    before = fingerprint(tiny.linear)
    (tmp_path / "tiny_models.py").write_text(f"# A remark.\n{MODELS}")
    assert fingerprint(tiny.linear) == before
    (tmp_path / "tiny_models.py").write_text(MODELS.replace("Linear(5, 3)", "Linear(5, 4)"))
    assert fingerprint(tiny.linear) != before


@pytest.mark.parametrize(
    ("got", "want"),
    [
        (torch.tensor([1.0, math.nan]), torch.ones(2)),
        (torch.ones(1), torch.ones(2)),
        (torch.ones(2).double(), torch.ones(2)),
        (torch.tensor([10**9 + 1]), torch.tensor([10**9])),
        ([[1, 2], [3]], [[1, 2], [4]]),
        ([1], [1, 1]),
    ],
)
def test_differences_that_no_tolerance_allows(got, want):
    assert error_of(want, want) == 0 and error_of(got, want) == math.inf


def test_models_are_chosen_by_name_and_by_suite():
    chosen = select(["gallery", "rnnt", "mask_rcnn"])
    assert chosen[0].__name__ == "rnnt" and chosen[1:] == SUITES["gallery"]
    done = run(sys.executable, "-m", "benchmarks", "resnet51")
    assert done.returncode == 2 and "no suite or model is named resnet51" in done.stderr
