"""Arguments that a model writes, keeps or returns a view of, and what their owner does next."""

import copy
from pathlib import Path
from typing import Dict, List

import numpy as np
import pytest
import torch
from torch import Tensor, nn

import quench
from fixtures.model import FIRST
from harness import assert_same, reloaded, script


class Keeper(nn.Module):
    views: List[Tensor]
    numbers: Dict[Tensor, int]

    def __init__(self):
        super().__init__()
        self.last, self.views, self.numbers = torch.zeros(1), [], {}

    def forward(self, x: Tensor):
        self.last = x
        self.views = [x[1:], x.detach(), x]
        self.numbers = {x + i: i for i in range(len(x) % 20)}
        self.numbers[x] = -1

    @torch.jit.export
    def read(self):
        return self.last * 1, [view * 1 for view in self.views], self.numbers[self.last]

    @torch.jit.export
    def give(self):
        return self.last, self.views[0]

    @torch.jit.export
    def bump_and_drop(self):
        self.views[0].add_(1)
        self.forward(torch.zeros(2))


@pytest.fixture(scope="module", params=["cpu", "cuda-emulated"])
def keeper(request):
    scripted = script(Keeper())
    return scripted, quench.compile(scripted, ["f32[N]"], target=request.param)


def litter(like):
    """Reuses the memory that has just been freed."""
    return [torch.full([len(like)], -7.0) for _ in range(16)]


MOVES = {
    "shared": lambda x: x.share_memory_(),
    "grown": lambda x: x.resize_(5000)[1015:].fill_(3),
    "grown and back": lambda x: x.resize_(5000).resize_(1015),
    "storage grown": lambda x: x.untyped_storage().resize_(1 << 20),
    "shrunk": lambda x: x.resize_(3),
    "set": lambda x: x.set_(torch.ones(7)),
    "data": lambda x: setattr(x, "data", torch.ones(1015)),
    "strided, shared": lambda x: x.as_strided_([5], [3], 2).share_memory_(),
}


@pytest.mark.parametrize("move", MOVES.values(), ids=MOVES)
def test_a_kept_argument_is_followed_as_on_libtorch(keeper, move):
    def story(model):
        x, seen = torch.arange(1015.0), []
        model(x)
        for step in (move, lambda x: x.add_(1), MOVES["shared"], MOVES["set"]):
            step(x)
            seen += [litter(range(1015)), model.read()]
        return seen

    assert_same(story(keeper[1].instance()), story(reloaded(keeper[0])))


def test_saving_follows_too_and_nothing_is_left_behind(keeper):
    model, x = keeper[1].instance(), torch.arange(1000.0)
    model(x)
    model.read()
    used = model.state.memory_in_use()
    others = x.share_memory_(), litter(x)
    assert_same(copy.deepcopy(model).read()[0], torch.arange(1000.0))
    assert others and model.state.memory_in_use() <= used
    model.state.reset()
    assert x._use_count() == 1


@pytest.mark.parametrize(
    ("change", "why"),
    [
        (lambda x: x.unsqueeze_(0), r"not compiled to keep a tensor of type f32\[1,9\]"),
        (lambda x: x.untyped_storage().resize_(4), "too small"),
        (lambda x: x.untyped_storage().resize_(0), ""),
    ],
)
def test_a_change_that_cannot_be_followed_is_an_error(keeper, change, why):
    model, x = keeper[1].instance(), torch.ones(9)
    model(x)
    change(x)
    for _ in range(2):
        with pytest.raises(quench.RunError, match=f"kept from an earlier call.*{why}"):
            model.read()
    model.state.reset()
    model(torch.ones(2))
    assert model.read()[0].tolist() == [1, 1]


def test_results_from_a_kept_argument_share_its_storage_and_its_version(keeper):
    model, x = keeper[1].instance(), torch.arange(1000.0)
    model(x)
    same, view = model.give()
    assert same is x
    x.share_memory_()
    model.bump_and_drop()
    assert view.data_ptr() == x[1:].data_ptr() and view._version == x._version > 0
    assert_same(view, torch.arange(2.0, 1001))


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.inference_mode])
def test_a_returned_view_follows_the_arguments_storage(mode):
    def program(xs: List[Tensor]):
        x = xs[-1]
        return x.t()[1:], torch.view_as_complex(x[1:]), torch.view_as_complex(x).imag[2:], x[:0]

    model = quench.compile(script(program), ["List[f32[?,2]]"], target="cpu")
    with mode():
        x = torch.arange(2000.0).view(-1, 2)[3:]
        views = model([torch.ones(1, 2) for _ in range(70)] + [x])
        x.share_memory_().add_(1)
        assert litter(range(2000))
        assert_same(views, program([x]))


def test_numpy_cannot_move_an_array_that_is_kept(keeper):
    model, x = keeper[1].instance(), np.ones(9, np.float32)
    model(x[2:])
    with pytest.raises(ValueError, match="cannot resize"):
        x.resize(10**6, refcheck=False)
    model.state.reset()
    x.resize(10**6, refcheck=False)


@pytest.mark.parametrize("target", ["cpu", "cuda-emulated", "wasm"])
def test_only_what_is_written_gets_a_new_version(target):
    def program(xs: List[Tensor], way: int):
        if way == 1:
            xs[1][1:].mul_(xs[0][1:])
        elif way == 2:
            xs[1][0] = float(way)
        elif way == 3:
            xs[1].index_add_(0, torch.tensor([2, 2]), xs[0][:2])
        elif way == 4:
            torch.matmul(torch.ones(3, 3), xs[0], out=xs[1])
        elif way == 5:
            xs[1].zero_()
            raise ValueError("after the write")
        return xs[0] + xs[1]

    model = quench.compile(script(program), ["List[f32[3]]", "int"], target=target)
    for way in range(6):
        xs = [torch.full([3], 3.0), torch.ones(3)]
        if way == 5:
            pytest.raises(quench.RunError, model, xs, way)
        else:
            model(xs, way)
        assert [x._version > 0 for x in xs] == [False, way > 0]

    y = torch.ones(3, requires_grad=True).exp()
    model([torch.full([3], 3.0), y], 1)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()
    with torch.inference_mode():
        assert model([torch.ones(3), torch.ones(3)], 2).tolist() == [3, 2, 2]


def test_a_write_reaches_a_lazily_conjugated_argument():
    def program(x: Tensor):
        x.add_(1)

    x = torch.tensor([1j]).conj()
    quench.compile(script(program), ["c64[N]"], target="cpu")(x)
    assert x.tolist() == [1 - 1j] and x._version > 0


def test_a_model_of_an_earlier_release_says_what_it_cannot_do():
    model = quench.load(Path(__file__).parents[1] / "fixtures/0.3.so")
    model(*FIRST)
    with pytest.raises(quench.RunError, match="too old to release"):
        model.state.release_memory()
