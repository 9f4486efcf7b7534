"""The pack for a GPU machine, on the emulator."""

import io
import json
import os
import signal
import sys
import time
from types import SimpleNamespace

import pytest
import torch
from torch import Tensor, nn

from benchmarks.gpu.packed_cases import periodic_weights
from benchmarks.gpu.runner import peer
from benchmarks.gpu.runner.compression import compress, expand
from benchmarks.gpu.runner.judging import WrongAnswer, judge
from benchmarks.gpu.runner.kernel_costs import costliest
from benchmarks.gpu.runner.report import Report
from benchmarks.gpu.runner.timing import MARKER, Activity, Trace
from benchmarks.gpu.runner.workers import Pool
from commands import output_of, run

PACK = sys.executable, "-m", "benchmarks.gpu.pack"
HARNESS = """
import importlib

def select_cases(path, names):
    print("importing the cases")
    return importlib.import_module(path.stem).CASES
"""
CASES = """
from types import SimpleNamespace
from typing import Dict, Optional
import torch

class Tally(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.total = torch.zeros(3)

    def forward(self, rows: Dict[str, torch.Tensor], key: str, scale: Optional[float]):
        self.total += rows[key].mul_(2).sum(0)
        return {key + "!": self.total.to(torch.bfloat16)}, scale, [key == "a"], rows[key].t()

class Noise(torch.nn.Module):
    def forward(self, x: torch.Tensor):
        return torch.rand_like(x)

def case(name, module, inputs, calls):
    build = lambda: (torch.jit.script(module).save_to_buffer(), calls)
    options = dict(tolerance=None, gradients=False, as_deployed=False)
    return SimpleNamespace(name=name, inputs=inputs, build=build, **options)

calls = [({"a": torch.randn(3, n).t()}, key, scale)
         for n, key, scale in [(5, "a", 0.5), (1, "b", None), (0, "a", None)]]
CASES = [case("tally", Tally(), ["Dict[str,f32[N,3]]", "str", "Optional[float]"], calls),
         case("noise", Noise(), ["f32[N]"], [(torch.ones(9),)])]
"""


def run_pack(folder, *options):
    done = run(sys.executable, "-I", folder / "pack.zip", *options, cwd=folder)
    return done, json.loads((folder / "figures.json").read_text())


def test_programs_are_checked_and_timed_in_each_variant_beside_their_peers(tmp_path):
    chosen = "--only=linear_bf16|topk_f32|transducer", "--variant=", "--variant=UNUSED=a=1 -O0"
    output_of(*PACK, tmp_path / "pack.zip", "--emulated", *chosen)
    done, figures = run_pack(tmp_path)
    assert done.returncode == 0 and done.stdout.endswith("3 passed, 0 failed\n"), done.stdout
    assert figures["gpu"] == "the emulator" and figures["variants"]["B"] == "UNUSED=a=1 -O0"
    ways = figures["programs"]["models"]["transducer"]
    assert list(ways) == ["A", "B", "fused", "unfused"]
    assert all(
        way["error"] == 0 and way["wall_us"] and way["first_call_us"] for way in ways.values()
    )
    assert figures["programs"]["products"]["linear_bf16"]["B"]["67x131x45"]["error"] < 1e-2
    done, figures = run_pack(tmp_path, "memory", "--no-timing")
    assert done.stdout.endswith("1 passed, 0 failed\n") and list(figures["seconds"]) == ["check"]


def test_cases_are_kept_between_builds_and_a_wrong_answer_fails_the_run(tmp_path):
    (tmp_path / "harness.py").write_text(HARNESS)
    (tmp_path / "mine.py").write_text(CASES)
    options = tmp_path / "pack.zip", "--emulated", "--keep", tmp_path / "kept"
    assert "importing" in output_of(*PACK, *options, "--check", tmp_path / "mine.py")
    variants = "--variant=", "--variant=--no-such-option"
    assert "importing" not in output_of(*PACK, *options, *variants, "--check", tmp_path / "mine.py")
    done, figures = run_pack(tmp_path)
    assert done.returncode == 1 and "noise A: WRONG: call 0: 9 of 9 elements" in done.stdout
    assert figures["programs"]["checks"]["tally"]["A"]["error"] < 3e-2
    assert "tally B: check: LookupError: it did not compile" in done.stdout


def test_a_crash_and_a_hang_cost_only_their_own_tasks():
    def task(act):
        stages = []

        def run_stage(stage):
            act()
            stages.append(stage)
            return {stage: list(stages)}

        return SimpleNamespace(run=run_stage, device="cpu", is_timed=True)

    acts = int, lambda: os.kill(os.getpid(), signal.SIGKILL), signal.pause, lambda: 1 / 0, int
    pool = Pool([task(act) for act in acts], 1, 3, time.monotonic() + 300)
    pool.check()
    pool.measure("time")
    pool.close()
    first, crashed, hung, raised, last = pool.figures
    assert first["time"] == last["time"] == ["check", "time"]
    assert "crashed with status -9" in crashed["problem"] and "no answer" in hung["problem"]
    assert "ZeroDivisionError" in raised["problem"] and "time" not in raised


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_weights_keep_their_distribution_and_compress_also_when_transposed(dtype):
    with periodic_weights():
        weight = nn.Linear(1024, 2048).weight.detach()
    assert weight.std() == pytest.approx(nn.Linear(1024, 2048).weight.detach().std(), rel=0.05)
    assert len(weight.unique(dim=0)) == 2048
    for stored in (weight, weight.t().contiguous()):
        contents = stored.to(dtype).view(torch.uint8).numpy().tobytes()
        assert len(packed := compress(contents)) < len(contents) / 100
        assert expand(packed) == contents


@pytest.mark.parametrize(
    ("got", "want"),
    [
        (torch.tensor([1.0, torch.nan]), torch.ones(2)),
        (torch.ones(2), torch.tensor([1.0, torch.inf])),
        (torch.tensor([1.0, 1.001]), torch.ones(2)),
        (torch.ones(1), torch.ones(2)),
        (torch.ones(2).double(), torch.ones(2)),
        (torch.tensor([10**9 + 1]), torch.tensor([10**9])),
        ([1], (1,)),
        ([1], [1, 1]),
        (1, True),
        ({"a": 1, "b": 1}, {"b": 1, "a": 1}),
    ],
)
def test_differences_are_wrong(got, want):
    assert judge(want, want, "result", None) == 0
    with pytest.raises(WrongAnswer):
        judge(got, want, "result", None)


def test_the_peer_makes_all_its_tensors_on_the_device():
    def program(x: Tensor):
        made = [torch.eye(2), torch.ones(2, device="cpu"), torch.ones_like(x)]
        for i in range(len(x)):
            made.append(torch.linspace(0, i, 2))
        return made

    module = peer.load(torch.jit.script(program).save_to_buffer(), "meta")
    assert [x.device.type for x in module(torch.ones(1, device="meta"))] == ["meta"] * 4


def test_the_peer_finds_the_recurrent_layers_of_an_archive():
    archive = torch.jit.script(nn.Sequential(nn.GRU(3, 5, 2, bidirectional=True))).save_to_buffer()
    [(weights, *layout)] = peer.recurrent_layouts(torch.jit.load(io.BytesIO(archive)))
    assert len(weights) == 16 and layout == [4, 3, "GRU", 5, 0, 2, False, True]


def test_a_trace_becomes_shares_of_the_peaks():
    trace = Trace()
    works = [("a/model.py:7", 8000, 0), ("a/model.py:9", 0, 300), ("a/model.py:7", 8000, 0)]
    spans = [(work, trace.end_span()) for work in works]
    product, marker = [Activity("tiles", 3), Activity("join", 1)], Activity(MARKER, 1)
    copies = [Activity("Memcpy HtoD", 0.5), Activity("quench_gather", 0.5)]
    activities = [*copies, *product, marker, Activity("map", 1), marker, *product, marker]
    with pytest.raises(RuntimeError, match="2 of 3 markers"):
        trace.fill(activities[:-1])
    trace.fill(activities)
    programs = {
        "machine": {"ceilings": {"peer": {"per_us": {"f16": 4000, "bytes": 1000}}}},
        "models": {"mine": {"A": {"precision": "f16", "kernels": costliest(spans)}}},
    }
    lines = Report({"variants": {"A": ""}, "programs": programs}).kernels(2)
    assert [line.split() for line in lines][2:] == [
        ["tiles+join", "2", "8", "80%", "50%", "f16", "model.py:7"],
        ["map", "1", "1", "10%", "30%", "bytes", "model.py:9"],
    ]
