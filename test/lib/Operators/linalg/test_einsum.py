import torch

from formulas import compare, sample, stepped


def test_equations():
    compare(
        """torch.einsum('bij,bjk->bik', x, y); torch.einsum('...ij, ...jk', x, y)
        torch.einsum('bij,cjk->kc', x, y); torch.einsum('bji', x).mul_(2); torch.einsum('bii->', x)
        torch.einsum('i,j->ji', x[0, 0], y[0, 0]); torch.einsum('bij,bjk,blj->lki', x, y, x)""",
        *(
            dict(x=sample(*each[:3]), y=stepped(*each[3:]))
            for each in [
                (2, 3, 5, 2, 5, 7),
                (1, 3, 3, 2, 1, 4),
                (2, 3, 0, 2, 0, 1),
                (2,) * 4 + (3, 3),
            ]
        ),
        rejected="""torch.einsum('ij', x); torch.einsum('bij->k', x); torch.einsum('bij->ii', x)
        torch.einsum('b-ij->j', x); torch.einsum('bij>b', x); torch.einsum('b.ij..', x)""",
    )


def test_mixed_dtypes_and_narrow_integers():
    compare(
        """torch.einsum('i,j->ij', n[0], x[0]); torch.einsum('ij,kj->ik', n, n)
        torch.einsum('ij,kj->ik', n, x); torch.einsum('ij,kl->ik', n, n > 0)
        torch.einsum('ij,ij->ji', n > 0, x > 0)""",
        *(dict(n=sample(3, k, dtype=torch.int8) * 9, x=sample(3, k)) for k in (5, 1)),
    )


def test_trilinear():
    compare(
        """torch._trilinear(x, w, y, [1, 3], [0], [1, 2], [2, 3])
        torch._trilinear(x, w, y, [1, 3], [0], [1, -2], [0], 0)""",
        *(dict(x=sample(n, 3), w=stepped(4, 3, 5), y=sample(n, 5)) for n in (7, 1)),
        rejected="torch._trilinear(y, w, y, [1, 3], [0], [1, 2], [2, 3])",
    )
