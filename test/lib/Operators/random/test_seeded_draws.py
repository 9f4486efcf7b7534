"""A model that calls manual_seed draws LibTorch's own numbers."""

from typing import List

import pytest
import torch
from torch import Tensor, nn

import quench
from formulas import listed, sample, stepped
from harness import assert_same, check, script


def assert_drawn_alike(formulas, *samples):
    """A last draw after each formula shows that it has left the stream where LibTorch does."""
    texts = listed(formulas)
    module = torch.jit.script(type("Draws", (nn.Module,), {})())
    for number, text in enumerate(texts):
        module.define(
            f"def f{number}(self, x, seed: int):\n  torch.manual_seed(seed)\n"
            f"  return {text}, torch.randn([3]), torch.randint(1000, [2])\n"
        )
    model = quench.compile(
        module, methods={f"f{n}": ["f32[M,N]", "int"] for n in range(len(texts))}
    )
    for number, text in enumerate(texts):
        for seed, x in enumerate(samples):
            ours, theirs = (torch.empty_strided(x.shape, x.stride()).copy_(x) for _ in range(2))
            want = getattr(module, f"f{number}")(theirs, seed)
            assert_same(model[f"f{number}"](ours, seed), want, f"{text}, seed {seed}")


def layouts():
    return sample(3, 5), sample(4, 8), sample(37, 21), sample(7, 5).t(), stepped(6, 3), sample(0, 2)


def test_uniform_numbers_and_integers():
    assert_drawn_alike(
        """torch.rand(x.size()); torch.rand_like(x, dtype=torch.float64); x.uniform_(-3.0, 0.7)
        torch.rand_like(x, dtype=torch.bfloat16); torch.rand_like(x, dtype=torch.complex64)
        torch.randint_like(x, -3, 4); torch.randint(1 << 28, x.size()); x.int().random_()
        x.long().random_(); x.long().random_(-1 << 63, None); x.random_().long()
        torch.randint(-1 << 62, 3 << 61, x.size()); torch.randint(3 << 61, x.size())
        torch.randint_like(x, 1027, 1101, dtype=torch.bfloat16).long()
        torch.randperm(x.numel())""",
        *layouts(),
    )


def test_normal_numbers():
    assert_drawn_alike(
        """torch.randn(x.size()); torch.randn_like(x, dtype=torch.float64)
        torch.randn_like(x.half()); torch.randn_like(x, dtype=torch.complex64)
        x[:, 1:].normal_(2.0, 3.0); torch.normal(x, x.abs()); x.log_normal_(0.5, 0.3)
        (torch.randn([1]), torch.randn_like(x))""",
        *layouts(),
    )


def test_other_distributions():
    assert_drawn_alike(
        """x.exponential_(3.0); x.cauchy_(1.0, 2.0).atan(); x.geometric_(0.2); x.bernoulli_(0.3)
        torch.bernoulli(x.sigmoid()); torch.bernoulli(x, 0.6); x.bernoulli_(x.double().sigmoid())
        torch.rrelu(x.contiguous(), 0.1, 0.4, True); torch.poisson(x.relu() * 9)
        torch._standard_gamma(x.abs()); torch._sample_dirichlet(x.abs())
        torch.binomial((x * x * 30).floor(), x.sin().abs())
        torch.multinomial(x.abs(), 1); torch.multinomial(x.abs(), 2)
        torch.multinomial(x.abs(), 9, True)""",
        *layouts()[:-1],
    )


def test_dropout():
    assert_drawn_alike(
        """torch.dropout(x, 0.3, True); torch.dropout(x, 1.0, True)
        torch.native_dropout(x, 0.6, True)
        torch.alpha_dropout_(x, 0.2, True); torch.dropout(x.half(), seed / 9, True)
        torch.feature_alpha_dropout(x.expand(2, 3, -1, -1), 0.5, True)""",
        *layouts(),
    )


class SeedsOnce(nn.Module):
    def __init__(self):
        super().__init__()
        self.is_seeded = False

    def forward(self, x: Tensor):
        if not self.is_seeded:
            self.restart(-(1 << 40) - 7)
        return torch.randn_like(x)

    @torch.jit.export
    def restart(self, seed: int):
        torch.manual_seed(seed)
        self.is_seeded = True


def test_the_stream_goes_on_across_calls_and_methods():
    model = check(SeedsOnce(), ["f32[N]"], *[(torch.ones(n),) for n in (3, 700, 0, 2, 17)])
    model["restart"](11)
    torch.manual_seed(11)
    assert_same(model(torch.ones(5)), torch.randn(5))


def test_a_draw_before_the_seed_in_the_program_follows_it_in_a_loop():
    def program(count: int):
        draws: List[Tensor] = []
        for i in range(count):
            draws.append(torch.rand([2]))
            torch.manual_seed(i)
        return draws[1:]

    check(program, ["int"], (3,))


def with_unused_noise(x: Tensor):
    return x + 1, torch.randn_like(x)


def test_a_draw_that_nothing_uses_takes_no_numbers():
    def program(x: Tensor):
        torch.manual_seed(3)
        y, _ = with_unused_noise(x)
        with_unused_noise(y)
        return with_unused_noise(y)

    scripted, x = script(program), torch.ones(4)
    assert_same(quench.compile(scripted, ["f32[N]"])(x), scripted(x))


def test_out_must_be_contiguous():
    def program(x: Tensor):
        torch.manual_seed(2)
        return torch.randn(x.size(), out=x)

    model = check(program, ["f32[M,N]"], (torch.ones(5, 4),))
    with pytest.raises(quench.RunError, match="contiguous"):
        model(torch.ones(5, 4).t())


def test_instances_differ_until_they_are_seeded():
    def program(seeds: bool):
        if seeds:
            torch.manual_seed(1)
        return torch.rand([8])

    model = quench.compile(script(program), ["bool"])
    assert not torch.equal(model(False), model.instance()(False))
    model.state.seed(9)
    torch.manual_seed(9)
    assert_same(model(False), torch.rand(8))
