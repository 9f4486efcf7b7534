from typing import List, Optional

import torch
from torch import Tensor, nn

import quench
from harness import assert_same, check, refusal, reloaded, script


def test_generators_have_streams_of_their_own():
    def program(x: Tensor, seed: int):
        torch.manual_seed(seed)
        first, second = torch.Generator(), torch.Generator(seed=seed + 1)
        first.manual_seed(-seed)
        draws: List[Tensor] = []
        for i in range(x.size(0)):
            chosen = first if i % 3 == 0 else second
            draws.append(torch.randn([1], generator=chosen) + torch.randn([1]))
        return (
            draws,
            x.uniform_(generator=first),
            torch.poisson(x * 9, second),
            torch.randperm(700, generator=None if seed == 2 else first),
            torch.randint(9, x.size(), generator=second, out=x.long()),
            first.initial_seed(),
        )

    check(program, ["f32[N]", "int"], *[(torch.ones(n), n) for n in (7, 2, 0)])


def made(seed: int):
    return torch.Generator(seed=seed)


class Noisy(nn.Module):
    kept: Optional[torch.Generator]

    def __init__(self):
        super().__init__()
        self.kept = None

    def forward(self, x: Tensor):
        if self.kept is None:
            self.kept = torch.Generator(seed=x.size(0))
        assert x.size(0) < 9
        noise = [torch.rand(x.size(), generator=g) for g in [torch.Generator(), made(3)]]
        return noise, torch.randn(x.size(), generator=self.kept)


def test_constant_and_kept_generators_go_on_across_calls_and_saved_states(tmp_path):
    scripted = script(Noisy())
    model, reference = quench.compile(scripted, ["f32[N]"]), reloaded(scripted)
    for n in (3, 1, 4):
        assert_same(model(torch.ones(n)), reference(torch.ones(n)))
        model.state.save(tmp_path / "state")
        model = model.instance()
        model.state.load(tmp_path / "state")


def test_a_generator_cannot_be_returned():
    assert "returns a generator" in refusal(made, ["int"])
