"""Classes, enums, unions, containers of modules, and the forms in which a model can be saved."""

import enum
from typing import Any, Dict, List, NamedTuple, Optional, Tuple, Union

import pytest
import torch
from torch import Tensor, nn

import quench
from harness import assert_same, check, raises, refusal, script


class Mode(enum.Enum):
    UP = 1
    DOWN = 2


class Span(NamedTuple):
    low: Tensor
    count: int


@torch.jit.script
class Tally:
    def __init__(self, start: int):
        self.total = start
        self.seen: List[str] = []

    def add(self, amount: int, label: str = "some"):
        self.total += amount
        self.seen.append(label)

    def __enter__(self):
        self.seen.append("enter")
        return self.total

    def __exit__(self, kind: Any, value: Any, trace: Any):
        self.seen.append("exit")


@torch.jit.interface
class Layer(nn.Module):
    def forward(self, input: Tensor) -> Tensor:
        pass


def test_enums_and_named_tuples():
    def program(x: Tensor, up: bool):
        mode = Mode.UP if up else Mode.DOWN
        span = Span(count=mode.value, low=x if mode == Mode.UP else -x)
        return span.low, span.count, mode.name, mode != Mode.DOWN, span[1:]

    check(program, None, (torch.randn(2), True), (torch.randn(2), False))


def test_objects_with_methods_keywords_and_with():
    def program(n: int):
        tallies = [Tally(1), Tally(10)]
        for i in range(n):
            with tallies[i % 2] as before:
                tallies[0].add(before, label="inner")
            tallies[1].add(i)
        return [t.total for t in tallies], tallies[0].seen, tallies[1].seen

    check(program, None, (0,), (3,))


@torch.jit.script
class Ranked:
    def __init__(self, score: float):
        self.score = score

    def __lt__(self, other: "Ranked"):
        return self.score > other.score


def test_objects_sort_by_their_method():
    def program(scores: List[float]):
        return [each.score for each in sorted([Ranked(score) for score in scores])]

    check(program, None, ([1.0, 3.0, -2.0, 2.5],), ([1.0],))


def test_with_is_left_before_an_error():
    class Guarded(nn.Module):
        def __init__(self):
            super().__init__()
            self.tally = Tally(0)

        def forward(self, x: Tensor, n: int):
            with self.tally:
                if n == 1:
                    raise ValueError("one")
                y = x[n]
            return self.tally.seen[:], y[n]

    x = torch.randn(4, 1)
    check(Guarded(), None, (x, 0), raises(x, 1), raises(x, 3), raises(x, 9), (x, 0))


def test_dtypes_that_only_the_run_knows():
    def program(x: Tensor, dtype: torch.dtype, n: int):
        parts = [torch.zeros(0, dtype=torch.bool)]
        for i in range(n):
            parts.append(x.long() if i == 0 else x * i)
        return x.abs().to(dtype), torch.cat(parts)

    x = torch.randn(2, 3) * 4
    check(program, None, (x, 7, 0), (x, 11, 1), (x, 0, 3))


def test_item_of_a_bool_is_no_float():
    def program(x: Tensor):
        number = (x > 0).item()
        return -1 if isinstance(number, float) else int(number)

    check(program, None, (torch.ones(1),))


def test_isinstance_on_unions_and_any():
    def describe(value: Any) -> int:
        if isinstance(value, Tensor):
            return value.dim()
        if isinstance(value, (int, float)):
            return -1
        if torch.jit.isinstance(value, Tuple[int, str]):
            return value[0]
        return -2

    def program(value: Union[int, str, Tensor, List[int]]):
        first = describe(value)
        count = len(value) if isinstance(value, list) else 0
        return first, describe((count, "a")), describe((1.5, "a")), describe(None)

    inputs = ["Union[int,str,f32[N],f32[N,2],List[int]]"]
    check(program, inputs, (3,), ("x",), (torch.randn(2),), (torch.randn(3, 2),), ([4, 5],))


def test_lists_of_different_types_that_meet_keep_their_own():
    def program(a: List[int], b: List[str], second: bool):
        chosen: Any = a
        if second:
            chosen = b
        return chosen, a[0] + 1, b[0] + "!"

    check(program, None, ([1], ["x"], True), ([1], ["x"], False))


def test_only_the_cpu_is_the_cpu():
    def program(x: Tensor):
        return x.device == torch.device("cuda"), x.device == torch.device("cpu")

    check(program, None, (torch.ones(1),))


def test_module_lists_dictionaries_and_interfaces():
    class Router(nn.Module):
        def __init__(self):
            super().__init__()
            self.stack = nn.ModuleList([nn.Linear(3, 3), nn.ReLU(), nn.Linear(3, 5)])
            self.named = nn.ModuleDict({"soft": nn.Tanh(), "hard": nn.ReLU()})

        def forward(self, x: Tensor, index: int, name: str):
            first: Layer = self.stack[index]
            second: Layer = self.named[name]
            each = {key: layer(x) for key, layer in self.named.items()}
            return second.forward(first.forward(x)), each

    x = torch.randn(2, 3)
    calls = [(x, 0, "soft"), (x, 2, "hard"), (x, 1, "soft"), raises(x, 3, "soft"), raises(x, 0, "")]
    check(Router(), ["f32[B,3]"], *calls)


def test_fork_and_wait():
    def half(x: Tensor, by: float):
        return x / by, x.size(0)

    def program(x: Tensor, n: int):
        futures = [torch.jit.fork(half, x, float(i + 1)) for i in range(n)]
        return [torch.jit.wait(future) for future in futures]

    check(program, None, (torch.randn(3), 0), (torch.randn(3), 3))


def test_print(capfd):
    def program(n: int, r: float):
        print("step", n, [r, 0.25], {"a": n > 2}, None)
        return n

    check(program, None, (3, 2.0))
    ours, theirs = capfd.readouterr().out.splitlines()
    assert ours == theirs


def test_a_tensor_is_written_as_libtorchs_table():
    def program(xs: List[Tensor], cube: Tensor, scale: float):
        texts = [str([cube, cube.half()[:0], cube[0].to(torch.bfloat16), cube[0, 0, 0] > 1])]
        for x in xs:
            y = x * scale
            texts += [str(y), "{} and {}".format(y[0], y[-1, -1]), str(y[None]), str(y.long())]
        return texts

    steps = torch.arange(30, dtype=torch.float64).view(2, 15)
    edges = torch.tensor([[-0.0, 1.25, torch.inf]], dtype=torch.float64)
    xs, cube = [steps, (steps + 1).t() / 7, steps - 28.1, edges[:, :2]], steps.view(2, 1, 3, 5)
    scales = [1.0, 1e-3, 3e-7, 1e4 / 3, 1e6, 1e12, 1e-120]
    check(program, None, *[(xs, cube, scale) for scale in scales])

    def of_edges(x: Tensor):
        return str(x), str(x[0, 2]), str(x[:, 2:])

    check(of_edges, None, (edges,), (-edges,))


def test_default_and_keyword_arguments():
    class Scale(nn.Module):
        def forward(
            self, x: Tensor, by: float = 2.0, mask: Optional[Tensor] = None, tag: str = "a"
        ):
            return (x if mask is None else x * mask) * by, tag

    program = Scale()
    model, x = quench.compile(script(program), ["f32[N]"]), torch.randn(3)
    assert_same(model(x), program(x))
    assert_same(model(tag="b", x=x), program(x, tag="b"))
    assert_same(model(x, 3), program(x, 3.0))


def test_dictionary_with_fixed_keys_keeps_each_type_and_the_callers_order():
    def program(data: Dict[str, Tensor]):
        data["norm"] = data["pos"].sum(1) * data["kind"]
        return data

    pos, kind = torch.randn(4, 3), torch.arange(4)
    model = quench.compile(script(program), ["{pos:f32[N,3],kind:i64[N]}"])
    assert_same(model({"kind": kind, "pos": pos}), program({"kind": kind, "pos": pos}))


def test_dimensions_dtypes_and_shapes_that_only_the_run_knows():
    def program(x: Tensor, dim: int, shape: List[int], wide: bool):
        y = x.double() if wide else x
        ones = torch.ones(x.squeeze().size(), dtype=y.dtype)
        return x.sum(dim), x.unsqueeze(dim), x.reshape(shape), ones

    x = torch.randn(2, 1, 6)
    calls = [(x, 0, [12], True), (x, -1, [2, -1, 3], False), (x[:1], 1, [3, 2], False)]
    check(
        program,
        None,
        *calls,
        raises(x, 3, [12], True),
        raises(x, -4, [12], True),
        raises(x, 0, [5], True),
    )


def test_complex_numbers_pass_through():
    def program(z: complex, first: bool):
        return [z, 1.5 - 2j] if first else [2j], "{}".format(z)

    check(program, None, (1 + 2j, True), (-0.5j, False))


@pytest.mark.parametrize("save", ["traced", "frozen"])
def test_traced_and_frozen_modules(save):
    model = nn.Sequential(nn.Linear(5, 9), nn.ReLU(), nn.Dropout(), nn.Linear(9, 2)).eval()
    x = torch.randn(3, 5)
    saved = torch.jit.trace(model, x) if save == "traced" else torch.jit.freeze(script(model))
    check(saved, ["f32[B,5]"], (x,), (torch.randn(1, 5),))


def test_lists_that_have_met_keep_their_own_element_types():
    def program(flags: list[bool], counts: list[int], pairs: list[tuple[int, int]], n: int):
        either: Union[list[bool], list[int], list[tuple[int, int]]] = flags
        if n > 0:
            either = counts
        if n > 1:
            either = pairs
        total, step = pairs[0]
        for _ in range(counts[0]):
            total += step if flags[0] else 1
        while flags[total % 2]:
            total += 1
        return total, either

    check(program, [], ([True, False], [3], [(1, 5)], 0), ([False, True], [2], [(1, 5)], 2))


def test_an_argument_that_no_caller_can_pass_is_named():
    def program(x: Tensor, stream: torch.Stream):
        return x

    assert "'stream' is declared as Stream, which a caller" in refusal(program, ["f32[N]"])
