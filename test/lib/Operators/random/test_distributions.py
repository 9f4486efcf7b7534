"""Without a seed in the model, random operators must give LibTorch's distributions."""

import itertools
import math

import pytest
import torch
from torch import Tensor

import quench
from formulas import compare, listed
from harness import script

COUNT = 20000


def distance(ours, theirs):
    """Kolmogorov and Smirnov's: the largest gap between the two cumulative distributions."""
    a, b = (x.flatten().double().sort().values for x in (ours, theirs))
    points = torch.cat([a, b])
    gaps = torch.searchsorted(a, points, right=True) - torch.searchsorted(b, points, right=True)
    return float(gaps.abs().max()) / len(a)


def assert_distributed_alike(formulas):
    """Each formula draws a number for each of the ones in `x`."""
    texts = listed(formulas)
    module = torch.jit.script(type("Draws", (torch.nn.Module,), {})())
    module.define(f"def forward(self, x):\n  return [{', '.join(texts)}]\n")
    x = torch.ones(COUNT // 4, 4)
    torch.manual_seed(0)
    expected = module(x)
    model = quench.compile(module, ["f32[N,4]"])
    model.state.seed(0)
    for text, ours, theirs in zip(texts, model(x), expected):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape), text
        assert ours.isfinite().all(), text
        # Equal distributions are this far apart once in a million times.
        assert distance(ours, theirs) < 2.7 * math.sqrt(2 / ours.numel()), text


def test_continuous_distributions():
    assert_distributed_alike(
        """torch.rand(x.size()); torch.rand_like(x, dtype=torch.bfloat16, generator=None)
        torch.randn(x.size(), dtype=torch.float64); torch.randn_like(x.t()).half()
        torch.randn_like(x).sum(1); torch.rand_like(x) - torch.rand_like(x)
        torch.randn_like(x, dtype=torch.complex64).imag; x.clone().uniform_(-3.0, 5.0)
        x.clone().normal_(2.0, 3.0); torch.normal(x, x[0].cumsum(0)); torch.normal(x, 2.0)
        torch.normal(1.0, 2.0, x.size()); x.double().exponential_(3.0)
        x.clone().cauchy_(1.0, 2.0); x.clone().log_normal_(0.5, 0.7)
        torch.rrelu(-x, 0.1, 0.4, True); torch._standard_gamma(x * 0.3)
        torch._standard_gamma(x * 7); torch._sample_dirichlet(x.cumsum(1))[:, 0]"""
    )


def test_discrete_distributions():
    assert_distributed_alike(
        """torch.randint(7, x.size()); torch.randint_like(x, -3, 4); (x > 0).random_()
        x.to(torch.int8).random_(); x.half().random_(); x.long().random_(-1 << 63, None)
        torch.randint(-1 << 62, 3 << 61, x.size()); torch.bernoulli(x * 0.3)
        x.long().bernoulli_(0.9); x.int().geometric_(0.2); torch.poisson(x * 3)
        torch.poisson(x * 10); torch.poisson(x * 5000); torch.binomial(x * 9, x * 0.2)
        torch.binomial(x * 1001, x * 0.7); torch.multinomial(x.cumsum(1) - 1, 5, True)
        torch.multinomial(x.cumsum(1), 3)[:, 1]"""
    )


def test_every_permutation_is_as_likely():
    def program(n: int, count: int):
        return torch.stack([torch.randperm(n) for _ in range(count)])

    model = quench.compile(script(program), ["int", "int"])
    model.state.seed(0)
    orders, counts = model(4, 4800).unique(dim=0, return_counts=True)
    assert orders.tolist() == [list(order) for order in itertools.permutations(range(4))]
    assert float(((counts - 200) ** 2 / 200).sum()) < 70
    assert model(0, 1).shape == (1, 0)


def test_rounding_stays_inside_the_range():
    def program(x: Tensor):
        return torch.empty_like(x).uniform_(1.0, 2.0), torch.randint_like(x, 258, 300)

    x = torch.ones(COUNT, dtype=torch.bfloat16)
    reals, integers = quench.compile(script(program), ["bf16[N]"])(x)
    assert (reals.min(), integers.min()) == (1, 258)
    assert reals.max() < 2 and integers.max() < 300


def test_seeds_repeat_and_instances_are_independent():
    def program(seed: int):
        if seed > 0:
            torch.manual_seed(seed)
        return torch.rand([20000])

    model = quench.compile(script(program), ["int"])
    other = model.instance()
    assert torch.equal(model(5), other(5)) and not torch.equal(model(5), other(6))
    model.state.seed(7)
    first, second = model(0), model(0)
    model.state.seed(7)
    other.state.seed(8)
    foreign = other(0)
    assert torch.equal(model(0), first) and torch.equal(model(0), second)
    correlations = torch.stack([first, second, foreign, first.roll(1)]).corrcoef()
    assert correlations.numpy() == pytest.approx(torch.eye(4).numpy(), abs=0.035)


def test_certain_outcomes_and_invalid_parameters():
    compare(
        """torch.rrelu(x); torch.bernoulli((x > 0).float()); torch.multinomial(x.relu(), 1)
        torch.poisson(x * 0); torch.randn_like(x[:0]); torch.randint(4, 5, x.size()[:0])""",
        {"x": torch.tensor([-1.0, 0.0, 2.0, -3.0])},
        rejected="""torch.bernoulli(x); torch.multinomial(x, 1); torch.multinomial(x * 0, 1)
        torch.multinomial(x.abs(), 5); torch.poisson(x); torch.normal(x, x); torch.rand([-1])
        torch.randint(3, 3, [1]); torch.randint(257, [1], dtype=torch.uint8)
        torch.rand_like(x.long()); x.uniform_(2.0, 1.0); x.exponential_(0.0); x.geometric_(1.0)
        torch.randperm(3000, dtype=torch.float16)""",
    )
