import torch

from formulas import compare, sample, stepped


def test_differences_and_integrals():
    compare(
        """x.diff(2); x.diff(n, 0, x, x[:1]); (x > 0).diff(); torch.gradient(x, spacing=0.5)
        torch.gradient(x, spacing=[t], dim=1, edge_order=2); torch.trapezoid(x, t)
        torch.trapz(x.long(), dx=3.0, dim=0); torch.cumulative_trapezoid(x, x[:1] * 2)""",
        dict(x=stepped(3, 19), t=(torch.rand(19) + 0.5).cumsum(0), n=2),
        dict(x=sample(2, 1), t=sample(1), n=9),
        dict(x=sample(2, 5), t=torch.arange(9.0), n=0),
        dict(x=sample(0, 0), t=sample(0), n=-1),
    )
