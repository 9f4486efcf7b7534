"""A change of a tensor's sizes, strides or storage reaches all who hold it."""

import os

import pytest
import torch
from torch import Tensor, nn

import quench
from harness import assert_same, check, raises, refusal, reloaded, script


def test_resizing_keeps_the_storage_and_its_views():
    def program(x: Tensor, n: int):
        y = x * 2
        row = y[0]
        y.resize_([n, 2])
        y[0].fill_(7)
        row.add_(1)
        first = y.flatten()[: min(2 * n, x.numel())].clone()
        return first, y.size(), row, y.resize_as_(x), x[1:].clone().resize_([1, 1, 2])

    x = torch.randn(2, 3)
    check(program, None, (x, 1), (x, 3), (x, 50), (x.t(), 2), raises(x, -1))


def test_set_shares_another_storage():
    def program(x: Tensor):
        a, b, c, source = x + 1, x + 2, x + 3, x.flatten() * 2
        before = a[0]
        a.set_(source)
        b.set_(source[1:], 1, [2, 2], [1, 2])
        source.neg_()
        return a, b, c.set_(), before, b.storage_offset()

    check(program, None, (torch.randn(2, 3),), (torch.randn(4, 4),))


def test_arguments_change_for_the_caller():
    def program(x: Tensor, y: Tensor, rest: list[Tensor]):
        x.t_()
        seen = y.size()
        for z in rest:
            z.unsqueeze_(0)
        return x.cumsum(0), seen, torch.cat(rest), x

    x, y = torch.randn(2, 3), torch.randn(4, 1)
    model = check(program, None, (x, y, [x[0], x[1]]), (x, x, [y[0]]))
    assert model(x, y, [torch.ones(1)])[3] is x or os.environ.get("QUENCH_TEST_TARGET") == "wasm"
    assert model.state.memory_in_use() == 0


def test_a_change_before_an_error_stays():
    def program(x: Tensor, n: int):
        return x.unsqueeze_(0).view(n)

    check(program, None, (torch.randn(3), 3), raises(torch.randn(3), 2))


def test_arguments_grow_unless_the_caller_shares_their_storage():
    def program(x: Tensor, n: int):
        return x.resize_([n]).fill_(2).sum()

    model = check(program, None, (torch.zeros(0), 4), (torch.ones(3), 9), (torch.ones(5), 2))
    whole = torch.zeros(8)
    with pytest.raises(quench.RunError, match="cannot grow"):
        model(whole[:2], 4)
    assert not whole.any()


def test_branches_loops_and_containers_hold_the_tensor_itself():
    def program(x: Tensor, first: bool, n: int):
        a, b = x + 1, x + 2
        held = {str(i): a for i in range(n)}
        chosen = a if first else b
        sizes: list[int] = []
        for _ in range(n):
            sizes.append(a.size(0))
            chosen.t_()
        b.contiguous().unsqueeze_(0)
        return a, b, held, sizes, torch.stack([a, a]), "{}".format([a])  # noqa: UP032

    x = torch.randn(2, 3)
    check(program, None, *[(x, first, n) for first in (False, True) for n in (0, 1, 2)])


def test_ranks_rise_and_fall_in_a_loop():
    def program(x: Tensor, n: int):
        h, rows = x * 1.5, [x.squeeze() for _ in range(n)]
        for row in rows:
            h.unsqueeze_(0)
            h = h @ h.transpose(1, 2)
            h.squeeze_(0)
            row.unsqueeze_(0)
        return h, rows

    check(program, None, (torch.randn(3, 3), 2), (torch.randn(1, 1), 1), (torch.randn(1, 3), 0))


def test_a_long_run_of_changes_keeps_no_earlier_tensor():
    def program(x: Tensor, n: int):
        y = x.clone()
        for i in range(n):
            y.set_(x + i)
        return y

    check(program, None, (torch.randn(3), 200_000))


class Log(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("rows", torch.zeros(0, 2))
        self.register_buffer("table", torch.arange(6.0).view(2, 3))
        self.same = (self.table, 1)
        self.parts = [torch.ones(2), torch.ones(1)]

    def forward(self, x: Tensor):
        count = self.rows.size(0)
        if count == 0:
            self.rows.set_()
        self.rows.resize_([count + x.size(0), 2])[count:] = x
        if x.size(0) > 1:
            self.table.t_()
        self.parts[count % 2].set_(x.sum(1))
        return self.rows.sum(0), self.same[0] + 0, torch.cat(self.parts)


def test_attributes_change_across_calls_and_in_a_saved_state(tmp_path):
    scripted = script(Log())
    calls = [(torch.randn(n, 2),) for n in (2, 1, 3)]
    model = check(scripted, ["f32[N,2]"], *calls)
    reference = reloaded(scripted)
    for call in calls:
        reference(*call)
    model.state.save(tmp_path / "state")
    model.state.reset()
    assert_same(model(*calls[1]), reloaded(scripted)(*calls[1]))
    model.state.load(tmp_path / "state")
    for call in calls:
        assert_same(model(*call), reference(*call))


class Window(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("values", torch.arange(4.0))

    def forward(self, n: int):
        return self.values.resize_([n]).add_(1).sum()


def test_a_saved_storage_shrinks_but_does_not_grow():
    check(Window(), None, (2,), (4,), (0,), (3,), raises(5))


class Twins(nn.Module):
    def __init__(self):
        super().__init__()
        self.first = torch.arange(6.0).view(2, 3)
        self.second = self.first[:]

    def forward(self, x: Tensor):
        self.first.t_().add_(x)
        return self.first + 0.5, self.second + 0.5, self.first is self.second


def test_saved_tensors_with_the_same_elements_have_a_handle_each():
    check(Twins(), None, (torch.ones(1),), (torch.ones(1),))


class Lifted(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("value", torch.ones(3))

    def forward(self, undo: bool):
        result = self.value.unsqueeze_(0) * 2
        if undo:
            self.value.squeeze_(0)
        return result


def test_an_attribute_gains_only_so_many_dimensions():
    model = check(Lifted(), None, (True,), (True,), (False,), (False,))
    with pytest.raises(quench.RunError, match="more dimensions"):
        model(False)


class Remembering(nn.Module):
    def __init__(self):
        super().__init__()
        self.last, self.first = torch.zeros(2, 3), torch.ones(2, 3)

    def forward(self, x: Tensor, y: Tensor, n: int):
        a, b = x + 1, x + 2
        pool = [a, b, a[:], a.contiguous(), x, y, self.first, self.last]
        chosen, seen = a, [self.last is self.first]
        for i in range(n):
            seen += [chosen is a, pool[i] is chosen, pool[i] is x, pool[i] is self.last]
            chosen = pool[i] if i % 2 else chosen * 1.5
        self.last = self.first if n == 2 else chosen
        return seen


def test_is_follows_tensors_through_loops_containers_and_attributes():
    x, y = torch.randn(2, 3), torch.randn(3, 2).t()
    check(Remembering(), None, (x, y, 8), (x, x, 7), (y, x, 2), (y, x, 8), (x, y, 0))


def test_what_cannot_have_a_handle_is_refused():
    def as_key(x: Tensor):
        table = {x: 1}
        return table[x.t_()]

    def with_gradients(x: Tensor):
        y = x.t_().requires_grad_()
        return torch.autograd.grad([y.sum()], [y])

    assert "a dictionary's key" in refusal(as_key, ["f32[?,?]"])
    assert "takes gradients" in refusal(with_gradients, ["f32[?,?]"])
