"""What each optimisation must leave as it was."""

import math
import os

import pytest
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from harness import check, raises


def test_depthwise_and_grouped_convolutions_with_their_epilogues():
    class Block(nn.Module):
        def __init__(self):
            super().__init__()
            self.grouped = nn.Conv2d(6, 21, 3, groups=3)
            self.depthwise = nn.Conv2d(21, 21, 3, stride=2, padding=1, groups=21)
            self.wide = nn.Conv2d(21, 21, 9, padding=4, groups=21)
            self.norm = nn.BatchNorm2d(21)
            for statistic in self.norm.state_dict().values():
                statistic.copy_(torch.rand(statistic.shape) + 1)

        def forward(self, x: Tensor):
            y = F.silu(self.norm(self.grouped(x))).relu_()
            z = self.norm(self.depthwise(y)).clamp(0, 6)
            return F.max_pool2d(y, 2) * 2, self.wide(z) + z

    x = torch.randn(2, 6, 11, 14)
    check(Block(), ["f32[B,6,H,W]"], (x,), (x[:0],), (x.where(x < 2.5, math.nan),))


def test_winograd_is_as_exact_about_nan_as_the_direct_form():
    layers = nn.Sequential(nn.Conv2d(33, 40, 3, padding=(1, 0)), nn.ReLU())
    spoiled = torch.randn(1, 33, 20, 20)
    spoiled[0, 0, 7, 7], spoiled[0, 1, 15, 3] = math.inf, math.nan
    calls = [(torch.randn(n, 33, h, w),) for n, h, w in [(2, 17, 21), (1, 16, 18), (1, 1, 3)]]
    calls += [(spoiled,), raises(torch.randn(1, 33, 4, 2))]
    check(layers, ["f32[B,33,H,W]"], *calls, precision="fast")


def test_only_fast_precision_lets_an_input_reach_beyond_its_window():
    layer = nn.Conv2d(16, 16, 3, padding=1, bias=False)
    x = torch.randn(1, 16, 32, 32)
    x[:, :, 9:22, 7:20] = 0
    full, fast = (check(layer, ["f32[B,16,H,W]"], (x,), precision=p) for p in ("full", "fast"))
    assert not full(x)[:, :, 10:21, 8:19].any()
    assert (
        fast(x)[:, :, 10:21, 8:19].any() or os.environ.get("QUENCH_TEST_TARGET") == "cuda-emulated"
    )


def test_winograd_over_the_frames_of_a_video():
    layer = nn.Conv3d(17, 20, (2, 3, 3), padding=(0, 1, 0))
    calls = [(torch.randn(n, 17, t, h, w),) for n, t, h, w in [(2, 4, 11, 14), (1, 2, 1, 3)]]
    check(
        layer, ["f32[B,17,T,H,W]"], *calls, raises(torch.randn(1, 17, 1, 16, 18)), precision="fast"
    )


def test_attention_over_more_than_one_piece():
    def program(q: Tensor, k: Tensor, mask: Tensor):
        causal = F.scaled_dot_product_attention(q, k, k, is_causal=True)
        return causal, F.scaled_dot_product_attention(q, k, k, mask)

    def call(batch, heads, queries, keys):
        mask = torch.rand(batch, 1, queries, keys) > 0.3
        mask[:, :, 1:2] = False
        return torch.randn(batch, heads, queries, 5), torch.randn(batch, heads, keys, 5), mask

    calls = [call(2, 3, 401, 300), call(5, 3, 150, 250), call(1, 2, 1, 70), call(0, 2, 3, 3)]
    check(program, ["f32[B,H,T,5]", "f32[B,H,S,5]", "bool[B,1,T,S]"], *calls)


def test_two_extensions_of_one_cache_stay_apart():
    def program(x: Tensor, steps: int):
        cache, total = x * 1, x[:, 0] * 0
        for step in range(steps):
            longer = torch.cat([cache, x + step], 1)
            other = torch.cat([cache, x - step], 1)
            total = total + longer.cumsum(1).sum(1) - other.cumsum(1).mean(1)
            cache = longer if step % 3 != 2 else other
        return total

    calls = [(torch.randn(size), 11) for size in [(3, 1, 20), (2, 2, 3), (0, 2, 3)]]
    check(program, None, *calls)


def test_a_product_that_is_invariant_in_a_loop_waits_for_its_checks():
    def program(x: Tensor, w: Tensor, steps: int):
        total = x.sum()
        for outer in range(steps):
            scaled = w * outer
            for inner in range(steps):
                total = total * 0.5 + ((x @ w).tanh() * inner).sum() + (x @ scaled).sum() * inner
        return total

    x, w = torch.randn(3, 4), torch.randn(4, 5)
    check(program, None, (x, w, 3), (x, w.t(), 0), raises(x, w.t(), 1))


def test_a_loop_may_have_several_invariant_products():
    def program(x: Tensor, w: Tensor, steps: int):
        state = x
        for _ in range(steps):
            keys, values = x @ w, (x @ w.t()).tanh()
            state = (state @ keys.t()).softmax(1) @ values + keys.amax(0)
        return state

    x, w = torch.randn(3, 4), torch.randn(4, 4)
    check(program, None, (x, w, 3), (x, w, 0))


def test_folding_leaves_written_weights_and_failing_checks_alone():
    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("table", torch.randn(5, 3))
            self.register_buffer("far", torch.tensor([2**40]))
            self.register_buffer("count", torch.zeros(3))

        def forward(self, x: Tensor, fail: bool):
            self.count += 1
            if fail:
                return x + F.embedding(self.far, self.table).exp()
            return x * self.table.exp().sum(0) + self.count.sqrt()

    x = torch.randn(3)
    check(Model(), None, (x, False), raises(x, True), (x, False))


def test_a_view_after_contiguous_takes_any_strides():
    def program(x: Tensor):
        return x.contiguous().view(-1) * 2, x.t().contiguous().view(-1) * 2

    check(program, None, (torch.randn(3, 4),), (torch.randn(4, 3).t(),))


def test_the_caller_gets_what_contiguous_promises():
    def program(x: Tensor):
        return x.t().contiguous(), x.exp().t().contiguous(), x.contiguous()

    x = torch.randn(3, 4)
    results = check(program, None, (x,))(x)
    assert all(result.is_contiguous() for result in results)
    assert [result.data_ptr() == x.data_ptr() for result in results] == [False, False, True]


@pytest.mark.parametrize("cpu", ["native", "x86-64-v2"])
def test_short_strides_leave_the_elements_between_alone(cpu):
    def program(x: Tensor):
        results: list[Tensor] = []
        for y in [x * 2, x.double(), (x * 9).to(torch.int8)]:
            y[1::3] = y[::2][: y[1::3].size(0)] + 1
            y[::7] += 1
            results += [y, y[2::5] * 2, y[::15] * 2, torch.stack([y, y * 2, y + 1], 1)]
        return results

    check(program, ["f32[N]"], *[(torch.randn(n),) for n in (0, 1, 48, 500)], cpu=cpu)


def test_reductions_of_a_few_terms():
    def program(x: Tensor):
        y = x * 2
        signs = (
            (y * 0).sum(2, True).sum(2).reciprocal(),
            (y[:, :1, 0].abs() * -0.0).sum(1).signbit(),
        )
        return y.sum(2).amax(1), y.prod(1), (y > 0).all(2), y.norm(2, 2), y.long().sum(1), signs

    x = torch.randn(37, 5, 3)
    check(program, ["f32[N,5,3]"], (x,), (x[:0],), (x.where(x < 2, math.nan),))


def test_scatters_of_whole_rows_keep_their_order():
    def program(x: Tensor, index: Tensor, rows: Tensor):
        wide = index[:, None].expand_as(rows)
        added = x.scatter_add(0, wide, rows), x.t().index_add(1, index, rows.t())
        return added, x.index_copy(0, index, rows), x.scatter_reduce(0, wide, rows, "amax")

    def call(count):
        return torch.randint(9, (5, 77)) * 1.0, torch.randint(5, (count,)), rows[:count]

    rows, threads = torch.randint(9, (3000, 77)) * 1.0, torch.get_num_threads()
    wrong = raises(rows[:5], torch.tensor([5]), rows[:1])
    torch.set_num_threads(1)  # Otherwise LibTorch leaves open which of two writes stays.
    try:
        check(program, ["f32[5,77]", "i64[E]", "f32[E,77]"], call(0), call(1), call(3000), wrong)
    finally:
        torch.set_num_threads(threads)


def test_a_filled_tensor_that_is_written_is_no_broadcast():
    def program(x: Tensor):
        y = torch.zeros(3, 9)
        y[:, 1] = x
        return (y + x[:, None]).sin() * 2

    check(program, ["f32[3]"], (torch.randn(3),))
