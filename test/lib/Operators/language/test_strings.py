from itertools import product

import pytest

import quench
from expressions import check_expressions, check_folded, scripted

TEXTS = ["abcabca", "", "a", "aaaa", " \ta b  c\n", "one\r\ntwo\n\nx\x1cy\v"]


def test_indexing_and_slicing():
    expressions = ["s[i]", "s[i:j]", "(s[i:], s[:j])", "s[i::j]", "list(s)", "[c for c in s]"]
    places = [-9, -2, -1, 0, 1, 3, 7]
    check_expressions("s: str, i: int, j: int", expressions, product(TEXTS[:3], places, places))


def test_searching():
    methods = ["find", "rfind", "index", "rindex", "startswith", "endswith"]
    expressions = [f"s.{method}(part, i, j)" for method in methods]
    # LibTorch never finishes counting empty strings.
    expressions += ["s.count(part + 'a', i, j)", "part in s"]
    calls = product(TEXTS[:4], ["", "a", "ca", "x"], [-9, -2, 0, 1, 8], [-9, -2, -1, 0, 4, 9])
    check_expressions("s: str, part: str, i: int, j: int", expressions, calls)


def test_splitting_and_joining():
    expressions = [
        "s.split(part, n)",
        "s.split(None, n)",
        "s.rsplit(part, n)",
        "s.replace(part, '<>', n)",
        "s.splitlines(n > 0)",
        "s.partition(part)",
        "s.rpartition(part)",
        "part.join(list(s))",
    ]
    calls = [*product(TEXTS, ["a", "aa", "bc", " "], [-1, 0, 1, 2]), *product(TEXTS, [""], [0, 2])]
    check_expressions("s: str, part: str, n: int", expressions, calls)


def test_margins():
    expressions = [f"s.{method}(chars)" for method in ["strip", "lstrip", "rstrip"]]
    expressions += [f"s.{method}(n, chars)" for method in ["ljust", "rjust", "center"]]
    expressions += ["s.strip()", "s.zfill(n)", "s.expandtabs(n)"]
    calls = product([*TEXTS, "-1", "a\n\tb\t\r"], ["a", "ca", ""], [0, 1, 4, 5, 12])
    check_expressions("s: str, chars: str, n: int", expressions, calls)


def test_centring_in_a_negative_width_raises():
    # LibTorch appends to the string until it runs out of memory.
    model = quench.compile(scripted("def program(n: int):\n  return 'ab'.center(n)\n"), ["int"])
    with pytest.raises(quench.RunError, match="must not be negative"):
        model(-1)


def test_constants_fold():
    check_folded(
        [
            "'a.b.c'.split('.')",
            "' a b '.split()",
            "'_'.join(['x', 'y'])",
            "'layer12'[5:]",
            "'layer'.startswith('la')",
            "' ab '.strip().replace('a', 'xy').rjust(5)",
        ]
    )
