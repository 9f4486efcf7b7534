import torch

from formulas import compare, sample, stepped
from harness import refusal


def test_attention():
    mask = sample(5, 7) > 0
    mask[1] = False
    compare(
        """F.scaled_dot_product_attention(q, k, v, mask, enable_gqa=True)
        F.scaled_dot_product_attention(q[:, :2], k, v, is_causal=True, scale=0.3)
        F.scaled_dot_product_attention(q[0, 0], k[0, 0], v[0, 0], mask.float())""",
        dict(q=sample(2, 4, 5, 3), k=stepped(2, 2, 7, 3), v=sample(2, 2, 7, 3), mask=mask),
    )


def test_dropout_is_for_training_only():
    compare(
        "F.dropout(x, 0.5, False).zero_(); F.dropout2d(x, 0.5, False); F.dropout(x, 0.0, True)",
        dict(x=sample(2, 3, 4, 5)),
    )
    assert ".eval()" in refusal(torch.jit.script(torch.nn.Dropout()), ["f32[3]"])


def test_bilinear():
    compare(
        "F.bilinear(x, y, w, w[:, 0, 0])",
        *(dict(x=stepped(2, n, 3), y=sample(2, 4, 5), w=sample(7, 3, 5)) for n in (4, 1)),
    )
