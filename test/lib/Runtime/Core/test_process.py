"""What a model takes from the process that it runs in: cores, a rounding mode, stack and memory."""

import sys
from pathlib import Path

import pytest
import torch
from torch import Tensor, nn

import quench
from aarch64 import cross_built
from commands import ROOT, compile_to, output_of
from harness import assert_same, script

HERE = Path(__file__).parent


@pytest.mark.parametrize("cpu", ["native", "aarch64"])
def test_all_threads_round_as_the_caller_does(cpu, tmp_path):
    def program(x: Tensor):
        return x * 0.1

    compile_to(tmp_path / "model.a", script(program), "--input=f32[N]", f"--cpu={cpu}")
    if cpu == "aarch64":
        output_of(*cross_built(HERE / "rounding.c", tmp_path))
    else:
        output_of("clang", HERE / "rounding.c", "-I.", "model.a", "-lm", cwd=tmp_path)
        output_of(tmp_path / "a.out")


@pytest.fixture(scope="module")
def quota(tmp_path_factory):
    program = tmp_path_factory.mktemp("quota") / "quota"
    sources = [HERE / "quota.cpp", ROOT / "lib/Runtime/Platforms/LinuxQuota.cpp"]
    output_of("clang++", f"-I{ROOT}", *sources, "-o", program)
    return program


V1, V2 = "cgroup cgroup rw,cpuacct,cpu", "cgroup2 cgroup2 rw,nsdelegate"
PERIOD = {"cpu.cfs_period_us": "100000"}


@pytest.mark.parametrize(
    ("group", "root", "kind", "files", "cores"),
    [
        ("0::/", "/", V2, {"cpu.max": "200000 100000"}, 2),
        ("0::/", "/", V2, {"cpu.max": "125000 50000"}, 3),
        ("0::/", "/", V2, {"cpu.max": "1000 100000"}, 1),
        ("0::/", "/", V2, {"cpu.max": "max 100000"}, 8),
        ("0::/", "/", V2, {"cpu.max": "6400000 100000"}, 8),
        ("0::/", "/", V2, {"cpu.max": "100000"}, 8),
        ("0::/a:1/b", "/", V2, {"a:1/cpu.max": "3 1", "a:1/b/cpu.max": "5 1"}, 3),
        ("0::/a/b", "/", V2, {"a/b/cpu.max": "5 1", "a/c/cpu.max": "1 1"}, 5),
        ("0::/ab", "/a", V2, {"cpu.max": "1 1"}, 8),
        ("4:cpuacct,cpu:/docker/1f", "/docker/1f", V1, {"cpu.cfs_quota_us": "400000", **PERIOD}, 4),
        ("4:cpu:/job", "/", V1, {"job/cpu.cfs_quota_us": "3", "job/cpu.cfs_period_us": "2"}, 2),
        ("4:cpu:/", "/", V1, {"cpu.cfs_quota_us": "-1", **PERIOD}, 8),
        ("4:cpuset:/", "/", V1, {"cpu.cfs_quota_us": "100000", **PERIOD}, 8),
        ("nonsense", "/", "", {}, 8),
    ],
)
def test_the_default_threads_fit_the_quota(quota, tmp_path, group, root, kind, files, cores):
    folder = tmp_path / "control groups"
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text + "\n")
    point = str(folder).replace(" ", r"\040")
    (tmp_path / "cgroup").write_text(f"5:memory:/other\n{group}\n")
    (tmp_path / "mountinfo").write_text(
        f"20 1 8:1 / / rw - ext4 disk rw\n\n37 20 0:33 {root} {point} rw shared:9 - {kind}\n"
    )
    assert int(output_of(quota, tmp_path / "cgroup", tmp_path / "mountinfo")) == cores


class Deep(nn.Module):
    """Has values that live across all layers and through branches, and a long list to build."""

    def __init__(self, depth):
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(4, 4) for _ in range(depth))
        self.words = [str(i) for i in range(200)]

    def forward(self, x: Tensor):
        total, first = 0.0, x
        for layer in self.layers:
            x = (layer(x).softmax(0) + first).sin()
            total += float(x[0, 0]) if len(x) > 2 else 1.0
        return x, total, self.words[len(x)]


@pytest.mark.parametrize(("depth", "optimize"), [(300, True), (100, False)])
def test_the_stack_does_not_grow_with_the_model(depth, optimize, tmp_path):
    scripted, x = script(Deep(depth)), torch.ones(3, 4)
    model = quench.compile(scripted, ["f32[N,4]"], optimize=optimize, target="cpu")
    assert_same(model(x), scripted(x))
    model.save(tmp_path / "model.so")
    program = """import numpy, quench, threading
threading.stack_size(32 << 10)
model, x = quench.load("model.so"), numpy.ones((3, 4), "f")
threading.Thread(target=lambda: print(model(x)[2])).start()"""
    assert output_of(sys.executable, "-c", program, cwd=tmp_path) == "3\n"


def resident_megabytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) >> 8


@pytest.fixture(scope="module")
def hungry(tmp_path_factory):
    def program(count: int, size: int):
        return torch.stack([(torch.arange(size) + i).cumsum(0) for i in range(count)]).max()

    return compile_to(tmp_path_factory.mktemp("hungry") / "model.so", script(program))


@pytest.mark.parametrize("large", [(2, 4_000_000), (8000, 1000)], ids=["arena", "blocks"])
@pytest.mark.parametrize("way", ["small calls", "asking"])
def test_the_memory_of_one_large_call_returns(hungry, large, way):
    model = quench.load(hungry, threads=1)
    want = model(*large).item()
    held = resident_megabytes()
    if way == "asking":
        model.state.release_memory()
    else:
        for size in range(1, 40):
            model(2, size)
    assert held - resident_megabytes() > 100
    assert model(*large).item() == want


def test_large_calls_among_small_ones_keep_their_memory(hungry):
    model = quench.load(hungry)
    for _ in range(4):
        model(2, 4_000_000)
        held = resident_megabytes()
        for size in range(1, 10):
            model(2, size)
        assert held - resident_megabytes() < 20
