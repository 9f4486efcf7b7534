"""The GPU's kernels, emulated, at sizes that reach each of their forms."""

import functools
import math
import re

import pytest
import torch
from torch import Tensor

import formulas
import quench
import small_models
from commands import compile_to
from formulas import sample, stepped
from harness import check, script
from targets.ptx_check import images_in, loops_on_host, spills

GPU = {"target": "cuda-emulated"}
compare = functools.partial(formulas.compare, **GPU)


@pytest.mark.parametrize("schedule", ["", "wide=1"])
def test_reductions_by_threads_warps_blocks_and_several_blocks(schedule, monkeypatch):
    monkeypatch.setenv("QUENCH_GPU_SCHEDULE", schedule)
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


@pytest.mark.parametrize("dtype", [*formulas.FLOATS, torch.uint8, torch.int64], ids=str)
def test_elements_in_vectors_and_singly(dtype):
    def program(x: Tensor, y: Tensor):
        return (x + y[0]) * y[:, :1], x[:, 1:] * 2, x.t().contiguous()

    def shifted(*sizes):
        return sample(math.prod(sizes) + 1, dtype=dtype)[1:].view(sizes)

    plain = functools.partial(sample, dtype=dtype)
    calls = [(plain(m, n), plain(m, n)) for m, n in [(9, 64), (9, 63), (1, 8), (3, 0)]]
    calls += [(shifted(4, 16), plain(4, 16)), (plain(4, 16), stepped(4, 16, dtype=dtype))]
    check(program, None, *calls, **GPU)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
def test_halves_are_rounded_as_libtorch_rounds_them(dtype):
    def program(x: Tensor, like: Tensor):
        return x.to(like.dtype), like.float()

    every = torch.arange(-(2**15), 2**15, dtype=torch.int16).view(dtype)
    ties = ((every[1:].double() + every[:-1].double()) / 2).float()
    x = torch.cat([ties, ties.nextafter(ties * 2), ties.nextafter(ties / 2)])
    model = quench.compile(script(program), example_inputs=(x, every), **GPU)
    torch.testing.assert_close(model(x, every), program(x, every), rtol=0, atol=0, equal_nan=True)


def test_halves_move_in_vectors_with_short_indices_and_the_gpus_conversions(tmp_path):
    def program(x: Tensor):
        return (x + 1).relu()

    library = compile_to(tmp_path / "model.so", script(program), "--input=f16[N]", "--target=cuda")
    (ptx,) = [image for image in images_in(library) if "_map(" in image]
    assert re.findall(r"(ld|st)\.global\.(\S+)", ptx) == [("ld", "v4.b32"), ("st", "v4.b32")]
    assert "setp.lt.s64" not in ptx and ptx.count(";") < 8 * 10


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


def test_ptx_assembles_with_no_spills_and_host_loops_are_listed(tmp_path, monkeypatch):
    monkeypatch.setenv("QUENCH_GPU_SCHEDULE", "warp_groups=1")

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
        "cp.async.cg",
        "ldmatrix",
        "wgmma.mma_async",
    ]:
        assert instruction in "".join(images_in(library))
    assert "factorial" not in "".join(
        images_in(library)
    )  # A thread's stack has little room for recursion.
    products = {name: count for name, count in spills(library).items() if "matmul" in name}
    assert len(products) == 19 and not any(products.values()), products
    assert ["x.median()" in where for where in loops_on_host(library)] == [True]
