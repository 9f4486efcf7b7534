"""Stages that run with a matmul on blocks of rows: attention, and depthwise into pointwise."""

import math
import re

import pytest
import torch
import torch.nn.functional as F
from torch import Tensor, nn

import quench
from commands import output_of
from harness import check, script
from memory import peak_growth
from threads import IS_NATIVE, check_on_threads

CPUS = ["native", "x86-64-v2"] if IS_NATIVE else ["native"]


def chains_in(program, inputs, folder):
    script(program).save(str(folder / "model.pt"))
    text = output_of(
        "torch-to-mlir", folder / "model.pt", "--emit=nd", *(f"--input={t}" for t in inputs)
    )
    passes = ["--nd-resolve-strides", "--nd-simplify-reshapes", "--nd-broadcast-factors"]
    passes += ["--canonicalize", "--cse"]
    passes += ["--kernel-plan-fusion", "--kernel-assign-layouts", "--nd-to-linalg"]
    text = output_of("quench-opt", *passes, "--kernel-chain-matmuls", input=text)
    return len(re.findall(r"kernel\.row_block", text))


def fused(q: Tensor, k: Tensor, bias: Tensor):
    return F.scaled_dot_product_attention(q, k, k.flip(-1), bias)


def causal(q: Tensor, k: Tensor, bias: Tensor):
    return F.scaled_dot_product_attention(q, k, k * 2, is_causal=True)


def spelt_out(q: Tensor, k: Tensor, bias: Tensor):
    scores = q @ k.transpose(-2, -1) / math.sqrt(q.size(-1)) + bias
    return scores.masked_fill(bias < -1, -1e9).softmax(-1) @ (k + 1)


def with_3_dimensions(q: Tensor, k: Tensor, bias: Tensor):
    scores = torch.baddbmm(bias, q.flatten(0, 1), k.flatten(0, 1).transpose(1, 2), alpha=0.2)
    weights = F.dropout(F.softmax(scores.tanh() * 3, -1, dtype=torch.float32), 0.1, False)
    return torch.bmm(weights.to(q.dtype), k.flatten(0, 1)).view_as(q).transpose(1, 2).flatten(2)


def operands(batch, heads, queries, keys, width=24, groups=None):
    q, k = (
        torch.randn(batch, heads, queries, width),
        torch.randn(batch, groups or heads, keys, width),
    )
    return q, k, torch.randn(queries, keys)


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("program", [fused, causal, spelt_out, with_3_dimensions])
def test_attention(program, cpu, tmp_path):
    inputs = ["f32[B,H,S,24]", "f32[B,H,T,24]", "f32[S,T]"]
    sizes = [(1, 1, 1, 1), (0, 2, 3, 4), (2, 3, 5, 70), (1, 2, 9, 33), (2, 3, 17, 2500)]
    sizes += [(1, 2, 401, 397), (1, 1, 1100, 130), (3, 5, 131, 129)]
    check_on_threads(program, inputs, [operands(*size) for size in sizes], tmp_path, cpu=cpu)
    assert chains_in(program, inputs, tmp_path) == 1


@pytest.mark.parametrize("is_causal", [False, True])
@pytest.mark.parametrize("inputs", [["f32[B,6,S,64]", "f32[B,2,T,64]"], ["f32[?,?,?,?]"] * 2])
def test_grouped_heads(inputs, is_causal):
    def program(q: Tensor, k: Tensor, mask: Tensor, is_causal: bool):
        if is_causal:
            return F.scaled_dot_product_attention(q, k, k + 1, is_causal=True, enable_gqa=True)
        return F.scaled_dot_product_attention(q, k, k + 1, mask > -1, enable_gqa=True)

    sizes = [(1, 1), (1, 77), (2, 5), (7, 3), (300, 310)]
    calls = [(*operands(2, 6, *size, width=64, groups=2), is_causal) for size in sizes]
    check(program, [*inputs, "f32[S,T]", "bool"], *calls)


@pytest.mark.parametrize("program", [spelt_out, with_3_dimensions])
def test_a_mask_whose_sizes_only_the_run_knows(program, tmp_path):
    inputs = ["f32[B,H,S,24]", "f32[B,H,T,24]", "f32[?,?]"]
    q, k, bias = operands(1, 2, 300, 310)
    calls = [(q, k, bias), (q, k, bias[:1]), (q, k, bias[:, :1])]
    if program is spelt_out:
        calls.append((q[:, :, :1], k, bias))
    check(program, inputs, *calls)
    assert chains_in(program, inputs, tmp_path) == 1


def test_a_query_that_sees_nothing_and_a_nan_stay_in_their_rows():
    q, k, bias = operands(1, 2, 300, 300)
    bias[7], bias[200, 5], q[0, 1, 100, 3] = -math.inf, -math.inf, math.nan
    check(spelt_out, None, (q, k, bias))
    check(fused, None, (q.nan_to_num(), k, bias))


def test_weights_that_are_returned_stay_whole(tmp_path):
    def program(q: Tensor, k: Tensor, bias: Tensor):
        weights = (q @ k.transpose(-2, -1)).softmax(-1)
        return weights @ k, weights

    check(program, None, operands(1, 2, 300, 300))
    assert chains_in(program, ["f32[B,H,S,24]", "f32[B,H,T,24]", "f32[S,T]"], tmp_path) == 0


def test_a_write_between_the_stages_is_not_passed():
    def program(q: Tensor, k: Tensor, bias: Tensor):
        weights = (q @ k.transpose(-2, -1)).softmax(-1)
        q.add_(1)
        k.mul_(2)
        return weights @ k

    check(program, None, operands(1, 2, 300, 300))


@pytest.mark.skipif(not IS_NATIVE, reason="it reads the CPU runtime's allocations")
@pytest.mark.parametrize("program", [fused, causal, spelt_out, with_3_dimensions])
def test_memory_grows_with_the_length_alone(program):
    model = quench.compile(script(program), ["f32[B,H,S,8]", "f32[B,H,T,8]", "f32[?,?]"])
    q, k = torch.randn(2, 1, 1, 12_000, 8)
    assert peak_growth(lambda: model(q, k, torch.randn(1, 12_000))) < 64  # The scores have 576 MB.


class Separable(nn.Module):
    def __init__(self):
        super().__init__()
        self.widen = nn.Sequential(nn.Conv2d(5, 40, 1), nn.ReLU6())
        self.mix = nn.Sequential(nn.Conv2d(40, 40, 3, padding=1, groups=40), nn.ReLU6())
        self.narrow = nn.Sequential(nn.Conv2d(40, 19, 1), nn.Conv2d(19, 3, 1))

    def forward(self, x: Tensor):
        return self.narrow(self.mix(self.widen(x))).permute(0, 2, 3, 1) * 2


@pytest.mark.parametrize("cpu", CPUS)
def test_depthwise_into_pointwise(cpu, tmp_path):
    calls = [
        (torch.randn(b, 5, h, w),) for b, h, w in [(1, 1, 1), (0, 3, 3), (2, 61, 67), (1, 3, 2001)]
    ]
    check_on_threads(Separable(), ["f32[B,5,H,W]"], calls, tmp_path, cpu=cpu)
    assert chains_in(Separable(), ["f32[B,5,H,W]"], tmp_path) == 1
