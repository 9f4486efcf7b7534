"""Methods that take gradients, called with one tensor twice and with keys in any order."""

import copy
import itertools
from typing import Optional

import pytest
import torch
from torch import Tensor

import quench
from commands import output_of
from harness import assert_same, reloaded, script


def gradient(y: Tensor, x: Tensor) -> Tensor:
    found = torch.autograd.grad([y.sum()], [x], retain_graph=True)[0]
    assert found is not None
    return found


class Programs(torch.nn.Module):
    @torch.jit.export
    def marked_in_turn(self, x: Tensor, y: Tensor, z: Tensor):
        early = x.requires_grad_() * y
        flags = y.requires_grad, z.requires_grad
        total = early * y.requires_grad_().sin() + z * z
        return gradient(total, x), gradient(total, y), flags

    @torch.jit.export
    def accumulated(self, x: Tensor, pair: tuple[Tensor, Tensor]):
        (x.requires_grad_() * pair[0] * pair[1].exp()).sum().backward()
        return x.grad

    @torch.jit.export
    def among_others(self, x: Tensor, rest: list[Tensor], last: Optional[Tensor]):
        y = x.requires_grad_().sin() * torch.stack(rest).prod(0)
        return gradient(y if last is None else y * last, x)

    @torch.jit.export
    def of_an_item(self, items: list[Tensor], x: Tensor):
        return gradient(items[0].requires_grad_().sin() * x * items[1], items[0])

    @torch.jit.export
    def overwritten(self, x: Tensor, y: Tensor):
        result = (x.requires_grad_() * 1).sin() + x.exp()
        y.data.zero_()
        return gradient(result, x)

    @torch.jit.export
    def extended(self, data: dict[str, Tensor]):
        data["g"] = gradient(data["a"].requires_grad_() * data["b"].sin(), data["a"])
        data["b"] = data.pop("b")
        return data, str(data.copy().keys())

    @torch.jit.export
    def filtered(self, data: dict[str, Tensor]):
        kept: dict[str, Tensor] = {}
        for key, value in data.items():
            if value.is_floating_point():
                kept[key] = value.double()
        result = kept.copy()
        result["g"] = gradient(kept["a"].requires_grad_() * kept["b"], kept["a"])
        return result, "n" in data.keys()  # noqa: SIM118

    @torch.jit.export
    def folded(self, data: dict[str, Tensor]):
        total = data["a"].requires_grad_() * 1
        for value in data.values():
            total = total.sin() * value
        return gradient(total, data["a"])

    @torch.jit.export
    def numbered(self, data: dict[str, Tensor]):
        places: dict[str, int] = {}
        for key in data:
            places[key] = len(places)
        return places, gradient(data["a"].requires_grad_().sin(), data["a"])

    @torch.jit.export
    def merged(self, data: dict[str, Tensor]):
        result = {"g": gradient(data["a"].requires_grad_().sin(), data["a"])}
        result.update(data)
        return result


VECTOR, RECORD = "f32[N]", "{a:f32[N],b:f32[N],n:i64[N]}"
# The types, and what makes the arguments from three tensors.
WITH_TENSORS = {
    "marked_in_turn": ([VECTOR] * 3, lambda a, b, c: (a, b, c)),
    "accumulated": ([VECTOR, f"Tuple[{VECTOR},{VECTOR}]"], lambda a, b, c: (a, (b, c))),
    "among_others": ([VECTOR, "List[f32[?]]", "Optional[f32[?]]"], lambda a, b, c: (a, [b, b], c)),
    "of_an_item": (["List[f32[?]]", VECTOR], lambda a, b, c: ([a, b], c)),
}
WITH_KEYS = ["extended", "filtered", "folded", "numbered", "merged"]


@pytest.fixture(scope="module")
def programs():
    methods = {name: types for name, (types, _) in WITH_TENSORS.items()}
    methods |= {name: [RECORD] for name in WITH_KEYS} | {"overwritten": [VECTOR] * 2}
    scripted = script(Programs())
    return quench.compile(scripted, methods=methods), reloaded(scripted)


def compare(programs, name, *arguments):
    ours, theirs = programs
    want = getattr(theirs, name)(*copy.deepcopy(arguments))
    assert_same(ours[name](*copy.deepcopy(arguments)), want, f"{name}{arguments}")


@pytest.mark.parametrize("name", WITH_TENSORS)
def test_a_tensor_that_is_passed_twice_is_one(programs, name):
    tensors = [torch.randn(3) for _ in range(3)]
    for picks in [(0, 1, 2), (0, 0, 2), (0, 1, 0), (0, 1, 1), (0, 0, 0)]:
        compare(programs, name, *WITH_TENSORS[name][1](*[tensors[i] for i in picks]))


def test_a_write_through_another_view_of_an_argument(programs):
    x = torch.randn(3)
    compare(programs, "overwritten", x, x[:])


@pytest.mark.parametrize("name", WITH_KEYS)
def test_a_dictionary_keeps_the_callers_order(programs, name):
    a = torch.randn(3)
    for b in torch.randn(3), a:
        for entries in itertools.permutations({"a": a, "b": b, "n": torch.arange(3)}.items()):
            compare(programs, name, dict(entries))


def test_a_loop_that_only_copies_entries_needs_no_second_case(tmp_path):
    script(Programs()).save(tmp_path / "model.pt")

    def count(name):
        types = "{a:f32[N],b:f64[N],n:i64[N]}"
        text = output_of(
            "torch-to-mlir",
            tmp_path / "model.pt",
            "--method",
            name,
            "--input",
            types,
            "--emit",
            "nd",
        )
        return text.count('"equal"')

    assert (count("filtered"), count("numbered")) == (0, 1)


def test_too_many_ways_to_pass_a_tensor_twice_raise():
    def program(many: tuple[Tensor, Tensor, Tensor, Tensor, Tensor, Tensor]):
        a, b, c, d, e, f = many
        return gradient(a.requires_grad_() + b + c + d + e + f, a)

    model = quench.compile(script(program), [f"Tuple[{','.join(['f32[]'] * 6)}]"])
    x, y = torch.tensor(1.0), torch.tensor(2.0)
    assert model((x, y, y, y, y, x)) == 2
    with pytest.raises(quench.RunError, match="pass a clone"):
        model((x,) * 6)


def test_an_input_is_not_taken_for_an_entry_of_other_sizes():
    def program(data: dict[str, Tensor], doubles: bool):
        start = data["a"].requires_grad_()
        if doubles:
            data["a"] = start + start
        return gradient(data["a"].cos() * data["b"].prod(), start), data

    model = quench.compile(script(program), ["{a:f32[N,4],b:f32[N,1]}", "bool"])
    for doubles in False, True:
        data = {"b": torch.randn(2, 1), "a": torch.randn(2, 4)}
        assert_same(model(dict(data), doubles), program(data, doubles))


def test_an_input_that_the_run_picks_counts_from_its_last_write():
    def program(x: Tensor, first: bool):
        y = x.requires_grad_() * 2
        earlier = y.sum()
        y[0] = 3
        y.mul_(5)
        picked = y if first else (x + 1).index_fill(0, torch.tensor([1]), 7)
        return torch.autograd.grad([picked.sin().sum() + earlier], [picked, x])

    scripted, x = script(program), torch.randn(3)
    model = quench.compile(scripted, ["f32[3]", "bool"])
    for first in True, False:
        assert_same(model(x.clone(), first), list(program(x.clone(), first)))


@pytest.mark.parametrize(
    "write",
    [
        "if n > 0:\n        h.add_(y)",
        "for _ in range(n):\n        h.add_(y)",
        "(h if n > 0 else g).add_(y)",
        "[g, h][n][0].add_(y[0])",
    ],
)
def test_an_input_that_was_overwritten_after_its_last_use_gets_no_stale_gradient(write):
    """For LibTorch, the output does not depend on the input as that is after the write."""
    program = torch.jit.CompilationUnit(f"""
def program(x: Tensor, n: int):
    y = x.detach().requires_grad_()
    h, g = y * 2, y * 3
    early = h * 7 + g
    {write}
    return torch.autograd.grad([early.sum()], [h], allow_unused=True)[0], h.detach(), g.detach()
""").program
    model, x = quench.compile(program, ["f32[2,2]", "int"]), torch.randn(2, 2)
    assert_same(model(x, 0), program(x, 0))
    assert program(x, 1)[0] is None
    with pytest.raises(quench.RunError, match="an in-place operator has changed"):
        model(x, 1)


def test_an_input_from_contiguous_may_be_the_tensor_itself():
    def program(x: Tensor):
        h = x.requires_grad_() * 2
        rows, last = h.contiguous(), h.contiguous(memory_format=torch.channels_last)
        total = h.sum() + (rows * 3).sum() + (last * 5).sum()
        return torch.autograd.grad([total], [rows, last, x])

    model, x = quench.compile(script(program), ["f32[N,3,H,W]"]), torch.randn(2, 3, 4, 4)
    for given in x, x.transpose(2, 3), x.contiguous(memory_format=torch.channels_last):
        assert_same(model(given.clone()), list(program(given.clone())))


def test_a_view_that_was_made_under_no_grad_has_no_gradient():
    def program(x: Tensor):
        h = x.requires_grad_() * 2
        with torch.no_grad():
            row = h[0]
        return torch.autograd.grad([h.sum() + (row * 3).sum()], [row, x], allow_unused=True)

    model, x = quench.compile(script(program), ["f32[N,M]"]), torch.randn(2, 3)
    assert_same(model(x.clone()), list(program(x.clone())))


def test_contiguous_under_no_grad_passes_a_gradient_only_if_it_does_not_copy():
    def program(x: Tensor):
        h = x.requires_grad_() * 2
        with torch.no_grad():
            rows = h.contiguous()
            last = rows.contiguous(memory_format=torch.channels_last)
            fresh = h.sum(0, keepdim=True)
        total = h.sum() + (rows * 3).sum() + (last * 5).sum() + fresh.add_(h[0]).sum()
        return torch.autograd.grad([total], [x, fresh])

    model = quench.compile(script(program), ["f32[N,C,H,W]"])
    for x in torch.randn(2, 3, 4, 4), torch.randn(2, 1, 4, 4):
        for given in x, x.transpose(2, 3), x.contiguous(memory_format=torch.channels_last):
            assert_same(model(given.clone()), list(program(given.clone())))


def test_a_view_from_no_grad_in_a_container_is_refused_as_an_input():
    def program(x: Tensor, n: int):
        h = x.requires_grad_() * 2
        with torch.no_grad():
            items = h.split(1)
        items.append(h * 3)
        return torch.autograd.grad([h.sum() + items[n].sum()], [items[n]], allow_unused=True)

    model, x = quench.compile(script(program), ["f32[N,M]", "int"]), torch.randn(2, 3)
    assert_same(model(x.clone(), 2), script(program)(x.clone(), 2))
    assert script(program)(x.clone(), 0) == [None]
    with pytest.raises(quench.RunError, match="a view from no_grad"):
        model(x.clone(), 0)
