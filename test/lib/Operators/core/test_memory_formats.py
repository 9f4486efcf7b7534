import os

import pytest
import torch
import torch.nn.functional as F

from formulas import compare, sample, stepped
from harness import assert_same, check, raises

IS_WASM = os.environ.get("QUENCH_TEST_TARGET") == "wasm"  # Its loader copies results row by row.


def channels_last(x):
    return x.movedim(1, -1).contiguous().movedim(-1, 1)


def assert_same_strides(got, want, where):
    assert_same(got, want, where)
    pairs = zip(got, want, strict=True) if isinstance(want, tuple) else [(got, want)]
    for ours, theirs in pairs:
        assert IS_WASM or ours.stride() == theirs.stride(), (
            f"{where}: {ours.stride()}, not {theirs.stride()}"
        )


def compare_layouts(formulas, sizes, weight_sizes=(1, 1)):
    """On row-major, channels-last and reversed inputs, and with a channels-last weight."""
    x, w = sample(*sizes), sample(*weight_sizes)
    calls = [(x, w), (channels_last(x), w), (stepped(*sizes), w), (x, channels_last(w))]
    compare(
        formulas,
        *[dict(x=x, w=w) for x, w in calls],
        inputs=[f"f32{list(y.shape)}" for y in (x, w)],
        same=assert_same_strides,
    )


def test_formats_of_images():
    compare_layouts(
        """F.conv2d(x, w); F.conv_transpose2d(x, w); F.conv2d(x[0], w); F.max_pool2d(x, [2, 2])
        F.avg_pool2d(x, [2, 2]); F.adaptive_avg_pool2d(x, [1, 1]); F.adaptive_max_pool2d(x, [2, 3])
        F.pad(x, [1, 2]); F.pad(x, [1, 1, 1, 1], "reflect"); F.pad(x, [1, 1, 1, 1], "circular")
        F.interpolate(x, scale_factor=2.0); F.interpolate(x, [3, 5], mode="bilinear")
        torch.cat([x, x], 1); torch.cat([x, x.contiguous()]); torch.stack([x, x], 1); x.roll(1, 2)
        F.group_norm(x, 2); F.instance_norm(x); F.batch_norm(x, None, None, training=True)
        torch.rms_norm(x, [6]); F.pixel_unshuffle(x, 2); torch.channel_shuffle(x, 2); 2**x""",
        (2, 4, 4, 6),
        (4, 4, 2, 2),
    )


def test_formats_of_volumes():
    compare_layouts(
        """F.conv3d(x, w); F.conv3d(x[:1], w); F.conv3d(x.double(), w.double())
        F.max_pool3d(x, [2, 2, 2]); F.avg_pool3d(x, [2, 2, 2]); F.pad(x, [1, 0]); x.roll(1, 1)""",
        (2, 3, 4, 4, 5),
        (2, 3, 2, 2, 2),
    )


def test_formats_of_signals():
    compare_layouts(
        """F.conv1d(x, w); F.avg_pool1d(x, [2]); F.max_pool1d(x, [2])
        F.batch_norm(x, w[0, :, 0], w[0, :, 0].abs())""",
        (2, 3, 6),
        (2, 3, 2),
    )


def test_formats_of_quantised_tensors():
    q = "torch.quantize_per_tensor(x, 0.25, 128, torch.quint8)"
    formulas = [
        f"{q}.relu()",
        f"F.max_pool2d({q}, [2, 2])",
        f"F.pixel_unshuffle({q}, 2)",
        f"torch.ops.quantized.add({q}, {q}, 0.25, 128)",
    ]
    compare_layouts("; ".join(f"{text}.dequantize()" for text in formulas), (2, 3, 4, 6))


def test_the_stride_of_a_batch_of_one_decides_the_format():
    compare(
        """F.max_pool2d(x.permute(2, 0, 1)[None] / 2, [2, 2]).stride()
        F.max_pool2d(x.permute(2, 0, 1)[None].relu(), [2, 2]).stride()
        F.max_pool2d(x[None].permute(0, 3, 1, 2) / 2, [2, 2]).stride(); x[:, None].stride()""",
        dict(x=sample(4, 6, 3)),
    )


class Layers(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = torch.nn.Conv2d(3, 4, 3), torch.nn.Conv2d(4, 5, 1)

    def forward(self, x):
        y = self.second(F.pad(self.first(x).relu(), [1, 1]))
        y.permute(0, 2, 3, 1).reshape(-1, 5).add_(1)
        y.reshape(y.size(0), -1).mul_(2)
        return y


@pytest.mark.parametrize("weights", [torch.contiguous_format, torch.channels_last])
def test_a_write_through_a_reshape_follows_the_format(weights):
    x = sample(2, 3, 5, 6)
    check(Layers().to(memory_format=weights), None, (x,), (channels_last(x),))


def test_the_format_passes_through_lists_and_loops():
    def program(x, count: int):
        parts = [x]
        for _ in range(count):
            parts.append(F.avg_pool2d(parts[-1], 1))
        return torch.cat(parts, 1).stride(), torch.stack(parts).stride()

    x = sample(2, 3, 4, 5)
    check(program, None, (x, 2), (channels_last(x), 2), (channels_last(x), 0))


def test_view_raises_where_the_strides_forbid_it():
    def program(x):
        return F.max_pool2d(x + 1, 2).permute(0, 2, 3, 1).view(-1, 3).sum(0)

    x = sample(2, 3, 4, 6)
    check(program, None, (channels_last(x),), raises(x))
    compare(
        "(x + 1).t().view(-1); (x @ x.t()).t().view(-1); x.exp()[:, ::2].view(-1)",
        dict(x=sample(3, 5)),
        dict(x=sample(5, 3).t()),
        dict(x=sample(1, 4)),
    )


def test_to_keeps_a_tensor_whose_strides_suggest_the_format():
    x = sample(2, 3, 4, 6)
    compare(
        """x.to(torch.float32, memory_format=torch.contiguous_format).add_(1).stride()
        x.to(torch.float32, memory_format=torch.channels_last).add_(1).stride()""",
        *[dict(x=y) for y in (x, channels_last(x), channels_last(x)[..., ::2], x.mT)],
    )


@pytest.mark.skipif(IS_WASM, reason="results are copies")
def test_results_that_share_memory_still_do_with_libtorchs_strides():
    def program(x):
        y = x * 2
        return y, y[0]

    x = sample(4, 3).t()
    whole, row = check(program, None, (x,))(x)
    row.zero_()
    assert whole.stride() == (1, 3) and not whole[0].any()


def test_an_input_may_not_cover_a_part_of_the_target():
    compare(
        "x[1:].add_(x[:-1]); x.sub_(x[0]); x[:2].copy_(x[2:]); x.mul_(x[:]); x[:, 0].add_(x[:, 1])",
        dict(x=sample(4, 4)),
        rejected="x.add_(x.t()); x.view(-1)[1:].copy_(x.view(-1)[:-1])",
    )

    def program(x):
        y = x + 1
        y[1:] += y[:-1]
        return y

    check(program, None, (sample(2, 3),), raises(sample(3, 3)))


def test_view_follows_strides_through_branches():
    def program(x, first: bool, second: bool):
        y = x.exp()
        if first:
            y = y.t() + 1 if second else y * 2
        return y.sin().view(-1)

    x = sample(3, 4)
    check(program, None, (x, False, True), (x, True, False), raises(x, True, True))
    check(program, None, (x.t(), True, True), raises(x.t(), True, False))


def test_layouts_of_other_operators():
    compare(
        """torch.addr(x[0], y[0, :, 0], y[0, 0]); torch.polygamma(3, x); torch.fft.rfft(x, dim=1)
        x.put(torch.tensor([1]), y[0, 0, :1]); torch.ops.aten.unique_dim(x, 1)[0]; torch.kron(x, x)
        torch.ldexp(x, y); torch.ldexp(x, y.int()); torch.ldexp(x.double(), y)
        F.binary_cross_entropy(x, y, reduction="none"); F.huber_loss(x, y, "none")
        torch.binary_cross_entropy_with_logits(x, y, None, None, 0); torch.kl_div(x, y, 0)
        F.soft_margin_loss(x, y, reduction="none"); torch.addmm(x[0, :, :3], x[0], y[0].t())
        torch.poisson_nll_loss(x, y, False, True, 0.1, 0)
        torch.margin_ranking_loss(x, x, y, 0.5, 0); torch.hinge_embedding_loss(x, y, 1.0, 0)""",
        *[
            dict(x=torch.rand_like(x), y=torch.rand_like(y))
            for x in (sample(2, 3, 4), stepped(2, 3, 4))
            for y in (sample(2, 3, 4), sample(2, 4, 3).mT)
        ],
        same=assert_same_strides,
    )


def test_layouts_of_attention_and_einsum():
    heads = sample(2, 4, 3, 5).transpose(1, 2)
    compare(
        """F.scaled_dot_product_attention(x, y, y); F.scaled_dot_product_attention(x, y, y[..., :2])
        torch.einsum("bhtd,bhsd->bsth", x, y); torch.einsum("bhtd,bhtd->bth", x, y)
        torch.einsum("bhtd,bhsd->bhts", x, y); torch.einsum("bhtd,bhtd->bthd", x, y)
        torch.einsum("bhtd,bs->bsht", x, y[:, 0, 0]); torch._weight_norm(x, y[:, :1, :1, :1], 0)""",
        dict(x=sample(2, 3, 4, 5), y=sample(2, 3, 4, 5)),
        dict(x=heads, y=heads.cos()),
        dict(x=heads, y=stepped(2, 3, 4, 5)),
        same=assert_same_strides,
    )
