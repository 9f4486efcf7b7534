"""`quench.jit.load` learns types from calls, and compiles again when one does not fit."""

import enum
import io
import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Dict, List, NamedTuple, Optional, Tuple, Union

import numpy as np
import pytest
import torch
from torch import Tensor, nn

import quench
from harness import assert_same, script
from quench import _compiler


@pytest.fixture
def compilations(monkeypatch):
    commands, run = [], _compiler._run
    monkeypatch.setattr(_compiler, "_run", lambda command: commands.append(command) or run(command))
    return commands


class Pair:
    """Makes each call on Quench and on LibTorch, and compares them."""

    def __init__(self, program, **options):
        self.archive = script(program).save_to_buffer()
        self.model = quench.jit.load(io.BytesIO(self.archive), **options)
        self.reference = torch.jit.load(io.BytesIO(self.archive))

    def __call__(self, *args, method="forward", **kwargs):
        with torch.no_grad():
            want = getattr(self.reference, method)(*args, **kwargs)
        assert_same(got := getattr(self.model, method)(*args, **kwargs), want)
        return got

    def types(self):
        return quench.jit.types(self.model)["forward"]


class Stream(nn.Module):
    last: Optional[Tensor]

    def __init__(self):
        super().__init__()
        self.calls, self.last = 0, None
        self.register_buffer("total", torch.zeros(()))

    def forward(self, x: Tensor):
        self.calls += 1
        assert x.size(-1) != 13, "unlucky"
        earlier, self.last = self.last, x + 1
        self.total += x.sum()
        return earlier, self.total.clone(), self.calls

    @torch.jit.export
    def mix(self, x: Tensor):
        last = self.last
        assert last is not None, "nothing yet"
        return last.sum() * x + self.calls

    @torch.jit.export
    def reset(self):
        self.last = None

    @torch.jit.export
    def refused(self, x: Tensor):
        return torch.ops.aten._nested_tensor_size(x)


def test_sizes_start_fixed_and_settle(compilations):
    pair, seen = Pair(Stream()), []
    for shape in [(1, 4, 2), (1, 4, 2), (1, 5, 2), (1, 0, 2), (2, 5, 2)]:
        pair(torch.randn(shape))
        seen += pair.types()
    assert seen == ["f32[1,4,2]"] * 2 + ["f32[1,?,2]"] * 2 + ["f32[?,?,?]"]
    for length in range(100):
        pair(torch.ones(3, length, 1))
    assert len(compilations) == 3


@pytest.mark.parametrize("target", ["cpu", "cuda-emulated", "wasm"])
def test_the_state_outlives_other_types_and_methods(target, compilations, unsanitized):
    pair = Pair(Stream(), target=target)
    pair(torch.randn(2, 3))
    pair(method="reset")
    assert len(compilations) == 1
    pair(torch.randn(2, 3))
    pair(torch.arange(4))
    pair(torch.randn(5), method="mix")
    pair(torch.randn(2, 3))
    assert quench.jit.types(pair.model) == {
        "forward": ["Union[f32[2,3],i64[4]]"],
        "reset": [],
        "mix": ["f32[5]"],
    }


def test_what_fails_loses_nothing():
    pair = Pair(Stream())
    with pytest.raises(quench.RunError, match="nothing yet"):
        pair.model.mix(torch.ones(1))
    for _ in range(2):  # It counts the call before it raises, whether or not it has to compile.
        with pytest.raises(quench.RunError, match="unlucky"):
            pair.model(torch.ones(13))
        with pytest.raises(torch.jit.Error, match="unlucky"):
            pair.reference(torch.ones(13))
        pair(torch.ones(2))
    with pytest.raises(quench.CompileError, match="_nested_tensor_size"):
        pair.model.refused(torch.ones(1))
    for args, kwargs, complaint in [
        (["text"], {}, "argument 'x' of forward: expected Tensor, got str"),
        ([], {}, "argument 'x' of forward: it is missing"),
        ([torch.ones(1), 2], {}, "forward takes 1 argument, got 2"),
        ([], {"y": 1}, "forward has no argument 'y'"),
    ]:
        with pytest.raises(quench.RunError, match=complaint):
            pair.model(*args, **kwargs)
    assert pair(torch.ones(2))[2] == 5
    assert quench.jit.types(pair.model) == {"forward": ["f32[?]"]}


class Options(nn.Module):
    def forward(
        self,
        x: Tensor,
        bias: Optional[Tensor] = torch.ones(1),  # noqa: B008
        mask: Optional[Tensor] = None,
        limit: Optional[float] = None,
        scale: float = -float("inf"),
    ):
        x = x if bias is None else x + bias
        x = x if mask is None else x * mask
        return x if limit is None else x.clamp(max=limit), scale


def test_keywords_defaults_and_optionals():
    pair, x = Pair(Options()), torch.randn(3)
    pair(x)
    pair(x, limit=0.5, scale=2)
    assert pair.types() == ["f32[3]", "f32[1]", "None", "Optional[float]", "float"]
    pair(mask=x > 0, x=x)
    pair(x, None)
    pair(x)
    assert pair.types()[1:3] == ["Optional[f32[1]]", "Optional[bool[3]]"]


def test_containers_that_start_empty():
    def program(past: List[List[Tensor]], named: Dict[str, Tensor], sizes: List[int]):
        return [[x.sum() for x in row] for row in past], [x + 1 for x in named.values()], sizes

    pair = Pair(program)
    pair([], {}, [])
    pair([[torch.ones(2)]], {}, [1])  # This fits the guess, which must then stay.
    pair([[torch.ones(2, 3), torch.ones(1, 3)], []], {"a": torch.arange(2)}, [])
    assert pair.types() == ["List[List[Union[f32[2],f32[?,3]]]]", "Dict[str,i64[2]]", "List[int]"]


def test_dictionaries_keep_their_keys_until_there_are_many(compilations):
    def program(data: Dict[str, Tensor]):
        return data["pos"][data["index"]] * (data["gain"] if "gain" in data else torch.ones(1))

    pair, data = Pair(program), {"pos": torch.randn(3, 2), "index": torch.tensor([2, 0])}
    pair(data)
    assert pair.types() == ["{pos:f32[3,2],index:i64[2]}"]
    pair(data | {"gain": torch.randn(2)})
    for number in range(10):
        pair(data | {f"unused{number}": torch.randn(2)})
    assert len(compilations) == 3


def test_an_int_is_not_taken_for_a_float_where_the_code_can_tell():
    def program(a: Any, b: Union[Tensor, int, float]):
        return isinstance(a, float), isinstance(a, bool), isinstance(b, float)

    pair = Pair(program)
    for a, b in [(1.5, 1.5), (1, 1), (True, torch.ones(1))]:
        pair(a, b)


class Mode(enum.Enum):
    SUM = 1
    MEAN = 2


class Batch:
    def __init__(self, rows: Tensor, names: List[str]):
        self.rows, self.names = rows, names


class Pooled(NamedTuple):
    value: Tensor
    names: int


def test_objects_enums_and_named_tuples():
    def program(batch: Batch, mode: Mode, earlier: Optional[Pooled]) -> List[Pooled]:
        value = batch.rows.sum(0) if mode == Mode.SUM else batch.rows.mean(0)
        return [Pooled(value if earlier is None else value + earlier.value, len(batch.names))]

    pair = Pair(program)
    (first,) = pair(Batch(torch.randn(2, 3), []), Mode.SUM, None)
    assert pair(Batch(torch.randn(4, 3), ["a"]), Mode.MEAN, first)[0].names == 1


def test_arguments_are_converted_as_libtorch_converts_them(compilations):
    def program(x: Tensor, shape: List[int], by: Tuple[float, int], dtype: int, on: torch.device):
        return (x.view(shape) * by[0] + by[1]).to(on), dtype

    pair, x, cpu = Pair(program), torch.randn(6), torch.device("cpu")
    pair(x, torch.Size([2, 3]), (1, torch.tensor(2)), torch.float64, cpu)
    pair(x, [3, np.int64(2)], [np.float32(0.5), 1], torch.bfloat16, "cpu")
    assert len(compilations) == 1


def test_a_model_that_needs_fixed_sizes(compilations):
    class Deep(nn.Module):
        def __init__(self):
            super().__init__()
            self.calls = 0

        def forward(self, x: Tensor):
            self.calls += 1
            for _ in range(x.size(0)):
                x = x.unsqueeze(0)
            return x, self.calls

    pair = Pair(Deep())
    for size in (1, 5, 1):
        pair(torch.randn(size))
    count = len(compilations)
    for size in (5, 1, 5):
        pair(torch.randn(size))
    assert len(compilations) == count
    with pytest.raises(quench.CompileError):
        quench.jit.compiled(pair.model)
    pair(torch.randn(1))


def test_a_second_run_does_not_compile(compilations, tmp_path, monkeypatch):
    monkeypatch.setenv("QUENCH_MODEL_CACHE", str(tmp_path))
    archive, counts = script(Stream()).save_to_buffer(), []
    for _ in range(2):
        model = quench.jit.load(io.BytesIO(archive))
        assert [model(torch.ones(size))[2] for size in (1, 2)] == [1, 2]
        with pytest.raises(quench.CompileError, match="_nested_tensor_size"):
            model.refused(torch.ones(1))
        counts.append(len(compilations))
    assert counts[0] == counts[1] > 0


def test_threads_share_the_state_and_the_compilations(compilations):
    model = Pair(Stream()).model
    with ThreadPoolExecutor(4) as pool:
        counts = pool.map(lambda size: model(torch.ones(size))[2], range(12))
    assert sorted(counts) == list(range(1, 13)) and len(compilations) == 2


def test_a_fork_goes_on_from_the_state():
    model = Pair(Stream()).model
    model(np.ones(1, np.float32))
    if (child := os.fork()) == 0:
        try:
            os._exit(model(np.ones(2, np.float32))[2])
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 2 and model.calls == 1


def test_given_types_stay_and_those_of_examples_widen(tmp_path):
    pair = Pair(Stream(), methods={"mix": ["f32[N]"]}, example_inputs=(torch.ones(1),), threads=1)
    quench.jit.compiled(pair.model).save(tmp_path / "model.so")
    assert quench.load(tmp_path / "model.so")(torch.ones(3))[2] == 1
    pair(torch.ones(2, 2))
    pair(torch.ones(7), method="mix")
    with pytest.raises(quench.RunError, match=r"expected f32\[N\], got f32\[\]"):
        pair.model.mix(torch.ones(()))
    assert pair.types() == ["Union[f32[?],f32[2,2]]"]


def test_an_argument_that_requires_a_gradient_is_warned_of():
    with pytest.warns(UserWarning, match="none will flow back"):
        Pair(nn.ReLU()).model(torch.ones(1, requires_grad=True))


def test_compile_takes_several_calls_and_calls_for_each_method():
    x, scripted = torch.randn(3), script(Options())
    model = quench.compile(scripted, example_inputs=[(x,), (x, None, x > 0)])
    for call in [(x[:2],), (x, None), (x, x, x < 0)]:
        assert_same(model(*call), scripted(*call))

    examples = {"forward": [(x,), (x.long(),)], "mix": (x[None],)}
    model, reference = quench.compile(script(Stream()), example_inputs=examples), script(Stream())
    assert_same(model(torch.arange(5)), reference(torch.arange(5)))
    assert_same(model.mix(torch.ones(2, 2)), reference.mix(torch.ones(2, 2)))
    with pytest.raises(quench.CompileError, match="no method 'mixx'"):
        quench.compile(reference, example_inputs={"mixx": (x,)})


def test_a_list_or_a_dictionary_that_is_one_call():
    def of_pairs(a: Tuple[Tensor, Tensor], b: Tuple[Tensor, Tensor]):
        return a[0] + b[1]

    def of_dictionary(data: Dict[str, Tensor]):
        return data["x"] * 2

    x = torch.randn(2)
    pairs = [(x, x), (x, x)]
    assert_same(quench.compile(script(of_pairs), example_inputs=pairs)(*pairs), x * 2)
    assert_same(quench.compile(script(of_dictionary), example_inputs={"x": x})({"x": x}), x * 2)
