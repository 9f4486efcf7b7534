"""State across calls, methods and instances, and the memory that it all takes."""

from typing import Dict, List, Optional

import pytest
import torch
from torch import Tensor, nn

import quench
from harness import assert_same, check, raises, reloaded, script


class Stream(nn.Module):
    history: List[Tensor]
    counts: Dict[str, int]
    last: Optional[Tensor]

    def __init__(self):
        super().__init__()
        self.mix = nn.Linear(3, 3)
        self.register_buffer("level", torch.zeros(2, 3))
        self.register_buffer("front", self.level[0])
        self.carry = torch.zeros(0)
        self.history, self.counts, self.last, self.calls = [], {"seen": 0}, None, 0

    def forward(self, x: Tensor, label: str):
        self.calls += 1
        self.counts[label] = (self.counts[label] if label in self.counts else 0) + 1
        self.level += self.mix(x).mean(0)
        if x.size(0) > 3:
            raise ValueError("chunk " + label + " is too long")
        joined = x if len(self.carry) == 0 else torch.cat([self.carry, x])
        self.carry = joined[-2:] * 0.5
        self.history.append(self.carry)
        if len(self.history) > 3:
            self.history.pop(0)
        previous = self.last
        if previous is not None:
            previous.add_(1)  # Also an element of the history.
        self.last = self.history[-1]
        return torch.cat(self.history) + self.front, self.calls, self.counts[label], x[2]

    @torch.jit.export
    def forget(self):
        self.level.zero_()
        self.calls = 0

    @torch.jit.export
    def nudge(self, by: Tensor):
        self.front.add_(by)

    @torch.jit.export
    def unsupported(self):
        return torch.linalg.ldl_factor(self.mix.weight)


INPUTS = ["f32[N,3]", "str"]


@pytest.fixture(scope="module")
def stream():
    scripted = script(Stream())
    return scripted, quench.compile(scripted, methods={"forward": INPUTS, "nudge": ["f32[3]"]})


def chunks(count):
    return [(torch.randn(3, 3), "ab"[i % 2]) for i in range(count)]


def test_attributes_and_buffers_persist_also_after_a_raise():
    check(
        Stream(),
        INPUTS,
        *chunks(2),
        raises(torch.randn(4, 3), "a"),
        raises(torch.randn(1, 3), "c"),
        *chunks(4),
    )


def test_methods_share_the_state_and_those_that_need_no_types_come_along(stream):
    model, reference = stream[1].instance(), reloaded(stream[0])
    for call in chunks(3):
        for each in (model, reference):
            each.forget()
            each.nudge(call[0][0])
        assert_same(model(*call), reference(*call))
    with pytest.raises(AttributeError, match="no method 'unsupported' was compiled"):
        model.unsupported()


def test_instances_are_independent_and_reset(stream):
    first, second, calls = stream[1].instance(), stream[1].instance(), chunks(3)
    expected = [first(*call) for call in calls]
    assert_same([second(*call) for call in calls], expected)
    first.state.reset()
    assert_same([first(*call) for call in calls], expected)


def test_saved_state_keeps_what_is_shared(stream, tmp_path):
    first, second = stream[1].instance(), stream[1].instance()
    for call in chunks(4):
        first(*call)
    first.state.save(tmp_path / "state")
    second.state.load(tmp_path / "state")
    for call in chunks(3):
        assert_same(second(*call), first(*call))


def test_bad_saved_state_changes_nothing(stream, tmp_path):
    model, twin, path = stream[1].instance(), stream[1].instance(), tmp_path / "state"
    model.state.save(path)
    whole = path.read_bytes()
    quench.compile(script(nn.ReLU()), ["f32[N]"]).state.save(path)
    cases = [
        (path.read_bytes(), "another model"),
        (whole[:-9], "cut off or damaged"),
        (whole[:8], "cut off or damaged"),
        (whole[:40] + b"\xff" + whole[41:], "cut off or damaged"),
        (b"qnhstat3" + whole[8:], "a newer format"),
        (b"", "not a saved state"),
    ]
    for (contents, complaint), call in zip(cases, chunks(6)):
        path.write_bytes(contents)
        with pytest.raises(quench.RunError, match=complaint):
            model.state.load(path)
        assert_same(model(*call), twin(*call))


def test_streaming_calls_leave_the_heap_where_it_was(stream):
    model = stream[1].instance()
    calls = [(torch.randn(rows, 3), label) for rows, label in zip([3, 4, 1, 3, 3], "abcab")]

    def run(count):
        failures = 0
        for i in range(count):
            try:
                model(*calls[i % 5])
            except quench.RunError:
                failures += 1
        return failures, model.state.memory_in_use()

    _, before = run(10)
    assert run(100_000) == (40_000, before)
    assert before > 0


def test_result_outlives_its_model():
    class Table(nn.Module):
        def __init__(self):
            super().__init__()
            self.rows = torch.arange(6.0).view(2, 3)

        def forward(self):
            return self.rows, self.rows + 1

    model = quench.compile(script(Table()))
    model.instance()()[0].zero_()
    rows, shifted = model()
    del model
    assert_same((rows, shifted), Table()())


def test_large_results_of_any_lifetime_keep_their_memory_apart():
    def program(x: Tensor, count: int):
        return (x + torch.arange(count)).cumsum(0)

    model = quench.compile(script(program), ["i64[]", "int"])
    held = {}
    for step, count in enumerate([*torch.randint(3000, 60000, (200,)).tolist(), 9_000_000]):
        held[count % 17] = model(torch.tensor(step), count), program(torch.tensor(step), count)
    assert all(torch.equal(*pair) for pair in held.values())
    held.clear()
    assert model.state.memory_in_use() == 0


@pytest.mark.parametrize("target", ["cpu", "cuda-emulated"])
def test_a_weight_that_is_returned_is_the_models_own(target):
    class Tied(nn.Module):
        def __init__(self):
            super().__init__()
            self.table = nn.Buffer(torch.randn(20, 20))

        def forward(self, x: Tensor):
            return x @ self.table, self.table[1], self.table * 2

    scripted, x = script(Tied()), torch.randn(2, 20)
    model, reference = quench.compile(scripted, ["f32[B,20]"], target=target), reloaded(scripted)
    before = model.instance()(x)
    for each in (model, reference):
        for result in each(x):
            result.add_(1)
    assert_same(model(x), reference(x))
    assert_same(model.instance()(x), before)
