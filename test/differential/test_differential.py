"""A few random programs agree with LibTorch, and a wrong operator is found and shown small."""

import functools

import torch

import quench
from differential.find_faults import settings_for
from differential.kernels import draw_kernel
from differential.language import draw_program
from differential.networks import draw_network
from differential.program import Program
from differential.shrink import shrink
from differential.trial import Setting, trial


def assert_agree(programs, settings):
    outcome = trial(programs, settings)
    assert not outcome.faults, "\n".join(map(str, outcome.faults))
    calls = sum(len(program.calls) for program in programs) * len(settings)
    assert outcome.counts["calls that agree"] > calls / 2


def test_programs():
    assert_agree([draw_program(seed) for seed in range(10)], settings_for("programs", "cpu"))


def test_networks():
    assert_agree([draw_network(seed) for seed in range(4)], settings_for("networks", "cpu"))


def test_kernels():
    assert_agree([draw_kernel(seed) for seed in range(6)], settings_for("kernels", "cpu"))


def test_a_later_write_to_a_kept_argument_is_no_fault():
    calls = [{"x": torch.ones(3)}, {"x": torch.ones(3)}]
    body = "self.cache.zero_()\nself.cache = x\nreturn 0"
    assert_agree(
        [Program("kept", body, {"x": "f32[3]"}, calls, {"cache": torch.ones(3)})], [Setting()]
    )


def test_a_fault_is_found_and_shrunk(tmp_path, monkeypatch):
    (tmp_path / "wrong.py").write_text("def neg(self: Tensor) -> Tensor:\n    return self * 1\n")
    wrong = functools.partial(quench.compile, ops=tmp_path / "wrong.py")
    monkeypatch.setattr(quench, "compile", wrong)
    drawn = draw_program(0)
    program = Program("wrong", "t = x + 1\nreturn (x.neg(), t)", drawn.types, drawn.calls, {})
    (fault,) = trial([program], [Setting()]).faults
    assert shrink(fault).program.body == "return x.neg()"
