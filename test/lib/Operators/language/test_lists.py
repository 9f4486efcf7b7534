from itertools import product
from math import inf, nan
from typing import List

import pytest
import torch

from expressions import check_expressions, check_folded
from harness import check, raises

LISTS = {
    "int": [[3, -1, 3, 0], [], [0], [2**40 + 5, 2**31]],
    "float": [[0.5, -0.0, 0.5, inf], [], [0.0], [1.0, nan]],
    "bool": [[True, False, True], [], [False], [True]],
    "str": [["b", "", "b", "ab"], [], [""], ["a"]],
}


def test_changes_and_slices():
    expressions = [
        "l.clear(); l",
        "l.reverse(); l",
        "del l[n]; l",
        "l *= n; l",
        "l += [n]; l.extend(l); l",
        "l * n",
        "other = l.copy(); other.append(n); other",
        "torch.select(l, n)",
        "(l[n:], l[:n], l[9223372036854775807:])",
        "l[::n]",
        "torch._C._infer_size(l, [abs(n), 1])",
        "torch.ops.aten._size_if_not_equal(l, [n])",
    ]
    lists = [[1, 2, 3, 4, 5], [], [2], [3, 1]]
    check_expressions("l: List[int], n: int", expressions, product(lists, [-6, -2, -1, 0, 1, 2, 5]))


@pytest.mark.parametrize("kind", LISTS)
def test_searches_and_sums(kind):
    expressions = ["l.count(x)", "l.index(x)", "l.remove(x); l", "any(l)", "l == [x]"]
    expressions += ["all(l)", "sum(l)"] if kind != "str" else []
    check_expressions(
        f"l: List[{kind}], x: {kind}", expressions, product(LISTS[kind], LISTS[kind][0])
    )


def test_tensors_are_compared_by_their_one_element():
    def program(items: List[torch.Tensor], x):
        facts = items == [x, x], items != [x], items.count(x), items.index(x)
        items.remove(x)
        return facts

    one, two = torch.tensor([1.0]), torch.tensor([2.0])
    check(
        program,
        None,
        ([one, two, two], two),
        ([one, one], one),
        raises([one], two),
        raises([torch.ones(2)], one),
    )


def test_constants_fold():
    check_folded(["sum([1, 2])", "[1, 2, 1].count(1)", "[4, 5].index(5)", "any([0, 1])"])


def test_a_range_between_distant_ends_is_empty():
    def program(start: int, end: int, step: int):
        for i in range(start, end, step):
            return i
        return 0

    check(program, ["int"] * 3, (2**63 - 1, -5, 1), (-(2**63), 5, -3), (-9, -5, 3), (9, 5, -3))
