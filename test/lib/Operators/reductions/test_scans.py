import torch
from torch import Tensor, randn

from harness import check


def test_running_sums_and_products():
    def program(x: Tensor):
        floats = x.cumsum(0), x.cumprod(-1), x.cumsum(1, dtype=torch.float16), x.sum().cumsum(0)
        return floats, (x > 0).cumsum(1), (x * 99).int().cumprod(1)

    check(program, None, *[(randn(size),) for size in [(3, 19, 2), (1, 1, 1), (2, 0, 3)]])


def test_rounding_errors_do_not_pile_up():
    def program(x: Tensor):
        return x.cumsum(0)

    check(program, None, (torch.full((100_001,), 0.1),))


def test_running_extremes():
    def program(x: Tensor):
        return x.cummax(1), x.cummin(0), (x > 0).cummax(-1)

    x = randn(5, 19).round()
    check(program, None, (x,), (x.sqrt(),), (randn(1, 1),), (randn(2, 0),))


def test_running_logsumexp():
    def program(x: Tensor):
        return x.logcumsumexp(1)

    extremes = torch.tensor([[-torch.inf, -torch.inf, 1e3, torch.inf, torch.inf, torch.nan, 0]])
    check(program, None, (randn(3, 19) * 50,), (extremes,), (randn(2, 0),))
