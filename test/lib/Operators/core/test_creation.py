import math

import torch

from formulas import compare, sample, stepped


def test_sizes():
    compare(
        """torch.zeros(n, 3); torch.ones([2, n], dtype=torch.bool); torch.full([n], 2); torch.eye(n)
        x.new_full([n, n], 2.5); torch.arange(n); torch.linspace(-1, 2.5, n); torch.eye(2, n)
        torch.linspace(0, 9, n, dtype=torch.int32); torch.full_like(x, n).stride()""",
        *(dict(x=stepped(3, 5, dtype=torch.int16), n=n) for n in (7, 1, 0, -1)),
        rejected="torch.zeros(1 << 40, 1 << 40)",
    )


def test_values_must_fit():
    dtypes = "uint8 int8 int32 int64 bool float16 bfloat16 float32".split()
    compare(
        ";".join(f"torch.full([2], v, dtype=torch.{dtype})" for dtype in dtypes)
        + "; torch.scalar_tensor(v, dtype=torch.float16)",
        *(dict(v=v) for v in (2.5, -1.0, 127.0, 256.0, 1e5, 3e9, 1e19, 1e39, math.inf, math.nan)),
    )


def test_ranges():
    reals = [(0.0, 1.0, 0.1), (5.0, -2.5, -1.5), (1.0, 1.0, 1.0), (0.0, 1.0, 0.0), (2.0, 1.0, 1.0)]
    reals += [(0.0, math.inf, 1.0), (0.0, math.nan, 1.0), (0.0, 1e30, 1.0), (0.5, 7.0, 2.5)]
    reals += [(0.0, 0.5, 3.5), (-2.5, 4.5, 1.0)]
    compare(
        """torch.arange(a, b, c); torch.arange(a, b, dtype=torch.float64)
        torch.arange(a, b, c, dtype=torch.int32); torch.arange(a, b, c, dtype=torch.int64)""",
        *(dict(a=a, b=b, c=c) for a, b, c in reals),
    )
    wholes = [(0, 7, 2), (7, -2, -3), (3, 3, 1), (0, 1, 0), (2**60, 2**60 + 3, 1)]
    compare("torch.arange(a, b, c)", *(dict(a=a, b=b, c=c) for a, b, c in wholes))


def test_from_numbers_and_lists():
    compare(
        """torch.tensor(1.5); torch.tensor(True); torch.tensor(l); torch.tensor([l, l]).t()
        torch.tensor([[1, 2], l]); torch.as_tensor(l, dtype=torch.float16); torch.as_tensor(2.5)
        torch.scalar_tensor(len(l)); torch.tensor([[0.5], [1.5]]); torch.as_tensor(x).add_(1)""",
        *(dict(x=sample(2), l=l) for l in ([3, -4, 5], [1, 2], [])),
    )


def test_complex_numbers():
    compare(
        """torch.full([2], v); torch.full([2], v, dtype=torch.int32); torch.tensor(v)
        z.fill_(v); torch.eye(2, dtype=z.dtype); z[0, 0].item()
        [torch.linspace(v, 2, 5), torch.logspace(z[0, 0], v, 4, 2.0)]
        (bool(z.fill_(v)[0, 0]), float(z[0, 0]))
        torch.jit.annotate(List[complex], z[0].tolist())""",
        *(dict(z=sample(2, 3).cdouble() * 1j, v=v) for v in (1 - 2j, 3 + 0j)),
    )
    # Printed formulas share one method, in which the writes above would reach this view.
    compare("z.H", dict(z=sample(2, 3).cdouble() * 1j))
