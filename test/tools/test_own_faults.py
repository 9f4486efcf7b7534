"""Invalid code is reported as Quench's bug. A faulty operator library stands for such a bug."""

import shutil
from pathlib import Path

import torch
from torch import Tensor

from commands import ROOT, output_of, run

FAULTY = """
import torch
from torch import Tensor

from . import nd


def relu(self: Tensor) -> Tensor:
    return nd.map("and", [self, self], self.dtype)
"""


def program(x: Tensor):
    return torch.relu(x)


def test_a_failed_verifier_is_our_bug_at_the_models_line(tmp_path):
    build = Path(shutil.which("quench")).parents[1]
    for folder in "bin", "share/quench":
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "lib").symlink_to(build / "lib")
    compiler = shutil.copy(build / "bin/quench", tmp_path / "bin")
    (tmp_path / "faulty.py").write_text(FAULTY)
    sources = ROOT / "lib/Operators/core/nd.py", tmp_path / "faulty.py"
    library = tmp_path / "share/quench/operators.mlirbc"
    output_of(build / "libexec/quench-build-operators", library, *sources)
    torch.jit.script(program).save(str(tmp_path / "model.pt"))
    done = run(compiler, "compile", "model.pt", "--input=f32[N]", "-o", "model.so", cwd=tmp_path)
    assert done.returncode == 3, done.stderr
    assert f"test_own_faults.py:{program.__code__.co_firstlineno + 1}:" in done.stderr
    assert "'nd.map' op" in done.stderr and "a bug in Quench" in done.stderr
