"""Arithmetic on the tensors of rank 0 in which a trace keeps its sizes."""

import pytest
import torch
from torch import Tensor, nn

from commands import output_of
from harness import check, raises, script


class Heads(nn.Module):
    def forward(self, x):
        batch, length, width = x.shape
        each = torch.div(width, 4, rounding_mode="trunc")
        heads = x.view(batch * length, 4, each).softmax(2)
        rest = torch.zeros(width // 3 + 1, width % 5 - 1)
        return heads.view(batch, length, each * 4), rest


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning")
def test_sizes_stay_known(tmp_path):
    traced = torch.jit.trace(Heads().eval(), torch.randn(2, 3, 32))
    check(traced, ["f32[B,T,32]"], (torch.randn(3, 5, 32),), (torch.randn(1, 1, 32),))
    check(traced, ["f32[B,T,W]"], (torch.randn(3, 5, 12),), raises(torch.randn(3, 5, 6)))
    traced.save(tmp_path / "model.pt")
    code = output_of("torch-to-mlir", tmp_path / "model.pt", "--input=f32[B,T,32]", "--emit=nd")
    assert "!nd.tensor<?x4x8xf32>" in code and "!nd.tensor<11x1xf32>" in code
    assert "nd.load" not in code


def test_signs_and_wrapping():
    def program(a: int, b: int):
        x, y = torch.tensor(a), torch.tensor(b)
        by_known = [x // 3, x % 3, x // -3, x % -3, torch.div(x, 3, rounding_mode="trunc")]
        return [x + y, x - y, torch.add(x, y, alpha=2), 5 - x, x * y, x // y, x % y], by_known

    pairs = [(7, 2), (-7, 2), (7, -2), (-7, -2), (0, 5), (2**62 + 1, 2**62), (-(2**63), 3)]
    check(program, ["int", "int"], *pairs, raises(1, 0))


def test_writes_count():
    def program(n: int, rounds: int):
        x = torch.tensor(n)
        doubled = x * 2
        doubled[None].add_(1)
        seen = [int(doubled + x)]
        for _ in range(rounds):
            seen.append(int(x * 3))
            x += 1
        return seen, int(x - 1)

    check(program, ["int", "int"], (4, 0), (4, 3))


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning")
def test_a_constant_that_is_written_is_read_anew():
    divisor = torch.tensor(2)

    def program(x: Tensor):
        before = torch.div(x.size(0), divisor, rounding_mode="floor")
        divisor.add_(x.size(0))
        return before + 0, torch.div(x.size(0) * 100, divisor, rounding_mode="floor")

    traced = torch.jit.trace(program, torch.ones(1), check_trace=False)
    check(script(traced), ["f32[N]"], (torch.ones(9),))
