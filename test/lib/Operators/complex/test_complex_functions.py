import math

import torch

from formulas import compare, sample

FUNCTIONS = """abs angle sgn reciprocal sqrt exp exp2 expm1 log log10 log1p sin cos tan sinh cosh
    tanh asin atan asinh acosh atanh"""


def each_by_its_modulus(got, want, where):
    allowed = 100 * torch.finfo(want.dtype).eps * want.abs()
    agree = ((got - want).abs() <= allowed) | (~got.isfinite() & ~want.isfinite())
    assert got.dtype == want.dtype and agree.all(), f"{got[~agree]}, expected {want[~agree]}"


def test_functions_on_both_sides_of_their_branch_cuts():
    sizes = torch.tensor([0, 1e-12, 1e-3, 0.4, 1, 1.001, 2.5, 17])
    parts = torch.cat([sizes, -sizes])
    compare(
        ";".join(f"z.{name}()" for name in FUNCTIONS.split()),
        dict(z=torch.complex(parts[:, None], parts).flatten()),
        same=each_by_its_modulus,
    )


def part_by_part(got, want, where):
    got, want = (torch.view_as_real(z.cfloat()) for z in (got, want))
    torch.testing.assert_close(got, want, equal_nan=True, msg=lambda text: f"{where}: {text}")


def test_infinite_and_nan_parts():
    parts = torch.tensor([0.0, -0.0, 1, -2, math.inf, -math.inf, math.nan])
    names = "sin cos sinh cosh tanh acos acosh log1p exp sqrt"
    compare(
        ";".join(f"z.{name}()" for name in names.split()) + "; z / z.flip(0); z ** z.flip(0); 2**z",
        dict(z=torch.complex(parts[:, None], parts).flatten()),
        same=part_by_part,
    )


def test_complex_operands_and_numbers():
    z, w = torch.randn(2, 19, dtype=torch.complex64)
    compare(
        """[z / w, (z * 1e30) / (w * 1e30), z**w, z**2.5, z**0, x**1j, 2**z, x.double() * 1j]
        [z.add(w, alpha=2j), z.lerp(w, 0.3 + 1j), z.addcdiv(w, w, value=1j), z.logaddexp(w)]
        z.acos()
        [torch.where(x > 0, z, 1j), torch.polar(x, x + 1), torch.complex(x, z.imag), z.sigmoid()]
        [z.isclose(z + 1e-6j), z.isreal(), (z / 0).isinf(), z.isfinite(), (z / 0).nan_to_num()]""",
        dict(z=z, w=w, x=sample(19)),
        rejected="""x.add(x, alpha=1j); x.masked_fill(x > 0, 1j); x.addcmul(x, x, value=1j)
        z.sign(); z.floor(); z.abs_(); x.lerp(x, 1j); x.mul_(z); torch.complex(x, x.double())""",
    )
