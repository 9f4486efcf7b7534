"""The runtime's side of a GPU: sharing memory with the caller, the driver, and its failures."""

import ctypes
import ctypes.util
import os
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import Tensor, nn

import quench
from commands import ROOT, compile_to, output_of, run
from harness import script
from Runtime.stand_in_gpu import Driver, Vector

TOOLKIT = Path(sys.prefix, "targets/x86_64-linux")


class Mixer(nn.Module):
    def __init__(self):
        super().__init__()
        self.scale = nn.Parameter(torch.tensor(2.0), requires_grad=False)
        self.kept = torch.zeros(1)

    def forward(self, x: Tensor, y: Tensor):
        x.mul_(self.scale)
        first = float(y[0])
        y[-1] = first + float(x.median())
        assert first >= 0, "negative"
        before, self.kept = self.kept.sum(), x
        return x + y + before


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    options = ["--input=f32[N]", "--input=f32[N]", "--target=cuda-emulated"]
    return compile_to(tmp_path_factory.mktemp("gpu") / "mixer.so", script(Mixer()), *options)


@pytest.fixture
def library(built, tmp_path):
    """Each file has a stand-in GPU of its own."""
    return shutil.copy(built, tmp_path)


@pytest.mark.parametrize("count", [3, 9000])
def test_the_callers_memory_stays_shared_through_overlaps_state_and_errors(library, count):
    def calls(model):
        whole, seen = torch.arange(count + 1.0), []
        seen += [model(whole[:-1], whole[1:]), whole.clone()]
        whole[0] = 100  # The model has kept a view of this.
        seen += [model(torch.ones(count), torch.ones(count))]
        failing = -torch.ones(count)
        with pytest.raises(Exception, match="negative"):
            model(failing, failing)
        return [*seen, failing]

    torch.testing.assert_close(calls(quench.load(library)), calls(Mixer()))


def test_state_moves_between_a_gpu_and_a_cpu(library, tmp_path):
    gpu, cpu = quench.load(library), quench.compile(script(Mixer()), ["f32[N]", "f32[N]"])
    gpu(torch.rand(5), torch.rand(5))
    for source, target in [(gpu, cpu), (cpu, gpu)]:
        source.state.save(tmp_path / "state")
        target.state.load(tmp_path / "state")
        x = torch.rand(4)
        torch.testing.assert_close(target(x.clone(), x.clone()), source(x.clone(), x.clone()))


@pytest.mark.parametrize("count", [3, 9000])
def test_tensors_on_the_gpu_pass_with_no_copy(library, count):
    model, whole = quench.load(library), torch.arange(count + 1.0)
    with Driver(library) as driver:
        memory = Vector.of(driver, whole.numpy())
        x, y = Vector(memory.address, count), Vector(memory.address + 4, count)
        result = model(x, y)
        np.testing.assert_allclose(driver.fetch_capsule(result), Mixer()(whole[:-1], whole[1:]))
        np.testing.assert_allclose(driver.fetch(memory.address, count + 1), whole)
        with pytest.raises(quench.RunError, match="on GPU 1, but the model runs on GPU 0"):
            model(Vector(memory.address, count, device=1), y)
        model.state.reset()
    with pytest.raises(
        quench.RunError, match="'x' of forward: the model was not compiled for a GPU"
    ):
        quench.compile(script(Mixer()), ["f32[N]", "f32[N]"])(x, y)


@pytest.mark.parametrize("fault", ["past the end", "on the host", "misaligned"])
def test_a_kernels_bad_access_is_an_error(library, fault):
    model, host = quench.load(library), np.ones(8, np.float32)
    with Driver(library) as driver:
        good = Vector.of(driver, host)
        address = {"past the end": good.address + 28, "on the host": host.ctypes.data}
        bad = Vector(address.get(fault, good.address + 2), 4)
        with pytest.raises(quench.RunError, match="the GPU failed.*CUDA error 7"):
            model(bad, Vector(good.address, 4))


def test_the_stand_in_driver_rejects_misuse(library):
    driver, place = Driver(library), ctypes.byref(ctypes.c_uint64())
    assert driver.allocate(place, 8) == 3  # Not initialised.
    assert driver.init(0) == 0 and driver.allocate(place, 8) == 201  # No context.
    with driver:
        memory = driver.new(8)
        assert driver.allocate(place, 0) == driver.free(memory + 4) == 1
        assert driver.upload(memory + 4, place, 8, 0) == 1
        assert driver.upload(memory, place, 8, 99) == driver.launch(*[0] + [1] * 6 + [0] * 4) == 400
        assert [driver.free(memory), driver.free(memory)] == [0, 1]


@pytest.mark.parametrize(
    ("setting", "value", "message"),
    [
        ("DEVICES", 0, "there is no NVIDIA GPU"),
        ("DRIVER", 10020, "driver is too old: it supports CUDA 10.2"),
        ("SM", 75, "GPU is too old: it is sm_75"),
        ("MEMORY", 1, "out of GPU memory while loading the weights"),
        ("MEMORY", 2**21, "out of GPU memory while allocating 1200000 bytes"),
    ],
)
def test_an_unfit_gpu_gives_a_clear_error_and_the_model_recovers(
    library, monkeypatch, setting, value, message
):
    model = quench.load(library)
    with monkeypatch.context() as changed, pytest.raises(quench.RunError, match=message):
        changed.setenv(f"QUENCH_EMULATED_{setting}", str(value))
        model(torch.ones(300000), torch.ones(300000))
    assert model(torch.ones(1), torch.ones(1)).item() == 5


def test_a_cuda_model_loads_with_no_driver_and_says_what_it_lacks(tmp_path):
    library = compile_to(
        tmp_path / "model.so", script(nn.ReLU()), "--input=f32[N]", "--target=cuda"
    )
    np.save(tmp_path / "x.npy", np.ones(2, np.float32))
    command = ["quench", "run", library, tmp_path / "x.npy"]
    if not ctypes.util.find_library("cuda"):
        assert (
            "no NVIDIA driver is installed: libcuda.so.1 cannot be loaded" in run(*command).stderr
        )

    # A library with just the symbols that cuda.h declares, whose every function finds no device.
    header = (TOOLKIT / "include/cuda.h").read_text()
    names = set(re.findall(r"\bcu[A-Z]\w+(?=\(|\)?$)", header, re.MULTILINE))
    (tmp_path / "driver.c").write_text(
        "".join(f"int {name}() {{ return 100; }}\n" for name in names)
    )
    output_of("clang", "-shared", "-w", "driver.c", "-o", "libcuda.so.1", cwd=tmp_path)
    mocked = run(*command, env=os.environ | {"LD_LIBRARY_PATH": str(tmp_path)})
    assert mocked.returncode == 1 and "there is no NVIDIA GPU" in mocked.stderr, mocked.stderr


def test_our_declarations_agree_with_cuda_h():
    source = Path(__file__).with_name("driver_declarations.cpp")
    includes = [f"-I{ROOT}", f"-isystem{TOOLKIT / 'include'}"]
    assert run("clang++", "-std=c++20", "-fsyntax-only", *includes, source).stderr == ""


def test_the_pack_for_a_gpu_machine_checks_its_answers(tmp_path):
    output_of(sys.executable, ROOT / "utils/gpu_pack.py", tmp_path / "pack.zip", "--emulated")
    report = output_of(sys.executable, "-I", tmp_path / "pack.zip")
    assert "product in bf16: error" in report and "transducer: error 0.0e+00" in report
