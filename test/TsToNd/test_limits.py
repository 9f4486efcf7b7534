"""Up to each limit of docs/limits.md a program compiles, and past it the refusal names it."""

import torch

from harness import check, refusal

TYPES = ["f32[N]", "int"]


def function(*lines):
    return torch.jit.CompilationUnit("def f(x: Tensor, n: int):\n " + "\n ".join(lines) + "\n").f


def nested(header, depth):
    return function(
        *(" " * level + header for level in range(depth)), " " * depth + "x += 1", "return x"
    )


def test_nested_loops():
    check(nested("for _ in range(n):", 8), TYPES, (torch.ones(3), 2))
    assert "loops are nested more than 12 deep" in refusal(nested("for _ in range(n):", 40), TYPES)


def test_nested_blocks():
    assert "blocks are nested more than 1000 deep" in refusal(nested("if n > 0:", 1001), TYPES)


def test_copies_for_unions_multiply():
    program = function(
        "a = torch.zeros([1] * n)",
        "b = [a.float(), a.double(), a.long()][n]",
        "return torch.addcmul(b, b, b)",
    )
    assert "more than 4096 copies" in refusal(program, TYPES)


def test_loop_that_adds_dimensions():
    lines = ["for _ in range({}):", " x = x[None]", "return x"]
    check(function(*(line.format(7) for line in lines)), TYPES, (torch.ones(3), 0))
    assert "cannot add a dimension" in refusal(function(*(x.format("n") for x in lines)), TYPES)
