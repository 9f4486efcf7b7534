"""`requires_grad` and `.grad` where the caller or the run decides them, compared with LibTorch."""

import itertools

import pytest
import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

import quench
from harness import assert_same, refusal, reloaded, script


def gradient(y: Tensor, x: Tensor) -> Tensor | None:
    return torch.autograd.grad([y.sum()], [x], allow_unused=True)[0]


class Programs(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.ones(2, 3))
        self.frozen = torch.nn.Parameter(torch.ones(2, 3), requires_grad=False)

    @torch.jit.export
    def branch_in_inference(self, x: Tensor, y: Tensor, n: int):
        picked = self.weight if n > 1 else self.frozen if n > 0 else y
        tensors = [x[0], x.detach(), x.flatten(), x.t().flatten(), picked]
        return x * 2 if x.requires_grad else x * 3, [each.requires_grad for each in tensors]

    @torch.jit.export
    def flags_by_path(self, x: Tensor, y: Tensor, n: int):
        h, items, filled = x.detach(), [x * 2], torch.zeros_like(x)
        row = filled[0]
        for i in range(n):
            h = h * y if i == 1 else h + 1
            items.append(h)
            filled[i % 2] = h[0]
        if n == 1:
            h.requires_grad_()
        return [each.requires_grad for each in [h, items[n // 2], items[-1], row, x + y]]

    @torch.jit.export
    def unmarked_input(self, x: Tensor, y: Tensor, n: int):
        return gradient(x.sin() * y, x)

    @torch.jit.export
    def frozen_input(self, x: Tensor, y: Tensor, n: int):
        return gradient(x * self.weight * self.frozen, self.frozen if n > 1 else self.weight)

    @torch.jit.export
    def uses_before_the_mark(self, x: Tensor, y: Tensor, n: int):
        early, row = x.sin(), x[0]
        if n > 1:
            x.requires_grad_()
        between = x.exp()
        x.requires_grad_()
        return gradient(early * between * row[1] * x, x)

    @torch.jit.export
    def output_on_some_paths(self, x: Tensor, y: Tensor, n: int):
        x, h = x.detach().requires_grad_(), y
        for _ in range(n):
            h = h * x
        return gradient(h, x)

    @torch.jit.export
    def write_to_a_picked_leaf(self, x: Tensor, y: Tensor, n: int):
        leaf = x.detach().clone().requires_grad_()
        h = leaf
        for _ in range(n):
            h = h * 2
        h[0].mul_(3)
        return gradient(h, leaf)

    @torch.jit.export
    def write_to_a_possible_view(self, x: Tensor, y: Tensor, n: int):
        leaf = x.detach().clone().requires_grad_()
        flat = (leaf.t() if n > 0 else leaf).reshape(-1).mul_(2)
        return gradient(flat, leaf)

    @torch.jit.export
    def write_to_one_of_several_views(self, x: Tensor, y: Tensor, n: int):
        leaf, h = x.detach().requires_grad_(), x * 2
        parts = h.unbind() if n == 0 else h.split(n, 1) if n < 3 else h.tensor_split(2)
        parts[-1][0].add_(y[0, 0])
        return gradient(leaf * h, leaf)

    @torch.jit.export
    def write_beside_several_views(self, x: Tensor, y: Tensor, n: int):
        leaf = x.detach().requires_grad_()
        h = leaf * 2
        first, second = h.chunk(2, 1)
        first.detach().add_(1)
        with torch.no_grad():
            second.add_(1)
        h.add_(1)
        return gradient(h * h, leaf)

    @torch.jit.export
    def write_to_a_view_from_no_grad(self, x: Tensor, y: Tensor, n: int):
        leaf, h = x.detach().requires_grad_(), x * 2
        with torch.no_grad():
            row, total = h[0], h.sum(0, keepdim=True)
        if n > 1:
            row.add_(y[0])
        return gradient(leaf * h * total.add_(leaf[0]), leaf)

    @torch.jit.export
    def write_to_an_argument(self, x: Tensor, y: Tensor, n: int):
        leaf = x.detach().requires_grad_()
        return gradient(leaf * y.add_(1), leaf)

    @torch.jit.export
    def stored_gradients(self, x: Tensor, y: Tensor, n: int):
        hidden = x.requires_grad_() * y
        if n > 0:
            hidden.retain_grad()
        hidden.sin().sum().backward()
        return x.grad, y.grad if y.requires_grad else y, hidden.grad if n > 0 else hidden

    @torch.jit.export
    def descent_by_backward(self, x: Tensor, y: Tensor, n: int):
        first = x.detach().requires_grad_()
        x = first
        for i in range(n):
            (x * y.detach()).sin().sum().backward()
            if i != 1:
                x = (x - 0.1 * x.grad).detach().requires_grad_()
        return x.grad if n == 2 else x, first.grad if n > 0 else first


METHODS = [name for name, member in vars(Programs).items() if name[0] != "_" and callable(member)]


def compiled(names, **options):
    methods = {name: ["f32[2,3]", "f32[2,3]", "int"] for name in names}
    return quench.compile(script(Programs()), methods=methods, **options)


@pytest.fixture(scope="module")
def model():
    return compiled(METHODS)


def two_calls(method, marks, n):
    """The second call finds what the first has left in the arguments."""
    torch.manual_seed(0)
    x, y = (torch.randn(2, 3, requires_grad=mark) for mark in marks)
    outcomes = []
    for _ in range(2):
        try:
            outcomes.append(tree_map_only(Tensor, torch.clone, method(x, y, n)))
        except (RuntimeError, quench.RunError):
            outcomes.append("raises")
    return outcomes, [(each, each.requires_grad, each.grad) for each in (x, y)]


def compare(model, name):
    theirs = getattr(reloaded(script(Programs())), name)
    for *marks, n in itertools.product([False, True], [False, True], range(4)):
        # From the second call on, LibTorch's optimiser fails on some of these.
        with (
            torch.set_grad_enabled(name != "branch_in_inference"),
            torch.jit.optimized_execution(False),
        ):
            want = two_calls(theirs, marks, n)
        assert_same(two_calls(model[name], marks, n), want, f"marks {marks}, n = {n}")


@pytest.mark.parametrize("name", METHODS)
def test_answers_and_errors_are_libtorchs(model, name):
    compare(model, name)


@pytest.mark.parametrize("target", ["wasm", "cuda-emulated"])
def test_other_targets_carry_the_same(target):
    compare(compiled(["stored_gradients"], target=target), "stored_gradients")


def test_an_array_counts_as_marked_where_the_method_needs_it(model):
    x, y = torch.randn(2, 3), torch.randn(2, 3)
    assert_same(torch.from_numpy(model.unmarked_input(x.numpy(), y.numpy(), 0)), x.cos() * y)


def test_the_callers_own_graph_is_not_followed(model):
    x, other = torch.randn(2, 3, requires_grad=True), torch.randn(2, 3, requires_grad=True)
    assert_same(model.unmarked_input(x, other * 2, 0), x.cos() * other * 2)
    with pytest.raises(quench.RunError, match="computed from another"):
        model.unmarked_input(x, x.cos() * 2, 0)
    with pytest.raises(quench.RunError, match="backward fills only"):
        model.stored_gradients(x, other * 2, 0)


@pytest.mark.parametrize("record", [[torch.ones(3), 1], [None, 4], [None], None])
def test_a_record_that_does_not_fit_its_tensor_is_an_error(model, monkeypatch, record):
    monkeypatch.setattr("quench._autograd.records_of", lambda given: {given[0]: record})
    with pytest.raises(quench.RunError, match="each tensor needs a state"):
        model.stored_gradients(torch.ones(2, 3), torch.ones(2, 3), 0)


def test_marking_a_contiguous_copy_leaves_the_argument_unmarked():
    def program(x: Tensor):
        y = x.contiguous().requires_grad_()
        return gradient(y * y, y), x.requires_grad

    model = quench.compile(script(program), ["f32[?,?]"])
    for x, is_copied in (torch.ones(2, 3), False), (torch.ones(2, 3).t(), True):
        assert model(x)[1] == x.requires_grad == (not is_copied)


class Tied(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.frozen = torch.nn.Buffer(torch.arange(3.0))
        self.first, self.second = torch.nn.Parameter(self.frozen), torch.nn.Parameter(self.frozen)

    def forward(self, x: Tensor):
        y = self.first * x + self.second.square() + self.frozen * 7
        return gradient(y, self.first), self.frozen.requires_grad


def test_saved_tensors_on_one_storage_have_flags_and_gradients_of_their_own():
    scripted, x = script(Tied()), torch.randn(3)
    assert_same(quench.compile(scripted, ["f32[3]"])(x), reloaded(scripted)(x))


class Holder(torch.nn.Module):
    __constants__ = ("way",)

    def __init__(self, way):
        super().__init__()
        self.way, self.weight = way, torch.nn.Parameter(torch.ones(2))
        self.last, self.all = torch.ones(2), [torch.ones(2), self.weight.detach()]
        self.both = [torch.ones(2), self.weight]

    def forward(self, x: Tensor, i: int):
        answers = x.requires_grad, self.last.requires_grad, self.all[i].requires_grad
        self.last = self.weight if self.way == "assigned" else self.weight.detach()
        self.all.append(self.weight if self.way == "appended" else x * self.weight)
        return answers, self.way == "saved" and self.both[i].requires_grad


def test_the_flag_of_a_parameter_that_has_passed_through_the_state_is_refused():
    for way in "assigned", "appended", "saved":
        assert "state may hold a parameter" in refusal(Holder(way), ["f32[2]", "int"])
    model = quench.compile(script(Holder("detached")), ["f32[2]", "int"])
    assert model(torch.ones(2, requires_grad=True), 1) == ((True, False, False), False)
