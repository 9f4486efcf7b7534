import pytest
import torch
from torch import Tensor, randn, tensor

from harness import check, raises

SPECIAL = tensor([[1.0, torch.nan, -0.0, torch.inf, 0.0, torch.nan, -torch.inf, 1.0]])
EXTREME = tensor([[2**63 - 1, 2**60 + 1, 2**60, -1, -(2**63)]])


def bad_for_quicksort(size):
    """Musser's sequence, on which each median of three splits off two elements."""
    half = torch.arange(1, size // 2 + 1)
    return torch.cat([torch.where(half % 2 == 1, half, half + size // 2 - 1), 2 * half])[None]


@pytest.mark.parametrize("dtype", [torch.float32, torch.int64, torch.bool])
def test_equal_elements_are_in_libtorchs_order(dtype):
    def program(x: Tensor, descending: bool):
        return x.sort(stable=True, dim=-1, descending=descending), x.t().argsort(0, descending)

    special = SPECIAL if dtype.is_floating_point else EXTREME
    inputs = [(randn(size) * 2).round() for size in [(5, 37), (1, 1), (0, 3), (2, 0), (2, 1000)]]
    inputs += [special, special.repeat(1, 20), randn(1, 3000) * 1e6, bad_for_quicksort(1000) // 3]
    check(program, None, *[(x.to(dtype), flag) for x in inputs for flag in (False, True)])


def test_topk():
    def program(x: Tensor, k: int, sorted: bool):
        return x.topk(k, 0, sorted=sorted)

    x = (randn(37, 3) * 2).round()
    calls = [(x, k) for k in (0, 1, 3, 17, 18, 37)] + [(randn(0, 2), 0), (SPECIAL.t(), 3)]
    calls += [(randn(999, 2).round(), 10), (-bad_for_quicksort(1000).t().float(), 700)]
    calls = [(*call, flag) for call in calls for flag in (False, True)]
    check(program, None, *calls, raises(x, 38, True), raises(x, -1, True))


def test_sorts_of_constant_sizes_are_not_unrolled():
    def program(x: Tensor):
        return x.sort(stable=True), x.topk(1, 0, largest=False), x.topk(3), x[0, 0].sort()

    check(program, ["f32[2,5001]"], (randn(2, 5001),))
