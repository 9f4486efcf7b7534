from formulas import compare, sample, stepped


def test_attention():
    mask = sample(5, 7) > 0
    mask[1] = False
    compare(
        """F.scaled_dot_product_attention(q, k, v, mask, enable_gqa=True)
        F.scaled_dot_product_attention(q[:, :2], k, v, is_causal=True, scale=0.3)
        F.scaled_dot_product_attention(q[0, 0], k[0, 0], v[0, 0], mask.float())""",
        dict(q=sample(2, 4, 5, 3), k=stepped(2, 2, 7, 3), v=sample(2, 2, 7, 3), mask=mask),
    )
