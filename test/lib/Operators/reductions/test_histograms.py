import torch

from formulas import EDGES, compare, sample


def test_bincount():
    compare(
        "x.bincount(); x.bincount(w, 12)",
        *(dict(x=torch.randint(9, (n,)), w=sample(n)) for n in (0, 1, 37)),
        dict(x=torch.tensor([1, -1]), w=sample(2)),
        dict(x=torch.tensor([1, 1]), w=sample(1)),
    )


def test_histograms():
    tensors = [sample(37, 2), sample(37, 2).round(), torch.ones(1, 2), sample(0, 2)]
    compare(
        """x.histc(7); x.histc(4, -2, 2); torch.histogram(x, 4, range=[-2.0, 2.0])
        torch.histogramdd(x, [3, 2], weight=x[:, 0].abs(), density=True)""",
        *(dict(x=x) for x in [*tensors, torch.tensor(EDGES).view(5, 2)]),
        rejected="x.histc(0); x.histc(3, 2, 1)",
    )
