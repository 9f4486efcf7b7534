"""A GPU's host may be an AArch64 processor, as a Jetson's is."""

import os
import re
import subprocess
from pathlib import Path

import torch
from torch import Tensor

from aarch64 import SYSROOT, cross_built
from commands import ROOT, compile_to, output_of, run
from harness import script

HERE = Path(__file__).parent


def program(x: Tensor):
    rows = x[:, None] * x
    return (rows @ rows).softmax(1).sum(0)[x.long()]


def build_driver(folder, *flags):
    source = (HERE / "recording_driver.c").read_text()
    symbols = re.findall(r"F\(\w+, (cu\w+),", (ROOT / "lib/Runtime/Gpu/Driver.h").read_text())
    rest = "".join(
        f"int {name}() {{ return 0; }}\n" for name in symbols if f"{name}(" not in source
    )
    (folder / "driver.c").write_text(source + rest)
    output_of("clang", *flags, "-shared", "-fPIC", "driver.c", "-o", "libcuda.so.1", cwd=folder)


def test_an_aarch64_host_launches_what_an_x86_host_does(tmp_path):
    x, folders = torch.rand(70).numpy().tobytes(), [tmp_path / "x86-64", tmp_path / "aarch64"]
    for folder in folders:
        folder.mkdir()
        options = ["--input=f32[N]", "--target=cuda", f"--cpu={folder.name}"]
        compile_to(folder / "model.a", script(program), *options)
    x86, arm = folders
    output_of("clang", HERE / "run_vector.c", "-I.", "model.a", "-lm", "-ldl", cwd=x86)
    qemu = cross_built(HERE / "run_vector.c", arm)
    lacking = subprocess.run(qemu, input=x, capture_output=True)
    assert b"no NVIDIA driver is installed" in lacking.stderr

    build_driver(x86)
    cross = ["--target=aarch64-linux-gnu", f"--sysroot={SYSROOT}", "-fuse-ld=lld", "-nostdlib"]
    build_driver(arm, *cross, "-lc")
    found = os.environ | {"LD_LIBRARY_PATH": str(x86)}
    want = subprocess.run([x86 / "a.out"], input=x, capture_output=True, check=True, env=found)
    qemu[-2] += f":{arm}"
    got = subprocess.run(qemu, input=x, capture_output=True, check=True)
    assert got.stderr == want.stderr and len(got.stderr.splitlines()) >= 3
    assert len(got.stdout) == len(x)


def test_a_shared_library_can_be_for_an_aarch64_host_but_not_the_emulator(tmp_path):
    options = ["--input=f32[N]", "--cpu=cortex-a78ae"]
    library = compile_to(tmp_path / "model.so", script(program), *options, "--target=cuda")
    assert "AArch64" in output_of("llvm-readelf", "-h", library)
    command = ["quench", "compile", tmp_path / "model.pt", "-o", library, *options]
    assert "needs an x86-64 CPU" in run(*command, "--target=cuda-emulated").stderr
