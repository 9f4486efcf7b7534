import random
from itertools import product
from math import inf, nan
from typing import List, Tuple

import pytest
import torch

import quench
from expressions import check_expressions, check_folded
from harness import check, refusal

DRAWS = {
    "int": lambda draw: draw.randint(-9, 9),
    "float": lambda draw: draw.choice([inf, -inf, 1.0, draw.random()]),
    "bool": lambda draw: draw.random() < 0.5,
    "str": lambda draw: "".join(draw.choices("abé", k=draw.randint(0, 3))),
    "Tuple[int, Tuple[str, float]]": lambda draw: (
        draw.randint(0, 2),
        (draw.choice("ab"), draw.random()),
    ),
}


@pytest.mark.parametrize("kind", DRAWS)
def test_sorting(kind):
    draw = random.Random(0)
    lists = [[DRAWS[kind](draw) for _ in range(length)] for length in (5, 0, 1, 2, 3, 8, 37)]
    expressions = ["sorted(l)", "l.sort(reverse=reverse); l"]
    check_expressions(f"l: List[{kind}], reverse: bool", expressions, product(lists, [False, True]))


@pytest.mark.parametrize("kind", [int, float, bool])
def test_extremes(kind):
    lists = [[kind(i) for i in l] for l in ([1, 0, 2], [], [1], [1, 0], [1, 0, -3], [0, 5])]
    lists += [[nan, 1.0], [1.0, nan, 0.0], [0.0, -0.0]] if kind is float else []
    parameters = f"a: List[{kind.__name__}], b: List[{kind.__name__}]"
    expressions = ["min(a)", "max(a)", "min(a, b)", "max(a, b)"]
    check_expressions(parameters, expressions, product(lists, lists))


def test_string_comparisons():
    texts = ["", "a", "ab", "b", "é", "B"]
    check_expressions("a: str, b: str", ["(a < b, a <= b, a > b, a >= b)"], product(texts, texts))


def test_sorting_tensors():
    def program(x):
        scored = [(x[i], i) for i in range(len(x))]
        scored.sort(reverse=True)
        return scored, sorted(x.unbind()), sorted([x.size(0), 2, 4])

    check(program, None, (torch.tensor([2.0, 1, 3, 1, 0]),), (torch.randn(1),))


def test_sorting_is_stable_and_takes_a_long_list():
    def program(items: List[Tuple[int, float]]):
        return sorted(items)

    items = [(-i % 7, 0.0 if i % 3 else -0.0) for i in range(50_000)]
    assert repr(quench.compile(torch.jit.script(program), example_inputs=(items,))(items)) == repr(
        sorted(items)
    )


def test_lists_of_lists_have_no_order():
    def program(n: int):
        return sorted([[n], [2]])

    assert "no definition of method __lt__" in refusal(program, ["int"])


def test_constants_fold():
    check_folded(
        ["sorted([3, 1, 2, 1, 0])", "sorted(['b', 'a'])", "max([1, 3, 2])", "min([2.5, 1.5])"]
    )
