"""Our own mathematical functions, which serve WebAssembly and GPUs, against the C library's."""

import math

import pytest
import torch

from formulas import EDGES, assert_each_same, compare
from harness import check


@pytest.mark.parametrize("target", ["wasm", "cuda-emulated"])
def test_functions_of_tensors(target):
    sizes = 10 ** torch.cat([torch.linspace(-3, 2.8, 300), torch.linspace(-300, 300, 200)]).double()
    near_zeros = torch.tensor(
        [math.pi, math.pi / 2, 1e22, 6381956970095103 * 2.0**797, 5e-324], dtype=torch.float64
    )
    x = torch.cat([sizes, -sizes, near_zeros, torch.tensor(EDGES).double().repeat(len(EDGES))])
    y = torch.cat(
        [
            torch.randn(len(x) - len(EDGES) ** 2) * 9,
            torch.tensor(EDGES).repeat_interleave(len(EDGES)),
        ]
    ).double()
    names = "sin cos tan asin acos atan tanh erf expm1 log10".split()
    compare(
        ";".join(f"x.{name}()" for name in names)
        + "; x.clamp(-700, 700).sinh(); x.clamp(-700, 700).cosh();"
        "x.pow(y); x.pow(y.round()); x.atan2(y);"
        "x.fmod(y); x.float().sin(); x.float().fmod(y.float() + 20)",
        {"x": x, "y": y},
        same=assert_each_same,
        target=target,
    )


def test_functions_of_numbers():
    def program(x: float):
        logs = math.log(x), math.log1p(x), math.exp(-x), math.erfc(x), math.erfc(-x)
        return logs, math.asinh(-x), math.acosh(1 + x), math.atanh(x / (1 + 2 * x))

    model = check(program, ["float"], (0.5,), target="wasm")
    for x in [1e-300, 1e-9, 0.3, 1.0, 1.01, 2.5, 26.0, 700.0, 1e200]:
        (logs, *rest), (want_logs, *want_rest) = model(x), program(x)
        assert [*logs, *rest] == pytest.approx([*want_logs, *want_rest], rel=1e-14, abs=0)
