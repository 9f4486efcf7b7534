"""Values at which LibTorch's kernels depart from an operator's plain formula."""

import math

import pytest
import torch

from formulas import EDGES, FLOATS, compare, sample
from harness import assert_same, check, raises


def same_with_signs(got, want, where):
    assert_same(got, want, where)
    assert torch.equal(got.signbit() | got.isnan(), want.signbit() | want.isnan()), where


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_half_powers_are_roots_but_in_float16(dtype):
    x = torch.tensor(EDGES, dtype=dtype)
    calls = [dict(x=x, p=p) for p in (0.5, -0.5, 1.5)]
    compare("x ** 0.5; x ** -0.5; x ** p", *calls, same=same_with_signs)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_an_alpha_of_zero_drops_the_nans_of_a_product(dtype):
    compare(
        """x.addmm(x / 0, x, alpha=alpha); x[0].addmv(x / 0, x[0], beta=0, alpha=alpha)
        x.baddbmm(x[None] / 0, x[None], alpha=alpha); x.addbmm(x[None] / 0, x[None], alpha=0)""",
        *(dict(x=torch.eye(n, dtype=dtype), alpha=alpha) for n in (3, 9) for alpha in (0, 2)),
    )


def test_16_bit_sums_that_round_at_each_step():
    compare(
        """F.fold(x.expand(300, 300), [1, 599], [1, 300])
        x[:1].addbmm(x[:, None, None], x[:, None, None])
        torch.segment_reduce(x, 'sum', lengths=torch.tensor([20, 280]))""",
        dict(x=torch.ones(300, dtype=FLOATS[3])),
    )


def test_incomplete_gamma_at_its_limits():
    x = torch.tensor([math.nan, 0, 1, math.inf, -1])
    compare("x[:, None].igamma(x); x[:, None].igammac(x)", dict(x=x))


def test_an_empty_batch_has_no_fourier_transform():
    compare("", dict(x=sample(0, 4)), rejected="torch.fft.rfft(x); torch.fft.ifftn(x, dim=[1])")


def test_real_bins_of_a_spectrum_have_libtorchs_angle():
    compare(
        """torch.fft.ifft(x)[:, 0].angle(); torch.fft.ifftn(x, dim=[1])[:, 0].angle()
        torch.fft.rfft2(x)[0, 0].angle(); torch.fft.ifft2(x)[0, 0].angle()
        torch.fft.ihfft2(x)[0, 0].angle(); torch.fft.fft2(x)[0, 0].angle()""",
        *(dict(x=-sample(4, n).abs()) for n in (6, 128)),
    )


@pytest.mark.parametrize("mode", range(3))
def test_all_results_of_embedding_bag(mode):
    weight = sample(5, 7)
    weight[2, 0] = math.nan
    call = dict(w=weight, i=torch.tensor([1, 2, 4, 0, 3, 2]), o=torch.tensor([0, 2, 2, 6]))
    compare(
        f"""torch.embedding_bag(w, i, o, False, {mode}, False, None, False)
        torch.embedding_bag(w, i, o, False, {mode}, False, None, True, 1)""",
        call,
    )


@pytest.mark.parametrize(
    ("dtype", "formula"),
    [
        (torch.bool, "x.median()"),
        (torch.bool, "x.addcmul_(x, x)"),
        (torch.int64, "torch.ops.aten.upsample_nearest1d(x[None], [3])"),
        (torch.bfloat16, "torch.special.zeta(x, x)"),
        (torch.complex64, "x.xlogy(x)"),
    ],
)
def test_a_dtype_for_which_libtorch_has_no_kernel_raises(dtype, formula):
    module = torch.jit.script(type("Formula", (torch.nn.Module,), {})())
    module.define(f"def forward(self, x):\n  return {formula}\n")
    check(module, None, raises(torch.eye(2).to(dtype)))


def test_kernels_that_are_missing_only_for_some_arguments():
    compare(
        """b.clamp(b); b.clamp(0, 1); b.clamp_min(True); torch.linspace(0, 1, 1, dtype=torch.bool)
        torch.cdist(h, h, 2.0, 'use_mm_for_euclid_dist'); F.conv1d(n, n[..., None])
        F.hinge_embedding_loss(n, n - 1, 2.5, reduction="none")
        F.interpolate(torch.quantize_per_tensor(x[None], 0.1, 1, torch.qint8), 3).int_repr()
        F.interpolate(torch.quantize_per_tensor(-x[None], 0.1, 0, torch.qint32), 3).int_repr()""",
        dict(
            b=torch.eye(2).bool(), h=torch.eye(2).half(), n=torch.eye(2).int(), x=torch.eye(2)[None]
        ),
        rejected="""b.clamp(b, b); torch.logspace(0, 1, 2, dtype=torch.bool)
        torch.cdist(h, h); F.rrelu(h, training=True); n.round(decimals=0); torch.trapezoid(b)
        F.conv1d(n, n[..., None], dilation=2); F.conv_transpose1d(n, n[..., None])
        F.interpolate(n[None], [3]); torch.ops.aten.max_unpool2d(n[None], x.long(), [2, 2])
        b[0].index_reduce(0, n[0], b[1], "amax"); torch.arange(2, dtype=torch.bool)
        torch.randperm(2, dtype=torch.bool)
        torch.tril_indices(2, 2, dtype=torch.int8)
        torch.triu_indices(2, 2, dtype=torch.float); torch.fft.fftfreq(4, dtype=torch.int)
        torch.hann_window(4, dtype=torch.int); torch.cumulative_trapezoid(b)""",
    )


def test_promotion_may_lead_to_a_dtype_with_a_kernel():
    compare("x.addcmul(x.long(), x); x.long().igamma(x.half())", dict(x=torch.eye(2).bool()))


def test_the_index_of_a_window_that_meets_no_element():
    compare(
        """F.max_pool2d_with_indices(x, [2, 2], [1, 1], [1, 1], [1, 3])
        F.max_pool3d_with_indices(x[None], [2, 2, 2], [1, 1, 1], [1, 1, 1], [3, 2, 3])""",
        dict(x=sample(2, 4, 2)),
    )


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_nearest_interpolation_by_the_kernel_that_the_layout_picks(dtype):
    images = [sample(1, channels, 70, 9, dtype=dtype) for channels in (3, 4)]
    images += [x.contiguous(memory_format=torch.channels_last) for x in images]
    compare(
        """F.interpolate(x, scale_factor=[2.01, 1.1]); F.interpolate(x, scale_factor=[2.3, 1.7])
        F.interpolate(x, [154, 33], mode='nearest-exact')
        F.interpolate(x[:, :, None], scale_factor=[1.0, 1.01, 2.1])""",
        *(dict(x=x) for x in images),
    )
