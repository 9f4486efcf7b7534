import random
from itertools import product
from math import inf, nan

from expressions import check_expressions, check_folded


def test_reading():
    texts = ["12", "", " ", "-", "+7", " \n-007", "1 ", "1_0", "--1", "- 1", "1.5", ".5e-3", "1e"]
    texts += [str(i) for i in (2**63 - 1, 2**63, -(2**63), -(2**63) - 1, 10**30)]
    texts += ["inf", "-Infinity", "nan", "1e999", "1e-999", "1e-310", "-0.0e5", "0x1.8p1", "0x0p9"]
    check_expressions("s: str", ["int(s)", "float(s)"], zip(texts))


def test_bases():
    numbers = [0, 1, -1, 8, 255, -4096, 2**63 - 1, -(2**63)]
    check_expressions("i: int", ["hex(i)", "oct(i)", "bin(i)"], zip(numbers))


def test_percent_formatting():
    draw = random.Random(0)
    reals = [0.0, -0.0, 0.5, 1 / 128, 3 / 128, 9.9999999, 0.99999994, 1e-45, 1e39, -inf, nan]
    reals += [draw.uniform(-1, 1) * 10.0 ** draw.randint(-12, 38) for _ in range(40)]
    formats = ["%f|%s", "%e%%%s", "%E %c", "%d %s", "%s %d", "%s", "%s%s%s", "%.2f %s", "%s%s%"]
    expressions = ["s % (x, 'c')", "'%c %i %f %s' % (65, -3, 16777217, [1])", "'<%e>' % x"]
    check_expressions("s: str, x: float", expressions, product(formats, reals))


def test_constants_fold():
    check_folded(["int('-12')", "hex(255)", "(float('-inf') < 0)"])
