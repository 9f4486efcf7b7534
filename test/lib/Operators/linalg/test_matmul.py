import pytest
import torch

import quench
from formulas import compare, sample, stepped


def test_every_pairing_of_ranks():
    sizes = [(2, 7, 19, 2, 19, 37), (1, 1, 1, 3, 1, 1), (2, 3, 0, 1, 0, 5), (2, 0, 3, 2, 3, 0)]
    sizes += [(2, 3, 4, 2, 1, 5), (2, 3, 4, 3, 4, 5)]
    compare(
        """x @ y; x[0] @ y; x @ y[0]; x[0, 0] @ y; x @ y[0, :, 0]; x[0, 0].dot(y[0, :, 0])
        x.bmm(y); x[:, None] @ y; F.linear(x, y[0].t(), y[0].sum(0)); x[0, 0].outer(y[0, 0])""",
        *(dict(x=sample(*each[:3]), y=stepped(*each[3:])) for each in sizes),
        rejected="x.mm(y); x @ y.sum(); x[0, 0, 0] @ y",
    )


@pytest.mark.parametrize("dtype", [torch.float64, torch.float16, torch.int8], ids=str)
def test_dtypes(dtype):
    compare(
        "x.mm(w); x.mv(w[:, 0]); b.addmm(x, w, beta=2.5, alpha=3.5); F.linear(x, w.t(), b)",
        dict(x=sample(7, 19, dtype=dtype), w=sample(19, 5, dtype=dtype), b=sample(5, dtype=dtype)),
        rejected="x.mm(w.float()); F.linear(x, w.t(), b.float()); b[:2].addmm(x, w)",
    )


def test_bools_multiply_where_a_factor_is_empty():
    def squared(x):
        return x @ x

    sizes = [(2, 7, 0, 7), (2, 0, 3, 4), (2, 3, 4, 0), (0, 2, 3, 4)]
    compare(
        "x @ y; x[0] @ y; x @ y[0]; x[0] @ y[0]; x[0].mv(y.any(0).any(1)); F.linear(x, y[0].t())",
        *(dict(x=sample(b, m, k) > 0, y=sample(b, k, n) > 0) for b, m, k, n in sizes),
    )
    with pytest.raises(quench.RunError, match="products are not defined on bools"):
        quench.compile(torch.jit.script(squared), inputs=["bool[?,?]"])(sample(2, 2) > 0)


def test_static_sizes():
    compare(
        "x @ w; x @ w[:, :1]; (x @ w / 0).addmm(x, w, beta=0); w[0].baddbmm(x[None], w[None])",
        dict(x=sample(13, 67), w=stepped(67, 35)),
        inputs=["f32[13,67]", "f32[67,35]"],
    )


def test_bilinear():
    compare(
        "F.bilinear(x, y, w, w[:, 0, 0])",
        *(dict(x=stepped(2, n, 3), y=sample(2, 4, 5), w=sample(7, 3, 5)) for n in (4, 1)),
    )
