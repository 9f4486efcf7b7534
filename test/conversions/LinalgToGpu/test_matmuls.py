"""The GPU's products, emulated, at sizes and strides that reach each of their forms."""

import pytest
import torch
import torch.nn.functional as F
from torch import Tensor, nn

import formulas
import quench
from formulas import sample, stepped
from harness import check, script

GPU = {"target": "cuda-emulated"}


def multiply(a: Tensor, b: Tensor):
    return (a @ b + 1).relu()


def factors(dtype):
    """Few rows, small tiles and large ones, each aligned and not, split, and with nothing to do."""
    shapes = [(1, 70, 33), (8, 64, 64), (9, 17, 5), (70, 48, 136), (3, 0, 4), (20, 0, 4), (0, 3, 4)]
    shapes += [(1500, 40, 1400), (1411, 19, 1403), (20, 1100, 72), (2, 5000, 8)]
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


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16], ids=str)
def test_products_with_indices_of_64_bits(dtype, monkeypatch):
    monkeypatch.setenv("QUENCH_GPU_SCHEDULE", "wide=1")
    check(multiply, None, *[call for call in factors(dtype) if len(call[0]) < 100], **GPU)


def every_layout(a: Tensor, b: Tensor):
    """The compiler knows the strides of its own results."""
    left, right = a * 2, b * 2
    down, across = (a.t() * 2).contiguous().t(), (b.t() * 2).contiguous().t()
    return left @ right, left @ across, down @ right, (down @ across).t().contiguous()


@pytest.mark.parametrize(
    ("dtype", "schedule"),
    [
        (torch.float32, "rows=128,columns=128"),
        (torch.float32, "rows=128,columns=64"),
        (torch.float16, "rows=128,columns=128"),
        (torch.float16, "rows=128,columns=256,warp_groups=1"),
        (torch.bfloat16, "rows=128,columns=64,warp_groups=1"),
        (torch.float32, "rows=128,synchronous=1"),
        (torch.float16, "rows=128,synchronous=1"),
    ],
    ids=str,
)
def test_each_tile_with_each_layout(dtype, schedule, monkeypatch):
    monkeypatch.setenv("QUENCH_EMULATED_SM", "90")
    monkeypatch.setenv("QUENCH_EMULATED_DRIVER", "12000")
    monkeypatch.setenv("QUENCH_GPU_SCHEDULE", schedule)
    shapes = [(168, 328, 280), (1, 72, 40), (3, 1032, 7), (37, 21, 19)]
    calls = [(sample(m, k, dtype=dtype), sample(k, n, dtype=dtype)) for m, k, n in shapes]
    check(every_layout, None, *calls, **GPU)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
def test_weights_whose_last_vectors_are_not_whole(dtype):
    class Head(nn.Module):
        def __init__(self):
            super().__init__()
            self.weight = nn.Parameter(sample(77, 27, dtype=dtype))

        def forward(self, x: Tensor):
            return F.linear((x * 2)[:, :27], self.weight)

    name = {torch.float32: "f32", torch.bfloat16: "bf16"}[dtype]
    check(Head(), [f"{name}[M,32]"], *[(sample(m, 32, dtype=dtype),) for m in (1, 70)], **GPU)


def test_a_split_k_gives_the_same_sums_in_any_order_of_blocks():
    model = quench.compile(script(multiply), ["f32[M,K]", "f32[K,N]"], **GPU)
    a, b = sample(30, 3000), sample(3000, 30)
    assert torch.equal(model(a, b), model(a, b))  # The emulator turns each other grid round.


def test_tf32_rounds_the_factors_to_eleven_bits():
    def rounded(x):
        return (x.contiguous().view(torch.int32) + 0x1000 & -0x2000).view(torch.float32)

    model = quench.compile(script(multiply), ["f32[M,K]", "f32[K,N]"], tf32=True, **GPU)
    for a, b in factors(torch.float32):
        exact = [x.double() for x in ((rounded(a), rounded(b)) if len(a) > 8 else (a, b))]
        error = 1e-4 * max(len(b) / 50, 1)
        torch.testing.assert_close(model(a, b), multiply(*exact).float(), atol=error, rtol=1e-5)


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


@pytest.mark.parametrize(
    ("schedule", "message"), [("rows=64,tile=3", "no setting 'tile=3'"), ("rows=96", "64 or 128")]
)
def test_an_unknown_setting_of_the_schedule_is_refused(schedule, message, monkeypatch):
    monkeypatch.setenv("QUENCH_GPU_SCHEDULE", schedule)
    with pytest.raises(quench.CompileError, match=message):
        quench.compile(script(multiply), ["f32[M,K]", "f32[K,N]"], **GPU)
