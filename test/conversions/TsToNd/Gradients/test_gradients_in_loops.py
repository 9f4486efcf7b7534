"""Gradients that are taken inside run-time loops, compared with LibTorch."""

import copy
from typing import Optional

import pytest
import torch
from torch import Tensor

import quench
from harness import assert_same, reloaded, script


def gradient(y: Tensor, x: Tensor, create_graph: bool = False) -> Tensor:
    found = torch.autograd.grad([y.sum()], [x], retain_graph=True, create_graph=create_graph)[0]
    assert found is not None
    return found


class Loops(torch.nn.Module):
    @torch.jit.export
    def sensitivities_of_an_integrator(self, x: Tensor, n: int):
        start = x.requires_grad_()
        x, v, rows = x * 1, x.cos(), [x]
        for _ in range(n):
            rows.append(gradient(x * v, start))
            x = x + 0.1 * v
            v = v - 0.1 * gradient((x * x.roll(1)).cos(), x, True)
        return rows

    @torch.jit.export
    def from_a_branch_of_an_inner_loop(self, x: Tensor, n: int):
        h, total = x.requires_grad_() * 2, x.detach() * 0
        for i in range(n):
            for j in range(i):
                h = torch.cat([h.sin(), x[:1] * h[-1]])
                if (i + j) % 2 == 1:
                    total = total + gradient(h * h, x)
            h = h * 0.5
        return total

    @torch.jit.export
    def cut_off_now_and_then(self, x: Tensor, n: int):
        h, rows = x.requires_grad_() * 2, [x]
        for i in range(n):
            h = (h.detach()[:1] if i == 2 else h) * x.sin()
            step = h * 3
            for each in torch.autograd.grad([step.square().sum()], [x, step], retain_graph=True):
                assert each is not None
                rows.append(each)
        return rows

    @torch.jit.export
    def through_containers_and_writes(self, x: Tensor, n: int):
        states, running, rows = [x.requires_grad_()], torch.zeros_like(x), [x]
        last: Optional[Tensor] = None
        for i in range(n):
            states.append(states[i // 2].sin() * states[-1])
            running += states[-1]
            last = x.cos() if last is None else last * x
            rows += [gradient(states[-1], x), gradient(running * 2, x), gradient(last, x)]
        return rows

    @torch.jit.export
    def kept_for_a_second_derivative(self, x: Tensor, n: int):
        h, total = x.requires_grad_() * 2, x * 0
        for _ in range(n):
            h = h.sin()
            total = total + gradient(h, x, True)
        return total, gradient(total * total, x)

    @torch.jit.export
    def inner_optimisation(self, x: Tensor, n: int):
        w = x.requires_grad_() * 1
        b = w.sin()
        for _ in range(n):
            dw, db = torch.autograd.grad([(w * x + b).square().sum()], [w, b], create_graph=True)
            assert dw is not None and db is not None
            w, b = w - 0.1 * dw, b - 0.1 * db
        return w, b, gradient(w * b, x)

    @torch.jit.export
    def one_variable_made_of_another(self, x: Tensor, n: int):
        v = x.requires_grad_() * 3
        for _ in range(n):
            x = x - 0.1 * gradient(x * v, x)
            v = x.sin()
        return x

    @torch.jit.export
    def proposals_that_may_be_rejected(self, x: Tensor, n: int):
        x = x.detach().requires_grad_()
        for i in range(n):
            proposal = (x - 0.1 * gradient(x.cos(), x)).detach().requires_grad_()
            if i % 3 != 1:
                x = proposal
        return x

    @torch.jit.export
    def items_of_a_list(self, x: Tensor, n: int):
        items = x.requires_grad_().split(1)
        value = torch.cat(items).sin().prod()
        return [gradient(gradient(value, item, True), item, True) for item in items]

    @torch.jit.export
    def backward_at_each_step(self, x: Tensor, n: int):
        w = torch.ones_like(x).requires_grad_()
        h = x
        for _ in range(n):
            h = (h * w).tanh()
            h.sum().backward(retain_graph=True)
        return w.grad

    @torch.jit.export
    def earlier_iterations_are_freed(self, x: Tensor, n: int):
        h, rows = x.requires_grad_() * 2, [x]
        for _ in range(n):
            h = h.sin()
            found = torch.autograd.grad([h.sum()], [x])[0]
            assert found is not None
            rows.append(found)
        return rows

    @torch.jit.export
    def entries_that_a_branch_replaces(self, x: Tensor, n: int):
        data, items = {"pos": x.requires_grad_(), "other": x * 3}, [x, x.cos()]
        start = data["pos"]
        if n > 1:
            data["pos"], items[0] = start * 2, items[1] * start
        y = data["pos"].sin() * data["other"] * items[0]
        return gradient(y, start), gradient(y, data["pos"]), gradient(y, items[0])


METHODS = [name for name, member in vars(Loops).items() if name[0] != "_" and callable(member)]


@pytest.fixture(scope="module")
def loops():
    scripted = script(Loops())
    return quench.compile(scripted, methods={name: ["f64[N]", "int"] for name in METHODS}), scripted


@pytest.mark.parametrize("name", METHODS)
def test_gradients_are_libtorchs(loops, name):
    ours, scripted = loops
    torch.manual_seed(0)
    for size, n in [(2, 0), (1, 1), (3, 2), (3, 5)]:
        x, theirs = torch.randn(size, dtype=torch.float64), getattr(reloaded(scripted), name)
        if name == "earlier_iterations_are_freed" and n > 1:
            with pytest.raises(RuntimeError, match="a second time"):
                theirs(x.clone(), n)
            with pytest.raises(quench.RunError, match="retain_graph"):
                ours[name](x.clone(), n)
        else:
            assert_same(ours[name](x.clone(), n), theirs(x.clone(), n), f"n = {n}")


def test_an_order_that_grows_with_each_iteration_raises():
    def program(x: Tensor, n: int):
        h = x.requires_grad_() * 2
        for _ in range(n):
            h = gradient(h.sin(), x, True)
        return h

    model = quench.compile(script(program), ["f32[3]", "int"])
    assert_same(model(torch.ones(3), 1), program(torch.ones(3), 1))
    with pytest.raises(quench.RunError, match="earlier iterations"):
        model(torch.ones(3), 2)


def test_entries_of_arguments_that_a_branch_replaces():
    def program(data: dict[str, Tensor], items: list[Tensor], stretch: bool):
        start = data["pos"].requires_grad_()
        if stretch:
            data["pos"], items[0] = start * 2, items[1] * start
        energy = data["pos"].sin().sum() * data["kinds"].sum() + items[0].square().sum()
        return gradient(energy, start), gradient(energy, data["pos"]), items[0].requires_grad

    model = quench.compile(script(program), ["{pos:f32[N],kinds:f32[N]}", "List[f32[N]]", "bool"])
    for stretch in False, True:
        data, items = (
            {"pos": torch.randn(4), "kinds": torch.rand(4)},
            [torch.rand(4), torch.rand(4)],
        )
        want = program(*copy.deepcopy((data, items)), stretch)
        assert_same(model(data, items, stretch), want)
