"""A GPU checks indices while the host program goes on, and the call still fails as a CPU's does."""

from typing import Dict, List

import pytest
import torch
from torch import Tensor, nn
from torch.nn import functional

import quench
from benchmarks.gpu.runner.compiled import RunError
from emulated_gpu import counts_of
from gpu_caller import caller_of
from harness import check, raises, script

GPU = "cuda-emulated"
GOOD, BAD = torch.tensor([1, 0, 2]), torch.tensor([1, 1 << 40, 2])


def error_of(model, *arguments):
    with pytest.raises(quench.RunError) as caught:
        model(*arguments)
    return str(caught.value)


# Each computes its index, so that only the GPU has it.


def indexes(x: Tensor, i: Tensor):
    return x[i - 1] * 2


def embeds(x: Tensor, i: Tensor):
    return functional.embedding((i + 0).int(), x) * 2


def gathers(x: Tensor, i: Tensor):
    return x.gather(0, (i + 0)[:, None].expand(-1, 2))


def scatters(x: Tensor, i: Tensor):
    return x.scatter_add(0, (i + 0)[:, None], torch.ones(len(i), 1))


def marks(x: Tensor, i: Tensor):
    return functional.one_hot(i + 0, len(x) + 1)


@pytest.mark.parametrize("program", [indexes, embeds, gathers, scatters, marks])
def test_an_index_costs_no_wait_and_fails_as_on_a_cpu(program):
    x, types = torch.rand(3, 2), ["f32[N,2]", "i64[M]"]
    faults = [(x, torch.tensor([0, 9, 1])), (x, torch.tensor([-7])), (x[:0], GOOD)]
    many = torch.randint(3, (1031,))
    calls = [(x, GOOD), *(raises(*call) for call in faults), (x, many), (x, GOOD[:0])]
    model = check(program, types, *calls, target=GPU, debug=True)
    on_cpu = quench.compile(script(program), types, debug=True)
    for call in faults:
        assert error_of(model, *call) == error_of(on_cpu, *call)
    assert counts_of(model, x, GOOD).waits == 1


def divides(x: Tensor):
    return torch.full([1], 7) // (x * 2).long()


def compares(x: Tensor):
    return functional.binary_cross_entropy(x - 0.25, x)


def draws(x: Tensor):
    return torch.bernoulli((x > 0.1) * 2.0 - 1)


@pytest.mark.parametrize("program", [divides, compares, draws])
def test_other_checks_of_elements_cost_no_wait(program):
    good, bad = torch.tensor([0.5, 1.0]), torch.tensor([0.5, 0.0])
    model = check(program, ["f32[N]"], (good,), raises(bad), (good,), target=GPU)
    assert error_of(model, bad) == error_of(quench.compile(script(program), ["f32[N]"]), bad)
    assert counts_of(model, good).waits == 1


def test_the_first_failure_is_the_one_that_is_reported():
    def program(x: Tensor, i: Tensor, j: Tensor, k: Tensor, rounds: int):
        y = x[:3][i + 0]
        for _ in range(rounds):
            y = y + x[:4][j + 0]
        y = y + x[k]
        assert rounds > 1, "too few"
        return y

    types = ["f32[N]", "i64[3]", "i64[3]", "i64[3]", "int"]
    gpu, cpu = (quench.compile(script(program), types, target=each) for each in (GPU, "cpu"))
    x = torch.rand(5)
    for rounds in (1, 600):
        for indices in [(BAD, BAD, BAD), (GOOD, BAD, BAD), (GOOD, GOOD, BAD), (BAD, GOOD, GOOD)]:
            assert error_of(gpu, x, *indices, rounds) == error_of(cpu, x, *indices, rounds)
    torch.testing.assert_close(gpu(x, GOOD, GOOD, GOOD, 600), program(x, GOOD, GOOD, GOOD, 600))
    assert gpu.state.memory_in_use() == cpu.state.memory_in_use()


class Effects(nn.Module):
    """Has one effect behind the check, so that no other waits in its place."""

    log: List[int]
    table: Dict[int, int]

    def __init__(self):
        super().__init__()
        self.total, self.kept, self.calls = torch.zeros(3), torch.zeros(3), 0
        self.log, self.table = [0], {0: 0}

    def forward(self, x: Tensor, i: Tensor, effect: int):
        x[0] += 1
        y = x[i + 0]
        if effect == 0:
            x.mul_(2)
        elif effect == 1:
            x.index_put_([torch.arange(2)], y[:2] + 1)
        elif effect == 2:
            self.total += y
        elif effect == 3:
            self.kept = y
        elif effect == 4:
            self.calls += 1
        elif effect == 5:
            self.log.append(1)
        elif effect == 6:
            self.table[len(self.table)] = 1
        elif effect == 7:
            print("behind the check")
        elif effect == 8:
            torch.manual_seed(5)
        elif effect == 9:
            y = y + torch.rand(3)
        elif effect == 10:
            torch.manual_seed(1)
        return y, self.total * 1, self.kept * 1, self.calls, len(self.log), len(self.table)


def test_no_effect_behind_a_failed_check_is_seen(capfd):
    x = torch.arange(1.0, 4.0)
    calls = [(x, GOOD, 10)]
    for effect in range(10):
        calls += [raises(x, BAD, effect), (x, GOOD, 99)]
    # LibTorch's generator is the process's, so the draw is compared with a CPU model's instead.
    model = check(Effects(), None, *calls, target=GPU)
    assert "behind" not in capfd.readouterr().out
    drawn = model(x.clone(), GOOD, 9)[0]
    model(x.clone(), GOOD, 10)
    torch.testing.assert_close(drawn, model(x.clone(), GOOD, 9)[0])


def test_a_failed_call_draws_no_numbers_behind_its_check():
    def program(x: Tensor, i: Tensor):
        return x[i + 0] + torch.rand(3)

    model, x = quench.compile(script(program), ["f32[3]", "i64[3]"], target=GPU), torch.zeros(3)
    model.state.seed(1)
    want = model(x, GOOD)
    model.state.seed(1)
    error_of(model, x, BAD)
    assert model(x, GOOD).equal(want) and counts_of(model, x, GOOD).waits == 1


def test_an_endless_loop_behind_a_failed_check_ends():
    def program(x: Tensor, i: Tensor, step: int):
        y, place = x[i + 0], 1
        while place != 0:
            place = (place + step) % 10
        return y

    x = torch.rand(3)
    check(program, None, (x, GOOD, 1), raises(x, BAD, 2), target=GPU)


def test_a_call_on_the_gpu_waits_only_as_far_as_its_last_check(tmp_path):
    def program(x: Tensor, i: Tensor, checks: bool):
        y = x[i] if checks else x * 1
        for _ in range(len(x)):
            y = y.flip(0) + 1
        return y

    with caller_of(tmp_path, program, "f32[N]", "i64[3]", "bool") as model:
        x, good, bad = (model.to_gpu(each) for each in (torch.arange(50.0), GOOD, BAD))
        model(x, good, False)
        assert model.driver.counts_during(lambda: model(x, good, False)).waits == 0
        assert model.driver.counts_during(lambda: model(x, good, True)).waits == 1
        assert not model.driver.is_idle(0)
        with pytest.raises(RunError, match="out of range for a dimension of size 50"):
            model(x, bad, True)
        assert model.fetch(model(x, good, True)).equal(program(torch.arange(50.0), GOOD, True))


def test_an_index_on_the_host_is_checked_there():
    def given(x: Tensor, i: Tensor):
        return x.index_select(0, i)

    x, spaced = torch.rand(3), torch.tensor([1, 9, 2, 9, 0]).int()
    model = check(given, None, (x, spaced[::2]), raises(x, spaced[:2]), target=GPU)
    few, many = (counts_of(model, x, torch.zeros(n).int()).launches for n in (3, 20_000))
    assert few == many - 1


def test_a_check_of_constants_launches_nothing():
    def program(x: Tensor):
        return x[torch.arange(2, -1, -1) % 3] // 256

    x = torch.arange(5, 8)
    assert counts_of(check(program, ["i64[3]"], (x,), target=GPU), x).launches == 1


class Decoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.tokens, self.places = nn.Embedding(11, 5), nn.Embedding(40, 5)
        self.head = nn.Linear(5, 11)

    def forward(self, fresh: Tensor, count: int):
        text: List[int] = []
        caches = [torch.zeros(0, 5) for _ in range(count % 2 + 1)]
        while len(text) < count:
            x = self.tokens(fresh) + self.places(torch.arange(len(text), len(text) + 1))
            caches[0] = torch.cat([caches[0], x])
            fresh = self.head(caches[0].mean(0, True)).argmax(-1)
            text.append(int(fresh))
        return text


def test_a_decoder_waits_once_for_each_token():
    first = torch.tensor([3])
    model = check(Decoder(), None, (first, 40), raises(first, 41), target=GPU)
    assert counts_of(model, first, 30).waits == 30
