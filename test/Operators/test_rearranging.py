import torch
from torch import Tensor, randn

from harness import check, raises

SIZES = [(3, 19), (1, 1), (0, 2), (2, 0)]


def test_flip_and_roll():
    def program(x: Tensor, shift: int):
        flipped = x.flip([0]), x.t().flip([-1, 0]), x.sum().flip([0])
        return flipped, x.roll([shift]), x.roll([shift, -1], [1, 0])

    check(program, None, *[(randn(size), 4) for size in SIZES], (randn(3, 5), -37))


def test_repeat_and_tile():
    def program(x: Tensor, count: int):
        return x.repeat(2, count, 3), torch.tile(x, [count]), x.sum().repeat(count)

    x = randn(3, 2)
    check(program, None, *[(randn(size), 2) for size in SIZES], (x, 0), (x, 1), raises(x, -1))


def test_triangles():
    def program(x: Tensor, diagonal: int):
        results = x.tril(diagonal), (x > 0).expand(2, -1, -1).triu(diagonal)
        x.triu_()
        return results

    calls = [(randn(5, 3), -2), (torch.full((3, 3), torch.nan), 0), (randn(2, 2), 99)]
    check(program, None, *[(randn(size), 1) for size in SIZES], *calls)


def test_repeat_interleave():
    def program(x: Tensor, counts: Tensor):
        return x.repeat_interleave(counts, 0), x.repeat_interleave(2, -1), x.repeat_interleave(3)

    x = randn(3, 5)
    calls = [(x, torch.tensor(counts)) for counts in ([2, 0, 3], [2], [0])]
    errors = [raises(x, torch.tensor(counts)) for counts in ([2, -1, 3], [1, 1])]
    check(program, None, *calls, (randn(0, 1), torch.tensor([2])), *errors)
