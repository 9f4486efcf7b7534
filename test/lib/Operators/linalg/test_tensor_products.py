import torch

from formulas import compare, sample, stepped


def test_products():
    compare(
        """(x.kron(x[0]), x.inner(y.mT), torch.tensordot(x, y, ([0, 2], [0, 1])))
        (y[0, 0].addbmm(x, y, beta=2, alpha=3), y[0, 0].addr(x[0, 0], y[0, 0], beta=0))
        torch.linalg.multi_dot([x[0], y[0], y[0].t(), y[0, :, 0]])
        (x.cross(x.flip(1)), torch.linalg.cross(x, x[:1] + 1, dim=1))""",
        *(
            dict(x=sample(*each[:3]), y=stepped(*each[3:]))
            for each in [
                (2, 3, 5, 2, 5, 7),
                (3, 3, 2, 1, 2, 4),
                (2, 3, 4, 2, 4, 1),
                (2, 4, 0, 2, 0, 3),
            ]
        ),
        rejected="x.inner(y.double()); x.cross(y[0]); torch.linalg.multi_dot([x[0]])",
    )


def test_complex_products():
    z = torch.randn(3, 5, dtype=torch.complex64)
    compare(
        """(z[0].vdot(z[1]), torch.linalg.vecdot(z, z[0]), torch.einsum('ij,kj,kl->li', z, z, z))
        z[0, :3].addmm(z, z.mH, beta=1j, alpha=2 - 1j)""",
        dict(z=z),
    )
