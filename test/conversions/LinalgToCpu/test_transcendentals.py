"""The polynomials against the exact values, over the whole range of floats."""

import math

import numpy as np
import pytest
import torch
from torch import Tensor

import quench
from harness import script

EDGES = [0.0, -0.0, 1.0, -1.0, 2.0, -3.0, 0.5, 1e-40, -1e-40, 3e38, math.inf, -math.inf, math.nan]


def samples(dtype):
    everywhere = torch.arange(-(2**31), 2**31, 65521).int().view(torch.float32)
    near = torch.cat([torch.linspace(-110, 110, 20001), torch.linspace(-1, 1, 5001)])
    return torch.cat([everywhere, near, torch.tensor(EDGES)]).to(dtype)


def assert_within(units, got, exact, what):
    want, limits = exact.to(got.dtype), torch.finfo(got.dtype)
    tolerances = {"rtol": units * limits.eps, "atol": 2 * limits.eps * limits.tiny}
    torch.testing.assert_close(got, want, **tolerances, equal_nan=True, msg=lambda m: f"{what} {m}")
    assert torch.equal(got[want == 0].signbit(), want[want == 0].signbit()), what


@pytest.mark.parametrize("cpu", ["x86-64-v2", "native"])
def test_functions_of_one_float(cpu):
    def program(x: Tensor):
        powers = [x.exp(), x.log(), x.log2(), x.log10(), x.log1p(), x.erf(), x.sinh(), x.cosh()]
        return powers + [x.sin(), x.cos(), x.tan(), x.asin(), x.acos(), x.atan()]  # noqa: RUF005

    x = samples(torch.float32)
    model = quench.compile(script(program), ["f32[?]"], cpu=cpu)
    for number, (got, exact) in enumerate(zip(model(x), program(x.double()), strict=True)):
        assert_within(4, got, exact, f"function {number}")


def test_functions_of_one_double():
    def program(x: Tensor):
        return [x.exp(), x.log(), x.log2(), x.log1p()]

    x = samples(torch.float64)
    x = torch.cat([x, x * 7, x**9])
    model = quench.compile(script(program), ["f64[?]"])
    for got, function in zip(model(x), [np.exp, np.log, np.log2, np.log1p], strict=True):
        with np.errstate(all="ignore"):
            assert_within(2, got, torch.from_numpy(function(x.numpy())), function.__name__)


def test_functions_of_two_floats():
    def program(x: Tensor, y: Tensor):
        return [x.pow(y), x.atan2(y)]

    x = torch.cat([samples(torch.float32)[::199], torch.tensor(EDGES)])
    model = quench.compile(script(program), ["f32[?,1]", "f32[?]"])
    results = zip(model(x[:, None], x), program(x[:, None].double(), x.double()), strict=True)
    for number, (got, exact) in enumerate(results):
        assert_within(3, got, exact, f"function {number}")


def test_whole_logarithms_and_powers_are_exact():
    def program(n: Tensor):
        return (2.0**n).log2(), (10.0**n).log10(), n ** (n * 0 + 4)

    n = torch.arange(-30.0, 31)
    got = quench.compile(script(program), ["f32[?]"])(n)
    torch.testing.assert_close(got, (n, n, n * n * n * n), rtol=0, atol=0)
