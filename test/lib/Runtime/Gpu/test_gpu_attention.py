"""The GPU's attention kernels, emulated, at sizes that reach each of their forms."""

import math

import pytest
import torch
import torch.nn.functional as F
from torch import Tensor, nn

import quench
from emulated_gpu import counts_of
from formulas import compare
from harness import check, script
from targets.ptx_check import spills

GPU = {"target": "cuda-emulated"}
NAMES = {torch.float32: "f32", torch.float16: "f16", torch.bfloat16: "bf16"}


def attend(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, is_causal: bool):
    return F.scaled_dot_product_attention(q, k, v, mask, is_causal=is_causal, enable_gqa=True)


def operands(queries, keys, features, dtype=torch.float32, heads=(2, 1)):
    sizes = [(heads[0], queries), (heads[1], keys), (heads[1], keys)]
    return [torch.randn(2, *each, features).to(dtype) for each in sizes]


def check_calls(dtype, features, calls, mask="None"):
    """Against LibTorch in f32. Its 16-bit kernel rounds too, and drops an infinite score."""
    inputs = [f"{NAMES[dtype]}[?,?,?,{features}]"] * 3 + [mask, "bool"]
    model = quench.compile(script(attend), inputs, **GPU)
    tolerance = max(torch.finfo(dtype).eps, 3e-6)
    for number, call in enumerate(calls):
        want = attend(*(x.float() if getattr(x, "dtype", None) == dtype else x for x in call))
        torch.testing.assert_close(
            model(*call),
            want.to(dtype),
            rtol=tolerance,
            atol=tolerance,
            equal_nan=True,
            msg=f"call {number}: {{}}".format,
        )


@pytest.mark.parametrize(
    ("dtype", "features"),
    [
        *[(torch.float32, features) for features in (5, 64, 80, 128)],
        *[(torch.float16, features) for features in (32, 96)],
        *[(torch.bfloat16, features) for features in (36, 64, 128)],
    ],
    ids=str,
)
def test_lengths_heads_and_strides(dtype, features):
    lengths = [(1, 1), (1, 150), (8, 3), (9, 64), (70, 131), (131, 70), (0, 4), (2, 0), (9, 0)]
    calls = [(*operands(*n, features, dtype), None, c) for n in lengths for c in (False, True)]
    calls.append((*operands(1, 3500, features, dtype, (4, 2)), None, False))
    for queries in (2, 20):
        columns = [x.mT.contiguous().mT for x in operands(queries, 70, features, dtype)]
        calls.append((*columns, None, False))
    check_calls(dtype, features, calls)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
def test_masks_and_rows_that_see_nothing(dtype):
    calls = []
    for queries, keys in [(3, 70), (67, 70), (2, 2000)]:
        shown = torch.rand(2, 1, queries, keys) < 0.7
        shown[0, 0, 1], shown[1, 0, 0, :-2] = False, False
        bias = torch.where(shown, torch.randn(shown.shape), -math.inf)
        lowest = torch.where(shown, 0, torch.finfo(dtype).min).to(dtype)
        masks = [shown, shown[:, :, :1], shown[..., :1], bias, bias.to(dtype), lowest]
        calls += [(*operands(queries, keys, 32, dtype), mask, False) for mask in masks]
    members = sorted({f"{name}[?,?,?,?]" for name in ["bool", "f32", NAMES[dtype]]})
    check_calls(dtype, 32, calls, f"Union[{', '.join(members)}]")


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16], ids=str)
def test_nan_and_infinities(dtype):
    calls = []
    for queries in (4, 20):
        for which in range(3):
            for value in (math.nan, math.inf, -math.inf):
                tensors = operands(queries, 20, 32, dtype)
                tensors[which][0, 0, 2, 5] = value
                calls += [(*tensors, None, is_causal) for is_causal in (False, True)]
    check_calls(dtype, 32, calls)


def test_ranks_broadcasts_scales_and_heads_of_any_size():
    attention = "F.scaled_dot_product_attention"
    compare(
        f"""
        {attention}(q[0, 0], k[0, 0], v[0, 0], scale=-0.5); {attention}(q[None], k[:1], v[:, :1])
        {attention}(q.transpose(0, 1), k.transpose(0, 1), k.transpose(0, 1)).stride()
        """,
        *(
            {
                "q": torch.randn(2, 3, m, d),
                "k": torch.randn(2, 3, 5, d),
                "v": torch.randn(2, 3, 5, e),
            }
            for m, d, e in [(3, 8, 20), (11, 20, 3), (3, 130, 4)]
        ),
        **GPU,
    )


@pytest.mark.parametrize("queries", [1, 20])
def test_one_launch_whose_heads_join_with_no_copy(queries):
    def program(q: Tensor, k: Tensor, v: Tensor, mask: Tensor):
        y = F.scaled_dot_product_attention(q, k, v, mask, enable_gqa=True)
        return y.transpose(1, 2).flatten(2) + 1

    call = (*operands(queries, 30, 64, heads=(4, 2)), torch.rand(2, 1, 1, 30) < 0.8)
    inputs = ["f32[B,4,M,64]", "f32[B,2,N,64]", "f32[B,2,N,64]", "bool[B,1,1,N]"]
    assert counts_of(check(program, inputs, call, **GPU), *call).launches == 2


def test_multi_head_attention_copies_nothing_between_its_products():
    class Layer(nn.Module):
        def __init__(self):
            super().__init__()
            self.attention = nn.MultiheadAttention(24, 3)

        def forward(self, x):
            return self.attention(x, x, x, need_weights=False)[0]

    calls = [(torch.randn(*sizes, 24),) for sizes in [(11, 2), (3, 5), (1, 1)]]
    assert counts_of(check(Layer(), ["f32[T,B,24]"], *calls, **GPU), *calls[0]).launches == 3


def test_attention_among_weights_is_done_at_compile_time():
    class Queries(nn.Module):
        def __init__(self):
            super().__init__()
            self.queries = nn.Parameter(torch.randn(2, 10, 8))

        def forward(self, x):
            return x + F.scaled_dot_product_attention(self.queries * 2, self.queries, self.queries)

    x = torch.randn(2, 10, 8)
    assert counts_of(check(Queries(), ["f32[2,10,8]"], (x,), **GPU), x).launches == 1


def test_gradients():
    def program(x: Tensor):
        x = x.detach().requires_grad_()
        torch.set_grad_enabled(True)
        y = F.scaled_dot_product_attention(x, x * 2, x, is_causal=True)
        return torch.autograd.grad([(y * y).sum()], [x])[0]

    check(program, ["f32[2,5,8]"], (torch.randn(2, 5, 8),), **GPU)


def test_the_widest_kernels_spill_no_registers(tmp_path):
    def program(x: Tensor):
        y = F.scaled_dot_product_attention(x, x, x).to(torch.bfloat16)
        return F.scaled_dot_product_attention(y, y, y), x.double().flatten().sort(), x.cummax(1)

    quench.compile(script(program), ["f32[H,T,128]"], target="cuda").save(tmp_path / "model.so")
    kernels = spills(tmp_path / "model.so")
    assert {"quench_attention_tiles_f32_128", "quench_attention_rows_bf16"} <= set(kernels)
    assert not any(count for name, count in kernels.items() if name.startswith("quench_"))
