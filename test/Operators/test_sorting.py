import pytest
import torch
from torch import Tensor, randn, tensor

from harness import check, raises

SPECIAL = tensor([[1.0, torch.nan, -0.0, torch.inf, 0.0, torch.nan, -torch.inf, 1.0]])


@pytest.mark.parametrize("dtype", [torch.float32, torch.int64, torch.bool])
def test_sort_is_stable(dtype):
    def program(x: Tensor, descending: bool):
        return x.sort(stable=True, dim=-1, descending=descending), x.argsort(stable=True, dim=0)

    inputs = [(randn(size) * 2).round() for size in [(5, 37), (1, 1), (0, 3), (2, 1000)]]
    inputs.append(SPECIAL if dtype.is_floating_point else tensor([[2**60 + 1, 2**60, -1]]))
    check(program, None, *[(x.to(dtype), flag) for x in inputs for flag in (False, True)])


def test_topk():
    def program(x: Tensor, k: int):
        return x.topk(k), x.t().topk(k, 0, largest=False)

    x = randn(3, 37)
    calls = [(x, k) for k in (0, 1, 3, 5, 20, 37)] + [
        (randn(2, 0), 0),
        (torch.arange(301.0)[None], 7),
        (SPECIAL[:, :4], 2),
    ]
    check(program, None, *calls, raises(x, 38), raises(x, -1))


def test_unique():
    def program(x: Tensor):
        return (
            torch.unique(x, return_inverse=True, return_counts=True),
            torch.unique_consecutive(x, return_inverse=True, return_counts=True),
        )

    inputs = [torch.randint(-3, 3, size) for size in [(3, 19), (1, 1), (0, 2)]]
    check(program, None, *[(x,) for x in inputs])


def test_order_statistics():
    def program(x: Tensor, k: int):
        return x.kthvalue(k), x.median(0, keepdim=True), x.median()

    x, spoiled = randn(4, 37), tensor([[1.0, torch.nan], [torch.nan, 2.0], [torch.nan, 0.0]])
    calls = [(x, 5), (x, 37), (randn(1, 1), 1), (spoiled, 1)]
    check(program, None, *calls, raises(x, 0), raises(x, 38))


def test_unique_slices():
    def program(x: Tensor):
        return torch.unique(x, return_inverse=True, return_counts=True, dim=1)

    calls = [(torch.randint(2, size),) for size in [(3, 19), (1, 1), (2, 0)]]
    check(program, None, *calls, raises(torch.randint(2, (0, 2))))


def test_sorts_of_constant_sizes_are_not_unrolled():
    def program(x: Tensor):
        return x.sort(stable=True), x.topk(1, 0), x.topk(3), x[:, :1].sort()

    check(program, ["f32[2,5001]"], (randn(2, 5001),))
