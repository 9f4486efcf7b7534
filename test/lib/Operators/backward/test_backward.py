"""The backward operators are linear in the gradient, so most tests need no real forward pass."""

import math

import torch
from torch.export.experimental import _export_forward_backward

import quench
from formulas import compare, sample, stepped
from harness import assert_same, refusal, script

BOTH, ALL = "[True, True]", "[True, True, True]"


def compare_aten(formulas, *calls, rejected=""):
    formulas, rejected = (text.replace("aten.", "torch.ops.aten.") for text in (formulas, rejected))
    compare(formulas, *calls, rejected=rejected)


def doubles(*sizes):
    """For gradients that are small differences of large terms."""
    return sample(*sizes, dtype=torch.float64)


def like(result):
    """A gradient for this result."""
    return f"({result} * 7).sin()"


def test_activations():
    x = stepped(3, 6)
    x[0] = torch.tensor([-3.0, 3.0, 0.0, 0.5, 1.0, -0.5])
    compare_aten(
        """(aten.threshold_backward(g, x, 0.5), aten.hardtanh_backward(g, x, -0.5, 1))
        (aten.hardshrink_backward(g, x, 0.5), aten.softshrink_backward(g, x, 1))
        (aten.hardsigmoid_backward(g, x), aten.hardswish_backward(g, x))
        (aten.leaky_relu_backward(g, x, 0.1, False), aten._prelu_kernel_backward(g, x, g[0]))
        [aten.rrelu_with_noise_backward(g, x, g, 0.1, 0.4, b, False) for b in [False, True]]
        [aten.elu_backward(g, 1.5, 2, 0.5, b, x) for b in [False, True]]
        (aten.gelu_backward(g, x), aten.gelu_backward(g, x, approximate="tanh"))
        (aten.silu_backward(g, x), aten.mish_backward(g, x), aten.softplus_backward(g, x, 2, 3))
        (aten.sigmoid_backward(g, x), aten.tanh_backward(g, x), aten.glu_backward(g[:, :3], x, -1))
        aten.log_sigmoid_backward(g, x, aten.log_sigmoid_forward(x)[1])
        (aten.logit_backward(g, x), aten.logit_backward(g, x, 0.1))
        (aten._softmax_backward_data(g, x, 0, 6), aten._log_softmax_backward_data(g, x, -1, 6))
        aten.native_dropout_backward(g, x > 0, 2.0)
        aten.fake_quantize_per_tensor_affine_cachemask_backward(g, x > 0)
        aten.fake_quantize_per_channel_affine_cachemask_backward(g, x > 0)""",
        dict(g=sample(3, 6), x=x),
        rejected="aten.leaky_relu_backward(g, x, -0.1, True); aten.glu_backward(g, x[:, :5], 1)",
    )


def test_a_flat_side_stops_a_gradient_that_is_not_finite():
    g, x = torch.tensor([[math.nan, math.inf, 1], [-1, -2, 0.5]]).half()
    formulas = "(aten.threshold_backward(g, x, 0), aten.hardtanh_backward(g, x, 0, 1))"
    compare_aten(formulas, dict(g=g, x=x))


def test_normalisations():
    own, rows = "[True, False, False]", "m[:, :1, None].contiguous(), m[:, 1:, None].contiguous()"
    compare_aten(
        f"""aten.native_layer_norm_backward(g, x, [4, 5], {rows}, x[0], g[0], {ALL})
        aten.native_layer_norm_backward(g[0, 0], x[0, 0], [5], w[:1], w[1:2], None, None, {own})[0]
        aten.native_group_norm_backward(g, x, m, m + 1, w, x.size(0), 4, 5, 2, {ALL})
        aten.native_batch_norm_backward(g, x, w, None, None, w * 2, w + 1, True, 0.1, {ALL})
        aten.native_batch_norm_backward(g, x, None, w, w * w, None, None, False, 0.1, {own})[0]
        aten.batch_norm_backward(g, x, w, None, None, w * 2, w + 1, True, 0.1, {ALL}, w)
        aten._weight_norm_interface_backward(g, x, {rows}, 0)""",
        *[
            dict(g=doubles(n, 4, 5), x=doubles(n, 4, 5), m=doubles(n, 2), w=doubles(4))
            for n in (3, 1)
        ],
    )


def test_rms_norm_agrees_with_autograd():
    """LibTorch has this operator only for a GPU."""

    def program(g, x, w):
        _, scale = torch.ops.aten._fused_rms_norm(x, [5], w, 0.1)
        return torch.ops.aten._fused_rms_norm_backward(g, x, [5], scale, w, [True, True])

    g, x, w = doubles(3, 5), doubles(3, 5), doubles(5)
    got = quench.compile(script(program), example_inputs=(g, x, w))(g, x, w)
    _, pull = torch.func.vjp(lambda x, w: torch.rms_norm(x, [5], w, 0.1), x, w)
    assert_same(got, pull(g))


def convolution(x, w, channels, options):
    g = like(f"aten.convolution({x}, {w}, None, {options})")
    return f"aten.convolution_backward({g}, {x}, {w}, [{channels}], {options}, {ALL})"


def test_convolutions():
    formulas = [
        convolution("x", "w", 6, "[2, 3], [1, 0], [1, 2], False, [0, 0], 2"),
        convolution("x[:, :, 0]", "w[:4, :, 0]", 4, "[2], [1], [3], True, [2], 2"),
    ]
    compare_aten(
        ";".join(formulas),
        *[dict(x=doubles(n, 4, 7, 9), w=doubles(6, 2, 3, 2)) for n in (3, 0)],
    )


def test_pooling():
    formulas = []
    for n, x, window in (2, "x[0]", "[3, 2], [2, 3], [1, 1]"), (3, "x", "[2, 2, 3], [1], [0]"):
        sizes, dilated = [2, 3, 2][:n], f"{window}, [1], True"
        fractional = f"aten.fractional_max_pool{n}d({x}[None], {[1] * n}, {sizes}, r[:, :, :{n}])"
        for name, given, options, forward in [
            (f"max_pool{n}d_with_indices", x, f"{dilated},", None),
            (f"adaptive_max_pool{n}d", x, "", f"aten.adaptive_max_pool{n}d({x}, {sizes})"),
            (f"fractional_max_pool{n}d", f"{x}[None]", f"{[1] * n}, {sizes},", fractional),
        ]:
            y = forward or f"aten.{name}({x}, {dilated})"
            formulas.append(f"aten.{name}_backward({y}[0].cos(), {given}, {options} {y}[1])")
        options = f"{window}, True, False, {'None' if n == 2 else 5}"
        g = like(f"aten.avg_pool{n}d({x}, {options})")
        formulas.append(f"aten.avg_pool{n}d_backward({g}, {x}, {options})")
        formulas.append(f"aten._adaptive_avg_pool{n}d_backward({x}[..., :2, :].tile([2]), {x})")
    compare_aten(
        ";".join(formulas),
        dict(x=doubles(3, 3, 5, 7), r=torch.rand(1, 3, 3).double()),
        rejected="aten.avg_pool2d_backward(x, x, [2], [2], [0], False, True, None)",
    )


def test_interpolation():
    calls = {
        1: "(g[:, :, 0, 0], [9], [1, 2, 4], {} 2.3)",
        2: "(g[:, :, 0], [5, 9], [1, 2, 11, 3], {} None, None)",
        3: "(g, [3, 5, 9], [1, 2, 3, 2, 13], {} None, 2.6, None)",
    }
    nearest = ["upsample_nearest", "_upsample_nearest_exact"]
    formulas = [f"aten.{name}{n}d_backward{calls[n].format('')}" for name in nearest for n in calls]
    for name, n, aligned in [
        ("upsample_linear1d", 1, False),
        ("upsample_bilinear2d", 2, True),
        ("upsample_trilinear3d", 3, False),
        ("upsample_bicubic2d", 2, False),
        ("_upsample_bilinear2d_aa", 2, False),
        ("_upsample_bicubic2d_aa", 2, True),
        ("_upsample_lanczos2d_aa", 2, False),
    ]:
        formulas.append(f"aten.{name}_backward{calls[n].format(f'{aligned},')}")
    for name in "upsample_bicubic2d", "_upsample_bilinear2d_aa":
        formulas.append(f"aten.{name}_backward(g[0], [5, 9], [2, 3, 5, 9], False, 1.1, 1.1)")
    compare_aten(
        ";".join(formulas),
        dict(g=doubles(1, 2, 3, 5, 9)),
        rejected="aten.upsample_nearest1d_backward(g[0, 0], [8], [3, 5, 4])",
    )


def test_grid_sampling():
    planar, solid = "g[:, :, 0], x[:, :, 0], grid[:, 0, :, :, :2]", "g, x, grid"
    compare_aten(
        f"""aten.grid_sampler_2d_backward({planar}, 0, 2, False, {BOTH})
        aten.grid_sampler_2d_backward({planar}, 1, 1, True, {BOTH})
        aten.grid_sampler_2d_backward({planar}, 2, 0, True, {BOTH})
        aten.grid_sampler_3d_backward({solid}, 0, 1, True, {BOTH})
        aten.affine_grid_generator_backward(grid, [2, 1, 1, 3, 5], False)""",
        dict(g=doubles(2, 3, 1, 3, 5), x=doubles(2, 3, 2, 5, 7), grid=doubles(2, 1, 3, 5, 3) / 2),
    )


def test_views_indices_and_padding():
    paddings = [
        f"aten.{name}_pad{n}d_backward({like(f'aten.{name}_pad{n}d({x}, {p})')}, {x}, {p})"
        for name in ("reflection", "replication")
        for n, x, p in [(1, "g", [4, -1]), (2, "g[None]", [1, 0, 2, 2]), (3, "v", [2, 1] * 3)]
    ]
    compare_aten(
        """aten.select_backward(g, [3, 2, 5], 1, -1); aten.slice_backward(g, [3, 11], 1, 1, 99, 2)
        aten.diagonal_backward(g, [5, 3, 7], 1, 0, 2); aten.trace_backward(g[0, 0], [3, 2])
        aten.unfold_backward(g, [10], 0, 5, 2)
        aten.unfold_backward(g[None, :, :2], [1, 9], 1, 2, 3)
        aten.index_select_backward(g, [3, 3], 1, i[0]); aten.gather_backward(g, g, 0, i, False)
        aten.cummaxmin_backward(g, g, i, 1)
        aten.value_selecting_reduction_backward(g, 1, i, [3, 4, 5], False)
        aten.masked_select_backward(g[i > 0], g[0], i > 0)
        aten.masked_scatter_backward(g, i > 0, [2, 9]);"""
        + ";".join(paddings),
        dict(g=stepped(3, 5), i=torch.randint(3, (3, 5)), v=sample(1, 3, 3, 5)),
        rejected="""aten.reflection_pad1d_backward(g, g, [1, 1])
        aten.gather_backward(g, g, 0, i + 1, False)""",
    )


def test_losses():
    volume = "y[:, :, None, None], c[:, None, None]"
    members = "aten.multilabel_margin_loss_forward(x, lists, 0)[1]"
    compare_aten(
        f"""(aten.mse_loss_backward(s, x, y, 1), aten.soft_margin_loss_backward(y, x, y.sign(), 0))
        (aten.smooth_l1_loss_backward(s, x, y, 2, 1.5), aten.huber_loss_backward(s, x, y, 1, 2.0))
        aten.binary_cross_entropy_backward(s, x.clamp(0, 1), y.sigmoid(), y[0], 1)
        aten.nll_loss_backward(s, x, c, y[0], 1, 1, s + 9)
        aten.nll_loss_backward(y[:, 0], x, c, None, 0, -100, s)
        [aten.nll_loss_backward(s, x[0], t, None, 0, -100, s) for t in [c[0], lists[0]]]
        aten.nll_loss2d_backward(s, {volume}, None, 2, 0, s)
        aten.nll_loss2d_forward({volume}, y[0], 1, 0)
        aten.multi_margin_loss_backward(y[:, 0], x, c, 2, 0.5, y[0], 0)
        aten.multi_margin_loss_backward(s, x, c, 1, 1, None, 1)
        aten.multilabel_margin_loss_backward(s, x, lists, 1, {members})""",
        dict(
            s=sample(),
            x=stepped(3, 5),
            y=sample(3, 5),
            c=torch.tensor([4, 1, 0]),
            lists=torch.tensor([[3, 0, -1, 1, 2], [-1, 0, 0, 0, 0], [2, 2, 4, 1, -1]]),
        ),
        rejected="aten.nll_loss_backward(s, x, c + 1, None, 1, -100, s)",
    )


def test_ctc():
    """The last transcript is too long for its steps."""
    given = "x, t, [7, 4, 5, 2], [3, 2, 0, 3]"
    losses, table = (f"aten._ctc_loss({given})[{i}]" for i in range(2))
    targets = torch.tensor([[1, 1, 2], [4, 3, 0], [0, 0, 0], [1, 2, 3]])
    compare_aten(
        f"({losses}, aten._ctc_loss_backward(g, {given}, {losses}, {table}, 0, zeroes))",
        *[
            dict(g=doubles(4), x=doubles(7, 4, 5).log_softmax(2), t=targets, zeroes=zeroes)
            for zeroes in (False, True)
        ],
    )


def test_embeddings():
    formulas = [
        "aten.embedding_dense_backward(w[i.view(1, -1)], i.view(1, -1), 5, 2, True)",
        "aten.embedding_backward(w[i], i, 7, -1, False, False)",
        "aten._embedding_bag_per_sample_weights_backward(w[:3], w, i, o, i[:0], 0, 2)",
    ]
    for mode, factors in enumerate(["w[i, 0]", "None", "None"]):
        y = f"aten._embedding_bag(w, i, o, False, {mode}, False, {factors}, False, 2)"
        saved = f"i, o, {y}[1], {y}[2], {y}[3], 5, False, {mode}, False, {factors}, 2"
        formulas.append(f"({y}[0], aten._embedding_bag_backward(w[:3], {saved}))")
    call = dict(w=sample(5, 3), i=torch.tensor([4, 2, 4, 0, 1, 4, 2]), o=torch.tensor([0, 3, 3]))
    compare_aten(";".join(formulas), call)


def test_sparse_gradients_are_refused():
    def program(g, i):
        return torch.ops.aten.embedding_backward(g, i, 5, -1, False, True)

    assert "sparse gradients" in refusal(program, ["f32[2,3]", "i64[2]"])


def test_attention():
    flash, formulas = "aten._scaled_dot_product_flash_attention_for_cpu", []
    for options in "0.0, True", "0.0, False, attn_mask=m, scale=0.3":
        y = f"{flash}(q, k, v, {options})"
        formulas.append(f"{flash}_backward(q.cos(), q, k, v, {y}[0], {y}[1], {options})")
    k, v = doubles(2, 2, 2, 5, 3)
    compare_aten(";".join(formulas), dict(q=doubles(2, 4, 7, 3), k=k, v=v, m=doubles(7, 5)))


def test_a_joint_graph_of_attention_gives_autograds_gradient():
    """Its forward pass is decomposed, and has no logsumexp for the backward pass."""

    class Loss(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.keys = torch.nn.Parameter(doubles(1, 2, 5, 3))

        def forward(self, x):
            return torch.nn.functional.scaled_dot_product_attention(x, self.keys, x).sin().sum()

    module, x = Loss(), doubles(1, 2, 5, 3)
    model = quench.compile(_export_forward_backward(torch.export.export(module, (x,))))
    assert_same(model(x)[1], torch.autograd.grad(module(x), module.keys)[0])


def test_distances():
    compare_aten(
        f"""aten._cdist_backward({like("aten.cdist(x, y, p)")}, x, y, p, aten.cdist(x, y, p))
        aten._pdist_backward({like("aten.pdist(x, p)")}, x, p, aten.pdist(x, p))""",
        *[
            dict(x=doubles(5, 3).round(), y=doubles(2, 3).round(), p=p)
            for p in (0.0, 0.5, 1.0, 2.0, 3.0, math.inf)
        ],
    )
