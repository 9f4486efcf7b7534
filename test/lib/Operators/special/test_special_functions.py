import math

import pytest
import torch

from formulas import EDGES, compare

PRECISIONS = pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)


def calls_of(names, arguments="x"):
    return ";".join(f"torch.special.{name}({arguments})" for name in names.split())


def within(fine, coarse, floor=0.0):
    """Judges each element by its own magnitude, or by the floor if that is larger."""

    def same(got, want, where):
        tolerance = fine if want.dtype == torch.float64 else coarse
        least = max(tolerance * floor, 100 * torch.finfo(want.dtype).tiny)
        torch.testing.assert_close(got, want, rtol=tolerance, atol=least, equal_nan=True)

    return same


def spread(dtype, highest=30):
    sizes = torch.cat([torch.logspace(-30, highest, 181), torch.linspace(0.01, 12, 397)])
    return torch.cat([torch.tensor(EDGES), sizes, -sizes]).to(dtype)


@PRECISIONS
def test_tails_are_accurate_beside_their_own_size(dtype):
    x = spread(dtype)
    tiniest = torch.tensor([torch.finfo(dtype).tiny, 1 - torch.finfo(dtype).eps], dtype=dtype)
    compare(
        calls_of("erfc erfcx log_ndtr erfinv ndtri entr i0 i1e")
        + ";"
        + calls_of("modified_bessel_k0 scaled_modified_bessel_k1")
        + "; x.abs().lgamma()",
        dict(x=torch.cat([x, tiniest, torch.linspace(0, 1, 101)])),
        same=within(1e-13, 2e-5),
    )


@PRECISIONS
def test_functions_with_zeros_and_poles(dtype):
    compare(
        calls_of("gammaln digamma ndtr sinc bessel_j0 bessel_y1 airy_ai spherical_bessel_j0")
        + "; x.polygamma(1); x.polygamma(2); x.abs().mvlgamma(3)",
        dict(x=spread(dtype, highest=1.5)),
        same=within(1e-9, 2e-5, floor=1),
    )


@PRECISIONS
def test_incomplete_gamma_and_zeta(dtype):
    sizes = [0.01, 0.3, 1.9, 2.1, 7, 19, 21, 150, 199, 201, 230, 320, 1e4, 1.01e4, 1e7, 1.0001e7]
    values = torch.tensor(EDGES[:-1] + sizes, dtype=dtype)
    compare(
        "x.igamma(y); x.igammac(y); torch.special.zeta(x.clamp(max=50), y)",
        *(dict(x=values[:count, None], y=values) for count in (25, 12, 0)),
        same=within(1e-9, 2e-5, floor=1),
    )


def test_orthogonal_polynomials():
    names = """chebyshev_polynomial_t chebyshev_polynomial_u shifted_chebyshev_polynomial_v
        chebyshev_polynomial_w hermite_polynomial_h hermite_polynomial_he laguerre_polynomial_l
        legendre_polynomial_p"""
    x = torch.tensor([*EDGES, 0.3, -0.99], dtype=torch.float64)[:, None]
    degrees = torch.tensor([-1, -0.5, 1, 2.7, 9, 40, 1001, math.nan], dtype=torch.float64)
    compare(calls_of(names, "x, n"), dict(x=x, n=degrees), same=within(1e-10, 0, floor=1))


def test_other_dtypes_and_errors():
    compare(
        "i.polygamma(1); i.digamma(); h.lgamma(); h.erfc(); h.polygamma_(0)",
        dict(i=torch.arange(-3, 6), h=torch.linspace(-3, 3, 19).half()),
        rejected="h.polygamma(-1); h.mvlgamma(0); i.erfc_()",
    )
