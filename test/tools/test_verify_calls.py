"""Which calls `quench verify` makes: sizes that a model takes, several methods, and sequences."""

from typing import List, Optional

import numpy as np
import pytest
import torch
from torch import Tensor, nn

from commands import output_of, run
from harness import script


def compared_calls(report):
    lines = report.splitlines()
    return [
        call.split(": ")[-1]
        for call, outcome in zip(lines, lines[1:], strict=False)
        if outcome.startswith("  result") and not call.startswith(" ")
    ]


def verify(folder, model, *options):
    script(model).save(str(folder / "model.pt"))
    return output_of("quench", "verify", "model.pt", *options, cwd=folder)


def test_a_size_that_only_the_last_layer_fixes(tmp_path):
    model = nn.Sequential(nn.Conv2d(3, 1, 5), nn.Flatten(), nn.Linear(173 * 173, 2))
    calls = compared_calls(verify(tmp_path, model, "--input=f32[B,C,S,S]"))
    assert len(calls) == 3 and all(call.endswith(",3,177,177])") for call in calls)


def test_numbers_from_messages_and_from_the_code(tmp_path):
    def program(x: Tensor, rate: int):
        assert rate in (22050, 44100), "unsupported rate"
        assert x.size(1) == rate // 50, f"got {x.size(1)} samples, and not {rate // 50}"
        return x * rate

    calls = compared_calls(verify(tmp_path, program, "--input=f32[B,T]"))
    assert {call.split(",", 1)[1] for call in calls} == {"441], 22050)", "882], 44100)"}


def test_the_shape_of_a_recurrent_state(tmp_path):
    class Recurrent(nn.Module):
        def __init__(self):
            super().__init__()
            self.lstm = nn.LSTM(5, 6, num_layers=3)

        def forward(self, x: Tensor, hidden: Tensor, cell: Tensor):
            return self.lstm(x, (hidden, cell))[0]

    calls = compared_calls(verify(tmp_path, Recurrent(), *["--input=f32[?,?,?]"] * 3))
    assert "forward(f32[2,32,5], f32[3,32,6], f32[3,32,6])" in calls


def test_sizes_and_lengths_that_must_agree(tmp_path):
    def program(x: Tensor, y: Tensor, lengths: Tensor):
        assert x.size(1) % 48 == 0
        assert bool((lengths == x.size(1)).all())
        return torch.stack([x, y]).sum((0, 2)) / lengths

    types = "--input=f32[?,?]", "--input=f32[?,?]", "--input=i64[?]"
    assert "forward(f32[2,48], f32[2,48], i64[2])" in verify(tmp_path, program, *types)


def test_the_search_ends_for_a_model_that_takes_nothing(tmp_path):
    def program(x: Tensor):
        assert bool(x.sum() > 1e9)
        return x

    script(program).save(str(tmp_path / "model.pt"))
    done = run("quench", "verify", tmp_path / "model.pt", "--input=f32[N]")
    assert done.returncode == 1 and "nothing was compared" in done.stderr


class Stream(nn.Module):
    past: List[Tensor]

    def __init__(self):
        super().__init__()
        self.past = []

    def forward(self, x: Tensor, gain: Optional[float] = None):
        self.past.append(x.tanh())
        return x if gain is None else x * gain

    @torch.jit.export
    def flush(self):
        whole = torch.cat(self.past)
        self.past.clear()
        return whole


@pytest.fixture(scope="module")
def stream(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stream")
    script(Stream()).save(folder / "model.pt")
    np.save(folder / "x.npy", np.arange(3, dtype=np.float32))
    (folder / "wrong.py").write_text("def tanh(x: Tensor) -> Tensor:\n    return x / 2\n")
    return folder


def test_the_users_calls_carry_the_state(stream):
    calls = "--method forward x.npy None --method forward x.npy 0.5 --method flush".split()
    report = output_of("quench", "verify", "model.pt", *calls, cwd=stream)
    assert compared_calls(report) == ["forward(f32[3], None)", "forward(f32[3], 0.5)", "flush()"]
    assert " f32[6] " in report and report.endswith("3 calls match LibTorch\n")


def test_a_made_up_sequence_finds_a_fault_in_the_state(stream):
    command = "quench verify model.pt --input=f32[N] --method flush".split()
    assert "call 6: flush()" in output_of(*command, cwd=stream)
    done = run(*command, "--ops=wrong.py", cwd=stream)
    assert done.returncode == 1 and "3 of 11 calls differ" in done.stderr
    assert "part in aten::tanh, in call 1:" in done.stdout


def test_each_method_must_have_been_compared(stream):
    done = run(*"quench verify model.pt --method flush --method forward x.npy".split(), cwd=stream)
    assert done.returncode == 1 and "every call of flush raised" in done.stderr


def test_arguments_may_come_before_the_first_method(tmp_path):
    np.save(tmp_path / "x.npy", np.ones(3, np.float32))
    model = nn.Sequential(nn.Linear(3, 2), nn.Linear(2, 5))
    report = verify(tmp_path, model, "x.npy", "--method", "0.forward")
    assert compared_calls(report) == ["0.forward(f32[3])"]


def test_a_method_has_one_list_of_types(stream):
    done = run(*"quench verify m.pt --input=f32[2] --method forward --input=f32[3]".split())
    assert done.returncode == 2 and "two lists of types" in done.stderr
