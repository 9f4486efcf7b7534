"""Invalid code is reported as Quench's bug. A faulty operator library stands for such a bug."""

import torch
from torch import Tensor

from commands import run
from operator_library import compiler_with, edited


def program(x: Tensor):
    return torch.relu(x)


def test_a_failed_verifier_is_our_bug_at_the_models_line(tmp_path):
    header = "def relu(self: Tensor) -> Tensor:\n"
    fault = '    return nd.map("and", [self, self], self.dtype)\n'
    compiler = compiler_with(tmp_path, edited("nn/activations.py", header, header + fault))
    torch.jit.script(program).save(str(tmp_path / "model.pt"))
    done = run(compiler, "compile", "model.pt", "--input=f32[N]", "-o", "model.so", cwd=tmp_path)
    assert done.returncode == 3, done.stderr
    assert f"test_own_faults.py:{program.__code__.co_firstlineno + 1}:" in done.stderr
    assert "'nd.map' op" in done.stderr and "a bug in Quench" in done.stderr
