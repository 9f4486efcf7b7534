"""A write is seen by exactly the holders that see it in PyTorch."""

from typing import List

import pytest
import torch
from torch import Tensor

import quench
from harness import check, raises


def layouts():
    grid = torch.randn(6, 8)
    return [torch.randn(3, 4), torch.randn(4, 3).t(), grid[::2, 1::2], torch.randn(1, 4)]


def test_views_of_views_and_tuple_fields():
    def program(x: Tensor):
        base = x + 1
        held = (base.t()[1:], [base[:, ::2]])
        before = held[1][0].sum()
        held[0][:, -1].mul_(3)
        held[1][0].sub_(before)
        return base, held[0], before

    check(program, None, *[(x,) for x in layouts()])


def test_read_before_a_write_is_not_fused_past_it():
    def program(x: Tensor, n: int):
        early = x.exp()
        for _ in range(n):
            x[0] += 1
        return early + x

    check(program, None, (torch.randn(3, 2), 0), (torch.randn(3, 2), 2))


def test_overlapping_slices_are_read_before_they_are_written():
    def program(x: Tensor):
        x[1:] = x[:-1] * 2
        x[:, :1] = x[:, :1] + x[:, 1:2]
        return x

    check(program, None, (torch.randn(40, 33),))


def test_the_same_tensor_passed_twice():
    def program(a: Tensor, b: Tensor, c: List[Tensor]):
        first = b * 2
        a.add_(1)
        c[0].mul_(3)
        return first + b

    x = torch.randn(5)
    check(program, None, (x, x, [x]), (x, x.clone(), [x[:]]))


def test_is_on_tensors():
    def program(a: Tensor, b: Tensor):
        y = a + 1
        held = [y for _ in range(a.size(0))]
        return a is b, a is not a.float(), a is a[:], y is a, y is y.add_(1), len(held)

    x = torch.randn(2)
    check(program, None, (x, x), (x, x[:]))


def test_reshape_contiguous_and_to_alias_when_pytorch_does():
    def program(x: Tensor):
        y = x.sin()
        y.reshape(-1).add_(1)
        y.contiguous().mul_(2)
        y.to(torch.float32).sub_(3)
        y.to(torch.float64).zero_()
        x.flatten().add_(5)
        return y, y.is_contiguous(), x.t().clone().is_contiguous()

    check(program, None, *[(x,) for x in layouts()])


class Viewer(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.kept = torch.zeros(2, 2)

    def forward(self, x: Tensor, way: int, n: int):
        y = x * 2
        if way == 0:
            for _ in range(n):
                y = y.t() + 1
        elif way == 1:
            y = [y.t() if i % 2 else y for i in range(n + 1)][-1]
        else:
            y, self.kept = self.kept, y
        return y.view(-1).cumsum(0)


def test_view_raises_behind_a_loop_a_container_and_an_attribute():
    x = torch.randn(2, 3)
    calls = [call for way in (0, 1) for call in ((x, way, 2), raises(x, way, 1), (x.t(), way, 1))]
    check(Viewer(), None, *calls, (x.t(), 2, 0), raises(x, 2, 0), (x, 2, 0))


def test_view_of_an_argument_raises_where_its_strides_forbid_it():
    def program(x: Tensor):
        return x.view(-1) + 1

    check(program, None, (torch.randn(3, 4),), raises(torch.randn(3, 4).t()))


def test_write_through_a_broadcast_raises():
    def program(x: Tensor, n: int):
        return x.expand(n, 3).add_(1)

    check(
        program, None, (torch.randn(1, 3), 1), (torch.randn(1, 3), 0), raises(torch.randn(1, 3), 2)
    )


def test_tensor_chosen_by_a_branch_is_written():
    def program(x: Tensor, first: bool):
        a, b = x + 1, x + 2
        (a if first else b).zero_()
        return a * b, a + b

    check(program, None, (torch.randn(3), True), (torch.randn(3), False))


def test_list_changed_through_another_name():
    def program(first: bool, n: int):
        a, b = [1], [2, 3]
        chosen = a if first else b
        nested = [chosen, a]
        for i in range(n):
            nested[i % 2].append(i)
        chosen[0] = -1
        return a, b, nested, chosen is a

    check(program, None, (True, 3), (False, 0), (False, 2))


def test_shape_changed_in_place_on_some_paths():
    def program(x: Tensor, lift: bool, turn: bool):
        y = x + 1
        held, earlier = (y, [y]), y[:]
        if turn:
            y.t_()
            if lift:
                y.unsqueeze_(1)
        else:
            y.unsqueeze_(-1).mul_(2)
        return held[0], held[1][0].size(), earlier

    x = torch.randn(2, 3)
    check(program, None, *[(x, a, b) for a in (False, True) for b in (False, True)])


def test_result_that_views_an_argument_shares_its_memory():
    def program(x: Tensor):
        return x[1:], x

    x = torch.zeros(3)
    tail, same = quench.compile(torch.jit.script(program), ["f32[N]"])(x)
    tail += 1
    assert x.tolist() == [0, 1, 1] and same is x


@pytest.mark.parametrize("sizes", [(-1, 2), (2**40, 2**40), (2**62, 4)])
def test_sizes_that_are_negative_or_overflow_raise(sizes):
    def program(a: int, b: int):
        return torch.zeros(a, b).sum()

    check(program, None, (2, 3), raises(*sizes))
