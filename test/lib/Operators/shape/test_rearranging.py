import torch
from torch import Tensor, randn

from harness import check, raises

SIZES = [(3, 19), (1, 1), (0, 2), (2, 0)]


def test_flip_and_roll():
    def program(x: Tensor, shift: int):
        flipped = x.flip([0]), x.t().flip([-1, 0]), x.sum().flip([0])
        return flipped, x.roll([shift]), x.roll([shift, -1], [1, 0])

    check(program, None, *[(randn(size), 4) for size in SIZES], (randn(3, 5), -37))


def test_only_an_empty_tensor_rolls_along_a_dimension_that_it_lacks():
    def fixed(x: Tensor):
        return x.roll([1], [2]), x.roll([1, 2], [1, -3])

    def given(x: Tensor, dim: int):
        return x.roll([1], [dim])

    full, empty = randn(2, 3), randn(2, 0)
    check(fixed, None, (empty,), (empty.t(),), raises(full))
    check(given, None, (empty, 2), (empty, -3), (full, -1), raises(full, 2), raises(full, -3))
    check(given, None, raises(randn(()), 0))


def test_repeat_and_tile():
    def program(x: Tensor, count: int):
        return x.repeat(2, count, 3), torch.tile(x, [count]), x.sum().repeat(count)

    x = randn(3, 2)
    check(program, None, *[(randn(size), 2) for size in SIZES], (x, 0), (x, 1), raises(x, -1))


def test_repeat_interleave():
    def program(x: Tensor, counts: Tensor):
        return x.repeat_interleave(counts, 0), x.repeat_interleave(2, -1), x.repeat_interleave(3)

    x = randn(3, 5)
    calls = [(x, torch.tensor(counts)) for counts in ([2, 0, 3], [2], [0])]
    errors = [raises(x, torch.tensor(counts)) for counts in ([2, -1, 3], [1, 1])]
    check(program, None, *calls, (randn(0, 1), torch.tensor([2])), *errors)


def test_turns_shuffles_and_sums():
    def program(x: Tensor, n: int):
        pixels = torch.pixel_unshuffle(torch.pixel_shuffle(x, n), n), torch.channel_shuffle(x, n)
        return pixels, x.rot90(n, [2, 0]), x.sum_to_size([x.size(1), 1])

    check(program, None, (randn(8, 4, 5), 2), (randn(9, 3, 1), 3), raises(randn(6, 2, 2), 2))
