import torch

from formulas import compare, sample, stepped


def test_variances():
    compare(
        """x.var(); x.std(1); x.var([0], False, True); torch.var_mean(x, 1)
        torch.std_mean(x, [0, 1], correction=2); x.to(torch.bfloat16).std(0)""",
        *(dict(x=x) for x in (stepped(3, 19), sample(3, 19) + 100, sample(1, 1), sample(2, 0))),
        rejected="x.long().var()",
    )


def test_covariances():
    counts = torch.tensor([1, 0, 3, 2, 1])
    compare(
        "x.cov(); torch.cov(x, correction=2, fweights=f, aweights=a); x.corrcoef(); x.var(1)",
        *(dict(x=torch.randn(n, 5, dtype=torch.cfloat), f=counts, a=torch.rand(5)) for n in (1, 3)),
        dict(x=torch.randn(2, 5, dtype=torch.cfloat), f=-counts, a=torch.rand(5)),
    )
