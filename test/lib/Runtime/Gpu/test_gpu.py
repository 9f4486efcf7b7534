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
from emulated_gpu import Driver, Vector
from gpu_caller import Caller
from harness import script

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
    """Each file has an emulated GPU of its own."""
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


def test_an_instance_frees_nothing_that_its_kernels_may_still_use(library):
    model = quench.load(library)
    with Driver(library) as driver:
        x = Vector.of(driver, np.ones(3, np.float32))
        model(x, x)
        del model
        assert driver.wait(0) == 0


def test_saved_state_has_what_the_caller_last_wrote_on_the_gpu(library, tmp_path):
    model, values = quench.load(library), np.ones(3, np.float32)
    with Driver(library) as driver:
        x = Vector.of(driver, values)
        model(x, x)
        model.state.save(tmp_path / "state")
        assert driver.upload(x.address, values.ctypes.data, values.nbytes, 0) == 0
        model.state.save(tmp_path / "state")
        model.state.load(tmp_path / "state")
        assert model(torch.zeros(1), torch.zeros(1)).item() == 3


@pytest.mark.parametrize("overlaps", [False, True])
def test_what_others_write_during_a_call_stays(tmp_path, overlaps):
    def program(x: Tensor, y: Tensor):
        total = y + 1  # The argument is on the GPU before it is written.
        x[1:].mul_(2)
        return total

    def meanwhile(*_):
        whole[1::2] = whole[0] = whole[1] + 1

    options = ["--input=f32[N]", "--input=f32[M]", "--target=cuda-emulated"]
    contents = compile_to(tmp_path / "built.so", script(program), *options).read_bytes()
    model, whole = Caller(contents, tmp_path / "model.so"), np.ones(8, np.float32)
    observer = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)(meanwhile)
    model.api["observe"](model.instance, observer, None)
    model(whole[::2], whole[3:] if overlaps else whole.copy())
    assert whole.tolist() == [3, 3, 2, 3, 2, 3, 2, 3]


def test_memory_on_the_gpu_is_released(library, monkeypatch):
    monkeypatch.setenv("QUENCH_EMULATED_MEMORY", str(34 << 20))
    first = quench.load(library)
    second, x = first.instance(), torch.ones(120_000)
    first(x.clone(), x.clone())
    first.state.reset()
    with pytest.raises(quench.RunError, match="out of GPU memory"):
        second(x.clone(), x.clone())
    first.state.release_memory()
    assert second(x.clone(), x.clone())[0] == 3


def test_elements_that_are_misaligned_on_the_host_are_aligned_on_the_gpu():
    def program(x: Tensor):
        return torch.view_as_complex((x + 1)[1:].view(-1, 2))[::2].contiguous()

    model = quench.compile(script(program), ["f32[N]"], target="cuda-emulated")
    for offset in (0, 1):
        x = np.frombuffer(bytearray(36 + offset), np.float32, offset=offset)
        x[:] = range(9)
        np.testing.assert_allclose(model(x), (x + 1)[1:].view(np.complex64)[::2])


@pytest.mark.parametrize("fault", ["past the end", "on the host", "misaligned"])
def test_a_kernels_bad_access_is_an_error(library, fault):
    model, host = quench.load(library), np.ones(8, np.float32)
    with Driver(library) as driver:
        good = Vector.of(driver, host)
        address = {"past the end": good.address + 28, "on the host": host.ctypes.data}
        bad = Vector(address.get(fault, good.address + 2), 4)
        with pytest.raises(quench.RunError, match="the GPU failed.*CUDA error 7"):
            model(bad, Vector(good.address, 4))


@pytest.mark.parametrize(
    ("setting", "value", "message"),
    [
        ("DEVICES", 0, "there is no NVIDIA GPU"),
        ("DRIVER", 10020, "driver is too old: it supports CUDA 10.2"),
        ("SM", 75, "GPU is too old: it is sm_75"),
        ("MEMORY", 1, "out of GPU memory while loading the weights"),
        ("MEMORY", 17 << 20, "out of GPU memory while allocating 1200000 bytes"),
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
    command[1] = "inspect"
    mocked = run(*command, env=os.environ | {"LD_LIBRARY_PATH": str(tmp_path)})
    assert "hides it; to count with no GPU, inspect the model" in mocked.stderr, mocked.stderr


def test_our_declarations_agree_with_cuda_h():
    source = Path(__file__).with_name("driver_declarations.cpp")
    includes = [f"-I{ROOT}", f"-isystem{TOOLKIT / 'include'}"]
    assert run("clang++", "-std=c++20", "-fsyntax-only", *includes, source).stderr == ""


def test_the_packs_runner_agrees_with_quench_h():
    checks = "".join(
        f"static_assert(__builtin_offsetof(QuenchApi, {name}) == 8 * {place});\n"
        for name, place in Caller.PLACES.items()
    )
    command = ["clang++", "-fsyntax-only", "-include", ROOT / "include/quench/quench.h", "-xc++"]
    assert run(*command, "-", input=checks).stderr == ""
