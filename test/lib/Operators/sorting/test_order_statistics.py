import torch

from formulas import compare, sample, stepped

SPOILED = torch.tensor([[1.0, torch.nan, 0.0, torch.nan, 2.0], [torch.nan] * 5])


def test_equal_elements_give_libtorchs_index():
    tensors = [sample(40, size).round() for size in (1, 2, 6, 15, 100)]
    compare(
        "x.kthvalue(k); x.median(1, True); x.t().nanmedian(0); x.nan_to_num().mode(); x.median()",
        *(dict(x=x, k=x.size(1) // 3 + 1) for x in [*tensors, SPOILED, sample(2, 0), sample(0, 2)]),
        *(dict(x=sample(2, 5), k=k) for k in (0, 5, 6)),
    )


def test_quantiles():
    q = torch.tensor([0, 0.3, 0.5, 1])
    compare(
        "x.quantile(q, 1, True, interpolation=way); x.nanquantile(0.4, interpolation=way)",
        *(
            dict(x=x, q=q, way=way)
            for x in (stepped(3, 20), SPOILED, sample(2, 0))
            for way in ("linear", "lower", "higher", "nearest", "midpoint", "other")
        ),
        dict(x=sample(2, 3), q=q + 0.1, way="linear"),
    )
