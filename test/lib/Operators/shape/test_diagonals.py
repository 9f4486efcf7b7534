import torch

from formulas import compare, sample, stepped


def test_diagonals():
    compare(
        """[x.diag(n), x.diagflat(n), x.diag_embed(n, 2, 0), x.trace(), x.tril(n), x.triu_(n)]
        x.fill_diagonal_(2, n > 0)
        [torch.tril_indices(len(x), 3, n), torch.triu_indices(len(x), 3, n, dtype=torch.int32)]""",
        dict(x=sample(8, 2), n=1),
        dict(x=stepped(3, 5), n=-2),
        dict(x=torch.full((4, 4), torch.nan), n=-9),
        dict(x=sample(0, 1), n=7),
        rejected="x[None].diag(); x.diag_embed(0, 1, 1); torch.tril_indices(-1, 2)",
    )
