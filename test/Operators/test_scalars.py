import math
from itertools import product
from math import inf, nan

import pytest
import torch

import quench
from expressions import check_expressions
from harness import check

INTS = [7, 0, 1, -1, 2, -3, -12, 21, 64, 2**53 + 1, -(2**61)]
FLOATS = [2.5, 0.0, -0.0, 0.1, -0.5, 1.0, 2.0, -3.0, -7.5, 1e19, 1e308, 5e-324, inf, -inf, nan]
NUMBERS = {"int": INTS, "float": FLOATS}
FUNCTIONS = """sqrt exp expm1 log log1p log10 sin cos tan asin acos atan sinh cosh tanh asinh acosh
atanh erf erfc gamma lgamma""".split()


@pytest.mark.parametrize("kind", NUMBERS)
def test_one_number(kind):
    expressions = [f"{name}(a)" for name in ["abs", "int", "float", "bool", "round", "-"]]
    expressions += [f"math.{name}(a)" for name in "floor ceil fabs degrees radians".split()]
    expressions += ["torch.angle(a)"]
    if kind == "float":
        expressions += [f"math.{name}(a)" for name in "isfinite modf frexp".split()]
    check_expressions(f"a: {kind}", expressions, zip(NUMBERS[kind]))


@pytest.mark.parametrize("kind", NUMBERS)
def test_functions(kind):
    extra = [1e-9, 0.9, 11.9, 12.1, 171.5, -2.999, -170.5, -175.5] if kind == "float" else [171]
    expressions = [f"math.{name}(a)" for name in FUNCTIONS]
    check_expressions(f"a: {kind}", expressions, zip(NUMBERS[kind] + extra), tolerance=1e-12)


@pytest.mark.parametrize(("left", "right"), list(product(NUMBERS, NUMBERS)))
def test_two_numbers(left, right):
    expressions = [f"a {sign} b" for sign in ["+", "-", "*", "/", "//", "**", "<", ">=", "=="]]
    expressions += [f"{name}(a, b)" for name in ["divmod", "min", "max"]]
    expressions += [f"math.{name}(a, b)" for name in "fmod remainder copysign log atan2".split()]
    if left == right == "int":
        # A zero divisor kills LibTorch's process.
        expressions += ["a % (b if b != 0 else 5)", "a << b", "a >> b", "math.gcd(a, b)"]
    else:
        expressions += ["a % b"]
    calls = product(NUMBERS[left], NUMBERS[right])
    check_expressions(f"a: {left}, b: {right}", expressions, calls)


def test_nan_and_infinity():
    def program(a: float):
        return math.isnan(a), math.isinf(a)

    # Some builds of LibTorch give these as integers, against their own schemas.
    model = quench.compile(torch.jit.script(program), ["float"])
    assert [model(a) for a in FLOATS] == [program(a) for a in FLOATS]


def test_factorials_and_powers_of_two():
    expressions = [
        "math.factorial(min(i, 65))",
        "math.ldexp(x, i)",
        "math.ldexp(x, i + 4294967296)",
    ]
    calls = product(FLOATS, [0, 1, 5, 20, 25, 65, -1, 1100, -1074, -1075, 2090, -2090, 5000])
    check_expressions("x: float, i: int", expressions, calls)


def test_a_number_whose_kind_is_open():
    expressions = [f"{name}(a)" for name in ["abs", "math.floor", "math.ceil", "math.degrees"]]
    expressions += ["a ** a", "a // a", "math.remainder(a, a + a)"]
    prefix = "a = (torch.tensor(i) if i < 0 else torch.tensor(i / 4)).item(); "
    check_expressions("i: int", [prefix + each for each in expressions], zip([-3, 0, 5]), 1e-6)


def test_unwrapping():
    expression = "limit = i if i > 0 else None; torch.jit._unwrap_optional(limit)"
    check_expressions("i: int", [expression], zip([1, 0]))


def test_the_device_is_the_cpu():
    def program(x, name: str):
        return x.device.type, x.device.index, x.device == torch.device(name)

    model = check(program, None, (torch.ones(1), "cpu"))
    with pytest.raises(quench.RunError, match="the only device"):
        model(torch.ones(1), "cuda")


@pytest.mark.parametrize("question", ["type", "index"])
def test_another_device_does_not_answer_as_the_cpu(question):
    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.place = torch.device("cuda:1")
            self.asks_type: bool = question == "type"

        def forward(self):
            return self.place.type if self.asks_type else str(self.place.index)

    check(Model(), [], ())


def test_can_cast():
    dtypes = [*range(12), 15]
    check_expressions("a: int, b: int", ["torch.can_cast(a, b)"], product(dtypes, dtypes))


def test_result_type_of_numbers():
    numbers = ["i", "x", "z", "torch.tensor(i > 0).item()"]
    expressions = [f"torch.result_type({a}, {b})" for a, b in product(numbers, numbers)]
    check_expressions("i: int, x: float, z: complex", expressions, [(1, 1.0, 1j)])
