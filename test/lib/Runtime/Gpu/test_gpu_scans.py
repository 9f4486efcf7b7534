"""The GPU's scans, emulated, at sizes that reach each of their forms."""

import functools

import pytest
import torch
from torch import Tensor

import formulas
from emulated_gpu import counts_of
from formulas import EDGES, sample, stepped
from harness import check

GPU = {"target": "cuda-emulated"}
compare = functools.partial(formulas.compare, **GPU)

# Short lines, and blocks that look back over one, two and three levels of marks.
SHAPES = [(300, 3, 1), (2, 1, 3), (70, 9, 1), (0, 3, 2), (2, 0, 2), (3, 5000, 1), (2, 20001, 1)]
SHAPES += [(2, 7001, 3), (1, 9000, 33)]


def running_sum(x: Tensor):
    return x.cumsum(1)


@pytest.mark.parametrize("dtype", [torch.float32, torch.int64, torch.complex128], ids=str)
def test_sums_at_any_sizes_and_strides(dtype):
    calls = [(torch.randint(-9, 10, sizes).to(dtype),) for sizes in SHAPES]
    check(running_sum, None, *calls, (calls[-2][0].transpose(0, 2),), **GPU)


def test_the_running_value_has_64_bits_and_rounds_alike_on_each_run():
    x = torch.cat([torch.tensor([1e9]), torch.rand(30000), torch.tensor([-1e9]), torch.rand(9)])
    model = check(running_sum, None, (x[None],), **GPU)
    assert counts_of(model, x[None]).launches <= 2
    assert counts_of(model, x[None, :4000]).launches == 1
    wide = check(running_sum, None, (y := x[None].double(),), **GPU)
    assert len({wide(y).numpy().tobytes() for _ in range(3)}) == 1


def test_products_and_logarithms_and_narrow_dtypes():
    compare(
        """
        (x / 99 + 1).cumprod(1); (x.double() / 99 + 1).cumprod(0); (x.long() | 1).cumprod(1)
        torch.complex(x * 0 + 1, x / 99).cumprod(1); x.logcumsumexp(1); x.double().logcumsumexp(0)
        x.half().cumsum(1); x.double().cumsum(1); (x > 0).cumsum(1)
        x.to(torch.int8).cumsum(1, dtype=torch.int8)
        """,
        {"x": stepped(2, 9001)},
        {"x": sample(5, 3)},
    )


def test_extremes_give_the_last_nan_or_else_the_last_extreme():
    edges = torch.tensor(EDGES)[torch.randint(len(EDGES), (40, 7))]
    late_nan = sample(2, 9001).round().index_fill(1, torch.tensor([8000, 8500]), torch.nan)
    compare(
        """
        x.cummax(1); x.cummin(1); x.double().cummin(0); x.half().cummax(1); (x > 0).cummin(1)
        x.nan_to_num(0.0, 9.0, -9.0).long().cummax(1); x[0, 0].cummax(0)
        """,
        {"x": edges},
        {"x": late_nan},
    )


def test_gradients():
    def program(x: Tensor):
        x = x.detach().requires_grad_()
        torch.set_grad_enabled(True)
        y = x.cumsum(1) * x.cummax(1)[0] + x.logcumsumexp(0) + x.sort()[0].cumprod(0)
        return torch.autograd.grad([(y * y).sum() + x.topk(2)[0].sum()], [x])[0]

    check(program, ["f32[3,7]"], (sample(3, 7),), **GPU)
