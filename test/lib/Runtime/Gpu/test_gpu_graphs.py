"""Runs of launches that recur are replayed as graphs."""

import torch
from torch import Tensor, nn

import quench
from emulated_gpu import counts_of
from gpu_caller import caller_of
from harness import assert_same, check, script


def stirred(x: Tensor, rounds: int):
    for _ in range(rounds):
        x = (x.flip(0) * 0.5 + x.sum() / len(x)).sin()
    return x


def test_a_recurring_call_is_a_graph_that_needs_no_update(tmp_path):
    layers = nn.Sequential(*(nn.Sequential(nn.Linear(7, 7), nn.Tanh()) for _ in range(70)))
    with caller_of(tmp_path, layers, "f32[N,7]") as model, torch.no_grad():
        counts = []
        for _ in range(8):
            x = torch.randn(3, 7)
            counts.append(model.driver.counts_during(lambda x=x: assert_same(model(x), layers(x))))
    assert counts[0].submissions == counts[0].launches >= 70 and counts[0].graphs == 0
    assert counts[-1].launches == counts[0].launches and counts[-1].submissions <= 4
    assert (counts[-1].updates, counts[-1].graphs, counts[-1].pushes) == (0, 0, 1)


def test_only_the_nodes_that_differ_are_updated(tmp_path):
    def program(x: Tensor, rounds: int, scale: float):
        return stirred(x, rounds) * scale

    with caller_of(tmp_path, program, "f32[N]", "int", "float") as model:

        def counts_for(size, scale):
            call = torch.rand(size), 5, scale
            return model.driver.counts_during(lambda: assert_same(model(*call), program(*call)))

        for _ in range(6):
            counts_for(9, 1.0)
        changed = counts_for(9, 2.0)
        assert (changed.submissions, changed.updates) == (1, 1)
        for size in (10, 1, 9, 700, 9):
            assert counts_for(size, 3.0).graphs == 0


def test_a_loop_that_waits_in_each_round_replays_its_body():
    def program(x: Tensor, rounds: int, count: int):
        total = 0.0
        for _ in range(count):
            x = stirred(x, rounds)
            total += float(x[0])
        return total

    call = torch.rand(5), 8, 20
    counts = counts_of(check(program, None, call, target="cuda-emulated"), *call)
    assert counts.submissions == counts.waits == 20 and counts.launches >= 160


def test_the_graphs_are_bounded_and_released(tmp_path):
    def program(x: Tensor, choices: int):
        for bit in range(9):
            x = x.flip(0).sin() if choices >> bit & 1 else x.flip(0).cos()
        return x

    with caller_of(tmp_path, program, "f32[N]", "int") as model:

        def call_all():
            for choices in range(300):
                for call in [(torch.rand(3), choices)] * 4:
                    assert_same(model(*call), program(*call))

        graphs = model.driver.counts_during(call_all).graphs
        released = model.driver.counts_during(lambda: model.api["release_memory"](model.instance))
        assert 0 < graphs <= 128 and released.graphs == -graphs


def test_an_observer_gets_each_kernel_with_few_waits(tmp_path):
    with caller_of(tmp_path, stirred, "f32[N]", "int") as model:
        x, seen = model.to_gpu(torch.ones(5)), []
        with model.observed(lambda launch: seen.append(launch.bytes)):
            model(x, 1)
            each, seen[:] = len(seen), []
            counts = model.driver.counts_during(lambda: model(x, 100))
        assert len(seen) == 100 * each and all(seen) and counts.waits <= 3


def test_instances_keep_their_graphs_apart():
    first = quench.compile(script(stirred), ["f32[N]", "int"], target="cuda-emulated")
    for model in [first, first.instance()] * 5:
        x = torch.rand(6)
        assert_same(model(x, 4), stirred(x, 4))
