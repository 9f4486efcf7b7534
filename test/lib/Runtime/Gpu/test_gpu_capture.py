"""A call on a stream that the caller is capturing becomes a part of the caller's graph."""

import contextlib
from typing import List

import pytest
import torch
from torch import Tensor, nn

from benchmarks.gpu.runner.compiled import RunError
from gpu_caller import Caller, caller_of
from harness import assert_same


@contextlib.contextmanager
def capturing(model):
    """Starts from an idle GPU, as `torch.cuda.graph` does."""
    assert model.driver.waitForAll() == 0
    model.use_stream(model.driver.stream())
    with model.driver.capturing(model.stream) as graph:
        yield graph
    assert graph.status == 0


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.table, self.linear = nn.Embedding(9, 3), nn.Linear(3, 3)

    def forward(self, ids: Tensor, scale: float):
        x = self.linear(self.table(ids)).softmax(-1)
        return (x * torch.tensor([scale, 2.0, 3.0])).sum(0) + x.sum()


@pytest.mark.parametrize("is_warm", [False, True])
def test_a_replay_computes_on_new_contents_whatever_else_has_run(tmp_path, is_warm):
    network = Network().requires_grad_(False)
    with caller_of(tmp_path, network, "i64[N]", "float") as model:
        ids, other = (model.to_gpu(torch.zeros(count).long()) for count in (5, 4))
        for _ in range(5 * is_warm):
            model(ids, 1.0)
        results = []
        with capturing(model) as graph:
            counts = model.driver.counts_during(
                lambda: results.extend([model(ids, 4.0), model(other, 5.0)])
            )
        assert counts.launches == 0
        assert counts.waits == (not is_warm), "only the weights go up first, on another stream"
        model.drop_results()
        model.api["release_memory"](model.instance)
        for _ in range(2):
            outside = model(other, 6.0)
            model.write(ids, given := torch.randint(9, (5,)))
            assert graph.replay() == 0
            assert_same(model.fetch(results[0]), network(given, 4.0))
            assert_same(model.fetch(results[1]), network(torch.zeros(4).long(), 5.0))
            assert_same(model.fetch(outside), network(torch.zeros(4).long(), 6.0))


def test_a_bad_index_in_a_replay_is_an_assertion(tmp_path, capfd):
    with caller_of(tmp_path, Network(), "i64[N]", "float"):
        model = Caller((tmp_path / "built.so").read_bytes(), tmp_path / "doomed.so")
    with model.driver:
        ids = model.to_gpu(torch.zeros(5).long())
        with capturing(model) as graph:
            model(ids, 1.0)
        model.write(ids, torch.tensor([0, 1, 9, 3, 4]))
        assert graph.replay() == 710
    assert "out of range for 9 embeddings\n  at " in capfd.readouterr().err


class Accumulator(nn.Module):
    def __init__(self):
        super().__init__()
        self.total, self.cache = torch.arange(3.0), torch.zeros(4, 3)

    def forward(self, x: Tensor, place: Tensor, reads: bool):
        if reads:
            return torch.full([3], float(self.total[0]))
        self.total += x
        self.cache.index_copy_(0, place, self.total[None])
        return self.cache.sum(0)


def test_each_replay_writes_to_the_state(tmp_path):
    reference, ones, place = Accumulator(), torch.ones(3), torch.tensor([0])
    with caller_of(tmp_path, Accumulator(), "f32[3]", "i64[1]", "bool") as model:
        x, at = model.to_gpu(ones), model.to_gpu(place)
        with capturing(model), pytest.raises(RunError, match="call the model once before"):
            model(x, at, False)
        assert_same(model.fetch(model(x, at, True)), reference(ones, place, True))
        with capturing(model) as graph:
            result = model(x, at, False)
        for row in (1, 3, 1):
            model.write(at, place := torch.tensor([row]))
            assert graph.replay() == 0
            assert_same(model.fetch(result), reference(ones, place, False))
            assert_same(model.fetch(model(x, at, True)), reference(ones, place, True))
        model.check(model.api["reset_state"](model.instance) == 0)
        model.api["release_memory"](model.instance)
        assert graph.replay() == 0


class Unfit(nn.Module):
    log: List[int]

    def __init__(self):
        super().__init__()
        self.kept, self.calls, self.log = torch.ones(3), 0, [0]

    def forward(self, x: Tensor, y: Tensor, way: int):
        x = x + self.kept
        if way == 1:
            x = x * float(x[0])
        elif way == 2:
            self.kept = x
        elif way == 3:
            self.calls += 1
        elif way == 4:
            self.log.append(1)
        elif way == 5:
            x = x + torch.rand(3)
        elif way == 6:
            x = x + y
        return x + self.calls + len(self.log) + float(y[0])


def test_what_a_graph_cannot_hold_is_an_error_that_spoils_nothing(tmp_path):
    reasons = ["needs a value from the GPU here\n  at ", *["assigns an attribute"] * 3]
    reasons += ["draws random numbers", "memory on the host"]
    ones = torch.ones(3)
    with caller_of(tmp_path, Unfit(), "f32[3]", "f32[3]", "int") as model:
        x = model.to_gpu(ones)
        with capturing(model) as graph:
            for way, reason in enumerate(reasons, 1):
                with pytest.raises(RunError, match=f"cannot be captured .*{reason}"):
                    model(x, ones, way)
            result = model(x, ones, 0)
        assert graph.replay() == 0
        assert_same(model.fetch(result), Unfit()(ones, ones, 0))
        assert_same(model.fetch(model(x, ones, 1)), Unfit()(ones, ones, 1))


def test_a_call_on_another_stream_leaves_a_capture_alone(tmp_path):
    with caller_of(tmp_path, nn.Softmax(0), "f32[N]") as model:
        with model.driver.capturing(model.driver.stream()) as graph:
            x = torch.rand(5)
            assert_same(model(x), x.softmax(0))
            model.close()
        assert graph.status == 0


class Ring(nn.Module):
    def __init__(self):
        super().__init__()
        self.place, self.cache = torch.tensor([0]), torch.zeros(3, 2)

    def forward(self, x: Tensor):
        self.cache[self.place] = x
        self.place.add_(1).remainder_(3)
        return self.cache * 1


def test_a_replay_indexes_by_a_position_in_the_state(tmp_path):
    reference = Ring()
    with caller_of(tmp_path, Ring(), "f32[2]") as model:
        x = model.to_gpu(given := torch.rand(2))
        model(x), reference(given)
        with capturing(model) as graph:
            result = model(x)
        for _ in range(4):
            model.write(x, given := torch.rand(2))
            assert graph.replay() == 0
            assert_same(model.fetch(result), reference(given))
