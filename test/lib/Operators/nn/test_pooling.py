import torch
import torch.nn.functional as F
from torch import Tensor, randn

from formulas import compare, sample
from harness import check, raises


def test_max_pooling():
    def program(x: Tensor):
        return (
            F.max_pool2d(x, 2),
            F.max_pool2d(x, [3, 2], [2, 3], 1, [1, 2], ceil_mode=True),
            F.max_pool1d(x.flatten(2), 3, 2, 1),
        )

    spoiled = randn(1, 2, 5, 37)
    spoiled[0, 0, 1, 20], spoiled[0, 1] = torch.nan, -torch.inf
    calls = [(randn(2, 3, 6, 7),), (spoiled,), (randn(0, 1, 2, 2),)]
    check(program, None, *calls, raises(randn(1, 1, 1, 4)), raises(randn(1, 0, 4, 4)))


def test_indices_of_maxima():
    def program(x: Tensor):
        return F.max_pool2d(x, 3, 2, 1, ceil_mode=True, return_indices=True)

    spoiled = randn(2, 4, 5)
    spoiled[0, 0, :2], spoiled[1] = torch.nan, -torch.inf
    check(program, None, (randn(2, 5, 19).round(),), (spoiled,), (randn(1, 1, 1),))


def test_windows_given_at_run_time():
    def program(x: Tensor, kernel: int, stride: int, padding: int, ceil_mode: bool):
        return (
            F.max_pool1d(x, [kernel], [stride], [padding], ceil_mode=ceil_mode),
            F.avg_pool1d(x, [kernel], [stride], [padding], ceil_mode),
        )

    x = randn(2, 11)
    windows = [(1, 1, 0), (2, 4, 0), (4, 3, 2), (11, 2, 0), (3, 5, 1)]
    calls = [(x, *window, ceil_mode) for window in windows for ceil_mode in (False, True)]
    errors = [raises(x, *window, False) for window in [(0, 1, 0), (2, 0, 0), (3, 1, 2), (12, 1, 0)]]
    check(program, None, *calls, *errors)


def test_divisors_of_averages():
    def program(x: Tensor):
        return (
            F.avg_pool2d(x, 3, 2, 1, ceil_mode=True),
            F.avg_pool2d(x, [3, 2], [3, 2], 1, ceil_mode=True, count_include_pad=False),
            F.avg_pool2d((x * 9).long(), 1, 2, divisor_override=3),
        )

    check(program, None, *[(randn(size),) for size in [(2, 6, 9), (1, 5, 8), (1, 1, 1)]])


def test_adaptive_averages():
    def program(x: Tensor, size: int):
        return F.adaptive_avg_pool2d(x, [1, 1]), F.adaptive_avg_pool2d(x, [3, size])

    x = randn(2, 3, 7, 19)
    calls = [(x, 5), (x, 23), (x, 1), (x, 0), (randn(0, 2, 6, 4), 2), (randn(1, 1, 1, 1), 2)]
    check(program, None, *calls, raises(x, -1), raises(randn(1, 1, 0, 3), 2))


def test_global_averages_take_any_number_of_leading_dimensions():
    def program(x: Tensor, y: Tensor, size: int):
        planes = torch.ops.aten.adaptive_avg_pool2d(x, [1, size])
        return planes, torch.ops.aten.adaptive_avg_pool3d(y, [1, 1, 1])

    for x, y in (randn(3, 4), randn(2, 3, 4)), (randn(2, 1, 2, 3, 4), randn(2, 1, 2, 2, 3, 4)):
        check(program, None, (x, y, 1), raises(x, y, 2))


def test_adaptive_maxima():
    def program(x: Tensor, size: int):
        return F.adaptive_max_pool2d(x, [3, size], return_indices=True)

    x = randn(2, 7, 19).round()
    calls = [(x, 5), (x, 23), (x.sqrt(), 4), (randn(1, 1, 1), 1)]
    check(program, None, *calls, raises(x, -1), raises(randn(1, 0, 3), 2))


def test_the_kernel_of_avg_pool3d_must_fit_without_padding():
    compare(
        "F.avg_pool3d(x, [2, 2, 2], [1, 1, 1], [1, 1, 1])",
        dict(x=sample(1, 2, 2, 3, 3)),
        rejected="F.avg_pool3d(x, [3, 3, 3], [1, 1, 1], [1, 1, 1])",
    )
