import torch
from torch import Tensor, randn, tensor

from harness import check, raises

NONE = torch.zeros(0, dtype=torch.int64)


def test_index_tensors_broadcast_and_wrap():
    def program(x: Tensor, i: Tensor, j: Tensor):
        return x[i], x[:, i, j], x[i[:, None], :, j], x[:, :, j.int()]

    x = randn(3, 5, 7)
    check(
        program,
        None,
        (x, tensor([2, -3, 0]), tensor([-7, 6, 1])),
        (x, tensor([1]), torch.arange(19) % 7),
        (randn(1, 1, 1), NONE, tensor([-1])),
        (randn(2, 0, 0), NONE, NONE),
        raises(x, tensor([3]), tensor([0])),
        raises(x, tensor([0]), tensor([-8])),
        raises(x, tensor([0, 1]), tensor([0, 1, 2])),
        raises(randn(0, 0, 2), tensor([0]), NONE),
    )


def test_masks_index():
    def program(x: Tensor, mask: Tensor):
        return x[mask], x[:, mask[0]], x[mask, torch.tensor([-1])]

    x = randn(3, 5, 2)
    calls = [(x, randn(3, 5) > bound) for bound in (0, -9, 9)]
    check(program, None, *calls, (randn(1, 0, 1), randn(1, 0) > 0), raises(x, randn(3, 4) > 9))


def test_mask_of_rank_0_fills_but_does_not_select():
    def program(x: Tensor, which: int):
        mask = x.sum() > 0
        if which == 0:
            x[mask] = 2.0
            return x[mask, torch.tensor([1])]
        return x[mask] if which == 1 else x.sum()[mask]

    x = randn(2, 3).abs()
    check(program, None, (x, 0), (-x, 0), raises(x, 1), raises(x, 2), (x[:0], 1))


def test_places_of_nonzero_elements():
    def program(x: Tensor):
        places = x.nonzero(), torch.where(x > 0), x.nonzero_static(size=4), x.sum().nonzero()
        return places, x.masked_select(x.sum(0) > 0)

    spoiled = tensor([[0.0, torch.nan, -0.0], [-2.0, 0.0, 1e-40]])
    inputs = [randn(3, 19).relu(), spoiled, torch.zeros(1, 1), randn(0, 3), randn(2, 0)]
    check(program, None, *[(x,) for x in inputs])


def test_index_select_and_take():
    def program(x: Tensor, i: Tensor):
        return x.take(-i - 1), x.index_select(0, i), x.index_select(-1, i.int())

    x = randn(3, 5)
    calls = [(x, tensor([2, 0, 2])), (x, NONE), (randn(1, 1), tensor([0] * 19))]
    check(program, None, *calls, raises(x, tensor([3])), raises(x, tensor([-1])))


def test_gather():
    def program(x: Tensor, i: Tensor):
        return x.gather(0, i), x.gather(-1, i), x.sum().gather(0, i.sum() * 0)

    x, zeros = randn(5, 19), torch.zeros(6, 1, dtype=torch.int64)
    calls = [(x, torch.randint(5, size)) for size in [(3, 17), (1, 1), (0, 30)]]
    check(
        program, None, *calls, raises(x, zeros), raises(x, zeros[:1] + 5), raises(x, zeros[:1] - 1)
    )


def test_the_rank_of_an_index_may_depend_on_sizes():
    def program(x: Tensor):
        chosen = (x[0] > 0).nonzero().squeeze()
        x[:, chosen] += 1
        return x[:, chosen]

    check(program, None, (randn(3, 19),), (torch.eye(3),), (torch.zeros(2, 2),))


def test_take_along_dim_broadcasts():
    def program(x: Tensor, i: Tensor):
        return x.take_along_dim(i, 1), x.take_along_dim(i)

    i = torch.randint(5, (3, 2))
    calls = [(randn(3, 5), i), (randn(1, 5), i), (randn(3, 5), i[:1])]
    check(program, None, *calls, raises(randn(2, 5), i), raises(randn(3, 5), i + 15))
