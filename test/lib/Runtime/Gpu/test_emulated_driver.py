"""The emulated driver must reject what NVIDIA forbids, or the other tests prove little."""

import ctypes
import shutil

import numpy as np
import pytest
import torch
from torch import Tensor, nn

import quench
from commands import compile_to
from emulated_gpu import Driver, counts_of
from harness import script

RACE, BAD_ADDRESS, UNSUPPORTED, INVALIDATED = 401, 700, 900, 901


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    path = tmp_path_factory.mktemp("driver") / "relu.so"
    return compile_to(path, script(nn.ReLU()), "--input=f32[N]", "--target=cuda-emulated")


@pytest.fixture
def driver(built, tmp_path):
    with Driver(shutil.copy(built, tmp_path)) as opened:
        yield opened


def test_launches_and_waits_are_counted():
    def program(x: Tensor, rounds: int):
        for _ in range(rounds):
            x = x + float(x[0] * 2)
        return x

    model = quench.compile(script(program), ["f32[N]", "int"], target="cuda-emulated")
    counts = counts_of(model, torch.ones(3), 4)
    assert (counts.launches, counts.waits) == (8, 5)


def test_bad_arguments_are_rejected(built, tmp_path):
    driver, place = Driver(shutil.copy(built, tmp_path)), ctypes.byref(ctypes.c_uint64())
    assert driver.allocate(place, 8) == 3  # Not initialised.
    assert driver.init(0) == 0 and driver.allocate(place, 8) == 201  # No context.
    with driver:
        memory = driver.new(8)
        assert driver.allocate(place, 0) == driver.free(memory + 4) == 1
        assert driver.upload(memory + 4, place, 8, 0) == 1
        assert driver.upload(memory, place, 8, 99) == driver.launch(*[0] + [1] * 6 + [0] * 4) == 400
        assert driver.wait(99) == driver.record(99, 0) == 400 and driver.wait(0) == 0
        assert [driver.free(memory), driver.free(memory)] == [0, 1]


def test_memory_is_not_freed_before_its_work_is_waited_for(driver):
    memory = driver.new(8)
    assert driver.fill(memory, 0, 8, 0) == driver.free(memory) == 0
    assert driver.wait(0) == BAD_ADDRESS


def test_pageable_memory_is_in_use_until_the_wait(driver):
    memory, source, target = driver.new(8), np.ones(2, np.float32), np.zeros(2, np.float32)
    assert driver.upload(memory, source.ctypes.data, 8, 0) == 0
    assert driver.download(target.ctypes.data, memory, 8, 0) == 0
    assert not target.any() and driver.wait(0) == 0 and target.all()
    assert driver.upload(memory, source.ctypes.data, 8, 0) == 0
    source[1] = 2
    assert driver.wait(0) == RACE


@pytest.mark.parametrize("order", ["none", "event", "earlier event", "wait"])
def test_streams_are_ordered_only_by_events_and_waits(driver, order):
    memory, event = driver.new(8), driver.made("createEvent", 2)
    first, second = driver.stream(), driver.stream()
    assert driver.record(event, first) == driver.fill(memory, 0, 8, first) == 0
    if order == "event":
        assert driver.record(event, first) == 0
    if order != "none":
        assert (driver.wait(first) if order == "wait" else driver.orderAfter(second, event, 0)) == 0
    assert driver.fill(memory, 1, 8, second) == 0
    assert driver.wait(second) == (0 if order in ("event", "wait") else RACE)


@pytest.mark.parametrize("call", ["wait", "context", "allocate", "event", "pageable"])
def test_a_forbidden_call_spoils_a_capture(driver, call):
    stream, memory, event = driver.stream(), driver.new(8), driver.made("createEvent", 2)
    place = ctypes.byref(ctypes.c_uint64())
    with driver.capturing(stream) as graph:
        status = {
            "wait": lambda: driver.wait(stream),
            "context": driver.waitForAll,
            "allocate": lambda: driver.allocate(place, 8),
            "event": lambda: driver.orderAfter(stream, event, 0),
            "pageable": lambda: driver.upload(memory, place, 8, stream),
        }[call]()
    assert status in (UNSUPPORTED, INVALIDATED) and graph.status == INVALIDATED


def test_a_replay_finds_that_its_memory_was_freed(driver):
    stream, memory = driver.stream(), driver.new(8)
    with driver.capturing(stream) as graph:
        assert driver.fill(memory, 0, 8, stream) == 0
    assert np.isnan(driver.fetch(memory, 2)).all()
    assert graph.status == graph.replay() == 0 and not driver.fetch(memory, 2).any()
    assert driver.free(memory) == 0 and graph.replay() == BAD_ADDRESS
