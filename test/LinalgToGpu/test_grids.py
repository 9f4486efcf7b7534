"""The GPU's kernels, emulated, at sizes that reach each of their forms."""

import functools
import math

import pytest
import torch
from torch import Tensor, nn

import formulas
import quench
import small_models
from commands import compile_to
from formulas import sample, stepped
from harness import check, script
from ptx_check import images_in, loops_on_host, spills

GPU = {"target": "cuda-emulated"}
compare = functools.partial(formulas.compare, **GPU)


def multiply(a: Tensor, b: Tensor):
    return (a @ b + 1).relu()


def factors(dtype):
    """Few rows, small tiles and large ones, each aligned and not, and with nothing to do."""
    shapes = [(1, 70, 33), (8, 64, 64), (9, 17, 5), (70, 48, 136), (3, 0, 4), (20, 0, 4), (0, 3, 4)]
    shapes += [(1500, 40, 1400), (1411, 19, 1403)]
    calls = [(sample(m, k, dtype=dtype), sample(k, n, dtype=dtype)) for m, k, n in shapes]
    shifted = sample(72 * 32 + 1, dtype=dtype)[1:].view(72, 32)
    return [
        *calls,
        (stepped(72, 32, dtype=dtype), shifted.t()),
        (shifted, sample(32, 8, dtype=dtype)),
    ]


@pytest.mark.parametrize("dtype", formulas.FLOATS, ids=str)
def test_products(dtype):
    check(multiply, None, *factors(dtype), **GPU)


def test_tf32_rounds_the_factors_to_eleven_bits():
    def rounded(x):
        return (x.contiguous().view(torch.int32) + 0x1000 & -0x2000).view(torch.float32)

    model = quench.compile(script(multiply), ["f32[M,K]", "f32[K,N]"], tf32=True, **GPU)
    for a, b in factors(torch.float32):
        want = multiply(rounded(a), rounded(b)) if len(a) > 8 else multiply(a, b)
        torch.testing.assert_close(model(a, b), want, atol=1e-4, rtol=1e-5)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16], ids=str)
def test_convolutions_and_batched_products(dtype):
    class Layers(nn.Module):
        def __init__(self):
            super().__init__()
            self.first, self.second = nn.Conv2d(3, 16, 3, 2, 1), nn.Conv2d(16, 40, (3, 2), groups=2)

        def forward(self, x):
            y = self.second(self.first(x)).flatten(2)
            return y, y.transpose(1, 2) @ y

    calls = [(sample(*sizes, dtype=dtype),) for sizes in [(2, 3, 17, 12), (1, 3, 5, 3)]]
    check(Layers().to(dtype), None, *calls, **GPU)


def test_reductions_by_threads_warps_blocks_and_several_blocks():
    shapes = [
        (5, 3),
        (300, 7),
        (9, 100),
        (3, 1500),
        (1, 70000),
        (70000, 2),
        (9000, 40),
        (0, 4),
        (4, 0),
    ]
    calls = [{"x": sample(*shape)} for shape in shapes]
    calls[3]["x"][1, 1200] = math.nan
    compare(
        "x.sum(1); x.sum(0); x.sum(); x.amax(1); x.amin(0); x.double().mean(1); (x > 3).any(1);"
        "(x * 4).long().clamp(-9, 9).sum(0); x.to(torch.int8).amax(1); x.softmax(1); x.argmax(1)",
        *calls,
    )


def test_more_points_than_one_grid_has_threads():
    def program(x: Tensor):
        return x.flip(0) + 1

    check(program, None, (torch.randint(100, (256 * 65536 + 77,), dtype=torch.uint8),), **GPU)


def test_scatters_scans_sorts_and_transforms():
    calls = [
        {"x": sample(rows, n), "i": torch.randint(n, (rows, 2 * n))}
        for rows, n in [(3, 37), (1, 1), (2, 300)]
    ]
    calls[0]["x"][1, 5] = math.nan
    calls.append({"x": sample(2, 4), "i": torch.full((2, 8), 4)})
    compare(
        """
        x.gather(1, i); x.scatter(1, i, i.cumsum(1).float()); x.scatter_add(1, i, i.float())
        x.scatter_reduce(1, i, i.float() - 9, "amax")
        x.round().half().scatter_add(1, i, (i % 3).half())
        (x > 0).scatter_add(1, i, i % 5 == 0)
        x.cumsum(1); x.cumprod(0); x.logcumsumexp(1); x.cummax(1)
        x.sort(1); i.sort(stable=True, dim=1, descending=True); x.topk(1); (x > 1).nonzero()
        torch.fft.fft(i.float(), 64); x.t().reshape(-1); x.median(1)[0]
        """,
        *calls,
    )


@pytest.mark.parametrize("make", small_models.ALL)
def test_small_models(make):
    model, inputs, calls = make()
    check(model, inputs, *calls, **GPU)


def test_ptx_assembles_with_no_spills_and_host_loops_are_listed(tmp_path):
    def program(x: Tensor, h: Tensor):
        products = (
            x @ x,
            h @ h,
            h.to(torch.bfloat16) @ h.to(torch.bfloat16),
            x.double() @ x.double(),
        )
        middle = x.median()
        return products, middle, x.sum(0).sin(), x.double().erf()

    options = ["--input=f32[N,N]", "--input=f16[N,N]", "--target=cuda", "--tf32", "-g"]
    library = compile_to(tmp_path / "model.so", script(program), *options)
    for instruction in [
        "f32.f16.f16.f32",
        "f32.bf16.bf16.f32",
        "f32.tf32.tf32.f32",
        "shfl.sync.bfly",
    ]:
        assert instruction in "".join(images_in(library))
    assert "factorial" not in "".join(
        images_in(library)
    )  # A thread's stack has little room for recursion.
    products = {name: count for name, count in spills(library).items() if "product" in name}
    assert len(products) == 11 and not any(products.values()), products
    assert ["x.median()" in where for where in loops_on_host(library)] == [True]
