"""Kernels at each vector width, around the edges of their tiles and on several threads."""

from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
from torch import Tensor, nn

import quench
from harness import assert_same, check, script

FLAGS = Path("/proc/cpuinfo").read_text().split()
CPUS = [
    pytest.param(name, marks=pytest.mark.skipif(flag not in FLAGS, reason=f"needs {flag}"))
    for name, flag in [("x86-64-v2", "sse4_2"), ("x86-64-v3", "avx2"), ("x86-64-v4", "avx512vl")]
]


@pytest.mark.parametrize("cpu", CPUS)
def test_products_with_packed_weights(cpu):
    class Layers(nn.Module):
        def __init__(self):
            super().__init__()
            self.layers = nn.ModuleList(nn.Linear(37, n) for n in (1, 5, 64, 203))

        def forward(self, x: Tensor):
            return [layer(x).relu() + x[:, :, :1] for layer in self.layers]

    shapes = [(1, 1), (0, 3), (2, 3), (1, 7), (9, 31)]
    calls = [(torch.randn(*shape, 37),) for shape in shapes] + [
        (torch.randn(37, 4, 5).permute(2, 1, 0),)
    ]
    check(Layers(), ["f32[A,B,37]"], *calls, cpu=cpu)


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_products_of_run_time_sizes(cpu, dtype):
    def program(a: Tensor, b: Tensor):
        return (a @ b).transpose(1, 2).tanh()

    shapes = [(1, 1, 1, 1), (2, 1, 9, 150), (3, 13, 0, 5), (2, 7, 33, 0), (2, 131, 67, 65)]
    calls = [
        (torch.randn(g, m, k).to(dtype) / 8, torch.randn(g, k, n).to(dtype))
        for g, m, k, n in shapes
    ]
    check(program, None, *calls, cpu=cpu)


@pytest.mark.parametrize("cpu", CPUS)
def test_elementwise_and_reductions_at_any_stride(cpu):
    def program(x: Tensor, y: Tensor, k: Tensor):
        z = torch.where(k > 3, x * y, x.half().exp())
        return z, z.sum(0), z.sum(1), (z * k).sum(), (k > 6).any(1), k.to(torch.uint8) * 100

    def call(rows, columns):
        return (
            torch.randn(rows, columns),
            torch.randn(rows, columns),
            torch.randint(8, (rows, columns)),
        )

    x, y, k = call(21, 70)
    calls = [call(1, 1), call(3, 0), call(5, 16), call(2, 47), call(301, 515)]
    calls += [(x.t(), y.t(), k.t()), (x[::2, ::3], y[:1, ::3], k[::2, :1])]
    check(program, None, *calls, cpu=cpu)


@pytest.mark.parametrize("cpu", CPUS)
def test_every_16_bit_float_converts_exactly(cpu):
    def program(half: Tensor, brain: Tensor, x: Tensor):
        return half.float(), brain.float(), x.half(), x.to(torch.bfloat16)

    bits = torch.arange(-(2**15), 2**15).short()
    half, brain = bits.view(torch.float16), bits.view(torch.bfloat16)
    between = (half[1:].float() + half[:-1].float()) / 2
    arguments = (
        half,
        brain,
        torch.cat([between, between * 1.0001, brain.float() * 1.002, torch.tensor([65520.0])]),
    )
    model = quench.compile(script(program), example_inputs=arguments, cpu=cpu)
    torch.testing.assert_close(
        model(*arguments), program(*arguments), rtol=0, atol=0, equal_nan=True
    )


def test_long_sum_keeps_its_precision():
    def program(x: Tensor):
        return x.sum()

    check(program, None, (torch.rand(3_000_001),))


def test_any_number_of_threads_gives_the_same_result(tmp_path):
    def program(x: Tensor, w: Tensor):
        y = F.conv1d(x, w, padding=1).sigmoid()
        return y, y.sum(2), y.amax(1)

    arguments = torch.randn(3, 17, 2001), torch.randn(35, 17, 3)
    check(program, None, arguments).save(tmp_path / "model.so")
    results = [quench.load(tmp_path / "model.so", threads=n)(*arguments) for n in (1, 2, 7)]
    torch.testing.assert_close(results[1:], [results[0]] * 2, rtol=0, atol=0)
    assert_same(results[0], program(*arguments))


@pytest.mark.parametrize("cpu", ["native", *CPUS, "simd128"])
def test_products_of_bytes_are_exact(cpu):
    """With all scales 1, the results are the sums. LibTorch's may saturate at these extremes."""

    class Layers(nn.Module):
        def __init__(self, weight):
            super().__init__()
            self.layer = torch.ao.nn.quantized.dynamic.Linear(37, 83)
            self.layer.set_weight_bias(torch.quantize_per_tensor(weight, 1, 0, torch.qint8), None)
            self.layer.version = 3  # Later ones keep to seven bits.

        def forward(self, x: Tensor, weight: Tensor):
            packed = torch.ops.quantized.linear_prepack(
                torch.quantize_per_tensor(weight, 1.0, 0, torch.qint8)
            )
            return self.layer(x), torch.ops.quantized.linear_dynamic(x[:, :36], packed)

    weight = torch.randint(-128, 128, (83, 37)).float()
    weight[0], weight[1] = -128, 127
    types, target = ["f32[B,37]", "f32[N,36]"], "wasm" if cpu == "simd128" else "cpu"
    model = quench.compile(script(Layers(weight)), types, target=target, cpu=cpu)
    for rows, columns in [(1, 5), (29, 70)]:
        x = torch.randint(-3, 253, (37, rows)).float().t()
        x[0], x[0, 0] = 252, -3
        saved, given = model(x, weight[:columns, :36])
        assert torch.equal(saved, x @ weight.t())
        assert torch.equal(given, x[:, :36] @ weight[:columns, :36].t())


@pytest.mark.parametrize(
    "options", [{"cpu": "x86-64-v2"}, {}, {"target": "cuda-emulated"}], ids=str
)
def test_long_sums_of_products_keep_their_digits(options):
    def program(pixels: Tensor, wide: Tensor, frames: Tensor):
        windows = F.conv2d(frames[:, :, :, :4], frames[:, :, :, :3])
        return pixels.t() @ pixels, pixels[:, 0] @ pixels, wide.t() @ wide, windows, wide.sum(0)

    model = quench.compile(script(program), ["f32[N,3]", "f32[M,9]", "f32[2,C,3,W]"], **options)
    # Depths around the length of a run, and one at which a single running sum loses three digits.
    for depth in (1, 511, 512, 513, 1025, 300_000):
        call = [
            torch.full(sizes, 0.1) for sizes in [(depth, 3), (depth, 9), (2, depth // 9 + 1, 3, 4)]
        ]
        call[0][::2] += torch.rand((depth + 1) // 2, 3)
        exact = program(*(x.double() for x in call))
        assert_same(model(*call), tuple(x.float() for x in exact))
