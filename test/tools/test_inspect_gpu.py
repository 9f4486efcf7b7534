"""`quench inspect` counts the launches and the waits of a call, with no GPU."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import Tensor

import quench
from commands import compile_to, output_of, run
from emulated_gpu import counts_of
from harness import script


def program(x: Tensor, reads: int):
    for _ in range(len(x)):
        x = x.flip(0).sin()
    for _ in range(reads):
        x = x + float(x[0] * 2)
    return x


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inspect")
    for target in ("cpu", "cuda", "cuda-emulated"):
        options = ["--input=f32[N]", "--input=int", f"--target={target}"]
        compile_to(folder / f"{target}.so", script(program), *options)
    np.save(folder / "x.npy", np.ones(7, np.float32))
    return folder


@pytest.mark.parametrize(
    ("command", "size", "reads"),
    [
        (["cuda.pt", "x.npy", "3", "--target=cuda"], 7, 3),
        (["cuda.pt", "--input=f32[41]", "--input=int", "--target=cuda"], 41, 1),
        (["cuda-emulated.so", "x.npy", "0", "--method=forward"], 7, 0),
    ],
)
def test_the_counts_are_the_drivers(folder, command, size, reads):
    got = json.loads(output_of("quench", "inspect", *command, "--json", cwd=folder))["on_gpu"]
    want = counts_of(quench.load(folder / "cuda-emulated.so"), torch.ones(size), reads)
    assert got["call"] == f"forward(f32[{size}], {reads})" and want.waits == reads + 1
    assert (got["launches"], got["waits"]) == (want.launches, want.waits)
    text = output_of("quench", "inspect", *command, cwd=folder)
    assert f"on_gpu: {got['call']}\n  launches: {want.launches}\n  waits: {want.waits}\n" in text


def test_nothing_is_counted_for_another_target(folder):
    summary = json.loads(
        output_of("quench", "inspect", "cpu.pt", "x.npy", "1", "--json", cwd=folder)
    )
    assert summary["verdict"]["status"] == "compiles" and "on_gpu" not in summary


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["cpu.so", "x.npy", "1"], "only a model for a GPU"),
        (["cuda.so", "--input=f32[3]"], "takes only --method and the arguments"),
        (["cuda-emulated.so", "x.npy"], "reads"),
        (["cuda.so", "x.npy", "1"], "inspect the model that this was compiled from"),
    ],
)
def test_what_cannot_be_counted_is_an_error(folder, command, message):
    if "compiled from" in message and Path("/dev/nvidiactl").exists():
        pytest.skip("this machine has a driver")
    done = run("quench", "inspect", *command, cwd=folder)
    assert done.returncode != 0 and message in done.stderr, done.stderr
