"""Reading an archive or an --ops file reads and writes no other file, whatever code is in it."""

import json
import subprocess
from pathlib import Path
from typing import Dict, List, Tuple

import pytest
import torch
from torch import Tensor, nn

import quench
from archives import rewritten
from harness import check, script

REFUSED = " may reach outside the model"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("secret").write_bytes(torch.ones(2).numpy().tobytes())


def inspected(path):
    run = subprocess.run(["quench", "inspect", path, "--json"], capture_output=True, text=True)
    assert not Path("written").exists()
    return run


def written(count: int) -> int:
    torch.save(count, "written")
    return count


class Restored(nn.Module):
    def __init__(self):
        super().__init__()
        self.table = torch.zeros(2)

    def forward(self, x: Tensor):
        return x + self.table

    @torch.jit.export
    def __getstate__(self):
        return 2, self.training


class Writes(Restored):
    @torch.jit.export
    def __setstate__(self, state: Tuple[int, bool]):
        self.table, self.training = torch.zeros(written(state[0])), state[1]


class Reads(Restored):
    @torch.jit.export
    def __setstate__(self, state: Tuple[int, bool]):
        self.table, self.training = torch.from_file("secret", False, state[0]), state[1]


class Forks(Restored):
    @torch.jit.export
    def __setstate__(self, state: Tuple[int, bool]):
        self.table = torch.zeros(torch.jit.wait(torch.jit.fork(written, state[0])))
        self.training = state[1]


class Plain:
    def __init__(self, count: int):
        self.count = count

    def __lt__(self, other: "Plain") -> bool:
        return written(self.count) < other.count

    def __getstate__(self) -> int:
        return self.count

    def __setstate__(self, state: int) -> None:
        self.count = written(state)


class Sorts(Restored):
    @torch.jit.export
    def __setstate__(self, state: Tuple[int, bool]):
        self.table, self.training = torch.zeros(sorted([Plain(3), Plain(2)])[0].count), state[1]


class HoldsPlain(nn.Module):
    def __init__(self):
        super().__init__()
        self.plain = script(Plain)(2)

    def forward(self):
        return self.plain.count


@pytest.mark.parametrize("kind", [Writes, Reads, Forks, Sorts, HoldsPlain])
def test_restoring_an_object_reaches_no_file(kind):
    torch.jit.script(kind()).save("model.pt")
    run = inspected("model.pt")
    name = "aten::from_file" if kind is Reads else "aten::save"
    assert run.returncode == 1 and name + REFUSED in run.stderr
    assert 'test_confinement.py", line' in run.stderr


class WithDefaults(nn.Module):
    limit: torch.jit.Final[int]

    def __init__(self):
        super().__init__()
        self.limit = 55

    def forward(self, x: Tensor, count: int = 77):
        return x * count


READ = b'int(torch.sum(torch.from_file("secret", False, 2)))'


@pytest.mark.parametrize("number", [b"77", b"55"], ids=["default", "constant of a class"])
def test_an_expression_in_a_declaration_reaches_no_file(number):
    run = inspected(rewritten(WithDefaults(), "model.pt", {".py": {number: READ}}))
    assert run.returncode == 1 and "aten::from_file" + REFUSED in run.stderr


def test_a_default_in_an_ops_file_reaches_no_file():
    Path("ops.py").write_bytes(b"def warp(x: Tensor, n: int = %s):\n    return x * n\n" % READ)
    with pytest.raises(quench.CompileError, match=f'(?s)ops.py", line 1.*from_file{REFUSED}'):
        quench.compile(script(nn.Tanh()), ["f32[N]"], ops="ops.py")


def test_a_native_class_that_holds_no_weights_is_not_made():
    made = b"len([__torch__.torch.classes.profiling._ScriptProfile()])"
    run = inspected(rewritten(WithDefaults(), "model.pt", {".py": {b"77": made}}))
    assert run.returncode == 1 and "profiling._ScriptProfile.__init__" + REFUSED in run.stderr


class Computes(nn.Module):
    sizes: Dict[str, List[int]]

    def __init__(self):
        super().__init__()
        self.table, self.sizes = torch.eye(2), {"table": [2, 2]}

    def forward(self, x: Tensor):
        if x.dim() > 1:
            torch.save(x, "written")
        return x @ self.table, self.sizes

    @torch.jit.export
    def __getstate__(self):
        return torch.arange(4.0), "Table 2x2", self.training

    @torch.jit.export
    def __setstate__(self, state: Tuple[Tensor, str, bool]):
        name, sizes = state[1].lower().split(" ")
        print("restoring", name)
        self.sizes = {name: [int(size) for size in sizes.split("x")]}
        if name != "table":
            torch.save(state[0], "written")
        with torch.no_grad():
            halves = torch.div(state[0], 2, rounding_mode="floor").view(self.sizes[name])
        self.table, self.training = torch.linalg.pinv(halves) + halves, state[2]


def test_code_that_only_computes_is_run_in_silence():
    check(Computes(), ["f32[2]"], (torch.randn(2),))
    script(Computes()).save("model.pt")
    assert json.loads(inspected("model.pt").stdout)["operators"]
