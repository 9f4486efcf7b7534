"""Weights that are stored in fewer bits: 16-bit floats, `--precision bf16` and `--quantize`."""

import math
import os
import re
import subprocess
from pathlib import Path

import pytest
import torch
from torch import Tensor, nn

import quench
from aarch64 import cross_built
from commands import compile_to, output_of, run
from harness import assert_same, check, script
from threads import IS_NATIVE, check_on_threads

CPUS = ["native", "x86-64-v2", "x86-64-v3"] if IS_NATIVE else ["native"]
RUN_VECTOR = Path(__file__).parents[2] / "lib/Target/run_vector.c"
ROWS = [0, 1, 2, 6, 7, 49, 200]
pytestmark = pytest.mark.skipif(
    "cuda" in os.environ.get("QUENCH_TEST_TARGET", ""), reason="for CPUs"
)


class Layers(nn.Module):
    """Their K is odd, less than a group, several runs, and several lines."""

    def __init__(self):
        super().__init__()
        self.linears = nn.ModuleList(
            nn.Linear(k, n) for k, n in [(2501, 70), (64, 300), (27, 17), (1, 9)]
        )
        self.convolution = nn.Conv1d(96, 33, 5, dilation=2, padding=4)

    def forward(self, x: Tensor):
        results = [self.convolution(x[:, :960].reshape(-1, 10, 96).transpose(1, 2)).flatten(1)]
        for layer in self.linears:
            results.append(layer(x[:, : layer.in_features]))
        return torch.cat(results, 1)


def calls_of(dtype):
    calls = [(torch.randn(rows, 2501).to(dtype),) for rows in ROWS]
    spoiled = torch.randn(2501, 9).to(dtype).t()
    spoiled[2, 27], spoiled[4, 2500] = math.nan, math.inf
    return [*calls, (spoiled,)]


def weight_bytes(library):
    return int(re.search(r"\.quench_weights\s+(\d+)", output_of("llvm-size", "-A", library))[1])


def relative_error(got, want):
    return float((got - want).norm() / want.norm())


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("name", ["bf16", "f16"])
def test_narrow_models(name, cpu, tmp_path):
    dtype = torch.bfloat16 if name == "bf16" else torch.float16
    check_on_threads(Layers().to(dtype), [f"{name}[B,2501]"], calls_of(dtype), tmp_path, cpu=cpu)


class Widened(nn.Module):
    def __init__(self, weight):
        super().__init__()
        self.register_buffer("weight", weight)

    def forward(self, x: Tensor):
        return x @ self.weight.float()


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_every_narrow_weight_is_widened_exactly(dtype, cpu):
    weight = torch.zeros(2, 65536, dtype=dtype)
    weight[1] = torch.arange(-32768, 32768, dtype=torch.int16).view(dtype)
    x = torch.tensor([[0, 1 + 2.0**-20]] * 3)
    model = quench.compile(script(Widened(weight)), ["f32[B,2]"], cpu=cpu)
    for rows in (x, x[:1]):
        want = rows[:, 1:] * weight[1].float()
        torch.testing.assert_close(model(rows), want, rtol=0, atol=0, equal_nan=True)


def on_a_grid(module, limit):
    """Gives each group weights that quantising keeps: whole numbers times a power of two."""
    for layer in module.modules():
        if isinstance(layer, nn.Linear | nn.Conv1d):
            whole = torch.randint(1 - limit, limit, layer.weight.shape).float()
            whole[:, ::32] = -8 if limit == 8 else 127
            exponents = torch.randint_like(whole[:, ::32], -12, -8).repeat_interleave(32, 1)
            layer.weight.data = whole * 2 ** exponents[:, : whole.size(1)]
    return module


def rows_on_a_grid(rows, length):
    whole = torch.randint(-127, 128, (rows, length)).float()
    whole[:, ::32] = -127
    exponents = torch.randint_like(whole[:, ::32], -8, -4).repeat_interleave(32, 1)
    return whole * 2 ** exponents[:, :length]


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("width, limit", [("int8", 128), ("int4", 8)])
def test_quantised_factors_on_their_grid_are_exact(width, limit, cpu, tmp_path):
    calls = [(rows_on_a_grid(rows, 2501),) for rows in ROWS]
    spoiled = rows_on_a_grid(9, 2501).t().contiguous().t()
    spoiled[2, 27], spoiled[4], spoiled[5, 32:96] = math.nan, 0, 0
    module = on_a_grid(Layers(), limit)
    check_on_threads(
        module, ["f32[B,2501]"], [*calls, (spoiled,)], tmp_path, cpu=cpu, quantize=width
    )


@pytest.mark.parametrize("width, error", [("int8", 0.05), ("int4", 0.25)])
def test_a_large_layer_keeps_small_differences_between_its_outputs(width, error):
    layer = nn.Linear(64, 70_000, bias=False).requires_grad_(False)
    layer.weight[:, 5], layer.weight[:, 40] = 3 + layer.weight[:, 5] / 100, 0.5
    x = torch.randn(2, 3, 64)
    x[..., 5] = 200
    got, want = quench.compile(script(layer), ["f32[B,T,64]"], quantize=width)(x), layer(x)
    assert (got - want).norm() < error * (want - want.mean(-1, keepdim=True)).norm()


def test_quantised_rows_of_any_magnitude():
    layer = nn.Linear(70, 40, bias=False).requires_grad_(False)
    x = torch.randn(4, 70) * torch.tensor([[1e-33], [1], [1e33], [1]])
    x[3, 69] = math.inf
    got = quench.compile(script(layer), ["f32[B,70]"], quantize="int8")(x).double()
    assert all(relative_error(got[row], layer(x)[row].double()) < 0.02 for row in range(3))
    assert got[3].isnan().all()


@pytest.mark.skipif(not IS_NATIVE, reason="it reads an ELF file")
@pytest.mark.parametrize(
    "dtype, options, bits, error",
    [
        (torch.bfloat16, [], 16, 4e-3),
        (torch.float16, [], 16, 5e-4),
        (torch.float32, ["--precision=bf16", "--cpu=x86-64-v2,znver4"], 16, 4e-3),
        (torch.float32, ["--precision=bf16", "--cpu=x86-64-v2"], 32, 1e-6),
        (torch.float32, ["--quantize=int8"], 8.5, 9e-3),
        (torch.float32, ["--quantize=int4"], 4.5, 0.085),
    ],
)
def test_sizes_and_errors(dtype, options, bits, error, tmp_path):
    layer = nn.Linear(1024, 1024, bias=False).requires_grad_(False)
    nn.init.normal_(layer.weight)
    x = torch.randn(9, 1024).to(dtype)
    kind = {torch.bfloat16: "bf16", torch.float16: "f16", torch.float32: "f32"}[dtype]
    library = compile_to(
        tmp_path / "model.so", script(layer.to(dtype)), f"--input={kind}[B,1024]", *options
    )
    assert weight_bytes(library) * 8 / 1024**2 == pytest.approx(bits, abs=0.3)
    assert (
        relative_error(quench.load(library)(x).double(), x.double() @ layer.weight.double().t())
        < error
    )


@pytest.mark.parametrize("options", [{"quantize": "int4"}, {"precision": "bf16"}])
def test_only_layers_are_rounded(options):
    class Program(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("factor", torch.randn(64, 64))

        def forward(self, x: Tensor):
            return torch.fft.rfft(x), x @ x.t(), x[0] + self.factor @ self.factor

    check(Program(), ["f32[B,64]"], (torch.randn(40, 64),), **options)


@pytest.mark.parametrize("outputs", [40, 70_000])
def test_weights_that_are_not_finite_are_not_quantised(outputs):
    layer = nn.Linear(64, outputs)
    layer.weight.data[3, 5] = math.inf
    check(layer, ["f32[B,64]"], (torch.randn(7, 64),), quantize="int8")


@pytest.mark.parametrize(
    "options, complaint",
    [
        (["--quantize=int2"], "takes int8 or int4, not 'int2'"),
        (["--quantize=int8", "--target=cuda"], "for a CPU or for wasm"),
        (["--quantize=int8", "-O0"], "needs optimised code"),
    ],
)
def test_options_that_cannot_be_met(options, complaint):
    done = run("quench", "compile", "model.pt", "-o", "model.so", *options)
    assert done.returncode == 2 and complaint in done.stderr


class Narrow(nn.Module):
    def __init__(self):
        super().__init__()
        self.bytes = torch.ao.quantization.quantize_dynamic(nn.Sequential(nn.Linear(19, 70)))
        self.bf16, self.f16 = (
            nn.Linear(19, 21, bias=False).bfloat16(),
            Widened(torch.randn(19, 9).half()),
        )
        self.bf16.weight.data = torch.randint(-3, 4, (21, 19)).bfloat16()

    def forward(self, x: Tensor):
        x = x.view(-1, 19)
        whole = self.bf16(x.round().to(torch.bfloat16)).float()
        return torch.cat([self.bytes(x), whole, self.f16(x)], 1).flatten()


class Flat(nn.Module):
    def __init__(self, limit):
        super().__init__()
        self.layer = on_a_grid(nn.Linear(70, 21), limit).requires_grad_(False)

    def forward(self, x: Tensor):
        return self.layer(x.view(-1, 70)).flatten()


def run_on_aarch64(command, x):
    done = subprocess.run(command, input=x.numpy().tobytes(), capture_output=True, check=True)
    return torch.frombuffer(bytearray(done.stdout), dtype=torch.float32)


@pytest.mark.parametrize("cpu", ["aarch64", "neoverse-n1", "neoverse-v1"])
@pytest.mark.parametrize("width, limit", [("int8", 128), ("int4", 8)])
def test_quantised_factors_on_aarch64(width, limit, cpu, tmp_path):
    module = script(Flat(limit))
    compile_to(
        tmp_path / "model.a", module, "--input=f32[N]", f"--cpu={cpu}", f"--quantize={width}"
    )
    command = cross_built(RUN_VECTOR, tmp_path)
    for rows in (1, 14):
        x = rows_on_a_grid(rows, 70).flatten()
        assert_same(run_on_aarch64(command, x), module(x))


@pytest.mark.parametrize(
    "cpu, instructions",
    [("aarch64", ["fcvtl"]), ("neoverse-n1", ["sdot"]), ("neoverse-v1", ["usdot", "bfdot"])],
)
def test_aarch64_uses_what_its_cpu_has(cpu, instructions, tmp_path):
    module = script(Narrow().requires_grad_(False))
    compile_to(tmp_path / "model.a", module, "--input=f32[N]", f"--cpu={cpu}")
    code = output_of("llvm-objdump", "-d", tmp_path / "model.a")
    assert all(f"\t{name}\t" in code for name in instructions)
    command = cross_built(RUN_VECTOR, tmp_path)
    for rows in (1, 14):
        x = torch.randn(rows * 19)
        assert_same(run_on_aarch64(command, x), module(x))
    older = run(command[0], "-cpu", "cortex-a72", *command[1:], input="")
    assert ("this CPU lacks dotprod" in older.stderr) == (cpu != "aarch64")
