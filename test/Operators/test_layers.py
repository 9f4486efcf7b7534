import torch

from formulas import compare, sample, stepped
from harness import refusal


def test_embedding():
    compare(
        "F.embedding(i, w); F.embedding(i.int().sum(), w)",
        *(
            dict(i=torch.tensor(i, dtype=torch.int64), w=stepped(5, 19))
            for i in ([[0, 4], [0, 0]], [[]], [[5]], [[-1]])
        ),
        rejected="F.embedding(i.float(), w)",
    )


def test_normalisation():
    compare(
        """F.layer_norm(x.mT, [6], w, b); F.layer_norm(x, x.shape[1:]); F.group_norm(x, 2, w, b)
        F.batch_norm(x, b, w.abs(), w, b); F.batch_norm(x, None, None, training=True)
        F.instance_norm(x); torch.rms_norm(x.mT, [6], w)
        F.layer_norm(x.mT.to(torch.bfloat16), [6], w, b)""",
        *(
            dict(x=x, w=sample(6), b=sample(6))
            for x in (stepped(3, 6, 19), sample(1, 6, 5) + 30, sample(0, 6, 5), sample(2, 5, 3))
        ),
    )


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
