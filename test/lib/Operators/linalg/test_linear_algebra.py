import math

import torch

import quench
from formulas import compare, sample
from harness import assert_same, check, raises, script

SHAPES = [(2, 7, 7), (1, 70, 67), (2, 3, 21), (1, 1, 1), (2, 0, 3), (2, 3, 0), (0, 2, 2)]


def random(*sizes, dtype=torch.float64):
    return torch.randn(sizes, dtype=dtype)


def regular(batch, n, dtype=torch.float64):
    """Well conditioned, and in need of pivoting."""
    return torch.linalg.qr(random(batch, n, n, dtype=dtype)).Q * (1 + torch.rand(n))


def positive(batch, n, dtype=torch.float64):
    a = regular(batch, n, dtype)
    return a @ a.mH


def factorisations(a):
    packed, tau = torch.geqrf(a)
    return (
        torch.linalg.lu(a),
        packed,
        torch.linalg.householder_product(packed[:, :, : tau.size(1)], tau),
        torch.ormqr(packed, tau, a.mH, False, False),
    )


def test_factorisations_equal_lapacks():
    dtype = torch.complex128
    calls = [(random(*shape, dtype=dtype),) for shape in SHAPES]
    check(factorisations, None, *calls, (torch.zeros(1, 3, 3, dtype=dtype),))


def solutions(a, p, b, left: bool, upper: bool):
    lu, pivots = torch.linalg.lu_factor(a)
    factor = torch.linalg.cholesky(p, upper=upper)
    return (
        torch.linalg.lu_solve(lu, pivots, b if left else b.mT, left=left, adjoint=upper),
        factor,
        torch.triangular_solve(b, p, upper, left)[0],
    )


def test_solutions():
    dtype = torch.complex128
    calls = [
        (regular(batch, n, dtype), positive(batch, n, dtype), random(2, n, k, dtype=dtype), *flags)
        for batch, n, k in [(2, 5, 3), (1, 37, 19), (2, 1, 1), (1, 0, 2), (2, 3, 0)]
        for flags in [(True, True), (True, False), (False, True), (False, False)]
    ]
    a, p, b = calls[0][:3]
    faulty = [(a * 0, p, b), (a, -p, b), (a, p * math.nan, b), (a, p, b[:, 1:]), (a[:, 1:], p, b)]
    check(solutions, None, *calls, *(raises(*each, True, True) for each in faulty))


def test_tiny_matrices():
    singular = torch.tensor([[1.0, 2, 0], [2, 4, 0], [0, 0, 1]]).double()
    compare(
        """(a.det(), a.slogdet()[1], a.logdet(), torch.linalg.cholesky_ex(a)[1])
        (torch.linalg.solve(a, a[:, 0]), a.matrix_power(-5))
        (a.matrix_exp(), torch.linalg.vander(a[0], N=4))
        torch.lu_unpack(a, a[:, 0].int() * 0 + a.size(0))""",
        dict(a=regular(11, 3) + 4 * torch.eye(3)),
        dict(a=torch.stack([singular, singular.flip(0)])),
        dict(a=torch.full((1, 3, 3), math.nan).double()),
        inputs=["f64[B,3,3]"],
    )


def decompositions(a, h):
    return torch.linalg.svd(a), torch.linalg.eigh(h, "U")


def hard_matrices(dtype):
    yield from (random(*shape, dtype=dtype) for shape in SHAPES)
    a = random(1, 9, 9, dtype=dtype)
    grades = torch.logspace(0, -40, 9, dtype=torch.float64)
    yield from (a * 0, a * 1e200, a * 1e-200, a * grades, a * grades.flip(0), a[..., :2] @ a[:, :2])
    yield from (a.triu(1), a.triu(1).tril(1), torch.ones(1, 40, 40, dtype=dtype))
    b = random(1, 60, 60, dtype=dtype)
    yield from (b * torch.logspace(0, -30, 60, dtype=torch.float64), b[..., :3] @ b[:, :3])
    yield from (torch.linalg.qr(b).Q, b.triu(1).tril(1), torch.ones_like(b).triu().tril(1))
    yield torch.block_diag(b[0, :30, :30], b[0, :2, :2] * 0, b[0, :30, :30])[None]
    yield from (
        torch.eye(5, dtype=dtype).roll(1, 0)[None],
        a.triu().tril(1) * (grades != grades[4]),
    )


def assert_factors(a, u, values, vh):
    for q in u, vh:
        assert_same(q.mH @ q, torch.eye(q.size(-1), dtype=q.dtype).expand_as(q))
    k, unit = values.size(-1), a.abs().max().clamp(min=1e-300) if a.numel() else 1
    assert_same((u[..., :k] * values[:, None]) @ vh[:, :k] / unit, a / unit)


def test_vectors_have_their_defining_properties():
    dtype = torch.complex128
    model = quench.compile(script(decompositions), ["c128[?,?,?]"] * 2)
    for a in hard_matrices(dtype):
        k = min(a.shape[1:])
        h = a[:, :k, :k] + a[:, :k, :k].mH
        (u, singular, vh), (values, vectors) = model(a, h.triu())
        assert_same(singular, torch.linalg.svdvals(a))
        assert_same(values, torch.linalg.eigvalsh(h))
        assert_factors(a, u, singular, vh)
        assert_factors(h, vectors, values, vectors.mH)
    infinite = torch.full((1, 4, 4), math.inf, dtype=dtype)
    (_, singular, _), (values, _) = model(infinite, infinite)
    assert singular.isnan().all() and values.isnan().all()


def test_real_vectors_have_lapacks_signs():
    """The sizes reach each way to a band, and one, two and three levels of halving."""

    def program(a, h, triangle: str):
        return torch.linalg.svd(a), torch.linalg.eigh(h, triangle)

    model = quench.compile(script(program), ["f64[?,?,?]", "f64[?,?,?]", "str"])
    squares = [(n, n) for n in (1, 2, 3, 8, 25, 26, 53, 110)]
    others = [(4, 1), (1, 4), (8, 6), (9, 6), (3, 59), (3, 60), (30, 41), (70, 30)]
    for m, n in squares + others:
        a, h = random(3, m, n), random(3, min(m, n), min(m, n))
        for triangle in "LU":
            ours, theirs = model(a, h, triangle), program(a, h, triangle)
            for got, want in zip([*ours[0], *ours[1]], [*theirs[0], *theirs[1]]):
                assert torch.allclose(got, want, rtol=0, atol=1e-8), (m, n, triangle)
    ties = torch.tensor([[1.0, 2, 1, -2, 1, 3]]).double().diag_embed()
    assert_same(model(ties, ties, "L"), tuple(map(tuple, program(ties, ties, "L"))))


def test_a_failed_cholesky_factor_stops_where_lapacks_does():
    a = positive(4, 5)
    for i in range(3):
        a[i, 2 * i, 2 * i] = -1
    compare(
        "torch.linalg.cholesky_ex(a, upper=upper)", dict(a=a, upper=False), dict(a=a, upper=True)
    )


def truncated(a, rank):
    """The projection onto so many columns, each the farthest from the span of those before."""
    rest = a
    for _ in range(rank):
        column = rest[:, rest.norm(dim=0).argmax(), None]
        rest = rest - column @ column.mH @ rest / column.norm() ** 2
    return a - rest


def test_the_default_driver_of_lstsq_truncates_a_pivoted_triangle():
    """LibTorch is no reference where the rank falls short: it passes LAPACK undefined pivots."""

    def program(a, b, rcond: float):
        return torch.linalg.lstsq(a, b, rcond)

    graded = random(2, 9, 5, dtype=torch.complex128) * torch.tensor([1e-5, 1, 5, 1e-4, 3])
    b = random(2, 9, 2, dtype=torch.complex128)
    full = random(2, 9, 5, dtype=torch.complex128)
    calls = [(full, b), (full.mT, b[:, :5]), (full * 1e200, b), (full[:, :, :0], b)]
    model = check(program, None, *((*call, 1e-12) for call in calls))
    for a, rank in [(graded, 3), (graded.mT, 3), (graded[..., 1:3] @ b.mT, 2), (graded * 0, 0)]:
        x, _, ranks, _ = model(a, b[:, : a.size(1)], 1e-3)
        assert ranks.tolist() == [rank, rank]
        kept = torch.stack([truncated(each, rank) for each in a])
        assert_same(x, torch.linalg.pinv(kept, rtol=1e-9) @ b[:, : a.size(1)])


def test_the_driver_gels_needs_full_rank():
    a = random(6, 3)
    lacking = a * torch.tensor([1, 0, 1])
    compare(
        "torch.linalg.lstsq(a, a.new_ones(a.size(0)), driver='gels')",
        *(dict(a=b) for b in (a, a.T, lacking, lacking.T, a * 0)),
    )


def test_nan_has_no_decomposition():
    def values(a, h):
        return torch.linalg.svdvals(a), torch.linalg.eigvalsh(h)

    a, nan = sample(4, 4), torch.full((4, 4), math.nan)
    check(values, None, (a, a), (a, nan[:2, :2]), raises(nan, a), raises(a, nan))


def test_least_squares_and_norms():
    deficient = random(6, 2) @ random(2, 4)
    compare(
        """torch.linalg.lstsq(a, a.flip(0)[:, :2], driver='gelsd')
        (torch.linalg.matrix_rank(a), torch.linalg.norm(a, -1, keepdim=True))""",
        *(dict(a=a) for a in [random(7, 3), random(3, 7), deficient]),
        rejected="torch.linalg.matrix_norm(a, 3); a.long().inverse(); a[0].det()",
    )
