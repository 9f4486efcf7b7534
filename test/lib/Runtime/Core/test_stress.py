"""The runtime under ThreadSanitizer, and with each of its allocations failing in turn."""

import os
import re
from pathlib import Path
from typing import Dict, List, Optional

import torch
from torch import Tensor, nn

from commands import ROOT, output_of, run
from harness import script

HERE = Path(__file__).parent
CLANG = ["clang++", "-std=c++20", "-gline-tables-only", f"-I{ROOT}", f"-I{ROOT / 'include'}"]


class Busy(nn.Module):
    """Reaches each service of the runtime that allocates."""

    history: List[Tensor]
    names: Dict[str, int]
    last: Optional[Tensor]

    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.arange(16.0).view(4, 4) / 8, requires_grad=False)
        self.register_buffer("total", torch.zeros(4))
        self.history, self.names, self.last = [], {}, None

    def forward(self, x: Tensor, options: Dict[str, int], words: List[str]):
        count = options["count"]
        grown = x[:1] * 2
        assert count >= 0, f"the count is {count}"
        for i in range(count):
            y = (x @ self.weight).t() + i
            y.reshape(-1)[0] = 1
            self.total += y.contiguous().sum(1)
            self.history.insert(0, y[0])
            self.names[words[i % 2].upper() + str(i)] = len(self.history)
            grown = torch.cat([grown, y[:, :1].t()])
        self.last = torch.view_as_complex(grown.view(-1, 2)).real.sort(0)[0]
        sums: List[float] = torch.stack(self.history).sum(1).tolist()
        number = complex(float("1.5"), float(self.total.sum() + grown.sum()))
        return f"{self.names} {sums} {(number, x.size())}", self.weight


def test_an_allocation_may_fail_at_any_point(tmp_path):
    scripted = script(Busy())
    scripted.save(tmp_path / "model.pt")
    command = ["quench", "compile", "model.pt", "-o", "model.so", "--input=f32[N,4]"]
    output_of(*command, cwd=tmp_path, env=os.environ | {"QUENCH_SANITIZE": "1"})
    sources = [HERE / "allocation_failures.cpp", tmp_path / "model.so"]
    output_of(*CLANG, "-fsanitize=address", *sources, cwd=tmp_path)
    count, text = output_of("./a.out", cwd=tmp_path).splitlines()
    x = torch.arange(1.0, 13).view(3, 4)
    assert text == [scripted(x, {"count": n}, ["a", "b"])[0] for n in (10, 2)][-1]
    assert int(count) > 200


def test_the_pool_and_concurrent_instances_have_no_races(tmp_path):
    def program(x: Tensor, weight: Tensor, rounds: int):
        y = x.clone()
        for _ in range(rounds):
            y = x @ weight
            y = y.softmax(1).gt(0) * y.amax(0)
            y = torch.max_pool2d(y[None], 3, 1, 1)[0].sort(1)[0]  # Both use scratch.
        return y

    script(program).save(str(tmp_path / "model.pt"))
    # The sanitizer sees no access that is wider than these 16 bytes.
    options = ["--input=f32[N,K]", "--input=f32[K,K]", "--cpu=x86-64-v2", "--emit=llvm"]
    code = output_of("quench", "compile", tmp_path / "model.pt", *options)
    code = re.sub(
        r"^attributes #\d+ = {(?=.*target-features)", r"\g<0> sanitize_thread", code, flags=re.M
    )
    (tmp_path / "model.ll").write_text(code)
    runtime = ROOT / "lib" / "Runtime"
    parts = [
        *(file for part in ("Core", "State", "Values") for file in runtime.glob(f"{part}/*.cpp")),
        *(runtime / "Platforms" / f"{n}.cpp" for n in ("Linux", "LinuxQuota", "NoDevice")),
    ]
    clang = [*CLANG, "-fsanitize=thread", "-Wno-override-module"]
    output_of(*clang, "-c", "-nostdinc++", *parts, "model.ll", cwd=tmp_path)
    assert "__tsan_unaligned_write16" in output_of("llvm-nm", tmp_path / "model.o")
    output_of(*clang, HERE / "races.cpp", *tmp_path.glob("*.o"), cwd=tmp_path)
    output_of(tmp_path / "a.out")
    misused = run(tmp_path / "a.out", "misuse", env={"TSAN_OPTIONS": "halt_on_error=1"})
    assert "data race" in misused.stderr
