"""The internal and the functional forms of operators, which only exported graphs call."""

import pytest
import torch

import quench
from exported_programs import check_function
from formulas import compare, sample, stepped


def compare_aten(formulas, *calls, rejected="", **options):
    formulas, rejected = (text.replace("aten.", "torch.ops.aten.") for text in (formulas, rejected))
    compare(formulas, *calls, rejected=rejected, **options)


def test_layouts_and_copies():
    compare_aten(
        """aten.sym_stride(x, -1) + 0; aten.sym_storage_offset(v[2:]) + 0
        str(aten.sym_is_contiguous(x)) + str(aten.sym_is_contiguous(v))
        (aten._reshape_alias(v, [2, 3], [3, 1]), aten._reshape_alias_copy(v, [3, 2], [1, 3]))
        (aten._reshape_copy(x, [-1]), aten._lazy_clone(v), aten.lift(v), aten._stack([v, v], 1))
        (aten._conj_copy(torch.complex(v, v)), aten._neg_view(v) + 1, aten._neg_view_copy(v))
        (aten.resize(x, [2, 3]), aten.resize_as(v, x[:2, :2]), aten.resize(v, [9])[:7])
        aten._index_put_impl(x, [None, i], v[:3], True); aten.embedding_renorm(x, i, 1.0, 2.0)
        (aten._to_sparse(x).to_dense(), aten._to_sparse(x, 1).values())
        (aten._efficientzerotensor([3]) + v[:3], aten._make_dep_token().size())""",
        dict(x=stepped(3, 5), v=sample(7), i=torch.tensor([2, 0, 2])),
    )


def test_layers():
    bags = "x.t().contiguous(), i, i[:2], False, mode, False, None, True"
    switched = "w[0].abs(), i[1].int(), i[mode]"
    compare_aten(
        f"""aten._native_batch_norm_legit_functional(x, w, None, w, w * w, True, 0.1, 0.01)
        aten._batch_norm_with_update_functional(x, w, w, w, w * w, 0.1, 0.01)
        aten._fused_rms_norm(x, [5], w, None); aten.log_sigmoid_forward(x)
        aten._addmm_activation(w, x.t(), x, beta=2, use_gelu=mode > 1)
        aten._weight_int8pack_mm(x.repeat(1, 16), x.repeat(1, 16).char(), w[:3])
        aten._embedding_bag_forward_only({bags})[0]; aten._embedding_bag({bags})
        aten._make_per_channel_quantized_tensor(x.char(), w[:3].abs(), i, 0).dequantize()
        aten.fake_quantize_per_tensor_affine_cachemask(x, 0.3, 1, -4, 4)
        aten.fake_quantize_per_channel_affine_cachemask(x, w[:3].abs(), i.int(), 0, -4, 4)
        aten._fake_quantize_per_tensor_affine_cachemask_tensor_qparams(x, {switched}, -4, 4)""",
        *[dict(x=sample(3, 5), w=sample(5), i=torch.tensor([0, 3, 1]), mode=m) for m in range(3)],
    )


def test_factors_that_a_backward_pass_gets():
    a = sample(2, 3, 3, dtype=torch.float64)
    formulas = "aten._linalg_det(a); aten._linalg_slogdet(a); aten._linalg_solve_ex(a, a[0, 0])"
    compare_aten(formulas, dict(a=a), dict(a=a.mT))


def test_grouped_matmul():
    """LibTorch needs rows of a multiple of 16 bytes."""
    compare_aten(
        """aten._grouped_mm(a[0], b, ends); aten._grouped_mm(a, b[0], ends)
        aten._grouped_mm(a[0], b[0], ends); aten._grouped_mm(a, b)""",
        dict(a=sample(3, 12, 12), b=sample(3, 12, 12), ends=torch.tensor([4, 4, 12]).int()),
        rejected="aten._grouped_mm(a[0], b, ends[1:]); aten._grouped_mm(a[0], b)",
    )


def test_operators_that_give_nothing(capfd):
    def program(info):
        torch.ops.aten._print("reached")
        torch.ops.aten._linalg_check_errors(info, "linalg.inv", is_matrix=False)
        return info + 1

    model = check_function(program, (torch.tensor([0, 0]).int(),))
    assert capfd.readouterr().out == "reached\n" * 2
    with pytest.raises(quench.RunError, match="linalg.inv"):
        model(torch.tensor([0, 2]).int())
