"""`quench compile` and `quench run`, and how they fail."""

import json
from typing import Dict, List, Optional

import numpy as np
import pytest
import torch
from torch import Tensor

import commands
from harness import script


class Program(torch.nn.Module):
    def forward(
        self, x: Tensor, scales: List[float], names: Dict[str, int], shift: Optional[Tensor] = None
    ):
        y = x * scales[0]
        return y if shift is None else y + shift, names, x.size(0) > 1


def run(folder, *arguments):
    return commands.run("quench", *arguments, cwd=folder)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tools")
    script(Program()).save(folder / "model.pt")
    np.save(folder / "x.npy", np.asfortranarray(np.arange(6, dtype=np.float32).reshape(2, 3)))
    np.save(folder / "three.npy", np.ones(3, dtype=np.float32))
    np.save(folder / "words.npy", np.array(["a"]))
    (folder / "cut.npy").write_bytes((folder / "x.npy").read_bytes()[:-1])
    types = ["f32[B,3]", "List[float]", "Dict[str,int]", "Optional[f32[B]]"]
    compiled = run(
        folder, "compile", "model.pt", "-o", "model.so", "-g", *(f"--input={t}" for t in types)
    )
    assert (compiled.returncode, compiled.stdout, compiled.stderr) == (0, "", "")
    (folder / "cut.so").write_bytes((folder / "model.so").read_bytes()[:5000])
    return folder


def test_run_prints_the_result(folder):
    result = run(folder, "run", "model.so", "x.npy", "[-2, 1e3]", "{'a b': 7}")
    assert (
        result.stdout == '(f32[2,3] [[-0.0, -2.0, -4.0], [-6.0, -8.0, -10.0]], {"a b": 7}, True)\n'
    )


def test_bench_profiles_kernels_by_source_line(folder):
    result = run(folder, "bench", "model.so", "x.npy", "[2.0]", "{}", "--profile")
    assert result.returncode == 0 and "per call" in result.stdout
    assert any("GB/s" in line and "x * scales[0]" in line for line in result.stdout.splitlines())
    assert run(folder, "bench", "model.so", "x.npy", "[]", "{}").returncode == 1


def test_bench_writes_a_timeline(folder):
    call = ["bench", "model.so", "x.npy", "[2.0]", "{}"]
    assert run(folder, *call, "--trace", "trace.json").returncode == 0
    events = json.loads((folder / "trace.json").read_text())
    calls = [event for event in events if event["cat"] == "call"]
    kernels = [event for event in events if "x * scales[0]" in event["name"]]
    assert len(calls) == len(kernels) == 3 and calls[0]["ts"] == 0
    for whole, kernel in zip(calls, kernels, strict=True):
        assert whole["name"] == "forward" and kernel["ph"] == "X" and kernel["args"]["bytes"] == 48
        assert (
            whole["ts"]
            <= kernel["ts"]
            <= kernel["ts"] + kernel["dur"]
            <= whole["ts"] + whole["dur"]
        )
    assert "must end in .json" in run(folder, *call, "--trace", "x.npy").stderr


def test_run_writes_arrays_that_numpy_reads(folder):
    assert (
        run(folder, "run", "model.so", "x.npy", "[0.5]", "{'k': 1}", "-o", "out.npz").returncode
        == 0
    )
    arrays = np.load(folder / "out.npz")
    assert {name: array.tolist() for name, array in arrays.items()} == {
        "result.0": (np.load(folder / "x.npy") / 2).tolist(),
        "result.1.k": 1,
        "result.2": True,
    }


def test_run_writes_one_tensor(tmp_path):
    script(torch.nn.ReLU()).save(tmp_path / "relu.pt")
    np.save(tmp_path / "x.npy", np.array([-1, 2], dtype=np.int16))
    run(tmp_path, "compile", "relu.pt", "--input", "i16[N]", "-o", "relu.so")
    run(tmp_path, "run", "relu.so", "x.npy", "-o", "y.npy")
    result = np.load(tmp_path / "y.npy")
    assert result.dtype == np.int16 and result.tolist() == [0, 2]


@pytest.mark.parametrize(
    ("stage", "sign"), [("ts", "ts.call"), ("nd", "nd.map"), ("llvm", "define "), ("asm", "vmulps")]
)
def test_emit(folder, stage, sign):
    options = ["--input", "f32[B,3]", "--cpu", "x86-64-v3", "--emit", stage]
    assert sign in run(folder, "compile", "model.pt", *options).stdout


COMPILE = "compile model.pt -o kept.so"
FAILURES = [
    (f"{COMPILE}", 1, "argument 'x' needs a type"),
    (f"{COMPILE} --input f32[B,3", 1, "bad type 'f32[B,3': expected ']' at column 8"),
    (f"{COMPILE} --input float33[B]", 1, "expected a tensor such as f32[B,240]"),
    (f"{COMPILE} --input f32[-2]", 1, "expected a size"),
    (f"{COMPILE} --input int", 1, "argument 'x' is declared as Tensor, which int does not fit"),
    (f"{COMPILE}" + " --input f32[]" * 5, 1, "5 input types were given, but forward takes 4"),
    (f"{COMPILE} --method encode", 1, "no method 'encode'; it has: forward"),
    ("compile absent.pt -o kept.so", 1, "absent.pt cannot be read"),
    ("compile model.pt --input f32[B] -o absent/a.so", 1, "cannot write absent/a.so"),
    ("compile model.pt --emit ts -o model.pt", 2, "would overwrite the model"),
    ("compile model.pt", 2, "name the output with -o"),
    (f"{COMPILE} --cpu z80", 2, "unknown CPU 'z80'"),
    (f"{COMPILE} --fast", 2, "unknown option '--fast'"),
    (f"{COMPILE} --input", 2, "--input needs a value"),
    ("build", 2, "unknown command 'build'"),
    ("run model.pt", 1, "model.pt is not a compiled model"),
    ("run cut.so", 1, "cut.so is cut off"),
    ("run model.so three.npy [1] {}", 1, "argument 'x' of forward: expected f32[B,3], got f32[3]"),
    ("run model.so x.npy [1] {} three.npy", 1, "got f32[3] (B is already 2)"),
    ("run model.so x.npy", 1, "argument 'scales' of forward: expected List[float], got nothing"),
    ("run model.so x.npy [1] {} None 5", 1, "forward takes 4 arguments, got 5"),
    ("run model.so x.npy [1,a] {}", 1, "bad argument '[1,a]'"),
    ("run model.so cut.npy", 1, "cut.npy is cut off"),
    ("run model.so words.npy", 1, "has dtype '<U1'"),
    ("run model.so x.npy [] {} -o kept.npy", 1, "IndexError: list index out of range\n  at "),
    ("run model.so x.npy [1] {} -o kept.npy", 1, "write it to a .npz file"),
]


@pytest.mark.parametrize(("command", "status", "complaint"), FAILURES)
def test_failure_names_its_cause_and_leaves_files_alone(folder, command, status, complaint):
    for name in ("kept.so", "kept.npy"):
        (folder / name).write_text("earlier")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    result = run(folder, *command.split())
    assert (result.returncode, result.stdout) == (status, "") and complaint in result.stderr
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_timing_divides_the_time_among_the_steps(folder):
    types = ["f32[B,3]", "List[float]", "Dict[str,int]"]
    inputs = [f"--input={name}" for name in types]
    result = run(folder, "compile", "model.pt", "-o", "timed.so", "--timing", *inputs)
    assert (result.returncode, result.stdout) == (0, "")
    rows = [line.split(maxsplit=3) for line in result.stderr.splitlines()[1:]]
    seconds = {step: float(processor) for _, processor, _, step in rows}
    assert "generating code" in seconds
    assert seconds.pop("total") == pytest.approx(sum(seconds.values()), abs=0.01 * len(rows))
