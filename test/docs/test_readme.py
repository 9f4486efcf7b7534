"""The README's first example is a working program with one line changed."""

import re

import torch

import quench
from benchmarks.models.transducer import Sizes, Transducer
from commands import ROOT
from harness import script


def test_the_first_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script(Transducer(Sizes(240, 8, 8, 8, 5))).save("rnnt.pt")
    audio, lengths = torch.randn(6, 1, 240), torch.tensor([6])
    kind, program = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "README.md").read_text(), re.S)[0]
    assert kind == "python" and "quench.jit.load(" in program
    exec(program, names := {"audio": audio, "lengths": lengths})
    expected = torch.jit.load("rnnt.pt")(audio, lengths)
    assert names["tokens"] == quench.load("rnnt.so")(audio, lengths) == expected
