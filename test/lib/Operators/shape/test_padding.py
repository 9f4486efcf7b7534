import pytest
import torch
import torch.nn.functional as F
from torch import Tensor, randn

from harness import check, raises


def test_constant_padding_extends_and_crops():
    def program(x: Tensor, left: int, right: int):
        return (
            F.pad(x, [left, right], value=1.5),
            F.pad(x, [1, 0, 0, 2]),
            torch.constant_pad_nd(x.t().long(), [0, 1, right, left], -3),
            F.pad(x > 0, [2, 1], value=1.0),
        )

    x = randn(3, 19)
    calls = [(x, 2, 3), (x, -4, 1), (x, -9, -10), (randn(0, 1), 1, 0), (randn(1, 0), 0, 2)]
    check(program, None, *calls, raises(x, -20, 5), raises(x, -10, -10))


@pytest.mark.parametrize("mode", ["reflect", "replicate", "circular"])
def test_edges_by_run_time_amounts(mode):
    class Program(torch.nn.Module):
        mode: torch.jit.Final[str]

        def __init__(self):
            super().__init__()
            self.mode = mode

        def forward(self, x: Tensor, left: int, right: int):
            return F.pad(x, [left, right], self.mode), F.pad(x, [right, left, 1, 0], self.mode)

    x = randn(2, 3, 19)
    calls = [(x, 2, 5), (x, 18, 0), (x, -3, 4), (x, -2, -5), (randn(1, 2, 1), 0, 0)]
    beyond = (x, 20, 30) if mode == "replicate" else raises(x, 20, 0)
    check(Program(), None, *calls, beyond, raises(x, -10, -10))


def test_edges_of_volumes_and_empty_batches():
    def program(x: Tensor):
        amounts = [1, 2, 0, 1, 1, 0]
        return [F.pad(x, amounts, mode) for mode in ("reflect", "replicate", "circular")]

    calls = [(randn(2, 1, 2, 3, 5),), (randn(0, 2, 3, 2, 3),)]
    check(program, None, *calls, raises(randn(1, 0, 3, 3, 3)), raises(randn(1, 1, 1, 3, 3)))
