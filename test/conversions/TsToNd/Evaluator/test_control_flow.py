"""Branches, loops, exceptions, and the operators on which other importers stop."""

import warnings
from typing import Any, Dict, List, Optional, Tuple

import pytest
import torch
from torch import Tensor

import quench
from benchmarks.models.transducer import Sizes, untrained
from harness import assert_same, check, raises


@pytest.mark.parametrize("optimize", [True, False])
def test_transducer_decodes_any_batch_and_length(optimize):
    model = untrained(Sizes(features=11, encoder=40, predictor=19, joint=33, symbols=7))
    calls = [(torch.randn(max(n), len(n), 11), torch.tensor(n)) for n in ([9], [1], [30, 0, 17])]
    compiled = check(model, ["f32[T,B,11]", "i64[B]"], *calls, optimize=optimize)
    assert len(set(compiled(*calls[2])[0])) > 1


@pytest.mark.parametrize("example", [torch.randn(3), torch.ones(2, 1, 4, dtype=torch.int16)])
def test_dim_and_dtype(example):
    def program(x: Tensor):
        y = x.unsqueeze(0) if x.dim() == 1 else x
        return x.dim(), x.dtype, torch.ones(y.dim(), dtype=y.dtype), x.dtype == torch.float32

    check(program, None, (example,))


def test_is_and_unchecked_cast():
    def program(x: Tensor, scale: Optional[float], pair: Optional[Tuple[Tensor, int]]):
        if scale is not None:
            x = x * scale
        if pair is None:
            return x, scale is None
        return x + pair[0] * pair[1], scale is None

    x = torch.randn(5)
    inputs = ["f32[N]", "Optional[float]", "Optional[Tuple[f32[N],int]]"]
    check(program, inputs, (x, None, None), (x, 2.0, None), (x, None, (x, 3)), (x, 0.5, (x, -1)))


def test_append_to_nested_lists_and_list_copies():
    def program(n: int):
        rows: List[List[int]] = []
        for i in range(n):
            row = list(rows[-1]) if i > 0 else [7]
            row.append(i)
            rows.append(row)
            rows[0].append(-i)
        return rows

    check(program, ["int"], (0,), (1,), (4,))


def test_warn_is_given_once_with_its_line(capfd):
    def program(x: Tensor):
        if x.size(0) > 2:
            warnings.warn("long input")  # noqa: B028
        return x + 1

    model = check(program, ["f32[N]"], (torch.randn(1),), debug=True)
    assert "long input" not in capfd.readouterr().err
    assert model(torch.zeros(3)).tolist() == model(torch.zeros(3)).tolist() == [1, 1, 1]
    printed = capfd.readouterr().err
    assert printed.count("warning: long input") == 1 and "test_control_flow.py:" in printed


def test_tuple_index():
    def program(x: Tensor, i: int):
        parts = (x, x * 2, x.sum())
        return parts[-2], parts[i]

    x = torch.randn(3)
    check(program, None, (x, 0), (x, 2), (x, -1), raises(x, 3))


def test_uninitialized_values_of_early_returns():
    def program(x: Tensor, limit: float):
        for i in range(x.size(0)):
            if float(x[i]) < 0:
                continue
            if float(x[i]) > limit:
                return x[:i] * 2, [i], "over"
            if i == 4:
                break
        return x, [-1, -2], "within"

    x = torch.tensor([1.0, -9.0, 3.0, 2.0, 1.0, 8.0])
    check(program, None, (x, 2.5), (x, 5.0), (x, 0.0), (x[:0], 1.0))


def test_copy_casts_and_broadcasts():
    def program(x: Tensor, row: Tensor):
        x[1:].copy_(row)
        return x.sum(0)

    row = torch.arange(4)
    calls = [(torch.randn(3, 4), row), (torch.randn(1, 4), row), (torch.randn(2, 5), row[2:3])]
    check(program, None, *calls, raises(torch.randn(2, 3), row))


def test_format():
    def program(x: Tensor, n: int, r: float, flag: bool, name: str):
        return "{}: {} {} {} {} {}".format(name, x.size(), n, r, flag, (n, None))

    x = torch.randn(2, 3)
    check(
        program,
        None,
        (x, -5, 0.1, True, "é"),
        (x, 2**62, 3.0, False, ""),
        (x, 0, 1e30, True, "{}"),
        (x, 1, -0.0, True, "a"),
        (x, 1, 1e18, True, "a"),
    )


@pytest.mark.parametrize(
    "dtype", [torch.float32, torch.float16, torch.uint8, torch.int64, torch.bool]
)
def test_item(dtype):
    def program(x: Tensor):
        return x.item(), int(x), float(x)

    value = torch.tensor([[200.5]]).to(dtype)
    check(program, None, (value,), raises(value.expand(2, 1)), raises(value[:0]))


def test_derive_index():
    def program(start: int, stop: int, step: int):
        return [i * i for i in range(start, stop, step)]

    check(program, None, (1, 9, 3), (5, -4, -2), (3, 3, 1), (4, 0, 1), raises(0, 3, 0))


def test_data_shares_memory():
    def program(x: Tensor):
        y = x * 2
        y.data.add_(1)
        x.data.neg_()
        return y

    check(program, None, (torch.randn(3, 2),))


def test_size_read_from_a_tensor_built_from_a_size():
    def program(x: Tensor):
        lengths = torch.full([x.size(0)], x.size(1))
        return torch.arange(lengths.size(0)) + lengths

    check(program, ["f32[B,T]"], *[(torch.randn(b, 3),) for b in (5, 1, 0)])


def test_exception_has_its_message_and_line_and_the_model_goes_on(monkeypatch):
    monkeypatch.delenv("QUENCH_TEST_PRINTED", raising=False)  # Print does not keep the source text.

    def program(x: Tensor):
        if x.size(0) > 2:
            raise ValueError("{} rows are too many".format(x.size(0)))
        return x[1]

    model = check(program, ["f32[N]"], raises(torch.zeros(3)), (torch.randn(2),), debug=True)
    with pytest.raises(
        quench.RunError, match=r"ValueError: 4 rows are too many\n.*flow.py:\d+: raise"
    ):
        model(torch.zeros(4))
    with pytest.raises(quench.RunError, match=r"IndexError: index 1 .*\n.*: return x\[1\]"):
        model(torch.zeros(1))


def test_loop_that_changes_the_rank_is_unrolled():
    def program(x: Tensor):
        while x.dim() < 4:
            x = x.unsqueeze(0)
        return x

    check(program, None, (torch.randn(3),))


def test_loop_whose_sizes_and_dtype_change():
    def program(x: Tensor, n: int):
        for _ in range(n):
            x = torch.cat([x, x[:1] / 2])
        return x

    check(program, None, *[(torch.arange(3), n) for n in (0, 1, 4)])


@pytest.mark.parametrize("optimize", [True, False])
def test_a_value_that_libtorch_loses_is_pythons(optimize):
    def program(x: Tensor, maybe: Optional[Tensor], flag: bool):
        if x.sum():
            flag = maybe is not None
            for _ in range(5):
                maybe = x + 1 if flag else None
        return flag, maybe

    inputs = ["f32[N]", "Optional[f32[N]]", "bool"]
    model = quench.compile(torch.jit.script(program), inputs, optimize=optimize)
    for x in (torch.ones(2), torch.zeros(2)):
        for call in [(x, None, True), (x, x * 3, False)]:
            assert_same(model(*call), program(*call))


def test_integer_reasoning_respects_wrapping_and_signs():
    def program(a: int, b: int):
        steps = 0
        if a < b:
            steps += 1 if a + 1 <= b else 100
        if a == b + 2:
            steps += a - b
        return steps, a + 1 > a, (2 * a + 3) // 2, (4 * a) % 4, min(a, b) <= b, a * b == b * a

    edges = [0, 1, -1, 3, -7, 2**62, 2**63 - 1, -(2**63)]
    check(program, None, *[(a, b) for a in edges for b in edges])


@torch.jit.script
class Counting:
    def __init__(self, exits: Tensor):
        self.exits = exits

    def __enter__(self):
        return 0

    def __exit__(self, kind: Any, value: Any, traceback: Any):
        self.exits.add_(1)


def test_a_missing_item_leaves_a_with_statement():
    def program(exits: Tensor, items: List[int], table: Dict[str, int], which: int, key: str):
        with Counting(exits):
            items[which] = items[which + 1] + table[key]
            del items[2 * which]
            return table.pop(key + key)

    table = {"a": 1, "aa": 2}
    wrong = [(3, "a"), (0, "b"), (2, "a"), (0, "aa")]
    calls = [raises(torch.zeros(1), [1, 2, 3, 4], table, *each) for each in wrong]
    check(program, None, (torch.zeros(1), [1, 2, 3, 4], table, 0, "a"), *calls)
