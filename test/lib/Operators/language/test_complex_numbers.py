import cmath
import math
from itertools import product
from math import inf, nan

import pytest
import torch

import quench
from expressions import check_expressions, scripted, selecting
from harness import refusal, reloaded

FUNCTIONS = """exp log log10 sqrt sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh angle
""".split()
SIZES = [0.0, 5e-324, 1e-200, 1e-9, 0.3, 1 - 1e-12, 1.0, 1 + 1e-9, math.pi / 2, 360.0, 710.0, 1e308]
PARTS = [0.0, -0.0, 1.0, 2.5, -0.3]


def grid(parts):
    return [complex(x, y) for x, y in product(parts, parts)]


def part_agrees(got, want, tolerance):
    if math.isnan(want):
        return math.isnan(got)
    same_sign = math.copysign(1, got) == math.copysign(1, want)
    return same_sign and math.isclose(got, want, rel_tol=tolerance, abs_tol=1e-308)


def check_parts(parameters, expressions, calls, tolerance):
    """Each part must agree on its own, and in its sign, even if it is zero or dwarfed."""
    program = scripted(selecting(parameters, expressions))
    calls = list(calls)
    model, reference = quench.compile(program, example_inputs=(0, *calls[0])), reloaded(program)
    for (which, expression), call in product(enumerate(expressions), calls):
        got, want = model(which, *call), reference(which, *call)
        if cmath.isnan(want):  # C leaves the other part's sign open.
            got, want = (complex(abs(z.real), abs(z.imag)) for z in (got, want))
        pairs = [(got.real, want.real), (got.imag, want.imag)]
        same = all(part_agrees(*pair, tolerance) for pair in pairs)
        assert same and type(got) is type(want), f"{expression} on {call}: {got}, expected {want}"


def test_functions_on_their_cuts_and_at_all_magnitudes():
    parts = [sign * size for size in [*SIZES, inf] for sign in [1, -1]] + [nan]
    expressions = [f"torch.{name}(a)" for name in FUNCTIONS] + ["abs(a)"]
    check_parts("a: complex", expressions, zip(grid(parts)), 4e-15)


def test_a_logarithm_next_to_the_unit_circle():
    calls = zip(cmath.rect(1 + 1e-10, turn / 3) for turn in range(19))
    check_parts("a: complex", ["torch.log(a)"], calls, 1e-13)


def test_powers_and_bases():
    expressions = ["a ** b", "a ** x", "x ** a"]
    expressions += [f"math.log({pair})" for pair in ["a, b", "a, x", "x, a", "a, 3", "3, a"]]
    bases = [z for z in grid(PARTS) if z != 0]
    calls = product(bases, [2 + 0j, -0.5 + 1j, 1j], [2.0, -0.5])
    check_parts("a: complex, b: complex, x: float", expressions, calls, 1e-13)


def test_powers_of_zero():
    expressions = ["abs(a ** b)", "abs(a ** x)", "abs(x ** b)"]
    calls = product([0j], [0j, 2 + 0j, 1 + 1j, -1 + 0j], [0.0, 2.0, -1.0])
    check_parts("a: complex, b: complex, x: float", expressions, calls, 1e-13)


def test_arithmetic_agrees_in_every_bit():
    expressions = [f"a {sign} b" for sign in ["+", "-", "*", "/", "==", "!="]]
    expressions += ["-a", "sum([a, b])", "torch.isfinite(a)", "torch.isinf(a)", "torch.isnan(a)"]
    numbers = grid([0.0, -0.0, 0.1, -7e200, inf, nan])
    check_expressions("a: complex, b: complex", expressions, product(numbers, numbers))


def test_a_real_operand_leaves_the_imaginary_part_alone():
    pairs = [("a", "x"), ("x", "a"), ("a", "i"), ("i", "a")]
    expressions = [f"{left} {sign} {right}" for left, right in pairs for sign in "+-*"]
    expressions += [f"{left} {sign} {right}" for left, right in pairs[:2] for sign in ["==", "!="]]
    calls = product(grid([*PARTS, inf]), [0.0, -0.0, 2.5, nan], [0, -3])
    check_expressions("a: complex, x: float, i: int", expressions, calls)


def test_making():
    expressions = [f"complex({a}, {b})" for a, b in product("xibt", repeat=2)]
    expressions += [f"torch.polar({a}, {b})" for a, b in product(["x", "i", "t.item()"], repeat=2)]
    expressions += ["complex(x)", "complex(i)", "complex(complex(x, i))", "abs(complex(5, 12))"]
    calls = product([-0.0, 2.5], [0, -3], [True, False], [torch.tensor(0.75)])
    check_expressions("x: float, i: int, b: bool, t: Tensor", expressions, calls)


def test_keys_of_a_dictionary():
    uses = ["d[b]", "b in d", "d.get(b)", "d.get(b, 7)", "d.pop(b, 7)", "d.setdefault(b, 7)"]
    uses += ["d.popitem()", "d.items()", "d.copy()", "del d[b]; d", "d.update({b: 7}); d"]
    expressions = [f"d = {{a: 1, 2j: 2}}; {use}" for use in uses]
    keys = [2j, 1 + 2j, 0j, complex(-0.0, -0.0)]
    check_expressions("a: complex, b: complex", expressions, product(keys, keys))


@pytest.mark.parametrize("use", ["math.floor(z)", "math.degrees(z)", "z + z"])
def test_a_complex_scalar_is_not_taken_for_its_real_part(use):
    source = selecting("t: Tensor", [f"z = torch.polar(t.item(), t.item()); {use}"])
    assert "complex numbers" in refusal(scripted(source), ["int", "f32[]"])
