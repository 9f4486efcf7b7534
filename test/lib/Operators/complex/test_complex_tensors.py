import pytest
import torch

from harness import check, raises, refusal

DTYPES = [torch.complex64, torch.complex128]


@pytest.mark.parametrize("dtype", DTYPES)
def test_arithmetic_and_movement(dtype):
    def program(z, x):
        mixed = torch.cat([z * z + x, z[1:].flip(0) * (2 - 1j)])
        return mixed, mixed.t().reshape(-1), z.to(torch.bool), z.conj(), (z * 1j)[0, 0].item()

    check(program, None, (torch.randn(3, 11, dtype=dtype), torch.randn(11)))


@pytest.mark.parametrize("dtype", DTYPES)
def test_the_parts_are_views(dtype):
    def program(z, pairs):
        torch.real(z).mul_(2)
        torch.view_as_complex(pairs).add_(z)
        return torch.view_as_real(z), torch.imag(z)

    z, pairs = torch.randn(5, dtype=dtype), torch.randn(5, 2, dtype=dtype.to_real())
    check(program, None, (z, pairs), raises(z, pairs.t().contiguous().t()))


def test_a_write_that_could_tell_a_conjugate_from_a_copy_is_refused():
    def through(z):
        z.conj().add_(1)
        return z

    def beneath(z):
        view = z.conj()
        z.add_(1)
        return view * 2

    def afterwards(z):
        doubled = z.conj() * 2
        z.add_(1)
        return doubled

    assert "conjugate view" in refusal(through, ["c64[?]"])
    assert "conjugate view" in refusal(beneath, ["c64[?]"])
    check(afterwards, None, (torch.randn(3, dtype=torch.complex64),))
