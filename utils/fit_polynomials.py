"""Writes lib/Operators/special/fitted_polynomials.py, by interpolating at Chebyshev nodes."""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from mpmath import mp
from numpy.polynomial.chebyshev import cheb2poly

Real = Any
NODES = 48
TARGET = Path(__file__).resolve().parents[1] / "lib/Operators/special/fitted_polynomials.py"
HEADER = '''"""Polynomials for the special functions. utils/fit_polynomials.py writes this file."""

import torch
from torch import Tensor

from .series import on_interval

# fmt: off
'''


@dataclass
class Fit:
    name: str
    meaning: str
    function: Callable[[Real], Real]
    low: float
    high: float
    tolerances: tuple[float, ...] = (4e-16, 4e-8)  # For float64, and if it is needed, for float32.


def scaled_erfc(v: Real) -> Real:
    x = 4 / v - 4
    return mp.erfc(x) * mp.exp(x * x) / v


def inverse_erf(w: Real) -> Real:
    x = mp.sqrt(-mp.expm1(-w))
    log_tail = -w - mp.log1p(x)
    return mp.findroot(lambda y: mp.log(mp.erfc(y)) - log_tail, mp.sqrt(w)) / x


def stirling_rest(v: Real) -> Real:
    x = 1 / mp.sqrt(v)
    return (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2) * x


def scaled_i(order: int, v: Real) -> Real:
    return mp.besseli(order, 1 / v) * mp.exp(-1 / v) / mp.sqrt(v)


def scaled_k(order: int, v: Real) -> Real:
    return mp.hyperu(order + 0.5, 2 * order + 1, 2 / v) * mp.sqrt(mp.pi / v) * (2 / v) ** order


def temme(k: int, v: Real) -> Real:
    """The coefficients of DLMF 8.12.8."""
    if k == 0:
        return 1 / v - mp.sign(v) / mp.sqrt(2 * (v - mp.log1p(v)))
    stirling = [mp.mpf(-1) / 12, mp.mpf(1) / 288, mp.mpf(139) / 51840][k - 1]
    return ((1 + v) * mp.diff(partial(temme, k - 1), v) + stirling) / v


FITS = [
    Fit("erfcx", "erfcx(x) / v, where v = 4 / (x + 4)", scaled_erfc, 0, 1),
    Fit("erfinv_centre", "erfinv(x) / x, where v = -log(1 - x^2)", inverse_erf, 0, 5),
    *(
        Fit(
            name,
            "erfinv(x) / (x sqrt w), where w = -log(1 - x^2) and v = log w",
            lambda v: inverse_erf(mp.exp(v)) / mp.exp(v / 2),
            low,
            high,
        )
        for name, low, high in [("erfinv_tail", 1.6, 3.6), ("erfinv_far", 3.6, 6.62)]
    ),
    Fit(
        "lgamma",
        "lgamma(v) / ((v - 1) (v - 2))",
        lambda v: mp.loggamma(v) / (v - 1) / (v - 2),
        1,
        3,
    ),
    Fit(
        "stirling",
        "x times what Stirling's formula lacks of lgamma(x), where v = 1 / x^2",
        stirling_rest,
        0,
        0.1112,
        (4e-15, 4e-7),
    ),
    *(
        Fit(f"i{n}", f"I{n}(x) sqrt(x) / e^x, where v = 1 / x", partial(scaled_i, n), 0, 0.1)
        for n in range(2)
    ),
    *(
        Fit(f"k{n}", f"K{n}(x) sqrt(x) e^x, where v = 1 / x", partial(scaled_k, n), 0, 0.5)
        for n in range(2)
    ),
    *(
        Fit(f"temme{k}", f"Temme's c{k}, where v = x / a - 1", partial(temme, k), -0.5, 0.5, (e,))
        for k, e in enumerate([1e-13, 1e-9, 1e-7, 1e-4])
    ),
]


def polynomials(fit: Fit) -> list[list[float]]:
    """For each tolerance, the coefficients in a variable from -1 to 1, the constant one first."""
    angles = [mp.pi * (i + 0.5) / NODES for i in range(NODES)]
    middle, radius = mp.mpf((fit.high + fit.low) / 2), mp.mpf((fit.high - fit.low) / 2)
    values = [fit.function(middle + radius * mp.cos(angle)) for angle in angles]
    terms = [
        mp.fdot(values, [mp.cos(k * angle) for angle in angles]) * (2 if k else 1) / NODES
        for k in range(NODES)
    ]
    results = []
    for tolerance in fit.tolerances:
        allowed = tolerance * min(map(abs, values))
        count = min(n for n in range(NODES - 2) if sum(map(abs, terms[n:])) < allowed)
        results.append([float(c) for c in cheb2poly(np.array(terms[:count], dtype=object))])
    return results


def listing(name: str, numbers: list[str]) -> str:
    indent = " " * 8
    lines = textwrap.fill(", ".join(numbers), 99, initial_indent=indent, subsequent_indent=indent)
    return f"    {name} = [\n{lines},\n    ]\n"


def definition(fit: Fit) -> str:
    fine, *coarse = polynomials(fit)
    text = f'def fitted_{fit.name}(v: Tensor) -> Tensor:\n    """{fit.meaning}."""\n'
    text += listing("fine", [repr(c) for c in fine])
    text += "".join(listing("coarse", [f"{c:.9g}" for c in each]) for each in coarse)
    chosen = "fine if v.dtype == torch.float64 else coarse" if coarse else "fine"
    return text + f"    return on_interval(v, {float(fit.low)}, {float(fit.high)}, {chosen})\n"


if __name__ == "__main__":
    mp.dps = 50
    TARGET.write_text("\n\n".join([HEADER, *map(definition, FITS)]))
