import pytest
import torch
from torch import Tensor, randn, tensor

from harness import check, raises

NONE = torch.zeros(0, dtype=torch.int64)


def test_index_put_broadcasts_and_accumulates():
    def program(x: Tensor, i: Tensor, j: Tensor, values: Tensor):
        summed = x[:, 0].index_put([i, j], values[:, 0], accumulate=True)
        x[i, :, j] = values
        return summed

    x = randn(3, 5, 4)
    check(
        program,
        None,
        (x, tensor([0, -1, 0]), tensor([1, 3, -3]), randn(3, 5)),
        (x, tensor([2]), tensor([0, 1]), randn(1, 1)),
        (x, NONE, NONE, randn(0, 5)),
        raises(x, tensor([0, 3]), tensor([0]), randn(1, 5)),
        raises(x, tensor([0]), tensor([0]), randn(1, 4)),
    )


def test_assignment_through_masks():
    def program(x: Tensor, mask: Tensor):
        x[mask] = x[mask] * 2
        x[:, mask[0]] = 7
        return (x > 0).index_put([mask], torch.tensor(True), accumulate=True)

    x = randn(3, 19)
    calls = [(x, x > 0), (x, x > 9), (randn(1, 0), randn(1, 0) > 0)]
    check(program, None, *calls, raises(x, randn(3, 18) > 0))


def test_values_may_come_from_the_target():
    def program(x: Tensor, i: Tensor):
        x[i] = x.t() + 1
        x[x > 0] = x[0, 0]

    check(program, None, (randn(3, 3), tensor([2, 0, 1])))


def test_scatter():
    def program(x: Tensor, i: Tensor, src: Tensor):
        results = x.scatter(0, i, src), x.scatter_add(-1, i, src)
        x.scatter_(1, i, 2.5)
        return results

    x, i = randn(4, 5), torch.randint(4, (3, 5))
    calls = [(x, i, randn(4, 7)), (x, i[:1, :1], randn(1, 1)), (x, i[:0], randn(0, 0))]
    check(
        program, None, *calls, raises(x, i, randn(2, 5)), raises(x, i - 4, x), raises(x, i + 4, x)
    )


def test_scatter_reductions():
    def program(x: Tensor, i: Tensor, src: Tensor):
        return (
            x.scatter(0, i, src, reduce="multiply"),
            x.scatter_reduce(0, i, src, "amax", include_self=False),
            x.scatter_reduce(0, i, src, "amin"),
            x.scatter_reduce(0, i, src, "mean", include_self=False),
        )

    spoiled = tensor([1.0, torch.nan, 2.0])
    calls = [(randn(5), torch.randint(4, (7,)), randn(9)), (randn(2), tensor([1, 1, 1]), spoiled)]
    check(program, None, *calls)


def test_masked_scatter():
    def program(x: Tensor, mask: Tensor, source: Tensor):
        return x.masked_scatter(mask, source)

    x = randn(3, 5)
    calls = [(x, randn(5) > 0, randn(4, 4)), (x, randn(1) > 9, randn(0, 1))]
    check(program, None, *calls, raises(x, randn(5) < 9, randn(2, 7)))


def test_put_and_complex_values():
    def program(z: Tensor, i: Tensor, values: Tensor):
        product = z[0].scatter_reduce(0, i.abs() % 3, values, "prod")
        return product, z.put(i, values, True), z.t().put_(i[1:], values[1:])

    z, values = randn(2, 3, dtype=torch.complex64), randn(3, dtype=torch.complex64)
    check(program, None, (z, tensor([4, -2, 0]), values), raises(z, tensor([6, 0, 0]), values))


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_scatters_of_16_bit_floats_round_once(dtype):
    def program(x: Tensor, i: Tensor, ones: Tensor):
        return (
            x.scatter(0, i, 1.0, reduce="add"),
            x.scatter_reduce(0, i, ones * 3, "mean", include_self=False),
            x.scatter_reduce(0, i[:900], ones * 1.0078125, "prod"),
            x.index_put([i], ones[0], accumulate=True),
            x[1:].scatter_add_(0, i, ones),
        )

    x, i = torch.ones(3, dtype=dtype), torch.zeros(6000, dtype=torch.int64)
    ones = torch.ones(6000, dtype=dtype)
    check(program, None, (x, i, ones), (x, NONE, ones), raises(x, i + 3, ones))


def test_16_bit_slices_round_where_libtorch_does():
    def program(x: Tensor, i: Tensor, ones: Tensor, dim: int, alpha: float):
        shorter, row = ones[0, :, 0], x[0, :, 0]
        return (
            row.index_add(0, i, shorter),
            row.index_reduce(0, i, shorter * 3, "mean"),
            x[0].index_reduce(0, i, ones[0] * 3, "mean"),
            x[0].index_add(0, i.int(), ones[0]),
            x.index_add_(dim, i, ones.transpose(1, dim), alpha=alpha),
        )

    x, i = torch.zeros(2, 2, 2, dtype=torch.bfloat16), torch.zeros(1000, dtype=torch.int64)
    ones = torch.ones(2, 1000, 2, dtype=torch.bfloat16)
    options = [(0, 1.0), (1, 1.0), (-1, 1.0), (0, 2.0)]
    check(program, None, *[(x, i, ones, *each) for each in options])
