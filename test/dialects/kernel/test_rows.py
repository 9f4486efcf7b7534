"""Stages that share their rows, at sizes around the edges of the blocks and of the vectors."""

import math

import pytest
import torch
import torch.nn.functional as F
from torch import Tensor

from harness import check
from threads import IS_NATIVE, check_on_threads

CPUS = ["native", "x86-64-v2"] if IS_NATIVE else ["native"]
# The last three are a few long rows, whose stages are launched one by one.
SIZES = [(0, 5), (1, 1), (3, 1), (1, 70), (37, 5), (2500, 33), (67, 1025)]
SIZES += [(1, 200_003), (3, 100_001), (5, 70_000)]


def norms(x: Tensor):
    centred = x - x.mean(-1, True)
    by_hand = centred * torch.rsqrt((centred * centred).mean(-1, True) + 1e-5)
    return x.softmax(-1), x.log_softmax(-1), F.rms_norm(x, [x.size(-1)]), by_hand


@pytest.mark.parametrize("cpu", CPUS)
def test_along_rows(cpu, tmp_path):
    calls = [(torch.randn(size),) for size in SIZES]
    spoiled = torch.randn(40, 50)
    spoiled[3, 7], spoiled[9, 0], spoiled[11] = math.nan, math.inf, -math.inf
    calls += [(spoiled,), (torch.randn(50, 300).t(),), (torch.randn(50).expand(300, 50),)]
    check_on_threads(norms, ["f32[M,N]"], calls, tmp_path, cpu=cpu)


@pytest.mark.parametrize("size", [(1, 64), (7, 3), (1100, 48), (3, 100_000)])
def test_constant_sizes(size, tmp_path):
    check_on_threads(norms, [f"f32[{size[0]},{size[1]}]"], [(torch.randn(size),)], tmp_path)


@pytest.mark.parametrize("cpu", CPUS)
def test_across_rows(cpu, tmp_path):
    def program(x: Tensor):
        scale = (x * x).mean(1, True).sqrt() + 1
        return x.softmax(1), (x - x.amax(1, True)) / scale, x.softmax(0)

    sizes = [(0, 2, 3), (1, 1, 1), (2, 3, 5), (3, 7, 1031), (1, 300, 257), (1, 40_000, 3)]
    calls = [(torch.randn(size),) for size in sizes] + [(torch.randn(2, 90, 70).mT,)]
    check_on_threads(program, ["f32[B,C,T]"], calls, tmp_path, cpu=cpu)


def test_rows_that_several_loops_count(tmp_path):
    def program(scores: Tensor, mask: Tensor, scale: Tensor):
        weights = scores.masked_fill(mask, -1e4).softmax(-1)
        return weights, F.group_norm(scores, 1) * scale, scores.sum(-1).exp() * scale[..., 0]

    def call(batch, heads, queries, keys):
        mask = torch.rand(batch, 1, queries, keys) > 0.7
        return torch.randn(batch, heads, queries, keys) / 9, mask, torch.randn(heads, 1, 1)

    calls = [call(2, 3, 5, 7), call(3, 5, 131, 67), call(1, 1, 3, 50_001), call(2, 1, 1, 1)]
    types = ["f32[B,H,T,S]", "bool[B,1,T,S]", "f32[H,1,1]"]
    check_on_threads(program, types, calls, tmp_path)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
def test_other_dtypes(dtype):
    def program(x: Tensor):
        return x.softmax(1), F.layer_norm(x, [x.size(1)]), x.argmax(1), x.softmax(0)

    check(program, None, *[(torch.randn(size).to(dtype),) for size in [(3, 5), (300, 131)]])


def test_a_stage_that_reads_other_rows_waits_for_them():
    def program(x: Tensor):
        total = x.sum(1, True)
        flipped, crossed = x / total.flip(0), x - x.amax(1)
        x -= x.mean(1, True)
        x[1:] *= x.amin(1, True)[:-1]
        return flipped, crossed, x.t() - x.sum(1, True)

    check(program, ["f64[N,N]"], *[(torch.rand(n, n).double() + 1,) for n in (1, 5, 300)])


def test_webassembly(unsanitized):
    calls = [(torch.randn(size),) for size in [(0, 5), (37, 5), (700, 33)]]
    check(norms, ["f32[M,N]"], *calls, target="wasm")
