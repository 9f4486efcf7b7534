import torch
from torch import Tensor

from harness import check, raises


def test_unique():
    def program(x: Tensor):
        return (
            torch.unique(x, return_inverse=True, return_counts=True),
            torch.unique_consecutive(x, return_inverse=True, return_counts=True),
        )

    inputs = [torch.randint(-3, 3, size) for size in [(3, 19), (1, 1), (0, 2)]]
    check(program, None, *[(x,) for x in inputs])


def test_unique_slices():
    def program(x: Tensor):
        return torch.unique(x, return_inverse=True, return_counts=True, dim=1)

    calls = [(torch.randint(2, size),) for size in [(3, 19), (1, 1), (2, 0)]]
    check(program, None, *calls, raises(torch.randint(2, (0, 2))))
