import torch

from formulas import compare, sample, stepped


def test_reductions():
    lengths = torch.tensor([[2, 0, 3], [1, 4, 0]])
    compare(
        """torch.segment_reduce(x, way, lengths=n, axis=1)
        torch.segment_reduce(x, way, offsets=n.cumsum(1).clamp(0, 5), axis=1, initial=2)""",
        *(
            dict(x=stepped(2, 5, 3), way=way, n=lengths)
            for way in ("sum", "prod", "mean", "max", "min", "other")
        ),
        dict(x=sample(2, 5, 3), way="sum", n=lengths * 2),
    )
