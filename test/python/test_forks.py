"""What the child of a fork can do with its parent's models."""

import contextlib
import multiprocessing
import threading

import numpy as np
import pytest
import torch
from torch import Tensor, nn

import quench
from harness import script

FOR_EVER = 2**62


def in_child(work):
    def report():
        try:
            sender.send(work())
        except quench.RunError as error:
            sender.send(str(error))

    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe()
    child = context.Process(target=report)
    child.start()
    try:
        assert receiver.poll(120), "the child hangs"
        return receiver.recv()
    finally:
        child.kill()
        child.join()


@contextlib.contextmanager
def calling(model, rounds):
    """Another thread makes call after call, and has begun the first."""
    done, begun = threading.Event(), np.zeros(1, np.float32)

    def serve():
        with contextlib.suppress(quench.RunError):
            while not done.is_set():
                model(begun, rounds)

    thread = threading.Thread(target=serve)
    thread.start()
    try:
        while not begun[0]:
            done.wait(0.001)
        yield
    finally:
        done.set()
        while thread.is_alive():
            quench.cancel(model)
            thread.join(0.01)


def spin(begun: Tensor, rounds: int):
    begun.fill_(1)
    number = 1
    for _ in range(rounds):
        number = (number * 31 + 7) % 1009
    return number


class Counter(nn.Module):
    def __init__(self):
        super().__init__()
        self.begun, self.ended = 0, 0

    def forward(self, begun: Tensor, rounds: int):
        self.begun += 1
        self.ended += int(spin(begun, rounds) >= 0)
        return self.begun - self.ended


@pytest.fixture(scope="module")
def counter():
    return quench.compile(script(Counter()), ["f32[1]", "int"], target="cpu")


def once(model):
    return model(np.zeros(1, np.float32), 1)


def test_a_model_without_state_works_whatever_call_was_running():
    model = quench.compile(script(spin), ["f32[1]", "int"], target="cpu")
    with calling(model, FOR_EVER):
        assert in_child(lambda: once(model)) == 38


def test_the_child_gets_the_state_from_between_two_calls(counter):
    model = counter.instance()
    with calling(model, 10**6):
        assert [in_child(lambda: once(model)) for _ in range(3)] == [0] * 3


def test_the_state_of_a_call_that_does_not_end_is_lost_until_a_reset(counter):
    def recover():
        lost = pytest.raises(quench.RunError, once, model)
        model.state.reset()
        return "the state was lost" in str(lost.value), once(model)

    model = counter.instance()
    with calling(model, FOR_EVER):
        assert in_child(recover) == (True, 0)


def test_webassembly_says_that_it_stays_behind():
    model = quench.compile(script(spin), ["f32[1]", "int"], target="wasm")
    once(model)
    with model._instance._locks[model._instance._owner]:  # As during a call.
        assert "stays in its process" in in_child(lambda: once(model))


def test_children_draw_their_own_numbers_unless_seeded():
    def draw():
        return model(x).tolist()

    def noisy(x: Tensor):
        return torch.rand_like(x)

    model, x = quench.compile(script(noisy), ["f32[4]"], target="cpu"), np.zeros(4, np.float32)
    for _ in range(2):  # Before the parent's first call, and after it.
        draws = [in_child(draw), in_child(draw), draw()]
        assert len(set(map(tuple, draws))) == 3
    model.state.seed(7)
    assert in_child(draw) == draw()
