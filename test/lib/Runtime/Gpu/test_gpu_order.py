"""The GPU's sorts and selections, emulated, at sizes that reach each of their forms."""

import math

import pytest
import torch
from torch import Tensor

import quench
from emulated_gpu import counts_of
from formulas import DTYPES, EDGES, compare, sample, stepped
from harness import assert_same, check, script

GPU = {"target": "cuda-emulated"}


def with_edges(x):
    if x.is_floating_point():
        edges = [*EDGES, -math.nan, torch.finfo(x.dtype).min, torch.finfo(x.dtype).tiny / 2]
    else:
        edges = [0, 1] if x.dtype == torch.bool else [torch.iinfo(x.dtype).min, -1 + 2**7]
        edges += [] if x.dtype == torch.bool else [torch.iinfo(x.dtype).max]
    chosen = torch.tensor(edges, dtype=x.dtype)[torch.randint(len(edges), x.shape)]
    return torch.where(torch.rand(x.shape) < 0.1, chosen, x)


def stable_sort(x: Tensor, descending: bool):
    return x.sort(stable=True, dim=1, descending=descending)


def top(x: Tensor, k: int, largest: bool):
    return x.topk(k, 1, largest)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_sorts_are_stable_in_every_dtype(dtype):
    shapes = [(5, 1), (3, 256), (2, 257), (2, 2049), (2, 4097), (0, 300), (2, 0)]
    calls = [(with_edges(sample(*s, dtype=dtype)), way) for s in shapes for way in (False, True)]
    check(stable_sort, None, *calls, (stepped(3, 700, dtype=dtype), True), **GPU)


def test_sorts_whose_blocks_take_several_tiles():
    calls = [
        (torch.randint(-999, 999, s, dtype=torch.int16), False) for s in [(1, 530000), (130, 8200)]
    ]
    check(stable_sort, None, *calls, **GPU)


@pytest.mark.parametrize(
    "dtype", [torch.float32, torch.bfloat16, torch.int64, torch.uint8], ids=str
)
def test_topk_takes_the_first_of_equal_elements(dtype):
    model = quench.compile(script(top), example_inputs=(sample(2, 2, dtype=dtype), 1, True), **GPU)
    cases = [(3, 9, 9), (3, 300, 0), (3, 300, 300), (2, 4096, 1), (2, 4099, 7), (1, 40000, 512)]
    for rows, length, k in [*cases, (2, 5000, 513)]:
        plain = stepped(rows, length, dtype=dtype)
        for x, largest in [(plain, True), (with_edges(plain), False), (plain * 0, True)]:
            want = tuple(y[:, :k] for y in stable_sort(x, largest))
            assert_same(model(x, k, largest), want, f"{k} of {rows} x {length}")


def test_any_dimension_and_rank():
    compare(
        """
        x.sort(1); x.argsort(0, True); x.topk(2, 1); x.topk(3); x[0, 0, 0].topk(1)
        x.topk(2, 1)[1].stride(); x.topk(2)[1].stride(); x.transpose(0, 2).sort(1)[1].stride()
        """,
        {"x": sample(3, 300, 4)},
        **GPU,
    )


@pytest.mark.parametrize("sizes", ["1,50257", "B,N"])
def test_topk_of_a_vocabulary_takes_four_launches(sizes):
    def program(x: Tensor):
        return x.topk(5)

    x = sample(1, 50257)
    assert counts_of(check(program, [f"f32[{sizes}]"], (x,), **GPU), x).launches <= 4


def test_a_model_carries_only_the_kernels_that_it_needs(tmp_path):
    def program(x: Tensor):
        return x.topk(5)

    quench.compile(script(program), ["f32[B,1000]"], **GPU).save(tmp_path / "model.so")
    contents = (tmp_path / "model.so").read_bytes()
    assert b"quench_select_32" in contents
    for other in [b"select_64", b"rank_32", b"sort_32", b"scan_sum", b"attention_rows"]:
        assert b"quench_" + other not in contents
