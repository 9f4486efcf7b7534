"""A full disk, a lack of memory or a signal leaves the earlier output whole, and nothing else."""

import os
import resource
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import torch
from torch import Tensor, nn

import quench
from commands import compile_to, output_of, run
from harness import script

COMPILE = ["quench", "compile", "model.pt", "--input=f32[N]", "-o"]


class Shifted(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight, self.last = nn.Parameter(torch.ones(2**16)), torch.zeros(2**16)

    def forward(self, x: Tensor):
        self.last = x + self.weight
        return self.last


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    for name in ("model.so", "model.a", "model.wasm"):
        compile_to(folder / name, script(Shifted()), "--input=f32[N]")
    np.save(folder / "x.npy", np.ones(1, np.float32))
    for name in ("model.h", "model.mjs", "model.mlir", "y.npy", "state"):
        with open(folder / name, "a") as file:
            file.write("// earlier")
    return folder


@pytest.fixture
def folder(earlier, monkeypatch):
    """It is also the temporary folder, and the test must leave it as it was."""

    def contents():
        return {path.name: path.read_bytes() for path in earlier.rglob("*") if path.is_file()}

    monkeypatch.chdir(earlier)
    monkeypatch.setenv("TMPDIR", str(earlier))
    before = contents(), sorted(os.listdir())
    yield earlier
    assert (contents(), sorted(os.listdir())) == before


def limited(kind, most):
    return {"preexec_fn": lambda: resource.setrlimit(kind, (most, most))}


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize(
    "command",
    [
        [*COMPILE, "model.so"],
        [*COMPILE, "model.a"],
        [*COMPILE, "model.wasm"],
        [*COMPILE, "model.mlir", "--emit=nd"],
        ["quench", "run", "model.so", "x.npy", "-o", "y.npy"],
    ],
    ids=lambda command: command[5],
)
def test_the_outputs_disk_is_full(folder, command):
    output = command[5]
    room = max(os.path.getsize(output) - 1000, 1000)
    done = run(*command, **limited(resource.RLIMIT_FSIZE, room))
    assert (done.returncode, done.stderr) == (1, f"error: cannot write {output}: File too large\n")


def test_the_temporary_folder_is_full_or_missing(folder, monkeypatch):
    done = run(*COMPILE, "model.so", **limited(resource.RLIMIT_FSIZE, 2**10))
    assert done.returncode == 1 and f"a temporary file in {folder}: File too large" in done.stderr
    monkeypatch.setenv("TMPDIR", "absent")
    done = run(*COMPILE, "model.wasm")
    assert done.returncode == 1 and "a temporary file in absent: No such file" in done.stderr


def test_standard_output_is_full(folder):
    for command in ("run model.so x.npy", "inspect model.so"):
        done = run("bash", "-c", f"quench {command} >/dev/full")
        assert done.returncode == 1 and "cannot write to standard output: No space" in done.stderr


def test_a_folder_in_the_outputs_place_leaves_the_header(folder, tmp_path):
    (tmp_path / "out.a").mkdir()
    done = run(*COMPILE, tmp_path / "out.a")
    assert done.returncode == 1 and "out.a: Is a directory" in done.stderr
    assert os.listdir(tmp_path) == ["out.a"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_while_the_outputs_are_written(folder, tmp_path, number):
    os.mkfifo(tmp_path / "out.wasm")  # It holds the compiler up, as nobody reads it.
    child = subprocess.Popen(
        [*COMPILE, tmp_path / "out.wasm"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_for(lambda: len(list(tmp_path.glob("*.tmp"))) == 2)
    child.send_signal(number)
    said = child.communicate()[1]
    assert child.returncode == -number and not (tmp_path / "out.mjs").exists()
    if number != signal.SIGKILL:
        assert (said, os.listdir(tmp_path)) == (b"error: interrupted\n", ["out.wasm"])


def test_memory_runs_out(folder, tmp_path):
    with open(tmp_path / "endless.py", "wb") as file:
        file.write(b"def ")
        file.truncate(2**27 + 1)
    done = run(*COMPILE, "model.so", "--ops", file.name, **limited(resource.RLIMIT_DATA, 2**28))
    assert (done.returncode, done.stderr) == (1, "error: out of memory\n")


def test_the_disk_is_full_in_python(folder):
    program = """
import resource, torch, quench
model, scripted = quench.load("model.so"), torch.jit.load("model.pt")
model(torch.ones(1))  # A state holds only what has been written.
resource.setrlimit(resource.RLIMIT_FSIZE, (2**17, 2**17))
for attempt in (
    lambda: model.save("model.so"),
    lambda: quench.load("model.wasm").save("model.wasm"),
    lambda: model.state.save("state"),
    lambda: model.state.save("/dev/full"),
    lambda: quench.compile(scripted, ["f32[N]"]),
    lambda: quench.compile("log", weights=scripted.state_dict()),
):
    try:
        attempt()
    except OSError as error:
        print(error.filename.rpartition("/")[2])
"""
    failed = output_of(sys.executable, "-c", program).split()
    assert failed == ["model.so", "model.wasm", "state", "full", "model.pt", "weights"]


def test_the_caches_disk_is_full(folder, monkeypatch):
    monkeypatch.setenv("QUENCH_MODEL_CACHE", str(folder))
    program = """
import resource, numpy, quench
run = quench._compiler._run
fill = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2**17, 2**17))
quench._compiler._run = lambda command: (run(command), fill())[0]
print(quench.compile("model.pt", ["f32[N]"])(numpy.load("x.npy")).max())
"""
    assert output_of(sys.executable, "-c", program) == "2.0\n"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_python_stops_the_compiler(folder, tmp_path, number):
    os.mkfifo(pipe := tmp_path / "ops.py")
    program = f"""
import signal, quench
signal.signal(signal.SIGINT, signal.default_int_handler)
quench.compile("model.pt", ["f32[N]"], ops="{pipe}")
"""
    python = subprocess.Popen([sys.executable, "-c", program], stderr=subprocess.DEVNULL)
    with open(pipe, "wb", buffering=0) as source:  # This waits until the compiler reads.
        python.send_signal(number)
        assert python.wait(60) == -number
        with pytest.raises(BrokenPipeError):
            source.write(b"\n")


def test_a_replaced_file_keeps_its_mode(earlier, tmp_path):
    names = {"a.wasm": 0o600, "a.mjs": 0o640, "y.npy": 0o604, "b.so": 0o700, "state": 0o600}
    for name, mode in names.items():
        (tmp_path / name).touch()
        (tmp_path / name).chmod(mode)
    output_of(*COMPILE, tmp_path / "a.wasm", cwd=earlier)
    output_of("quench", "run", "./model.so", "x.npy", "-o", tmp_path / "y.npy", cwd=earlier)
    model = quench.load(earlier / "model.so")
    model.save(tmp_path / "b.so")
    model.state.save(tmp_path / "state")
    for name, mode in names.items():
        written = (tmp_path / name).stat()
        assert written.st_size > 0 and written.st_mode & 0o777 == mode, name
