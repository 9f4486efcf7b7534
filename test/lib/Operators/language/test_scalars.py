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


def test_a_function_of_one_scalar_has_32_bits():
    names = [*FUNCTIONS, *"floor ceil fabs degrees radians".split()]
    expressions = [f"math.{name}(a)" for name in names]
    expressions += ["-a", "abs(a)", "round(a)", "torch.angle(a)", "int(a)", "float(a)", "a + a"]
    floats = [0.3, -7.25, 2.0**31 - 1, 2.0**31 - 0.5, -(2.0**31), -1e12 - 0.5, 1e300, nan]
    numbers = [(torch.tensor(x, dtype=torch.float64), torch.tensor(0)) for x in floats]
    numbers += [(torch.tensor(0.0).double(), torch.tensor(i)) for i in [3, -(2**31), 2**40 + 3]]
    prefix = "a = (i if bool(i) else x).item(); "
    check_expressions("x: Tensor, i: Tensor", [prefix + each for each in expressions], numbers)


def test_a_tensor_made_of_floats_has_their_32_bits():
    dtypes = [torch.float64, torch.int64, torch.float32]
    makers = [
        f"torch.{name}({x}, dtype={dtype})"
        for name in ["tensor", "as_tensor"]
        for x in ["x", "[x]"]
        for dtype in dtypes
    ]
    makers.append("torch.tensor(complex(x, 0.1), dtype=torch.complex128)")
    check_expressions(
        "x: float", [f"str({each}.item())" for each in makers], zip([0.1, 2.0**24 + 1])
    )
    check_expressions("x: float", ["float(torch.tensor(x))"], zip([1e300, inf]))


def test_the_item_of_a_bool_tensor_is_only_an_int():
    uses = ["a + 1", "2.5 * a", "a == 1", "a < a", "-a", "max(a, 1)", "float(a)", "int(a)"]
    uses += ["math.sqrt(a)", "torch.ones(1).mul(a).item()", "a"]
    prefix = "a = (torch.tensor(i > 0) if i < 2 else torch.tensor(i)).item(); "
    check_expressions("i: int", [f"{prefix}str({use})" for use in uses], zip([0, 1, 2]))


def test_a_logarithm_with_a_base_takes_no_complex_scalar():
    pick = "a = (torch.tensor(complex(x, x)) if x < 1 else torch.tensor(x)).item(); "
    check_expressions("x: float", [pick + "math.log(a, a)"], zip([0.5, 2.0]))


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
