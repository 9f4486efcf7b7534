"""A program compiles up to each limit of docs/reference/limits.md, and is refused past it."""

from typing import Any

import pytest
import torch

import quench
from harness import check, refusal
from printing import compile_text

TYPES = ["f32[N]", "int"]


def function(*lines):
    return torch.jit.CompilationUnit("def f(x: Tensor, n: int):\n " + "\n ".join(lines) + "\n").f


def nested(header, depth):
    return function(
        *(" " * level + header for level in range(depth)), " " * depth + "x += 1", "return x"
    )


def refuse_calls(count, lines, complaint):
    """The graph and its subgraphs all have these lines, in which each calls the next."""
    graph = "graph(%x : int):\n" + "\n".join(lines) + "\nwith my::next = "
    text = "".join(graph.replace("next", f"f{number}") for number in range(count))
    with pytest.raises(quench.CompileError, match=complaint):
        compile_text(text + "graph(%x : int):\nreturn (%x)\n")


def test_nested_loops():
    check(nested("for _ in range(n):", 8), TYPES, (torch.ones(3), 2))
    assert "loops are nested more than 12 deep" in refusal(nested("for _ in range(n):", 40), TYPES)


def test_nested_blocks():
    assert "blocks are nested more than 1000 deep" in refusal(nested("if n > 0:", 1001), TYPES)
    branches = ["%true : bool = prim::Constant[value=1]()"]
    branches += ["= prim::If(%true)", "block0():"] * 150 + ["%y : int = my::next(%x)"]
    branches += ["-> ()", "block1():", "-> ()"] * 150
    refuse_calls(7, [*branches, "return (%x)"], "blocks are nested more than 1000 deep")
    refuse_calls(1, branches[:3] + branches[1:3] * 200 + branches[1:], "nested more than 200 deep")


def test_nested_calls():
    refuse_calls(200, ["%y : int = my::next(%x)", "return (%y)"], "calls are nested more than 200")


def test_calls_that_multiply():
    lines = [f"%t{number} : (int) = prim::TupleConstruct(%x)" for number in range(50)]
    lines += ["%y : int = my::next(%x)", "%z : int = my::next(%y)", "return (%z)"]
    refuse_calls(40, lines, "the method is too large")


@pytest.mark.parametrize(("width", "depth"), [(2, 40), (1, 1001)])
def test_parts_of_one_value(width, depth):
    types = ", ".join(["Any"] * width)
    lines = ["%t0 : (int) = prim::TupleConstruct(%x)"]
    for level in range(depth):
        items = ", ".join([f"%t{level}"] * width)
        lines.append(f"%t{level + 1} : ({types}) = prim::TupleConstruct({items})")
    refuse_calls(1, [*lines, "return (%x)"], "more than 131072 tuples and containers, or nests")


def test_value_that_doubles_in_a_loop():
    def program(y: int, n: int):
        items: list[Any] = [y]
        for _ in range(n):
            items.append((items[-1], items[0]))
        return len(items)

    assert "more than 131072 tuples and containers" in refusal(program, ["int", "int"])


def test_length_of_a_printed_graph(tmp_path):
    with open(tmp_path / "graph.txt", "wb") as file:
        file.truncate(2**28 + 1)
    with pytest.raises(quench.CompileError, match="at most 256 MiB"):
        quench.compile(tmp_path / "graph.txt")


def test_rank_and_size():
    check(function("return x[" + "None, " * 15 + "]"), TYPES, (torch.ones(3), 0))
    assert "more than 16 dimensions" in refusal(function("return x[" + "None, " * 16 + "]"), TYPES)
    model = check(function("return x[:1].expand(n).numel()"), TYPES, (torch.ones(3), 2**48))
    with pytest.raises(quench.RunError, match="overflow"):
        model(torch.ones(3), 2**48 + 1)


def test_list_of_sizes_whose_length_the_run_decides():
    model = check(function("return torch.ones([1] * n)"), TYPES, (torch.ones(3), 6))
    with pytest.raises(quench.RunError, match="at most 6 sizes"):
        model(torch.ones(3), 7)


def test_copies_for_dimensions():
    program = function("return x.permute(n, n // 4, n // 16, n // 64)")
    assert "more than 512 copies" in refusal(program, ["f32[A,B,C,D]", "int"])


def test_container_whose_type_keeps_growing():
    lines = [
        "%all : Any[] = prim::ListConstruct(%x)",
        "%item : Any = aten::__getitem__(%all, %x)",
        "%deeper : (Any) = prim::TupleConstruct(%item)",
        "= aten::insert(%all, %x, %deeper)",
        "return (%x)",
    ]
    refuse_calls(1, lines, "the types in this model's containers keep changing")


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
