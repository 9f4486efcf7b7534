"""One file for several x86-64 CPUs, and files for AArch64."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import Tensor, nn

import quench
from aarch64 import cross_built
from commands import compile_to, output_of, run
from harness import assert_same, script


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.image = nn.Sequential(
            nn.Conv2d(1, 20, 3), nn.GELU(), nn.Conv2d(20, 37, 3), nn.MaxPool2d(2)
        )
        self.recurrent, self.last = nn.LSTM(37, 150), nn.Linear(150, 700)
        self.bytes = torch.ao.quantization.quantize_dynamic(nn.Sequential(nn.Linear(19, 70)))

    def forward(self, x: Tensor):
        y = self.last(self.recurrent(self.image(x.view(1, -1, 19)).flatten(1).t())[0])
        squares = (y.double() @ y.double().t()).sin().float()
        return torch.cat(
            [z.flatten() for z in [y.softmax(1), squares, self.bytes(x.view(-1, 19)) / 4]]
        )


@pytest.fixture(scope="module")
def network():
    torch.manual_seed(0)
    module, x = script(Network().requires_grad_(False)), torch.randn(14 * 19)
    return module, x, module(x)


def test_each_level_of_one_file_matches_and_the_weights_stand_once(network, tmp_path):
    module, x, want = network
    library = compile_to(
        tmp_path / "all.so", module, "--input=f32[N]", "--cpu=x86-64-v4,x86-64-v2,x86-64-v3"
    )
    np.save(tmp_path / "x.npy", x.numpy())
    results = set()
    for level in ("x86-64-v2", "x86-64-v3", "x86-64-v4"):
        output_of(
            "quench",
            "run",
            library,
            "x.npy",
            "-o",
            "y.npy",
            cwd=tmp_path,
            env=os.environ | {"QUENCH_CPU": level},
        )
        assert_same(torch.from_numpy(np.load(tmp_path / "y.npy")), want, level)
        results.add((tmp_path / "y.npy").read_bytes())
    assert len(results) > 1, "the levels round differently, as the lowest has no FMA"
    constants = re.search(r"\.rodata\s+(\d+)", output_of("llvm-size", "-A", library))
    assert int(constants[1]) < 1.3 * sum(4 * weight.numel() for weight in module.parameters())


def test_a_file_for_a_newer_cpu_refuses(tmp_path):
    older = os.environ | {"QUENCH_CPU": "x86-64-v2"}
    for name in ("model.so", "model.a"):
        compile_to(tmp_path / name, script(nn.ReLU()), "--input=f32[N]", "--cpu=x86-64-v3")
    output_of(
        "clang", Path(__file__).with_name("run_vector.c"), "-I.", "model.a", "-lm", cwd=tmp_path
    )
    for command in (["quench", "run", "model.so"], ["./a.out"]):
        done = run(*command, cwd=tmp_path, env=older, input="")
        assert done.returncode == 1
        assert "compiled for x86-64-v3, and this CPU lacks avx avx2 fma" in done.stderr


def test_aarch64_matches_under_qemu(network, tmp_path):
    module, x, want = network
    compile_to(tmp_path / "model.a", module, "--input=f32[N]", "--cpu=aarch64")
    assert re.search(r"fmla\s+v\d+\.4s", output_of("llvm-objdump", "-d", tmp_path / "model.a"))
    command = cross_built(Path(__file__).with_name("run_vector.c"), tmp_path)
    output = subprocess.run(
        command, input=x.numpy().tobytes(), capture_output=True, check=True
    ).stdout
    assert_same(torch.frombuffer(bytearray(output), dtype=torch.float32), want)


def test_python_saves_a_model_that_it_cannot_run(tmp_path):
    model = quench.compile(script(nn.ReLU()), ["f32[N]"], cpu="cortex-a72")
    model.save(tmp_path / "model.so")
    assert "AArch64" in output_of("llvm-readelf", "-h", tmp_path / "model.so")
    for use in (lambda: model(torch.ones(1)), lambda: quench.load(tmp_path / "model.so")):
        with pytest.raises(
            quench.RunError, match="compiled for AArch64, and this machine is x86-64"
        ):
            use()


@pytest.mark.parametrize(
    "output",
    ["a.so --cpu=x86-64-v2,x86-64-v3", "a.a", "a.so --target=cuda", "a.wasm --target=wasm"],
)
def test_outputs_are_reproducible(tmp_path, output):
    script(nn.Sequential(nn.Conv1d(3, 5, 3), nn.BatchNorm1d(5), nn.Softmax(1))).save(
        tmp_path / "model.pt"
    )
    files = []
    for folder, cores in [
        (tmp_path / "first", []),
        (tmp_path / "second", ["taskset", "-c", min(os.sched_getaffinity(0))]),
    ]:
        folder.mkdir()
        output_of(
            *cores,
            "quench",
            "compile",
            "../model.pt",
            "--input=f32[B,3,T]",
            "-o",
            *output.split(),
            cwd=folder,
        )
        files.append({path.name: path.read_bytes() for path in folder.iterdir()})
    assert files[0] == files[1]
